// The replica's validation of imports, exports, sections and sizes.
#include "abi/ic0/module_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "vm/body/body.hpp"
#include "vm/module/reader.hpp"
#include "vm/support/text.hpp"

namespace tally::abi {
namespace {

constexpr std::array<std::pair<Entry, std::string_view>, 11> kExportNames{{
    {Entry::update, "canister_update"},
    {Entry::query, "canister_query"},
    {Entry::composite_query, "canister_composite_query"},
    {Entry::start, "canister_start"},
    {Entry::init, "canister_init"},
    {Entry::pre_upgrade, "canister_pre_upgrade"},
    {Entry::post_upgrade, "canister_post_upgrade"},
    {Entry::inspect_message, "canister_inspect_message"},
    {Entry::heartbeat, "canister_heartbeat"},
    {Entry::global_timer, "canister_global_timer"},
    {Entry::on_low_wasm_memory, "canister_on_low_wasm_memory"},
}};

bool is_method(Entry entry) {
  return entry == Entry::update || entry == Entry::query || entry == Entry::composite_query;
}

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Error("Wasm module " + fmt::format(format, std::forward<Args>(args)...));
}

void at_most(u64 count, u64 most, std::string_view what) {
  if (count > most) refuse("has {} {}, which exceeds the maximum allowed of {}", count, what, most);
}

void check_import(const vm::Module& module, const vm::Import& import) {
  if (import.kind != vm::ExternKind::function) {
    const bool allowed =
        import.module == "env" && ((import.kind == vm::ExternKind::memory && import.name == "memory") ||
                                   (import.kind == vm::ExternKind::table && import.name == "table"));
    if (allowed) return;
    refuse("has an invalid import section: '{:.200}.{:.200}' is not a function, env.memory or env.table", import.module,
           import.name);
  }
  const SystemFunction* function = import.module == "ic0" ? find_function(system_api(), import.name) : nullptr;
  if (function == nullptr) {
    refuse("has an invalid import section: unknown import '{:.200}.{:.200}' is not part of the System API",
           import.module, import.name);
  }
  if (function->wasm32_only && module.is64()) {
    refuse("has an invalid import section: 'ic0.{}' is not available with a 64-bit memory", import.name);
  }
  const vm::FuncType expected = function->type(module.is64());
  if (module.type_of(import.index) != expected) {
    refuse("has an invalid import section: 'ic0.{}' has the type {}, but must have {}", import.name,
           to_string(module.type_of(import.index)), to_string(expected));
  }
}

/// The replica exports these itself when it instruments a module.
constexpr std::array<std::string_view, 6> kReservedExports{
    "canister counter_instructions",   "canister_start", "canister counter_dirty_pages",
    "canister counter_accessed_pages", "stable_memory",  "stable_bytemap_memory"};

void check_exports(const vm::Module& module, const limits::Methods& most) {
  std::unordered_set<std::string_view> methods;
  u64 name_bytes = 0;
  for (const vm::Export& item : module.exports) {
    if (std::ranges::count(kReservedExports, item.name) != 0)
      refuse("has an invalid export section. Exporting reserved symbol {} not allowed.", item.name);
    if (item.kind != vm::ExternKind::function || !item.name.starts_with("canister_")) continue;
    const std::optional<EntryPoint> point = parse_entry_point(item.name);
    if (!point) refuse("has an invalid export section: '{:.200}' has the reserved prefix 'canister_'", item.name);
    if (module.type_of(item.index) != vm::FuncType{}) {
      refuse("has an invalid export section: '{:.200}' has the type {}, but must have () -> ()", item.name,
             to_string(module.type_of(item.index)));
    }
    if (!is_method(point->entry)) continue;
    if (!methods.insert(point->method).second) {
      refuse(
          "has an invalid export section. Duplicate function '{:.200}' exported multiple times with different call "
          "types: update, query, or composite_query",
          point->method);
    }
    name_bytes += point->method.size();
  }
  at_most(methods.size(), most.count, "exported methods");
  at_most(name_bytes, most.name_bytes, "bytes of method names");
}

void check_metadata(const vm::Module& module) {
  std::unordered_set<std::string_view> names;
  u64 bytes = 0;
  for (const vm::Section& section : module.sections) {
    if (section.id != vm::SectionId::custom || !section.name.starts_with("icp:")) continue;
    const std::optional<MetadataName> metadata = parse_metadata_name(section.name);
    if (!metadata) refuse("has a custom section '{:.200}' that is neither icp:public nor icp:private", section.name);
    if (!names.insert(metadata->name).second) refuse("has two custom sections named '{:.200}'", metadata->name);
    bytes += metadata->name.size() + section.contents.size();
  }
  at_most(names.size(), limits::kMetadataSections, "'icp:' custom sections");
  at_most(bytes, limits::kMetadataBytes, "bytes of 'icp:' custom sections");
}

void check_state(const vm::Module& module) {
  at_most(module.globals.size(), limits::kGlobals, "globals");
  for (const vm::Global& global : module.globals) {
    if (is_reference(global.type.type)) refuse("has a global of the unsupported type {}", name_of(global.type.type));
  }
  at_most(module.tables.size(), 1, "tables");
  for (const vm::TableType& table : module.tables) {
    if (table.element != vm::ValType::funcref) refuse("has a table of {}, not of funcref", name_of(table.element));
    at_most(table.limits.minimum, limits::kTableEntries, "table entries");
  }
  if (module.memory) {
    const u64 most = module.is64() ? vm::limits::kMemoryBytes64 : vm::limits::kMemoryBytes32;
    at_most(module.memory->minimum, most / vm::kPageBytes, "pages of initial memory");
  }
}

/// How many locals a function declares, without its parameters.
u64 declared_locals(const vm::Module& module, u32 function) {
  vm::Reader in(module, module.functions[function].body, function);
  u64 locals = 0;
  for (u32 groups = in.count("groups of locals"); groups != 0; --groups) {
    locals += in.leb<u32>();
    in.value_type();
  }
  return locals;
}

/// A replica limits a function's complexity, which is the sum of a weight for each instruction. A later line here
/// overrides an earlier one.
vm::BodyRules make_body_rules() {
  using vm::Op;
  vm::BodyRules rules{.max_complexity = limits::kFunctionComplexity, .max_instructions = limits::kFunctionInstructions};
  const auto span = [&](u8 weight, Op first, Op last) {
    std::fill(&rules.complexity[static_cast<u16>(first)], &rules.complexity[static_cast<u16>(last)] + 1, weight);
  };
  const auto each = [&](u8 weight, std::initializer_list<Op> ops) {
    for (const Op op : ops) span(weight, op, op);
  };
  rules.complexity.fill(1);
  span(2, Op::i32_store, Op::memory_size);
  span(2, Op::i32_eqz, Op::f64_ge);
  span(2, Op::f64_promote_f32, Op::i64_extend32_s);
  each(2, {Op::global_get, Op::select, Op::i32_popcnt, Op::i64_popcnt, Op::i32_wrap_i64, Op::f32_ceil, Op::f32_floor,
           Op::f32_trunc, Op::f32_sqrt, Op::f64_ceil, Op::f64_floor, Op::f64_trunc, Op::f64_sqrt});
  span(3, Op::i32_load, Op::i64_load32_u);
  span(3, Op::i32_div_s, Op::i32_rem_u);
  span(3, Op::i64_div_s, Op::i64_rem_u);
  span(3, Op::i32_trunc_sat_f32_s, Op::i64_trunc_sat_f64_u);
  each(3, {Op::f32_copysign, Op::f64_copysign, Op::f64_eq, Op::memory_fill});
  each(4, {Op::f32_abs, Op::f32_neg, Op::f64_abs, Op::f64_neg, Op::memory_copy});
  span(5, Op::i32_trunc_f32_s, Op::f64_convert_i64_u);
  each(6, {Op::ref_is_null});
  each(8, {Op::ref_func});
  each(14, {Op::table_get});
  each(50, {Op::block, Op::loop, Op::if_, Op::br, Op::br_if, Op::br_table, Op::call, Op::call_indirect, Op::return_call,
            Op::return_call_indirect, Op::memory_grow});
  each(vm::BodyRules::kRefused, {Op::table_set, Op::table_grow, Op::table_fill, Op::table_copy, Op::table_init});
  return rules;
}

}  // namespace

