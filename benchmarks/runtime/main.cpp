// Messages a second, workers, the host interface, and memory.
#include <future>

#include "abi/ic0/table.hpp"
#include "benchmarks/support/measure.hpp"
#include "runtime/execution/canister_host.hpp"
#include "vm/module/source.hpp"
#include "vm/support/file.hpp"

namespace tally::benchmark {
namespace {

constexpr const char* kMessages = "benchmarks/runtime/messages.wat";

std::function<void()> updates(Subnet& subnet, const Principal& canister, const char* method, int count) {
  return [&subnet, call = Call{canister, method}, count] {
    for (int i = 0; i < count; ++i) replied(subnet.update(call));
  };
}

void memory_use(bool quick) {
  const Module module = Module::from_file(kMessages);
  Subnet subnet;
  const Principal first = subnet.deploy(module);
  double before = resident_megabytes();
  updates(subnet, first, "write_at_96_gibibytes", 1)();
  report("Memory for a write at stable offset 96 GiB", resident_megabytes() - before, "MB", R"("at_most": 100)");

  updates(subnet, first, "call", 10'000)();
  before = resident_megabytes();
  updates(subnet, first, "call", quick ? 10'000 : 3'333'334)();
  report("Memory gained over ten million messages", resident_megabytes() - before, "MB", R"("at_most": 1)");

  before = resident_megabytes();
  for (int i = 0; i < 10'000; ++i) updates(subnet, subnet.deploy(module), "call", 1)();
  report("Memory for 10,000 canisters of one module, each called", resident_megabytes() - before, "MB");
}

Turns rates_of(int count, const Turns& seconds) { return ratios_of(Turns(seconds.size(), count), seconds); }

void message_rates(bool quick) {
  const int count = quick ? 1'000 : 20'000;
  const Module module = Module::from_file(kMessages);
  Subnet subnet({.code = {.costs = Costs::ic_2026}});
  Subnet earlier({.code = {.costs = Costs::ic_2025}});
  const Principal small = subnet.deploy(module);
  const Principal large = subnet.deploy(module);
  updates(subnet, large, "fill_a_gibibyte", 1)();
  const std::vector<Turns> times = take_turns(
      quick ? 1 : 51, {updates(subnet, small, "add", count), updates(subnet, small, "call", count),
                       updates(subnet, large, "add", count), updates(earlier, earlier.deploy(module), "add", count)});
  report_turns("A small update that writes memory", {rates_of(count, times[0])}, "a second");
  report_turns("A call with its callback (three messages)", {rates_of(count, times[1])}, "a second");
  report_turns("The small update's rate under `ic-2026` / under `ic-2025`", {ratios_of(times[3], times[0])}, "x",
               R"("at_least": 0.9)");
  report_turns("The small update on a 1 GiB heap / on 64 KiB", {ratios_of(times[2], times[0])}, "x",
               R"("at_most": 1.2)");
}

/// Gives the job of calling each of so many new canisters four times.
std::function<void()> stable_map_calls(Subnet& subnet, const Module& module, std::size_t count) {
  std::vector<Principal> canisters(count);
  for (Principal& id : canisters) id = kStableMap.set_up(subnet, module);
  return [&subnet, canisters] {
    std::vector<Ticket> tickets(4 * canisters.size());
    for (std::size_t i = 0; i < tickets.size(); ++i)
      tickets[i] = subnet.submit(kStableMap.call(canisters[i % canisters.size()]));
    for (const Ticket ticket : tickets) replied(subnet.await(ticket).value());
  };
}

/// Two subnets that share nothing show how much the machine's second core is worth at all.
void workers(bool quick) {
  const Module module = Module::from_file(kStableMap.path());
  Subnet one({.workers = 1});
  Subnet two({.workers = 2});
  std::array<Subnet, 2> halves;
  const auto apart = [first = stable_map_calls(halves[0], module, 4), second = stable_map_calls(halves[1], module, 4)] {
    std::future<void> other = std::async(std::launch::async, [&] {
      const AttachedThread attached;
      second();
    });
    first();
    other.get();
  };
  const std::vector<Turns> times =
      take_turns(quick ? 1 : 51, {stable_map_calls(one, module, 8), stable_map_calls(two, module, 8), apart});
  if (one.state_hash() != two.state_hash()) throw Error("two workers left another state than one");
  report_turns("Two workers' rate / one's, on eight Rust canisters", {ratios_of(times[0], times[1])}, "x",
               R"("at_least": 1.7)");
  report_turns("The same, for two subnets on a thread each", {ratios_of(times[0], times[2])});
}

/// Installs a module, and gives the call to time.
using SetUp = std::function<Call(Subnet&, const Module&)>;

/// The time through the interface over that with the real host bound at compile time.
struct InterfaceCost {
  Turns cached;
  Turns uncached;
};

InterfaceCost interface_cost(const std::string& path, const SetUp& set_up, std::size_t turns) {
  const Bytes binary = vm::to_binary(bytes_of(read_file(path)));
  std::vector<std::function<void()>> cached;
  std::vector<std::function<void()>> uncached;
  std::array<Subnet, 2> subnets;
  const std::array<abi::SystemApi, 2> apis{abi::system_api(), abi::kSystemApi<runtime::CanisterHost>};
  for (std::size_t i = 0; i < apis.size(); ++i) {
    const auto load = [&binary, api = apis[i]] {
      return runtime::Program::as_module(
          std::make_shared<const runtime::Program>(binary, runtime::Source{}, CodeOptions{}, api));
    };
    cached.emplace_back([&subnet = subnets[i], call = set_up(subnets[i], load())] { replied(subnet.update(call)); });
    uncached.emplace_back([&set_up, load] {
      Subnet fresh;
      replied(fresh.update(set_up(fresh, load())));
    });
  }
  const std::vector<Turns> warm = take_turns(3 * turns, cached);
  const std::vector<Turns> cold = take_turns(turns, uncached);
  return {ratios_of(warm[0], warm[1]), ratios_of(cold[0], cold[1])};
}

void host_interface(bool quick) {
  const std::size_t turns = quick ? 1 : 11;
  std::vector<Turns> cached;
  std::vector<Turns> uncached;
  for (const RealProgram& program : kRealPrograms) {
    const auto set_up = [&](Subnet& subnet, const Module& module) {
      return program.call(program.set_up(subnet, module));
    };
    const InterfaceCost cost = interface_cost(program.path(), set_up, turns);
    cached.push_back(cost.cached);
    uncached.push_back(cost.uncached);
  }
  report_turns("Host interface / statically bound, real canisters, cached", cached, "x", R"("at_most": 1.05)");
  report_turns("The same, uncached (compile, install and call)", uncached, "x", R"("at_most": 1.05)");

  const auto loop = [](Subnet& subnet, const Module& module) {
    return call_with(subnet.deploy(module), "time", 1'000'000);
  };
  report_turns("The same, on a loop of `ic0.time`",
               {interface_cost("benchmarks/workloads/system_calls.wat", loop, turns).cached});
}

}  // namespace
}  // namespace tally::benchmark

int main(int argc, char** argv) {
  using namespace tally::benchmark;
  return run(argc, argv, [](bool quick) {
    for (const auto section : {memory_use, message_rates, workers, host_interface}) section(quick);
  });
}
