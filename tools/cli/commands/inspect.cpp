// tally inspect: what a module or a snapshot holds.
#include <fmt/core.h>

#include "tools/cli/console/json_report.hpp"
#include "tools/cli/console/options.hpp"
#include "tools/cli/project/locate.hpp"
#include "tools/cli/project/snapshot.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

json::Value inspection_json(const Module& module, const Located& place) {
  const ModuleInfo& info = module.info();
  const auto method_json = [](const Method& method) {
    return json::Value{{"name", method.name}, {"kind", name_of(method.kind)}};
  };
  const auto section_json = [](const Metadata& section) {
    return json::Value{{"name", section.name}, {"public", section.is_public}, {"bytes", section.content.size()}};
  };
  return {{"sha256", to_hex(module.hash())},
          {"wasm64", info.wasm64},
          {"module_bytes", info.module_bytes},
          {"code_section_bytes", info.code_section_bytes},
          {"initial_memory_bytes", info.initial_memory_bytes},
          {"functions", info.functions},
          {"compile_s", info.compile_seconds},
          {"methods", json::list_of(info.methods, method_json)},
          {"system_entries", json::list_of(info.system_entries, [](Entry entry) { return name_of(entry); })},
          {"imports", info.imports},
          {"metadata", json::list_of(info.metadata, section_json)},
          {"warnings", info.warnings},
          {"snapshot", place.snapshot.empty() ? json::Value() : snapshot_json(place.snapshot)}};
}

}  // namespace

int inspect_command(const Options& options) {
  CodeOptions code = options.code();
  code.compile_all = true;
  const Located place = locate(options.subject);
  const Module module = Module::from_file(place.path, code);
  const ModuleInfo& info = module.info();
  for (const std::string& warning : info.warnings) fmt::print(stderr, "warning: {}\n", printable(warning));
  if (options.json) {
    print_json(inspection_json(module, place));
    return kSuccess;
  }
  fmt::print(
      "module    {} bytes, {}\nsha256    {}\ncode      {} bytes in {} functions, compiled in {:.1f} ms\nmemory    {} "
      "bytes at first\n",
      with_separators(info.module_bytes), info.wasm64 ? "wasm64" : "wasm32", to_hex(module.hash()),
      with_separators(info.code_section_bytes), with_separators(info.functions), info.compile_seconds * 1000,
      with_separators(info.initial_memory_bytes));
  const auto list = [](const char* heading, const auto& items, auto format) {
    if (!items.empty()) fmt::print("\n{}\n", heading);
    for (const auto& item : items) fmt::print("  {}\n", printable(format(item)));
  };
  list("methods", info.methods,
       [](const Method& method) { return fmt::format("{:<16} {}", name_of(method.kind), method.name); });
  list("system entry points", info.system_entries, [](Entry entry) { return name_of(entry); });
  list("imports", info.imports, [](const std::string& name) { return name; });
  list("metadata", info.metadata, [](const Metadata& section) {
    return fmt::format("{:<8} {} ({} bytes)", section.is_public ? "public" : "private", section.name,
                       with_separators(section.content.size()));
  });
  if (!place.snapshot.empty()) fmt::print("{}", snapshot_text(place.snapshot));
  return kSuccess;
}

}  // namespace tally::cli
