#include "jit/entry/translation.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "jit/entry/perf_map.hpp"
#include "vm/body/validation.hpp"

namespace tally::jit {
namespace {

/// The compiler's buffers are kept for the next function, unless this one made them large.
constexpr std::size_t kLargestBodyKept = 256 << 10;
/// Calls that lie this close together are changed in one edit.
constexpr u32 kLargestGapInEdit = 16 << 10;

constexpr u64 key_of(u32 function, Variant variant) {
  return u64{function} << 8 | static_cast<u8>(variant.tracking) << 2 | (variant.shares_barriers ? 2 : 0) |
         (variant.inlines ? 1 : 0);
}

/// Whether it is the variant that calls go to.
constexpr bool is_called(Variant variant) { return variant.inlines && variant.shares_barriers; }

bool has_run(const PathCounts& counts) {
  return std::ranges::any_of(counts, [](u32 count) { return count != 0; });
}

u64 validate(const vm::Module& module, const vm::CompileOptions& options) {
  if (options.profile && options.metering != Metering::in_register) {
    throw Error("a profile needs the counter in its register");
  }
  return vm::validate_functions(module, options.rules);
}

}  // namespace

/// All that it takes to make a function's plan.
struct Translation::Planning {
  Planning(const vm::Module& source, const vm::CompileOptions& wanted, bool with_offsets)
      : module(source),
        options(wanted),
        decoder(options.decoder(module, nullptr, with_offsets)),
        summaries(module, *options.costs, with_offsets) {}

  void make(u32 function, Variant variant) {
    Optimisations optimisations(options.disabled_optimisations);
    if (!variant.inlines) optimisations = optimisations.without(Optimisation::inlining);
    // The summaries are of bodies without probes, so an inlined call would report nothing.
    const bool has_probes = options.profile || options.feedback;
    make_plan(module, decoder.decode(function), summaries, optimisations, has_probes, plan);
  }

  const vm::Module& module;
  const vm::CompileOptions& options;
  vm::BodyDecoder decoder;
  Summaries summaries;
  Plan plan;
};

/// The compiler with its buffers, which are kept from one function to the next.
struct Translation::CompilerPasses {
  CompilerPasses(const vm::Module& module, const vm::CompileOptions& options, CodeSpace& space, const Stubs& stubs)
      : planning(module, options, false), compiler(module, options, assembler, space, stubs) {}

