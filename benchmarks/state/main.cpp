// What snapshots, forks, upgrades and state folders cost on a large heap, against a small one.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <filesystem>

#include "benchmarks/support/measure.hpp"
#include "tally/state_folder.hpp"
#include "vm/module/text_format.hpp"
#include "vm/support/file.hpp"

namespace tally::benchmark {
namespace {

namespace fs = std::filesystem;

constexpr const char* kModule = "benchmarks/state/heap.wat";
constexpr const char* kFolder = "build/state-benchmark";
constexpr std::uint32_t kPagesPerMebibyte = 16;

Bytes fill_argument(std::uint32_t mebibytes) {
  const auto bytes = std::bit_cast<std::array<std::uint8_t, 4>>(mebibytes * kPagesPerMebibyte);
  return {bytes.begin(), bytes.end()};
}

/// An upgrade keeps the heap only of a module with this custom section, which the text format cannot write.
Module persistent_module() {
  constexpr std::string_view kSection{"\x00\x2c\x2bicp:private enhanced-orthogonal-persistence", 46};
  Bytes module = vm::parse_wat(read_file(kModule));
  module.insert(module.end(), kSection.begin(), kSection.end());
  return Module(module);
}

class Heap {
 public:
  explicit Heap(std::uint32_t mebibytes)
      : folder(fs::path(kFolder) / std::to_string(mebibytes), StateFolder::Access::write) {
    replied(subnet.update({id, "fill", fill_argument(mebibytes)}));
  }
  void add() { replied(subnet.update({id, "add"})); }

  Module module = persistent_module();
  Subnet subnet;
  Principal id = subnet.deploy(module);
  Snapshot snapshot;
  StateFolder folder;
};

void snapshot_memory() {
  constexpr std::uint32_t kMebibytes = 256;
  constexpr double kMegabytes = kMebibytes * 1.048576;
  const double before = resident_megabytes();
  Heap heap(kMebibytes);
  replied(heap.subnet.install(heap.id, heap.module, {.mode = InstallMode::upgrade, .keep_heap = true}));
  static_cast<void>(heap.subnet.state_hash());
  report("Memory of a 256 MiB heap after an upgrade that keeps it and a `state_hash` / its size",
         (resident_megabytes() - before) / kMegabytes);
  std::vector<Snapshot> snapshots(10);
  for (Snapshot& snapshot : snapshots) snapshot = heap.subnet.snapshot();
  report("The same, with ten snapshots of it", (resident_megabytes() - before) / kMegabytes, "x", R"("at_most": 2.3)");
}

struct Operation {
  const char* name;
  bool has_target;
  /// The operations of one turn, each after a small update that is not timed.
  int count;
  std::function<void(Heap&)> run;
};

void compare(const Operation& operation, std::array<Heap, 2>& heaps, std::size_t turns) {
  std::array<Turns, 2> seconds;
  const auto job = [&](std::size_t which) {
    return [&, which] {
      std::chrono::duration<double> total{};
      for (int i = 0; i < operation.count; ++i) {
        heaps[which].add();
        const auto start = std::chrono::steady_clock::now();
        operation.run(heaps[which]);
        total += std::chrono::steady_clock::now() - start;
      }
      seconds[which].push_back(total.count() / operation.count);
    };
  };
  take_turns(turns, {job(0), job(1)});
  // The first turn copies or writes the whole heap, which is all new then.
  for (Turns& each : seconds) each.erase(each.begin());
  report_turns(fmt::format("{}, on 16 MiB", operation.name), {ratios_of(seconds[0], Turns(turns, 1e-6))}, "µs");
  report_turns(fmt::format("{}, on 1 GiB / on 16 MiB", operation.name), {ratios_of(seconds[1], seconds[0])}, "x",
               operation.has_target ? R"("at_most": 2)" : "");
}

void operations(bool quick) {
  const auto upgrade = [](Heap& heap) {
    replied(heap.subnet.install(heap.id, heap.module, {.mode = InstallMode::upgrade, .keep_heap = true}));
  };
  const auto fork = [](Heap& heap) {
    Subnet other;
    other.restore(heap.snapshot);
    replied(other.update({heap.id, "add"}));
  };
  std::array<Heap, 2> heaps{Heap(16), Heap(1024)};
  for (const Operation& operation : std::initializer_list<Operation>{
           {"`state_hash`", false, 100, [](Heap& heap) { static_cast<void>(heap.subnet.state_hash()); }},
           {"An upgrade that keeps the heap", false, 100, upgrade},
           {"A snapshot", true, 100, [](Heap& heap) { heap.snapshot = heap.subnet.snapshot(); }},
           {"A restore", true, 100, [](Heap& heap) { heap.subnet.restore(heap.snapshot); }},
           {"A fork and its first update", false, 20, fork},
           {"A save", true, 5, [](Heap& heap) { heap.folder.save(heap.subnet); }}})
    compare(operation, heaps, quick ? 1 : 31);
}

void run_tally(std::vector<std::string> words) {
  words.insert(words.begin(), "build/tally");
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  int status = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (status == 0) waitpid(child, &status, 0);
  if (status != 0) throw Error(fmt::format("'{}' failed", fmt::join(words, " ")));
}

/// Each call is a whole process, which loads the state, runs the update and saves.
void calls(bool quick) {
  const auto call_on = [](std::uint32_t mebibytes) {
    const std::string folder = fmt::format("{}/called-{}", kFolder, mebibytes);
    run_tally({"call", kModule, "fill", "--arg-hex", to_hex(fill_argument(mebibytes)), "--state", folder});
    return [folder] { run_tally({"call", "heap", "add", "--state", folder}); };
  };
  const std::size_t turns = quick ? 1 : 101;
  const std::vector<Turns> seconds = take_turns(turns, {call_on(0), call_on(1024)});
  report_turns("`tally call --state` of the small update, on an empty state",
               {ratios_of(seconds[0], Turns(turns, 1e-3))}, "ms");
  report_turns("The same, on a saved 1 GiB state / on an empty one", {ratios_of(seconds[1], seconds[0])}, "x",
               R"("at_most": 2)");
}

}  // namespace
}  // namespace tally::benchmark

int main(int argc, char** argv) {
  using namespace tally::benchmark;
  return run(argc, argv, [](bool quick) {
    fs::remove_all(kFolder);
    snapshot_memory();
    operations(quick);
    fs::remove_all(kFolder);
    calls(quick);
    fs::remove_all(kFolder);
  });
}
