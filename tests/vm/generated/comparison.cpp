#include "tests/vm/generated/comparison.hpp"

#include <fmt/format.h>

#include <map>
#include <random>

#include "jit/analysis/optimisations.hpp"
#include "runtime/code/engines.hpp"
#include "tests/support/generations.hpp"
#include "vm/body/probes.hpp"
#include "vm/exec/call_tree.hpp"
#include "vm/exec/execution.hpp"

namespace tally::test {
namespace {

constexpr u32 kMostExports = 4;

struct Setting {
  vm::CompileOptions code;
  u64 limit;
  u64 slice;
  /// Zero for the instance's own policy.
  u64 tracking_period = 0;
  /// Whether each call is made three times, by when the JIT's code has been counted and arranged.
  bool has_generations = false;
  /// If not zero: the pause of each call at which the next generation starts.
  u64 generation_at = 0;
};

struct Host {
  /// A hash of the counter at every call of an import.
  u64 readings = 0;
  u32 choices_left = 600;
};

/// Moves the JIT's code between the trackings far more often than any policy would. It stops after a while, since each
/// move walks the stack, and a recursion without end would take minutes.
vm::Tracking choose_at_random(const vm::Execution& execution) {
  Host& host = *static_cast<Host*>(execution.host());
  if (host.choices_left == 0) return execution.tracking();
  --host.choices_left;
  return static_cast<vm::Tracking>((execution.meter().used() * 0x9e37'79b9'7f4a'7c15 >> 40) % vm::kTrackingCount);
}

class RangeBudget {
 public:
  explicit RangeBudget(i64 ranges) { vm::PageProtection::set_budget(ranges); }
  RangeBudget(const RangeBudget&) = delete;
  RangeBudget& operator=(const RangeBudget&) = delete;
  ~RangeBudget() { vm::PageProtection::set_budget(vm::PageProtection::kDefaultBudget); }
};

void mix(u64& hash, u64 value) { hash = (hash ^ value) * 0x9e37'79b9'7f4a'7c15 + 1; }

vm::Trap read_counter(vm::Execution& execution, vm::Value* values) {
  mix(static_cast<Host*>(execution.host())->readings, execution.meter().used());
  values[0] = {static_cast<u32>(execution.meter().used())};
  return execution.meter().charge(200) ? vm::Trap::none : vm::Trap::out_of_instructions;
}

vm::Trap do_nothing(vm::Execution& /*execution*/, vm::Value* /*values*/) { return vm::Trap::none; }

/// Takes every function that has fitting types for one of an allocator's, to see that the engines report alike.
std::vector<vm::AllocatorFunction> pretended_allocator(const vm::Module& module) {
  std::vector<vm::AllocatorFunction> allocator;
  for (u32 function = module.imported_functions; module.memory && function < module.functions.size(); ++function) {
    const vm::FuncType& type = module.type_of(function);
    const vm::ValType address = module.memory->index_type();
    const u32 first = std::ranges::find(type.params, address) - type.params.begin();
    if (first == type.params.size() || allocator.size() == vm::AllocatorFunction::kMost) continue;
    using Kind = vm::AllocatorFunction::Kind;
    const bool gives_address = type.results == std::vector{address};
    allocator.push_back({function, gives_address ? static_cast<Kind>(function % 4) : Kind::free, first, first});
  }
  return allocator;
}

/// Throws if the nodes do not sum to the counter, or a node's counts or pages do not give its instructions.
u64 hash_of(const vm::ExecutionProfile& stacks, const vm::Code& code, const vm::Meter& meter) {
  u64 hash = 0;
  std::vector<u64> counted(stacks.nodes.size());
  std::map<u32, std::vector<vm::Probe>> probes;
  for (const auto& [node, probe, count] : stacks.counts) {
    for (const u64 field : {u64{node}, u64{probe}, count}) mix(hash, field);
    const u32 function = stacks.nodes[node].function;
    if (!probes.contains(function)) probes[function] = vm::probes_of(code.module(), code.costs(), function);
    for (const auto& instruction : probes[function].at(probe).instructions) counted[node] += count * instruction.price;
  }
  for (const vm::MemoryProfile::Page& page : stacks.memory.pages) {
    for (const u64 field : {u64{page.node}, page.address / vm::kPageBytes, page.instructions, page.largest.bytes})
      mix(hash, field);
    counted[page.node] += page.instructions;
  }
  for (const u64 address : stacks.memory.freed) mix(hash, address);
  // Blocks come in no order.
  for (const auto& [node, address, bytes] : stacks.memory.blocks) hash += (address * 31 + bytes) * (node + 1);
  u64 sum = 0;
  for (std::size_t i = 0; i < stacks.nodes.size(); ++i) {
    const vm::ExecutionProfile::Node& node = stacks.nodes[i];
    for (const u64 field : {node.self, node.calls, node.heap_growth, node.pages_accessed, node.pages_written,
                            u64{node.function}, u64{node.site}, u64{node.parent}})
      mix(hash, field);
    sum += node.self;
    const bool is_defined =
        node.function >= code.module().imported_functions && node.function < code.module().functions.size();
    const bool is_counted =
        (code.options().counts_segments && is_defined && !code.options().watched.lacks_lines(node.function)) ||
        node.function == vm::CallTree::kPageCharges;
    if (is_counted && !meter.exhausted() && counted[i] != node.self)
      throw std::logic_error(
          fmt::format("the probes of function {} give {}, not {}", node.function, counted[i], node.self));
  }
  if (sum != meter.used()) throw std::logic_error(fmt::format("the profile sums to {}, not {}", sum, meter.used()));
  return hash;
}

/// All that can be seen of a call.
std::string observe(vm::Instance& instance, u32 function, const Setting& setting, vm::Trap& trap) {
  static vm::CallTree tree;
  const vm::FuncType& type = instance.module().type_of(function);
  std::vector<vm::Value> values(std::max(type.params.size(), type.results.size()));
  const u64 before = instance.hash();
  Host host;
  u64 pauses = 0;
  u64 pause = 0;
  vm::Meter meter = vm::Meter::with_limit(setting.limit, setting.slice);
  vm::ExecutionOptions options{.host = &host, .profile = setting.code.profile ? &tree : nullptr};
  if (setting.tracking_period != 0) {
    options.tracking_period = setting.tracking_period;
    options.choose_tracking = choose_at_random;
  }
  vm::Execution execution(instance, meter, options);
  for (vm::Status status = execution.call(function, values); status == vm::Status::paused;
       status = execution.resume(setting.slice)) {
    mix(pauses, meter.used());
    if (++pause == setting.generation_at) start_generation(instance.code());
  }
  trap = execution.trap();

  u64 results = 0;
  for (std::size_t i = 0; trap == vm::Trap::none && i < type.results.size(); ++i) {
    mix(results, is_reference(type.results[i]) ? values[i].low != 0 : values[i].low);
    if (type.results[i] == vm::ValType::v128) mix(results, values[i].high);
  }
  const u64 profile =
      setting.code.profile
          ? hash_of(tree.take(0, meter.exhausted() ? std::optional(meter.limit) : std::nullopt), instance.code(), meter)
          : 0;
  const u64 changed = instance.memory().changed_small_pages();
  const u64 after = instance.hash();
  instance.roll_back();
  std::vector<std::string> frames;
  for (const vm::BacktraceFrame& frame : execution.backtrace()) {
    frames.push_back(fmt::format("{}@{:#x}", frame.function, frame.offset));
  }
  return fmt::format(
      "{}, {} instructions, results {:x}, readings {:x}, pauses {:x}, profile {:x}, {} pages changed, state {:x}, {}, "
      "at [{}]\n",
      describe(trap), meter.used(), results, host.readings, pauses, profile, changed, after,
      instance.hash() == before ? "undone" : "NOT UNDONE", fmt::join(frames, " "));
}

std::string observe(const std::shared_ptr<const vm::Module>& module, Engine engine, const Setting& setting,
                    vm::Trap& first_trap) {
  std::vector<vm::Extern> imports;
  for (const vm::Import& import : module->imports) {
    if (import.kind != vm::ExternKind::function) throw Error("only functions can be imported");
    const std::vector<vm::ValType>& results = module->type_of(import.index).results;
    if (results.size() > 1 || (results.size() == 1 && is_reference(results[0])))
      throw Error("an import must give one number at most");
    imports.emplace_back(results.empty() ? do_nothing : read_counter);
  }
  vm::Instance instance(runtime::compile(engine, module, setting.code), imports);
  if (instance.initialize() != vm::Trap::none) return "no instance";
  std::string seen;
  u32 calls = 0;
  for (const vm::Export& item : module->exports) {
    if (item.kind != vm::ExternKind::function || calls == kMostExports) continue;
    vm::Trap trap{};
    seen += observe(instance, item.index, setting, trap);
    for (int again = 0; setting.has_generations && again < 2; ++again) {
      start_generation(instance.code());
      seen += observe(instance, item.index, setting, trap);
    }
    if (calls++ == 0) first_trap = trap;
  }
  return seen;
}

/// It tells what is called from the parameter alone.
struct PretendedEvaluator final : vm::Evaluator, vm::Evaluator::Reader {
  explicit PretendedEvaluator(u32 function) : Evaluator(function, 0, 0) {}

  [[nodiscard]] std::unique_ptr<vm::Evaluator::Reader> make_reader() const override {
    return std::make_unique<PretendedEvaluator>(function);
  }
  std::optional<Call> read(u64 first, u64 /*second*/, vm::Memory& /*memory*/) override {
    if (first % 4 == 3) return std::nullopt;
    return Call{static_cast<u32>(kFirstEvaluated + first % 4), first % 8 == 4};
  }
};

/// Hides some functions, and makes one of those the evaluator.
void pretend_to_evaluate(const vm::Module& module, std::mt19937_64& random, vm::CompileOptions& code) {
  vm::Watched& watched = code.watched = {.hidden = std::vector<bool>(module.functions.size())};
  for (u32 function = module.imported_functions; function < module.functions.size(); ++function) {
    const std::vector<vm::ValType>& params = module.type_of(function).params;
    watched.hidden[function] = random() % 4 != 0;
    if (watched.hidden[function] && !params.empty() && params[0] == vm::ValType::i64)
      watched.evaluator = std::make_shared<PretendedEvaluator>(function);
  }
  if (watched.evaluator) code.tracking = vm::Tracking::barriers;
}

}  // namespace

Compared compare_engines(const Bytes& binary, u64 variety) {
  std::mt19937_64 random(variety);
  const auto chance = [&](u64 one_in) { return random() % one_in == 0; };
  const Costs costs = chance(4) ? Costs::ic_2025 : chance(10) ? Costs::unit : Costs::ic_2026;
  Setting setting{.code = {.costs = costs, .profile = chance(4)},
                  .limit = chance(8) ? random() % 3000 : 3'000'000,
                  .slice = chance(3) ? 1 + random() % 500 : vm::Meter::kUnlimited};
  setting.code.counts_segments = setting.code.profile && chance(2);
  if (!setting.code.profile && chance(6)) setting.code.metering = static_cast<Metering>(1 + random() % 3);
  if (chance(2)) {
    setting.tracking_period = 1 + random() % 300;
  } else if (chance(2)) {
    setting.code.tracking = vm::Tracking::protection;
  }
  if (chance(4)) {
    setting.code.disabled_optimisations = chance(2) ? random() : 1U << random() % jit::kOptimisationNames.size();
  }
  // With so few ranges to spare, the memory gives up its watch in the middle of executions.
  const RangeBudget budget(chance(4) ? static_cast<i64>(random() % 4) : vm::PageProtection::kDefaultBudget);

  setting.has_generations = chance(5);
  if (chance(3)) setting.generation_at = 1 + random() % 4;

  const std::shared_ptr<const vm::Module> module = vm::decode_module(binary);
  if (setting.code.profile) setting.code.watched.allocator = pretended_allocator(*module);
  if (setting.code.profile && !setting.code.counts_segments && chance(2))
    pretend_to_evaluate(*module, random, setting.code);
  if (setting.code.counts_segments && chance(2)) {
    for (std::size_t function = 0; function < module->functions.size(); ++function) {
      setting.code.watched.own.push_back(chance(2));
      setting.code.watched.without_lines.push_back(chance(3));
    }
  }
  Compared compared;
  const std::string reference = observe(module, Engine::reference, setting, compared.trap);
  for (const Engine engine : {Engine::interpreter, Engine::jit}) {
    if (engine == Engine::jit && !kHasJit) continue;
    const std::string seen = observe(module, engine, setting, compared.trap);
    if (seen == reference && seen.find("NOT UNDONE") == std::string::npos) continue;
    compared.difference +=
        fmt::format("reference:   {}{:<13}{}", reference, engine == Engine::jit ? "jit:" : "interpreter:", seen);
  }
  return compared;
}

}  // namespace tally::test
