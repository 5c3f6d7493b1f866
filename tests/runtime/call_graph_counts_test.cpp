#include "runtime/state/call_graph_counts.hpp"

#include <doctest/doctest.h>

#include <random>

namespace tally::test {
namespace {

TEST_CASE("call-graph counts that are passed on late equal those that are added to each outer context at once") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    std::mt19937_64 random(seed);
    runtime::CallGraphCounts counts;
    runtime::CallGraphCounts::Contexts contexts;
    std::map<std::uint64_t, std::uint64_t> expected;
    for (std::uint64_t id = 1; id < 300; ++id) {
      // As on a subnet, the outer call context may have ended already.
      const std::uint64_t outer = id - 1 - random() % std::min<std::uint64_t>(id, 4);
      contexts[id].id = id;
      contexts[id].outer = outer;

      const std::size_t from_last = random() % std::min<std::size_t>(contexts.size(), 8);
      runtime::CallContext& running =
          contexts.edit_at(std::next(contexts.begin(), static_cast<int>(contexts.size() - 1 - from_last))->first);
      counts.settle(contexts, running.id);
      REQUIRE(running.instructions == expected[running.id]);
      const std::uint64_t instructions = random() % 1000;
      counts.add(contexts, running, instructions);
      for (std::uint64_t each = running.id; contexts.contains(each); each = contexts[each].outer)
        expected[each] += instructions;
      if (random() % 8 == 0) contexts.take(std::uint64_t{running.id});
    }
    counts.settle(contexts);
    for (const auto& [id, context] : contexts) CHECK(context.instructions == expected[id]);
  }
}

}  // namespace
}  // namespace tally::test
