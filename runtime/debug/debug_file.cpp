#include "runtime/debug/debug_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "runtime/debug/own_source.hpp"
#include "vm/module/limits.hpp"
#include "vm/module/reader.hpp"

namespace tally::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSection = "external_debug_info";

ByteView code_of(const vm::Module& module) {
  const vm::Section* section = module.find_section(vm::SectionId::code);
  return section != nullptr ? section->contents : ByteView();
}

std::shared_ptr<const vm::Module> read_in(const fs::path& folder, const fs::path& name, const vm::Module& module) {
  const OwnSource file = read_below(folder, name, {.largest = vm::limits::kModuleBytes, .extension = ".wasm"});
  if (!file.refusal.empty()) throw Error(file.refusal);
  std::shared_ptr<const vm::Module> found;
  try {
    found = vm::decode_module({file.text.begin(), file.text.end()});
  } catch (const Error&) {
    // The reason could quote a file that is none of the module's business.
    throw Error("it is not a whole module");
  }
  if (!std::ranges::equal(code_of(*found), code_of(module))) throw Error("its code is not the module's");
  if (!SourceMap::has_lines(*found)) throw Error("it has no DWARF");
  return found;
}

}  // namespace

bool names_debug_file(const vm::Module& module) {
  return module.find_section(vm::SectionId::custom, kSection) != nullptr;
}

std::shared_ptr<const vm::Module> read_debug_file(const vm::Module& module, std::span<const std::string> folders,
                                                  const std::string& root) {
  constexpr std::string_view kFileUrl = "file://";
  constexpr std::size_t kLongestPath = 4096;
  std::string_view name;
  try {
    name = vm::Reader(module, module.find_section(vm::SectionId::custom, kSection)->contents).name();
  } catch (const Error&) {
    name = "";
  }
  if (name.empty() || name.size() > kLongestPath) throw Error(fmt::format("the section {} is damaged", kSection));
  if (name.starts_with(kFileUrl)) name.remove_prefix(kFileUrl.size());

  std::vector<fs::path> places(folders.begin(), folders.end());
  places.emplace_back(root.empty() ? "." : root);
  std::string reason = "it is neither beside the module nor in the project's folder";
  for (const fs::path& folder : places) {
    // A URL, or a path of another machine, still gives the file's name.
    for (const fs::path& path : {fs::path(name), fs::path(name).filename()}) {
      std::error_code ignored;
      if (!fs::exists(folder / path, ignored)) continue;
      try {
        return read_in(folder, path, module);
      } catch (const Error& error) {
        reason = error.what();
      }
    }
  }
  throw Error(fmt::format("the module's debug information is in {}, and {}", name, reason));
}

}  // namespace tally::runtime
