// What profiling costs on real canisters, the joining of their stacks included.
#include "benchmarks/support/measure.hpp"
#include "tally/profile.hpp"

int main(int argc, char** argv) {
  using namespace tally;
  using namespace tally::benchmark;
  return run(argc, argv, [](bool quick) {
    for (const char* name : kRealCanisters) {
      Profile profile;
      std::array<Subnet, 2> subnets{Subnet(), Subnet({.code = {.profile = true}})};
      std::array<std::uint64_t, 2> instructions{};
      std::vector<std::function<void()>> jobs;
      for (std::size_t i = 0; i < subnets.size(); ++i) {
        const Principal canister =
            subnets[i].deploy(Module::from_file(built_canister(name), subnets[i].options().code), candid::encode({}));
        jobs.emplace_back([&, i, canister] {
          instructions[i] += replied(subnets[i].call(run_call(canister, quick ? 1 : 10))).instructions;
        });
      }
      subnets[1].hooks().on_message = [&](const MessageRecord& record) { profile.add(record); };
      const std::vector<double> times = race(quick ? 1 : 25, jobs);
      if (profile.instructions() != instructions[0]) throw Error("the profile's total is not the unprofiled one");
      report(fmt::format("Profiled / unprofiled, {}", name), times[1] / times[0], "x", R"("at_most": 2)");
    }
  });
}