  Planning planning;
  Assembler assembler;
  Compiler compiler;
};

Translation::Translation(const vm::Module& module, const vm::CompileOptions& options)
    : module_(module),
      options_(options),
      space_((module.functions.size() + 1) * sizeof(FunctionRecord), module.bytes.size()),
      records_(reinterpret_cast<FunctionRecord*>(space_.base())),
      passes_(std::make_unique<CompilerPasses>(module, options, space_, stubs_)) {
  instructions_ = validate(module, options);
  stubs_ = make_stubs(passes_->assembler, space_, options);
  for (u32 index = 0; index <= module.functions.size(); ++index) {
    const bool is_foreign = index == module.functions.size();
    records_[index].code.fill(space_.at(is_foreign ? stubs_.of(Service::call_foreign) : stubs_.compile));
    records_[index].function = index;
  }
  if (wants_perf_map()) {
    for (std::size_t i = 0; i < stubs_.names.size(); ++i) {
      const Address end = i + 1 < stubs_.names.size() ? stubs_.names[i + 1].first : stubs_.placement.end();
      add_to_perf_map(space_.at(stubs_.names[i].first), space_.at(end), "stub: " + stubs_.names[i].second);
    }
  }
}

Translation::~Translation() = default;

CompiledFunction Translation::compile(u32 function, Variant variant, std::vector<ListingNote>* notes) {
  if (!passes_) passes_ = std::make_unique<CompilerPasses>(module_, options_, space_, stubs_);
  CompilerPasses& passes = *passes_;
  const bool is_import = function < module_.imported_functions;
  const Layout layout = generations_.layout();
  if (!is_import && variant.inlines &&
      (layout == Layout::counting || (layout == Layout::arranged && has_run(path_counts_[function])))) {
    passes.assembler.reset(layout, &path_counts_[function]);
  } else {
    passes.assembler.reset();
  }
  if (is_import) return passes.compiler.compile_import(function, variant);
  try {
    passes.planning.make(function, variant);
    return passes.compiler.compile(passes.planning.plan, variant, notes);
  } catch (...) {
    // The compiler has stopped in the middle of something.
    passes_.reset();
    throw;
  }
}

/// Notes the function's calls that wait for their callees, and sends the calls that waited for it straight to its code.
void Translation::link_calls(const CompiledFunction& function) {
  for (const DirectCall& call : passes_->compiler.direct_calls()) {
    if (!call.is_waiting) continue;
    const u64 callee = key_of(call.callee, {.tracking = function.variant.tracking});
    waiting_calls_[callee].push_back(passes_->assembler.address_of(call.end));
  }
  const auto waiting = waiting_calls_.extract(key_of(function.function, function.variant));
  if (waiting.empty()) return;
  std::vector<Address>& ends = waiting.mapped();
  std::ranges::sort(ends);
  for (auto first = ends.begin(); first != ends.end();) {
    const auto is_gap = [](Address a, Address b) { return b > a + kLargestGapInEdit; };
    const auto last = std::min(std::adjacent_find(first, ends.end(), is_gap), ends.end() - 1);
    space_.edit(static_cast<Address>(static_cast<u32>(*first) - sizeof(i32)), *last, [&] {
      for (const Address end : std::span(first, last + 1)) Assembler::retarget(space_, end, function.placement.start());
    });
    first = last + 1;
  }
}

const CompiledFunction& Translation::find_or_compile(u32 function, Variant variant) {
  if (const auto found = compiled_.find(key_of(function, variant)); found != compiled_.end()) return *found->second;

  const auto start = std::chrono::steady_clock::now();
  const u64 start_ticks = ticks();
  const CompiledFunction& compiled = functions_.emplace_back(compile(function, variant, nullptr));
  link_calls(compiled);
  compiled_[key_of(function, variant)] = &compiled;
  const u8* code = space_.at(compiled.placement.start());
  if (is_called(variant)) {
    std::atomic_ref(records_[function].code[static_cast<u8>(variant.tracking)]).store(code, std::memory_order_release);
  }
  table_bytes_ += sizeof compiled + std::span(compiled.sites).size_bytes() + std::span(compiled.points).size_bytes();
  if (module_.functions[function].body.size() > kLargestBodyKept) passes_.reset();
  compile_seconds_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  generations_.add_compiling(ticks() - start_ticks);
  if (wants_perf_map()) {
    std::string name = module_.function_name(function);
    if (variant.tracking == vm::Tracking::barriers)
      name += variant.shares_barriers ? " (barriers)" : " (unshared barriers)";
    add_to_perf_map(code, space_.at(compiled.placement.end()), name);
  }
  return compiled;
}

const u8* Translation::code_of(u32 function, Variant variant) {
  if (is_called(variant)) {
    std::atomic_ref slot(records_[function].code[static_cast<u8>(variant.tracking)]);
    if (const u8* code = slot.load(std::memory_order_acquire); code != space_.at(stubs_.compile)) return code;
  }
  const std::lock_guard lock(mutex_);
  return space_.at(find_or_compile(function, variant).placement.start());
}

void Translation::compile_all(Variant variant) {
  const std::lock_guard lock(mutex_);
  space_.edit_all([&] {
    for (u32 function = 0; function < module_.functions.size(); ++function) find_or_compile(function, variant);
  });
}

void Translation::forget_code() {
  for (const auto& [key, function] : compiled_) {
    std::atomic_ref slot(records_[function->function].code[static_cast<u8>(function->variant.tracking)]);
    slot.store(space_.at(stubs_.compile), std::memory_order_release);
  }
  compiled_.clear();
  generations_.advance();
}

void Translation::add_running(u64 time) {
  if (Optimisations(options_.disabled_optimisations).has(Optimisation::counted_layout) &&
      generations_.add_running(time)) {
    const std::lock_guard lock(mutex_);
    // No result may depend on the generations, so they must not be what fills the space.
    if (generations_.is_due() && (generations_.layout() == Layout::counting || space_.is_nearly_empty())) forget_code();
  }
}

void Translation::start_generation() {
  const std::lock_guard lock(mutex_);
  forget_code();
}

Translation::Place Translation::place_of(const u8* address) const {
  const Address wanted = space_.address_of(address);
  const std::lock_guard lock(mutex_);
  // A return address may be its function's very end, and is never its start.
  const auto start_of = [](const CompiledFunction& function) { return function.placement.start(); };
  const auto next = std::ranges::lower_bound(functions_, wanted, {}, start_of);
  if (next != functions_.begin()) {
    const CompiledFunction& function = *std::prev(next);
    const auto site = std::ranges::lower_bound(function.sites, wanted, {}, &Site::address);
    if (site != function.sites.end() && site->address == wanted) return {&function, &*site};
  }
  throw std::logic_error("compiled code left at a place that has no site");
}

const u8* Translation::address_under(vm::Tracking tracking, const Place& place) {
  return address_in({tracking, place.function->variant.inlines, tracking == vm::Tracking::protection}, place);
}

const u8* Translation::address_in(Variant variant, const Place& place) {
  const std::lock_guard lock(mutex_);
  const CompiledFunction& other = find_or_compile(place.function->function, variant);
  if (other.points.size() != place.function->points.size()) throw std::logic_error("a function's variants disagree");
  return space_.at(other.points[place.site->point]) + (place.site->is_access ? kAccessSiteOffset : 0);
}

/// Compiling keeps no offsets. A function's plan is always the same, so its first backtrace makes it again with them.
const Translation::BacktraceTables& Translation::backtrace_tables_of(const CompiledFunction& function) {
  const u64 key = key_of(function.function, {.inlines = function.variant.inlines});
  const std::lock_guard lock(mutex_);
  if (const auto found = backtrace_tables_.find(key); found != backtrace_tables_.end()) return found->second;
  Planning planning(module_, options_, true);
  planning.make(function.function, function.variant);
  BacktraceTables tables{std::move(planning.plan.activations), std::move(planning.plan.provenances)};
  return backtrace_tables_.emplace(key, std::move(tables)).first->second;
}

u32 Translation::offset_of(const Place& place) {
  return backtrace_tables_of(*place.function).provenances.at(place.site->instruction).offset;
}

bool Translation::add_frames(const Place& place, vm::Execution& execution) {
  if (place.function->function < module_.imported_functions) return true;
  const BacktraceTables& tables = backtrace_tables_of(*place.function);
  assert(place.site->instruction < tables.provenances.size());
  for (Provenance at = tables.provenances[place.site->instruction];;) {
    const Activation& activation = tables.activations[at.activation];
    if (!execution.add_frame({activation.function, at.offset})) return false;
    if (at.activation == 0) return true;
    at = {activation.caller, activation.call_offset};
  }
}

Translation::Annotated Translation::annotate(u32 function, Variant variant) {
  const std::lock_guard lock(mutex_);
  std::vector<ListingNote> notes;
  CompiledFunction compiled = compile(function, variant, &notes);
  return {std::move(compiled), &passes_->planning.plan, &passes_->assembler, std::move(notes),
          passes_->compiler.direct_calls()};
}

std::size_t Translation::size_in_bytes() const {
  const std::lock_guard lock(mutex_);
  return space_.bytes_in_use() + table_bytes_;
}

double Translation::compile_seconds() const {
  const std::lock_guard lock(mutex_);
  return compile_seconds_;
}

}  // namespace tally::jit
