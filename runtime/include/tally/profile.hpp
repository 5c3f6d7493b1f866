// Where the instructions of many executions went, joined across awaits and canisters.
//
//   Subnet subnet({.code = {.profile = true}});
//   Profile profile;
//   subnet.hooks().on_message = [&](const MessageRecord& record) { profile.add(record); };
//   ...
//   profile.save("profile.html");
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tally/cycles.hpp"
#include "tally/record.hpp"

namespace tally {

namespace profile {
struct State;
}

enum class ProfileFormat : std::uint8_t { html, svg, folded, pprof, lcov };

/// The format that a path's extension names: .html, .svg, .folded, .pb.gz or .lcov. Throws Error for any other.
ProfileFormat profile_format(const std::string& path);

struct ProfileOptions {
  /// Leaves library code with its own lines, where it is otherwise charged to the nearest line of the user's own.
  bool innermost_lines = false;
  /// Whether the page holds the text of the user's own files.
  bool embed_source = true;
  /// The project's folder, outside which no file is read. Left empty, it is the working folder, and the page holds only
  /// the files that their module can be tied to.
  std::string source_root{};
};

/// What one function cost. The functions of a module that share a demangled name count as one. Each System API function
/// and each memory's page charges have a row too, whose `self` has gone to the functions that led to them.
struct FunctionCost {
  /// Safe to print.
  std::string name;
  /// The canisters that ran its module.
  std::string canisters;
  /// The instructions of its own code, and the fees and page charges that it led to. Those go to the nearest of the
  /// user's own functions, if there is one on the stack.
  std::uint64_t self = 0;
  /// `self` and the instructions of all that it called. A recursive function counts each instruction once.
  std::uint64_t total = 0;
  std::uint64_t calls = 0;
  std::uint64_t heap_growth_bytes = 0;
  std::uint64_t stable_growth_bytes = 0;
  /// Whether it ran only where the compiler had inlined it. Such runs are not among the `calls`.
  bool inlined = false;
  /// The part of `self` that is page charges.
  std::uint64_t page_instructions = 0;
  /// What was spent while it was the innermost frame: only its own code, or its own fees or charges.
  std::uint64_t innermost = 0;
  /// Whether it is the user's own, and if so, `self` with the library code that it led to.
  bool own = false;
  std::uint64_t with_libraries = 0;
  /// The first of its lines that has code, if that is known. A function of JavaScript has a line in the bundle too.
  std::string file{};
  std::uint32_t line = 0;
  std::uint32_t bundle_line = 0;
};

/// What one function cost in the executions of one method, without those of the method's callees.
struct MethodShare {
  /// Such as "shop.order". Both are safe to print.
  std::string method;
  std::string function;
  /// As in FunctionCost.
  std::uint64_t innermost = 0;
  std::uint64_t page_instructions = 0;
};

/// A line of source. What belongs to none has line 0, and one of these as `file`: "[no line]" in one of the user's
/// functions, "[entry code]" outside them, "[garbage collection]", and "[page charges]" once the code has ended.
struct LineCost {
  /// Safe to print, such as "src/lib.rs".
  std::string file;
  std::uint32_t line = 0;
  /// The function that spent most of `self`.
  std::string function;
  /// The line's own instructions, and the fees and page charges that it led to. Unless ProfileOptions::innermost_lines
  /// is set, it includes the library code beneath it.
  std::uint64_t self = 0;
  /// The line's own instructions, and those of all that it called.
  std::uint64_t total = 0;
  /// The part of `self` that is page charges.
  std::uint64_t page_instructions = 0;
};

/// The pages of one memory that a line was the first in its message to access, and the first to write.
struct PageCost {
  /// As in the line's LineCost.
  std::string function;
  std::string canisters;
  bool stable = false;
  std::uint64_t accessed = 0;
  std::uint64_t written = 0;
  std::uint64_t instructions = 0;
  std::string file{};
  std::uint32_t line = 0;
};

/// What one line paid for one page, over the messages of one method. `accessed` and `written` count messages.
struct MappedPage : PageCost {
  /// Such as "shop.order".
  std::string method{};
  /// Of 64 KiB.
  std::uint64_t page = 0;
  /// First some of the words "stack", "data", "heap" and "stable". Then phrases such as "static shop::STOCK",
  /// "blocks from src/lib.rs:23" and "region 2".
  std::vector<std::string> holds{};
};

/// What the profiled calls allocated at one line, and nobody has freed. The first three are as in LineCost.
struct KeptMemory {
  std::string file;
  std::uint32_t line = 0;
  std::string function;
  std::string canisters;
  std::uint64_t bytes = 0;
  std::uint64_t blocks = 0;
};

/// A change that would save page charges.
struct Advice {
  std::string canisters{};
  std::string text;
  /// For the compiler.
  std::string flags;
  /// About how many it would have saved in this profile.
  std::uint64_t instructions = 0;
};

/// The functions of one name, in a baseline and now.
struct FunctionChange {
  std::string name;
  std::uint64_t self_before = 0;
  std::uint64_t self = 0;
  std::uint64_t total_before = 0;
  std::uint64_t total = 0;
  std::uint64_t page_instructions_before = 0;
  std::uint64_t page_instructions = 0;
};

/// A profile is exact: every instruction belongs to one stack. Its memory grows with the number of distinct stacks and
/// of the canisters' live blocks, and not with that of the messages. One thread at a time may use it.
class Profile {
 public:
  explicit Profile(std::string_view title = "Profile");
  Profile(std::string_view title, ProfileOptions options);
  ~Profile();
  Profile(Profile&& other) noexcept;
  Profile& operator=(Profile&& other) noexcept;

