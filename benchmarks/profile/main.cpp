// What profiling costs on real canisters, the joining of their stacks included.
#include "benchmarks/support/measure.hpp"
#include "tally/profile.hpp"

int main(int argc, char** argv) {
  using namespace tally;
  using namespace tally::benchmark;
  return run(argc, argv, [](bool quick) {
    for (const RealProgram& program : kRealPrograms) {
      Profile profile;
      std::array<Subnet, 2> subnets{Subnet(), Subnet({.code = {.profile = true}})};
      std::array<std::uint64_t, 2> instructions{};
      std::vector<std::function<void()>> jobs;
      for (std::size_t i = 0; i < subnets.size(); ++i) {
        const Principal canister =
            program.set_up(subnets[i], Module::from_file(program.path(), subnets[i].options().code));
        jobs.emplace_back(
            [&, i, canister] { instructions[i] += replied(subnets[i].update(program.call(canister))).instructions; });
      }
      subnets[1].hooks().on_message = [&](const MessageRecord& record) { profile.add(record); };
      const std::vector<Turns> times = take_turns(quick ? 1 : 51, jobs);
      if (profile.instructions() != instructions[0]) throw Error("the profile's total is not the unprofiled one");
      report_turns(fmt::format("Profiled / unprofiled, {}", program.method), {ratios_of(times[1], times[0])}, "x",
                   R"("at_most": 2)");
    }
  });
}
