#include "tally/module.hpp"

#include <algorithm>

#include "runtime/code/program.hpp"
#include "tally/file.hpp"

namespace tally {
namespace {

template <typename Item>
const Item* find_named(const std::vector<Item>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found != items.end() ? &*found : nullptr;
}

}  // namespace

Module::Module(ByteView source, const CodeOptions& options) : program_(runtime::load_program(source, options)) {}
Module::Module(std::string_view source, const CodeOptions& options) : Module(bytes_of(source), options) {}

Module Module::from_file(const std::string& path, const CodeOptions& options) {
  const std::string source = read_file(path);
  try {
    return Module(source, options);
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
