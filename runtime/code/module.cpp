#include "tally/module.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "runtime/code/program.hpp"
#include "runtime/debug/debug_file.hpp"
#include "vm/module/limits.hpp"
#include "vm/module/source.hpp"
#include "vm/support/file.hpp"

namespace tally {
namespace {

template <typename Item>
const Item* find_named(const std::vector<Item>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found != items.end() ? &*found : nullptr;
}

/// With debug information a module has tens of megabytes, so it is read straight into the buffer that it will keep.
/// Nothing for any other form, and for any trouble, which `read_file` then reports.
std::optional<Bytes> read_binary(const std::string& path) {
  std::error_code not_regular;
  const std::size_t size = std::filesystem::file_size(path, not_regular);
  if (not_regular || size > vm::limits::kModuleBytes) return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  std::array<char, 4> start{};
  if (!file.read(start.data(), start.size()) || !vm::is_binary(bytes_of({start.data(), start.size()})))
    return std::nullopt;
  Bytes binary = vm::with_room(size);
  binary.resize(size);
  file.seekg(0).read(reinterpret_cast<char*>(binary.data()), static_cast<std::streamsize>(size));
  if (!file || file.peek() != EOF) return std::nullopt;
  return binary;
}

}  // namespace

Module::Module(ByteView source, const CodeOptions& options) : program_(runtime::load_program(source, options)) {}
Module::Module(std::string_view source, const CodeOptions& options) : Module(bytes_of(source), options) {}

Module Module::from_file(const std::string& path, const CodeOptions& options) {
  std::optional<Bytes> binary = read_binary(path);
  const std::string source = binary ? "" : read_file(path);
  try {
    Module module = binary ? Module(runtime::load_binary(std::move(*binary), options)) : Module(source, options);
    if (runtime::names_debug_file(module.program_->module()))
      module.program_->add_folder(std::filesystem::absolute(path).parent_path());
    return module;
  } catch (const Error& error) {
    throw Error(path + ": " + error.what());
  }
}

const ModuleInfo& Module::info() const { return program_->info; }
const CodeOptions& Module::options() const { return program_->options; }
const Method* Module::find_method(std::string_view name) const { return find_named(info().methods, name); }
const Metadata* Module::find_metadata(std::string_view name) const { return find_named(info().metadata, name); }
std::string Module::function_name(std::uint32_t function) const { return program_->function_name(function); }
const std::array<std::uint8_t, 32>& Module::hash() const { return program_->source.hash; }

}  // namespace tally
