#include "runtime/languages/language.hpp"

#include "runtime/debug/allocator.hpp"
#include "runtime/debug/linked_layout.hpp"

namespace tally::runtime {
namespace {

constexpr std::string_view kLostInProjects =
    ". Profile the compiler's own output, since ic-wasm, which dfx and icp run on a project's module, drops it";

}  // namespace

vm::Watched Language::watched_in_profile() const { return {.allocator = find_allocator(*module_)}; }

std::string Language::plain_name(const Symbols& symbols, u32 function) const { return symbols.function_name(function); }

std::string Language::note_on_names() const {
  const std::string tools = "give ic-wasm --keep-name-section or wasm-opt -g";
  const std::string start = "has functions without names. To keep the module's name section, ";
  switch (toolchain_of(*module_)) {
    case Toolchain::rustc: return start + "leave `strip` off in Cargo's profile, and " + tools;
    case Toolchain::clang: return start + "leave -s off for clang, and " + tools;
    case Toolchain::unknown: break;
  }
  return start + "do not strip it, and " + tools;
}

std::string Language::note_on_lines() const {
  const std::string start = "has no lines of your own. To get them, build with debug information: ";
  switch (toolchain_of(*module_)) {
    case Toolchain::rustc: return start + "`debug = true` in Cargo's profile" + std::string(kLostInProjects);
    case Toolchain::clang: return start + "-g" + std::string(kLostInProjects);
    case Toolchain::unknown: break;
  }
  return "";
}

std::shared_ptr<const Language> Language::of(const std::shared_ptr<const vm::Module>& module) {
  for (const auto recognise : {as_motoko, as_javascript}) {
    if (std::shared_ptr<const Language> language = recognise(module)) return language;
  }
  return std::shared_ptr<const Language>(new Language(module));
}

}  // namespace tally::runtime
