// Messages a second, workers, the host interface, and memory.
#include <cmath>

#include "abi/ic0/table.hpp"
#include "benchmarks/support/measure.hpp"
#include "runtime/subnet/canister_host.hpp"
#include "tally/file.hpp"
#include "vm/source.hpp"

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

void message_rates(bool quick) {
  const int count = quick ? 1'000 : 100'000;
  Subnet subnet;
  const Principal small = subnet.deploy(Module::from_file(kMessages));
  const Principal large = subnet.deploy(Module::from_file(kMessages));
  updates(subnet, large, "fill_a_gibibyte", 1)();
  const std::vector<double> times =
      race(9, {updates(subnet, small, "add", count), updates(subnet, small, "call", count),
               updates(subnet, large, "add", count)});
  const auto peer = [](const char* method) {
    return fmt::format(R"("fresh_instance": {{"module": "{}", "method": "{}"}})", kMessages, method);
  };
  report("A small update that writes memory", count / times[0], "a second", peer("add"));
  report("A call with its callback (three messages)", count / times[1], "a second", peer("call"));
  report("The small update on a 1 GiB heap / on 64 KiB", times[2] / times[0], "x", R"("at_most": 1.2)");
}

void workers(bool quick) {
  const Module module = Module::from_file(built_canister("stable-map"));
  std::array<Subnet, 2> subnets{Subnet({.workers = 1}), Subnet({.workers = 2})};
  std::vector<std::function<void()>> jobs;
  for (Subnet& subnet : subnets) {
    std::vector<Principal> canisters(8);
    for (Principal& id : canisters) id = subnet.deploy(module, candid::encode({}));
    jobs.emplace_back([&subnet, canisters] {
      std::vector<Ticket> tickets(4 * canisters.size());
      for (std::size_t i = 0; i < tickets.size(); ++i)
        tickets[i] = subnet.submit(run_call(canisters[i % canisters.size()], 1));
      for (const Ticket ticket : tickets) replied(subnet.await(ticket).value());
    });
  }
  const std::vector<double> times = race(quick ? 1 : 100, jobs);
  if (subnets[0].state_hash() != subnets[1].state_hash()) throw Error("two workers left another state than one");
  report("Two workers' rate / one's, on eight Rust canisters", times[0] / times[1], "x", R"("at_least": 1.7)");
}

/// The time through the interface over that with the real host bound at compile time, cached and then uncached.
std::array<double, 2> interface_cost(const std::string& path, const char* method, std::uint32_t rounds, int repeats) {
  const Bytes binary = vm::to_binary(bytes_of(read_file(path)));
  std::vector<std::function<void()>> jobs;
  std::array<Subnet, 2> subnets;
  const std::array<abi::SystemApi, 2> apis{abi::system_api(), abi::kSystemApi<runtime::CanisterHost>};
  for (std::size_t i = 0; i < apis.size(); ++i) {
    const auto load = [&binary, api = apis[i]] {
      return Module(
          std::make_shared<const runtime::Program>(binary, runtime::Hash{}, binary.size(), CodeOptions{}, api));
    };
    const auto call = [=](Subnet& subnet, const Principal& canister) {
      replied(subnet.call({canister, method, run_call(canister, rounds).arg}));
    };
    jobs.emplace_back([=, &subnet = subnets[i], canister = subnets[i].deploy(load(), candid::encode({}))] {
      call(subnet, canister);
    });
    jobs.emplace_back([=] {
      Subnet fresh;
      call(fresh, fresh.deploy(load(), candid::encode({})));
    });
  }
  const std::vector<double> times = race(repeats, jobs);
  return {times[0] / times[2], times[1] / times[3]};
}

void host_interface(bool quick) {
  const int repeats = quick ? 1 : 15;
  std::array<double, 2> means{1, 1};
  for (const char* name : kRealCanisters) {
    const std::array<double, 2> ratios = interface_cost(built_canister(name), "run", 1, repeats);
    for (std::size_t i = 0; i < means.size(); ++i) means[i] *= std::pow(ratios[i], 1.0 / kRealCanisters.size());
  }
  report("Host interface / statically bound, real canisters, cached", means[0], "x", R"("at_most": 1.05)");
  report("The same, uncached (compile, install and call)", means[1], "x", R"("at_most": 1.05)");
  report("The same, on a loop of `ic0.time`",
         interface_cost("benchmarks/workloads/system_calls.wat", "time", 1'000'000, repeats)[0]);
}

}  // namespace
}  // namespace tally::benchmark

int main(int argc, char** argv) {
  using namespace tally::benchmark;
  return run(argc, argv, [](bool quick) {
    for (const auto section : {memory_use, message_rates, workers, host_interface}) section(quick);
  });
}
