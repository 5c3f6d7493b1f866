#include "vm/module/module.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tally::vm {

std::string to_string(const FuncType& type) {
  const auto list = [](const std::vector<ValType>& types) {
    std::string text;
    for (const ValType item : types) text.append(text.empty() ? "" : ", ").append(name_of(item));
    return text;
  };
  return fmt::format("({}) -> ({})", list(type.params), list(type.results));
}

const Export* Module::find_export(std::string_view name) const {
  const auto found = std::find_if(exports.begin(), exports.end(), [&](const Export& e) { return e.name == name; });
  return found == exports.end() ? nullptr : &*found;
}

const Section* Module::find_section(SectionId id, std::string_view name) const {
  const auto found =
      std::find_if(sections.begin(), sections.end(), [&](const Section& s) { return s.id == id && s.name == name; });
  return found == sections.end() ? nullptr : &*found;
}

std::string Module::function_name(u32 function) const {
  const auto is_this = [&](const auto& item) { return item.kind == ExternKind::function && item.index == function; };
  if (function < imported_functions) {
    const Import& import = *std::find_if(imports.begin(), imports.end(), is_this);
    return fmt::format("{}.{}", import.module, import.name);
  }
  if (!functions[function].name.empty()) return std::string(functions[function].name);
  if (functions[function].declared) {
    const auto exported = std::find_if(exports.begin(), exports.end(), is_this);
    if (exported != exports.end() && !exported->name.empty()) return std::string(exported->name);
  }
  return fmt::format("func[{}]", function);
}

}  // namespace tally::vm
