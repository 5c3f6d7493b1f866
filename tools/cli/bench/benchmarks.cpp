#include "tools/cli/bench/benchmarks.hpp"

#include <fmt/core.h>

#include "tools/cli/bench/canbench.hpp"

namespace tally::cli {

void Benchmarks::Benchmark::sum_functions() {
  if (!unsummed) return;
  Functions& pages = result.pages.emplace();
  for (const FunctionCost& function : unsummed->functions()) {
    result.functions[function.name] += function.innermost;
    if (function.page_instructions != 0) pages[function.name] += function.page_instructions;
  }
  unsummed.reset();
}

void Benchmarks::measure(const std::string& name, std::size_t offset, const std::function<Response()>& call) {
  const auto [found, is_new] = benchmarks_.try_emplace(name, Benchmark{offset});
  Benchmark& benchmark = found->second;
  if (benchmark.offset != offset) throw Error(fmt::format("there is a benchmark '{}' already", name));

  Profile& profile = benchmark.unsummed.emplace();
  Turn turn;
  std::uint64_t heap_bytes = 0;
  std::uint64_t stable_bytes = 0;
  std::optional<std::uint64_t> collection;
  std::map<std::string, Measurement> hooks;
  session_.observe = [&](const MessageRecord& record) {
    // The results files name the module's own functions, with what was inlined into them, whatever a profile shows.
    MessageRecord by_function = record;
    by_function.detail = nullptr;
    profile.add(by_function);
    turn.add(record);
    // A call may install canisters too, but its first execution is no hook.
    if (record.entry <= Entry::post_upgrade && profile.messages() == hooks.size() + 1) {
      hooks[std::string(name_of(record.entry))] = {1, record.instructions, record.heap_growth_bytes / kWasmPageBytes,
                                                   record.stable_growth_bytes / kWasmPageBytes};
    }
    if (record.collection_instructions) collection = collection.value_or(0) + *record.collection_instructions;
    heap_bytes += record.heap_growth_bytes;
    stable_bytes += record.stable_growth_bytes;
  };
  const Response response = call();
  session_.observe = nullptr;
  turn.is_rejected = response.reject.has_value();
  benchmark.series.add(turn);

  benchmark.result = {{1, profile.instructions(), heap_bytes / kWasmPageBytes, stable_bytes / kWasmPageBytes}};
  if (measures_itself_ && !response.reject) benchmark.result = CanbenchProject::read_reply(response.reply);
  benchmark.result.scopes.merge(hooks);
  benchmark.result.is_rejected = turn.is_rejected;
  benchmark.result.collection = collection;
  benchmark.result.cycles = session_.cycles();
  // Most benchmarks have one turn, and there may be thousands of them.
  if (is_new) benchmark.sum_functions();
}

Results Benchmarks::take_results() {
  Results results;
  for (auto& [name, benchmark] : benchmarks_) {
    benchmark.sum_functions();
    benchmark.result.growth = benchmark.series.growth();
    results.benches[name] = std::move(benchmark.result);
  }
  benchmarks_.clear();
  return results;
}

}  // namespace tally::cli
