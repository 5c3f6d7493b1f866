// What the reports of a profile are made of.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "runtime/languages/language.hpp"
#include "tally/record.hpp"
#include "vm/support/integers.hpp"

namespace tally::profile {

/// In place of a position in a list.
inline constexpr u32 kNone = ~0U;

/// A file of source that some line is in.
struct File {
  /// As the module has it. It is any bytes at all, and need not lead to the source.
  std::string path;
  /// Short and safe to print.
  std::string label;
  /// Whether it is the user's own, and not a library's or the toolchain's.
  bool is_own = false;
  /// The file as each module that names it has it. They may have been built from different versions of it.
  std::vector<runtime::SourceFile> versions{};
};

/// A line of source, over all the modules that have it. Costs that belong to no line have rows too, one of each kind
/// for a frame, so that `self` sums to the profile's total.
struct Line {
  enum class Kind : u8 {
    source,
    /// Code of a function that has no line.
    unknown,
    /// What an execution spent outside the user's functions. The frame is that of its outermost function.
    entry,
    /// What was charged for pages after the code had ended. The frame is that of the call or callback.
    pages,
    /// Garbage collection, whoever began it. The frame is the collector's.
    collection,
  };
  /// The position of the row that a Place has if its line is not known. Nothing is charged to it.
  static constexpr u32 kUnknown = 0;

  Kind kind = Kind::source;
  /// A position among the files and a number from 1, if the kind is `source`.
  u32 file = kNone;
  u32 number = 0;
  /// The instructions that it is the Owner of, and the part of them that is page charges.
  u64 self = 0;
  u64 pages = 0;
  /// With everything that it called. Recursion counts each instruction once.
  u64 total = 0;
  /// The function that has spent most of `self`, or else the first that was seen to have the line.
  u32 frame = kNone;
};

/// What a stack is made of.
struct Frame {
  enum class Kind : u8 { root, call, callback, function, system_api, pages, inlined };

  /// Safe to print. A function that is called in one place and inlined in another is one frame, of the kind `function`.
  std::string name;
  Kind kind = Kind::root;
  /// A position among the programs. Canisters that run one module share its frames, but for those of calls.
  u32 program = 0;
  /// For a call, a position among the canisters.
  u32 canister = kNone;
  /// For a function, a position among the lines: the first of its lines that ran.
  u32 line = kNone;
  /// The first of them in one of the user's own files.
  u32 own_line = kNone;
  bool is_own = false;
  /// What the module's language says of that.
  runtime::Whose whose = runtime::Whose::unknown;
  /// For an evaluated function, its line in the text that the module holds.
  u32 embedded_line = 0;

  /// Whether it stands for a canister's work, rather than for the way in which that was entered.
  [[nodiscard]] bool is_code() const { return kind >= Kind::function; }
};

/// As LineCost::file.
std::string file_of(const Line& line, const std::vector<File>& files);
/// Such as "src/lib.rs:23", or the short name of a function that has no line.
std::string label_of(const Line& line, const std::vector<File>& files, const std::vector<Frame>& frames);

/// As in FunctionCost. A call's `total` covers its callbacks and its callees. They are exact even where stacks were
/// joined, so a `total` can be more than the frame's nodes show.
struct FrameTotals {
  u64 self = 0;
  u64 pages = 0;
  u64 innermost = 0;
  u64 with_libraries = 0;
  u64 total = 0;
  u64 calls = 0;
  u64 heap_growth = 0;
  u64 stable_growth = 0;
};

/// Amounts leave out the children's. The root is the first node, and a parent precedes its children.
struct Node {
  u32 parent = 0;
  u32 frame = 0;
  /// Inlined code is not called, so it has none.
  u64 calls = 0;
  u64 instructions = 0;
  u64 heap_growth = 0;
  u64 stable_growth = 0;
  /// A position among the canisters: that of the nearest call above. The root has none.
  u32 canister = kNone;
  /// Of a node of page charges: the pages that its messages first accessed there, and those that they first wrote.
  u64 pages_accessed = 0;
  u64 pages_written = 0;
};

/// The part of a node's own instructions that one line has. The parts of a node sum to its `instructions`.
struct NodeLine {
  u32 node = 0;
  u32 line = 0;
  u64 instructions = 0;
};

/// What one stack paid for pages, or for one page.
struct PageCharges {
  u32 node = 0;
  u32 line = 0;
  bool is_stable = false;
  u64 accessed = 0;
  u64 written = 0;
  u64 instructions = 0;
  /// For one page: its number, and a position among the lists of what pages hold.
  u64 page = 0;
  u32 holdings = kNone;
};

/// As KeptMemory. What is allocated has no `blocks`.
struct Kept {
  u32 line = 0;
  u32 frame = 0;
  u32 program = 0;
  u64 bytes = 0;
  u64 blocks = 0;
};

/// The execution that has used the largest share of its limit.
struct NearestLimit {
  /// Such as "update shop.order", and safe to print.
  std::string execution;
  u64 instructions = 0;
  u64 limit = 1;

  [[nodiscard]] bool is_below(u64 other_instructions, u64 other_limit) const {
    return __uint128_t{instructions} * other_limit < __uint128_t{other_instructions} * limit;
  }
};

/// A module that has run, or has allocated blocks in calls that are no part of the profile. Its compiled code is a
/// runtime::Program.
struct Program {
  std::optional<Module> module;
  std::vector<std::string> canisters;
  /// Each function's frame; 0 until it has run.
  std::vector<u32> function_frames;

  [[nodiscard]] bool has_run() const { return !canisters.empty(); }
  /// Whether its allocator is recognised.
  [[nodiscard]] bool reports_blocks() const;
  void add_canister(const std::string& name);
  /// The names of the first few canisters that ran it.
  [[nodiscard]] std::string label() const;
};

/// Executions of one method that trapped in the same place with the same words.
struct Trap {
  /// The node of the first one's call context, and its position among all messages, which may be past the events.
  u32 call = 0;
  u64 message = 0;
  Entry entry = Entry::update;
  u64 times = 0;
  /// Whole, and as the canister wrote it, so not yet safe to print.
  TrapReport report;
};

/// One execution on the timeline.
struct Event {
  /// Its part of one node and one line. Amounts leave out the children's.
  struct Share {
    u32 node = 0;
    u32 line = 0;
    u64 calls = 0;
    u64 instructions = 0;
  };

  u64 source = 0;
  u64 call_context = 0;
  /// The node of its call context.
  u32 call = 0;
  Entry entry = Entry::update;
  u64 instructions = 0;
  /// Both counters at its end. Neither has seen what ic-2025 charges for heap pages after the code has ended, which is
  /// the only way in which counter 0 differs from `instructions`.
  u64 counter_0 = 0;
  u64 counter_1 = 0;
  bool trapped = false;
  /// A position among the traps, unless they had no room for it.
  u32 trap = kNone;
  /// In the order of the nodes, and summing to `instructions`. Empty if there was no more room to keep them.
  std::vector<Share> stacks{};
  /// Its part of the map, if it has `stacks`.
  std::vector<PageCharges> pages{};
};

}  // namespace tally::profile
