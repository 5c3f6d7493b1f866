// Nanoseconds a charge in each metering mode: the time that a block takes with its charge, less that without.
// It prints one JSON object for each size of block, which benchmarks/driver/sections/charges.py reads.
#include <numeric>
#include <random>

#include "benchmarks/support/measure.hpp"
#include "runtime/laboratory/laboratory.hpp"
#include "tally/workbench.hpp"
#include "tools/cli/lab/interval.hpp"
#include "tools/cli/lab/stopwatch.hpp"

namespace tally::benchmark {
namespace {

namespace lab = cli::lab;

constexpr std::array kBlockSizes{1, 2, 4, 8, 16, 32, 64};
constexpr int kBlocksPerPass = 16;
constexpr int kPasses = 2048;
/// Independent sums, enough to keep the processor's adders busy, so that a charge has no idle one to hide in.
constexpr int kSums = 4;

struct Mode {
  std::string_view name;
  Metering metering;
};
constexpr std::array<Mode, 6> kModes{{{"none", Metering::none},
                                      {"control", Metering::none},
                                      {"register", Metering::in_register},
                                      {"memory", Metering::in_memory},
                                      {"helper", Metering::helper},
                                      {"interface", Metering::interface}}};
constexpr std::size_t kNone = 0;
constexpr std::size_t kRegister = 2;
constexpr std::size_t kMemory = 3;

/// Nanoseconds a block: of each round within a trial, or of each trial.
struct Samples {
  std::vector<double> block;
  std::array<std::vector<double>, kModes.size()> charge;
  std::vector<double> memory_less_register;
};

/// Each is one x86 instruction, since the locals stay in registers.
std::string additions(int first, int count) {
  std::string text;
  for (int i = first; i < first + count; ++i)
    text += fmt::format("(local.set {0} (i64.add (local.get {0}) (local.get $step)))", i % kSums);
  return text;
}

/// The JIT merges the debits of neighbouring segments, but never that of a loop's head, where it tests the counter. So
/// each block is a loop that is entered and never repeated, and the first is the head of the real loop. `padding` moves
/// them all along in the code.
std::string canister_text(int block_size, int padding) {
  std::string blocks = additions(0, block_size);
  for (int block = 1; block < kBlocksPerPass; ++block)
    blocks += fmt::format("(loop {})", additions(block * block_size, block_size));
  static_assert(kSums == 4);
  return fmt::format(R"((module
    (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
    (memory 1) (global $one (mut i64) (i64.const 1))
    (func $blocks (param i64 i64 i64 i64) (param $step i64) (param $passes i32) (result i64)
      {}
      (loop {} (br_if 0 (local.tee $passes (i32.sub (local.get $passes) (i32.const 1)))))
      (i64.add (i64.add (local.get 0) (local.get 1)) (i64.add (local.get 2) (local.get 3))))
    (func (export "canister_query run")
      (i64.store (i32.const 0)
        (call $blocks (i64.const 0) (i64.const 0) (i64.const 0) (i64.const 0) (global.get $one) (i32.const {})))
      (call $append (i32.const 0) (i32.const 8)) (call $reply))))",
                     additions(0, padding), blocks, kPasses);
}

/// Guards against an optimisation that would leave the blocks with fewer debits than the figures assume.
void expect_a_debit_for_each_block(int block_size) {
  const std::string text = canister_text(block_size, 0);
  for (const Mode& mode : std::span(kModes).subspan(kRegister)) {
    const std::string listing = workbench::disassemble(bytes_of(text), "blocks", {.metering = mode.metering});
    int debits = 0;
    for (auto at = listing.find("; charge"); at != std::string::npos; at = listing.find("; charge", at + 1)) ++debits;
    // The function's entry has one too.
    if (debits <= kBlocksPerPass)
      throw Error(fmt::format("{} blocks have only {} debits in the mode '{}'", kBlocksPerPass, debits, mode.name));
  }
}

/// One trial: fresh compilations that take turns in a random order. It appends its medians to `samples`.
void run_trial(int block_size, int rounds, std::mt19937& random, Samples& samples) {
  const int padding = std::uniform_int_distribution(0, 21)(random);
  const Module module(canister_text(block_size, padding), {.costs = Costs::unit, .cache = false});
  const std::uint64_t sum = padding + std::uint64_t{kPasses} * kBlocksPerPass * block_size;
  std::array<std::size_t, kModes.size()> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  Subnet subnet;
  std::array<Principal, kModes.size()> canisters;
  for (const std::size_t i : order)
    canisters[i] = subnet.deploy(runtime::recompile(module, Engine::jit, kModes[i].metering));

  Samples turns;
  // Round 0 warms up.
  for (int round = 0; round <= rounds; ++round) {
    std::array<double, kModes.size()> times{};
    std::ranges::shuffle(order, random);
    for (const std::size_t i : order) {
      const lab::TurnStopwatch stopwatch;
      const Response response = replied(subnet.query({canisters[i], "run"}));
      times[i] = stopwatch.seconds() * 1e9 / (kPasses * kBlocksPerPass);
      if (!std::ranges::equal(response.reply, std::bit_cast<std::array<std::uint8_t, 8>>(sum)))
        throw Error(fmt::format("the mode '{}' gives a wrong sum", kModes[i].name));
    }
    if (round == 0) continue;
    turns.block.push_back(times[kNone]);
    for (const std::size_t i : order) turns.charge[i].push_back(times[i] - times[kNone]);
    turns.memory_less_register.push_back(times[kMemory] - times[kRegister]);
  }
  samples.block.push_back(lab::median(turns.block));
  for (const std::size_t i : order) samples.charge[i].push_back(lab::median(turns.charge[i]));
  samples.memory_less_register.push_back(lab::median(turns.memory_less_register));
}

std::string member(std::string_view name, const std::vector<double>& samples) {
  const auto [value, interval] = lab::estimate(samples);
  return fmt::format(R"(, "{}": [{}, {}, {}])", name, value, interval.value().low, interval.value().high);
}

void measure(bool is_quick) {
  if (usable_engine(Engine::jit) != Engine::jit)
    throw Error("the metering modes are the JIT's, which needs AVX2 and BMI2");
  for (const int size : kBlockSizes) expect_a_debit_for_each_block(size);
  std::mt19937 random(std::random_device{}());
  std::array<Samples, kBlockSizes.size()> samples;
  // The sizes take turns too, so that a slow spell of the machine falls on all of them.
  for (int trial = 0; trial < (is_quick ? 3 : 80); ++trial) {
    for (std::size_t i = 0; i < samples.size(); ++i) run_trial(kBlockSizes[i], is_quick ? 3 : 15, random, samples[i]);
  }
  for (std::size_t i = 0; i < samples.size(); ++i) {
    std::string members = member("block", samples[i].block);
    for (std::size_t mode = kNone + 1; mode < kModes.size(); ++mode)
      members += member(kModes[mode].name, samples[i].charge[mode]);
    members += member("memory_less_register", samples[i].memory_less_register);
    fmt::print("{{\"size\": {}{}}}\n", kBlockSizes[i], members);
  }
}

}  // namespace
}  // namespace tally::benchmark

int main(int argc, char** argv) { return tally::benchmark::run(argc, argv, tally::benchmark::measure); }