std::optional<EntryPoint> parse_entry_point(std::string_view export_name) {
  const std::size_t space = export_name.find(' ');
  const bool names_method = space != std::string_view::npos;
  for (const auto& [entry, name] : kExportNames) {
    if (entry == Entry::start || name != export_name.substr(0, space) || is_method(entry) != names_method) continue;
    return EntryPoint{entry, names_method ? export_name.substr(space + 1) : std::string_view{}};
  }
  return std::nullopt;
}

std::string_view export_name(Entry entry) {
  const auto* found = std::ranges::find(kExportNames, entry, &std::pair<Entry, std::string_view>::first);
  return found == kExportNames.end() ? std::string_view{} : found->second;
}

std::optional<MetadataName> parse_metadata_name(std::string_view section_name) {
  constexpr std::string_view kPublic = "icp:public ";
  constexpr std::string_view kPrivate = "icp:private ";
  if (section_name.starts_with(kPublic)) return MetadataName{section_name.substr(kPublic.size()), true};
  if (section_name.starts_with(kPrivate)) return MetadataName{section_name.substr(kPrivate.size()), false};
  return std::nullopt;
}

void check_module(const vm::Module& module, const limits::Methods& most) {
  if (const vm::Section* code = module.find_section(vm::SectionId::code)) {
    at_most(code->contents.size(), limits::kCodeSectionBytes, "bytes in its code section");
  }
  at_most(module.functions.size() - module.imported_functions, limits::kFunctions, "defined functions");
  for (const vm::Function& function : module.functions) {
    at_most(function.name.size(), limits::kFunctionNameBytes, "bytes in a function's name");
  }
  for (const vm::Import& import : module.imports) check_import(module, import);
  check_exports(module, most);
  check_metadata(module);
  check_state(module);
}

std::vector<std::string> module_warnings(const vm::Module& module) {
  std::vector<std::string> warnings;
  const auto warn = [&](std::string_view subject, u64 count, u64 most, std::string_view what) {
    warnings.push_back(fmt::format("{} has {} {}; the network may refuse more than {}", subject, with_separators(count),
                                   what, with_separators(most)));
  };
  for (u32 function = module.imported_functions; function < module.functions.size(); ++function) {
    const u64 locals = declared_locals(module, function);
    if (locals <= limits::kReportedLocals) continue;
    warn(fmt::format("function {} ({:.200})", function, module.function_name(function)), locals,
         limits::kReportedLocals, "locals");
  }
  const u64 sections = std::ranges::count(module.sections, vm::SectionId::custom, &vm::Section::id);
  if (sections > limits::kReportedCustomSections) {
    warn("the module", sections, limits::kReportedCustomSections, "custom sections");
  }
  return warnings;
}

const vm::BodyRules& body_rules() {
  static const vm::BodyRules kRules = make_body_rules();
  return kRules;
}

}  // namespace tally::abi