  /// Shows this name in place of the canister's id, in the records that are added from now on.
  void name_canister(const Principal& canister, std::string_view name);
  /// Takes a subnet's records in the order that it gives them. Records of several subnets need a `source` for each.
  /// A record without a call tree counts for its method as a whole.
  void add(const MessageRecord& record, std::uint64_t source = 0);
  /// The same for a profile of a few of the records that `whole` gets, and gets afterwards. That one knows who
  /// allocated the earlier blocks.
  void add(const MessageRecord& record, std::uint64_t source, const Profile& whole);
  /// For a record that is no part of the profile: takes only which blocks it allocated and freed.
  void follow(const MessageRecord& record, std::uint64_t source = 0);
  /// Takes what the subnet's ledger says was burnt while those records were made: a difference of Subnet::cycles_burnt.
  void add_cycles(const CyclesBurnt& cycles);
  /// All that it has recorded, with the modules, so that another process of the same release can add it to a profile.
  [[nodiscard]] Bytes pack() const;
  /// Throws Error if the bytes are damaged, or are another release's. It is no defence against forged ones.
  void add_packed(ByteView packed);
  /// The same, but canisters that had one of these names get the new one beside it.
  void add_packed(ByteView packed, const std::map<std::string, std::string>& new_names);

  /// The profile that `changes`, the table and the page compare this one with.
  void set_baseline(Profile baseline);

  [[nodiscard]] std::uint64_t messages() const;
  [[nodiscard]] std::uint64_t instructions() const;
  /// The sum of what `add_cycles` was given. If it was never called, the sum of the records' cycles, which
  /// leaves out rent and what the management canister charges. Empty under Costs::unit.
  [[nodiscard]] std::optional<Cycles> cycles() const;
  /// The functions that ran, the largest `self` first.
  [[nodiscard]] std::vector<FunctionCost> functions() const;
  /// By method, and then by function. Inlined code counts for the function that it is in.
  [[nodiscard]] std::vector<MethodShare> functions_by_method() const;
  /// The lines that ran, the largest `self` first. Those sum to `instructions`, with or without debug information.
  [[nodiscard]] std::vector<LineCost> lines() const;
  /// The page charges by line and memory, the largest first.
  [[nodiscard]] std::vector<PageCost> pages() const;
  /// By method, memory and page. It lacks what ic-2025 charges for the heap, which is not by such pages.
  [[nodiscard]] std::vector<MappedPage> page_map() const;
  /// The most bytes first. It has only the modules whose allocator is recognised.
  [[nodiscard]] std::vector<KeptMemory> retained() const;
  /// What each line of a Motoko canister allocated, the most bytes first. It has no `blocks`.
  [[nodiscard]] std::vector<KeptMemory> allocated() const;
  /// The part of `instructions` that went to Motoko's garbage collection.
  [[nodiscard]] std::uint64_t collection_instructions() const;
  /// The largest saving first.
  [[nodiscard]] std::vector<Advice> advice() const;
  /// The functions that differ from the baseline's, the largest change of `self` first.
  [[nodiscard]] std::vector<FunctionChange> changes() const;
  /// Sentences that help to read the profile, such as that stacks were joined. The table ends with them.
  [[nodiscard]] std::vector<std::string> notes() const;
  /// Sentences about what is missing from the profile, or from a file of that format.
  [[nodiscard]] std::vector<std::string> warnings(std::optional<ProfileFormat> format = {}) const;

  /// For a terminal: the user's own lines and functions, with library code folded into them, and what else there is to
  /// change. By default it has as many rows as fit one screen.
  [[nodiscard]] std::string summary(std::optional<std::size_t> rows = {}) const;
  /// The first rows of every table, with all functions under their whole names.
  [[nodiscard]] std::string table(std::size_t rows = 20) const;
  void write(std::ostream& out, ProfileFormat format) const;
  /// Replaces the file in one step, in the format that its extension names. Throws Error.
  void save(const std::string& path) const;

 private:
  std::unique_ptr<profile::State> state_;
};

}  // namespace tally
