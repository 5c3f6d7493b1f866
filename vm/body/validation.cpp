#include "vm/body/validation.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "vm/body/validator.hpp"

namespace tally::vm {
namespace {

/// Less code than this takes about as long to validate as a thread takes to start.
constexpr std::size_t kCodeBytesPerThread = 128 << 10;
constexpr std::size_t kMostThreads = 4;
constexpr u32 kFunctionsPerBatch = 16;

std::size_t threads_for(const Module& module) {
  const Section* code = module.find_section(SectionId::code);
  const std::size_t wanted = code != nullptr ? code->contents.size() / kCodeBytesPerThread : 0;
  cpu_set_t cores;
  if (wanted < 2 || sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return std::min({wanted, static_cast<std::size_t>(CPU_COUNT(&cores)), kMostThreads});
}

/// What one thread has counted: `Validator::moves` and `Validator::instructions`.
struct Sizes {
  u64 moves = 0;
  u64 instructions = 0;
};

/// Takes batches of functions, from `next` on, until none is left.
Sizes check_batches(const Module& module, const BodyRules* rules, std::atomic<u32>& next) {
  Validator validator(module, cost_model(Costs::unit), rules, false);
  const auto count = static_cast<u32>(module.functions.size());
  for (u32 first = next.fetch_add(kFunctionsPerBatch); first < count; first = next.fetch_add(kFunctionsPerBatch)) {
    const u32 end = std::min(first + kFunctionsPerBatch, count);
    for (u32 function = first; function < end; ++function) validator.check(function);
  }
  return {validator.moves(), validator.instructions()};
}

/// Gives the instructions of a valid module, and nothing for any other.
std::optional<u64> check_on_threads(const Module& module, const BodyRules* rules, std::size_t threads) try {
  std::atomic<u32> next = module.imported_functions;
  const auto work = [&] { return check_batches(module, rules, next); };
  std::vector<std::future<Sizes>> others(threads - 1);
  // Where no thread can be started, the work is deferred, and then finds nothing left.
  for (std::future<Sizes>& other : others) other = std::async(std::launch::async | std::launch::deferred, work);
  Sizes sum = work();
  for (std::future<Sizes>& other : others) {
    const Sizes more = other.get();
    sum.moves += more.moves;
    sum.instructions += more.instructions;
  }
  if (sum.moves > Validator::move_limit(module)) return std::nullopt;
  return sum.instructions;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

u64 validate_functions(const Module& module, const BodyRules* rules) {
  const std::size_t threads = threads_for(module);
  if (threads > 1) {
    if (const std::optional<u64> instructions = check_on_threads(module, rules, threads)) return *instructions;
  }
  // Which error several threads meet first is a matter of chance, so one thread finds the one to report.
  std::atomic<u32> next = module.imported_functions;
  return check_batches(module, rules, next).instructions;
}

}  // namespace tally::vm
