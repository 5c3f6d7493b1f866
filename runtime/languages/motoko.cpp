// Motoko: which functions are the user's, how to tell those of one name apart, and where it allocates and collects.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "runtime/debug/demangle.hpp"
#include "runtime/debug/names.hpp"
#include "runtime/languages/closure_names.hpp"
#include "runtime/languages/language.hpp"
#include "vm/body/body.hpp"
#include "vm/module/reader.hpp"

namespace tally::runtime {
namespace {

using namespace std::string_view_literals;

/// The compiler's name for a function that has none is this, its line, a dot and its column.
constexpr std::string_view kAnonymous = "@anon-func-";
constexpr std::array kCollectors{"incremental_gc"sv, "copying_gc"sv, "compacting_gc"sv, "generational_gc"sv};
/// The prelude's functions whose names do not begin with `@`, each as often as it has one.
constexpr std::array kPreludes{"Array_init"sv,    "Array_tabulate"sv, "enqueue"sv,  "fail"sv,      "fulfill"sv,
                               "gatherExpired"sv, "reinsert"sv,       "reinsert"sv, "Array_init"sv};

/// A function of the source, in any file, takes its closure first. The compiler's helpers and the runtime do not.
std::vector<bool> functions_of_the_source(const vm::Module& module) {
  constexpr u8 kLocalNames = 2;
  std::vector<bool> found(module.functions.size());
  const vm::Section* section = module.find_section(vm::SectionId::custom, "name");
  try {
    for (vm::Reader parts(module, section != nullptr ? section->contents : ByteView()); !parts.done();) {
      const u8 id = parts.byte();
      vm::Reader part(module, parts.bytes(parts.leb<u32>()));
      for (u32 functions = id == kLocalNames ? part.count("functions") : 0; functions != 0; --functions) {
        const u32 function = part.index(found.size(), "function");
        for (u32 locals = part.count("locals"); locals != 0; --locals) {
          const u32 local = part.leb<u32>();
          if (part.name() == "clos" && local == 0) found[function] = true;
        }
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // A module is valid whatever its names are, and the rest of its functions then pass for the runtime's.
  }
  return found;
}

/// The first line of a function that is in one of the user's files, or else its first.
SourceFrame first_line(const vm::Module& module, const SourceMap* map, u32 function) {
  const ByteView body = module.functions[function].body;
  if (map == nullptr || body.empty()) return {};
  const u32 start = module.offset_of(body.data());
  SourceFrame first;
  for (u64 offset = start; offset < start + body.size();) {
    const SourceFrame here = map->frames_at(offset, &offset).front();
    if (here.file != nullptr && here.file->is_own) return here;
    if (first.file == nullptr) first = here;
  }
  return first;
}

class Motoko final : public Language {
 public:
  explicit Motoko(std::shared_ptr<const vm::Module> module) : Language(std::move(module)) { find_collectors(); }

  [[nodiscard]] vm::Watched watched_in_profile() const override { return {.allocations = allocation_sites()}; }

  [[nodiscard]] std::optional<vm::Watched> watched_for_collection() const override {
    if (!has_collector()) return std::nullopt;
    vm::Watched watched{.hidden = std::vector(module_->functions.size(), true)};
    std::fill_n(watched.hidden.begin(), module_->imported_functions, false);
    for (const u32 function : collectors_) watched.hidden[function] = false;
    return watched;
  }

  [[nodiscard]] bool has_collector() const override { return !collectors_.empty(); }
  [[nodiscard]] bool is_collector(u32 function) const override {
    return std::ranges::binary_search(collectors_, function);
  }

  /// A closure is told from the others, as `put::$lambda#2`.
  [[nodiscard]] std::string plain_name(const Symbols& symbols, u32 function) const override {
    std::string name = symbols.function_name(function);
    const std::optional<ClosurePlace> place = closure_place(function);
    if (!place) return name;
    const std::string_view stem = closure_stem(name);
    if (place->owner == ClosurePlace::kNoOwner) return fmt::format("{}#{}", stem, place->number);
    return fmt::format("{}::{}{}", symbols.function_name(place->owner), stem,
                       place->number > 1 ? fmt::format("#{}", place->number) : "");
  }

  [[nodiscard]] std::string distinct_name(const Symbols& symbols, u32 function) const override {
    const Facts& all = facts(symbols);
    const auto found = all.distinct_names.find(function);
    return found != all.distinct_names.end() ? found->second : plain_name(symbols, function);
  }

  [[nodiscard]] Whose whose(const Symbols& symbols, u32 function) const override {
    if (is_collector(function)) return Whose::collector;
    const Facts& all = facts(symbols);
    if (!all.is_of_source.at(function)) return Whose::library;
    if (all.has_own_lines) {
      const SourceFile* file = all.first_lines[function].file;
      return file != nullptr && file->is_own ? Whose::own : Whose::library;
    }
    // Without lines, a package's functions pass for the user's.
    const std::optional<ClosurePlace> place = closure_place(function);
    if (place && place->owner == ClosurePlace::kNoOwner) return Whose::library;
    const std::string_view name = module_->functions[place ? place->owner : function].name;
    const bool is_compilers = name.starts_with('$') || name.starts_with("__") || name.starts_with("canister_") ||
                              (name.starts_with('@') && !name.starts_with(kAnonymous)) || is_only_the_preludes(name);
    return is_compilers ? Whose::library : Whose::own;
  }

  void describe_functions(const Symbols& symbols, vm::Watched& watched) const override {
    for (u32 function = 0; function < module_->functions.size(); ++function) {
      watched.own.push_back(whose(symbols, function) == Whose::own);
      watched.without_lines.push_back(facts(symbols).first_lines[function].file == nullptr);
    }
  }

  [[nodiscard]] std::string note_on_names() const override {
    return "has functions without names. moc writes them and ic-wasm drops them, so profile moc's own output, or give "
           "ic-wasm --keep-name-section";
  }
  [[nodiscard]] std::string note_on_lines() const override {
    return "has no lines of your own. To get them, compile with `moc -g`, which changes no count. Profile moc's own "
           "output, since ic-wasm, which dfx and icp run on a project's module, drops them";
  }

 private:
  struct Facts {
    std::vector<bool> is_of_source;
    std::vector<SourceFrame> first_lines;
    bool has_own_lines = false;
    /// Only where the plain name will not do.
    std::unordered_map<u32, std::string> distinct_names;
  };

  template <typename Fits>
  [[nodiscard]] std::vector<u32> functions_named(const Fits& fits) const {
    std::vector<u32> found;
    for (u32 function = module_->imported_functions; function < module_->functions.size(); ++function) {
      if (fits(module_->functions[function].name)) found.push_back(function);
    }
    return found;
  }

  [[nodiscard]] bool is_only_the_preludes(std::string_view name) const {
    const auto preludes = std::ranges::count(kPreludes, name);
    return preludes != 0 &&
           std::ssize(functions_named([&](std::string_view other) { return other == name; })) <= preludes;
  }

  /// Every update ends in `schedule_X_gc`, which mostly decides not to collect. It stands in for the collector only if
  /// that has been inlined into it.
  void find_collectors() {
    const auto is_of = [](std::string_view prefix) {
      return [prefix](std::string_view name) {
        return name.starts_with(prefix) && std::ranges::count(kCollectors, name.substr(prefix.size())) != 0;
      };
    };
    collectors_ = functions_named([](std::string_view name) {
      if (name.find("motoko_rts") == std::string_view::npos || name.find("_gc") == std::string_view::npos) return false;
      const std::string path = demangle(std::string(name));
      const std::string_view plain = std::string_view(path).substr(0, path.find("::<"));
      const std::string_view last = plain.substr(plain.rfind(':') + 1);
      return plain.starts_with("motoko_rts::gc::") &&
             std::ranges::any_of(kCollectors, [&](std::string_view one) { return last.starts_with(one); });
    });
    if (collectors_.empty()) collectors_ = functions_named(is_of("schedule_"));
    std::ranges::copy(functions_named(is_of("")), std::back_inserter(collectors_));
    std::ranges::sort(collectors_);
  }

  /// The incremental collector has partitions, and one function that allocates in them. The others move a pointer.
  [[nodiscard]] vm::AllocationSites allocation_sites() const {
    if (!module_->memory) return {};
    const vm::ValType word = module_->memory->index_type();
    const auto first_of = [&](const auto& fits) -> std::optional<u32> {
      for (const u32 function : functions_named(fits)) {
        if (module_->type_of(function).params == std::vector{word}) return function;
      }
      return std::nullopt;
    };
    if (const std::optional<u32> setter = first_of([](std::string_view name) { return name == "__set_hp"; })) {
      vm::BodyDecoder decoder(*module_, *vm::CostModelRef(kDefaultCosts), nullptr);
      const std::vector<vm::Instr>& code = decoder.decode(*setter).code;
      const auto set = std::ranges::find(code, vm::Op::global_set, &vm::Instr::op);
      if (set != code.end() && module_->globals[set->index].type.type == word)
        return {.pointer = set->index, .setter = setter};
    }
    const std::optional<u32> in_partitions = first_of([](std::string_view name) {
      return name.find("PartitionedHeap") != std::string_view::npos &&
             short_name(demangle(std::string(name))) == "PartitionedHeap::allocate";
    });
    return {.function =
                in_partitions ? in_partitions : first_of([](std::string_view name) { return name == "alloc_words"; })};
  }

  [[nodiscard]] std::optional<ClosurePlace> closure_place(u32 function) const {
    if (function >= module_->functions.size() || closure_stem(module_->functions[function].name).empty())
      return std::nullopt;
    std::call_once(closures_placed_, [&] { closures_ = place_closures(*module_, *vm::CostModelRef(kDefaultCosts)); });
    const auto found = closures_.find(function);
    return found != closures_.end() ? std::optional(found->second) : std::nullopt;
  }

  [[nodiscard]] const Facts& facts(const Symbols& symbols) const {
    std::call_once(facts_found_, [&] {
      facts_.is_of_source = functions_of_the_source(*module_);
      facts_.first_lines.resize(module_->functions.size());
      std::map<std::string_view, std::vector<u32>> by_name;
      for (u32 function = module_->imported_functions; function < module_->functions.size(); ++function) {
        const SourceFrame line = facts_.first_lines[function] = first_line(*module_, symbols.source_map(""), function);
        if (!facts_.is_of_source[function]) continue;
        facts_.has_own_lines |= line.file != nullptr && line.file->is_own;
        const std::string_view name = module_->functions[function].name;
        if (!name.empty() && closure_stem(name).empty()) by_name[name].push_back(function);
      }
      for (const auto& [name, namesakes] : by_name) {
        if (namesakes.size() > 1 || name.starts_with(kAnonymous)) tell_apart(name, namesakes);
      }
    });
    return facts_;
  }

  /// Each gets the least that no other shares: its file, then its line, and then its index.
  void tell_apart(std::string_view name, const std::vector<u32>& namesakes) const {
    const bool is_anonymous = name.starts_with(kAnonymous);
    const auto places_of = [&](u32 function) -> std::array<std::string, 2> {
      const SourceFrame& first = facts_.first_lines[function];
      const std::string file = first.file != nullptr ? first.file->label.substr(first.file->label.rfind('/') + 1) : "";
      if (!is_anonymous) return {file, file.empty() ? "" : fmt::format("{}:{}", file, first.line)};
      std::string place(name.substr(kAnonymous.size()));
      std::ranges::replace(place, '.', ':');
      return {"", (file.empty() ? "line " : file + ':') + place};
    };
    std::map<std::string, u32> holders;
    for (const u32 function : namesakes) {
      for (const std::string& place : places_of(function)) ++holders[place];
    }
    for (const u32 function : namesakes) {
      const std::array<std::string, 2> places = places_of(function);
      const auto* own =
          std::ranges::find_if(places, [&](const std::string& place) { return !place.empty() && holders[place] == 1; });
      const std::string place =
          own != places.end() ? *own : fmt::format("{}{}func {}", places[1], places[1].empty() ? "" : ", ", function);
      facts_.distinct_names[function] = fmt::format("{} ({})", is_anonymous ? "anonymous" : name, place);
    }
  }

  /// In order.
  std::vector<u32> collectors_;
  mutable std::once_flag closures_placed_;
  mutable std::unordered_map<u32, ClosurePlace> closures_;
  mutable std::once_flag facts_found_;
  mutable Facts facts_;
};

}  // namespace

std::shared_ptr<const Language> as_motoko(const std::shared_ptr<const vm::Module>& module) {
  const auto is_motokos = [](const vm::Section& section) {
    return section.name.find("motoko") != std::string_view::npos;
  };
  const bool is_it = std::ranges::any_of(module->sections, is_motokos) ||
                     module->find_export("canister_update __motoko_async_helper") != nullptr;
  return is_it ? std::make_shared<const Motoko>(module) : nullptr;
}

}  // namespace tally::runtime
