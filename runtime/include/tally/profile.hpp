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
/// has a row for its fees, and each memory one for its page charges.
struct FunctionCost {
  /// Safe to print.
  std::string name;
  /// The canisters that ran its module.
  std::string canisters;
  /// The instructions of its own code.
  std::uint64_t self = 0;
  /// `self` and the instructions of all that it called. A recursive function counts each instruction once.
  std::uint64_t total = 0;
  std::uint64_t calls = 0;
  std::uint64_t heap_growth_bytes = 0;
  std::uint64_t stable_growth_bytes = 0;
  /// Whether it ran only where the compiler had inlined it. Such runs are not among the `calls`.
  bool inlined = false;
};

/// A line of source. The rows "[System API fees]", "[page charges]" and "[no line]" have that as `file`, and line 0.
struct LineCost {
  /// Safe to print, such as "src/lib.rs".
  std::string file;
  std::uint32_t line = 0;
  std::string function;
  /// The line's own instructions and, unless ProfileOptions::innermost_lines is set, those of library code beneath it.
  std::uint64_t self = 0;
  /// The line's own instructions, and those of all that it called.
  std::uint64_t total = 0;
};

/// The pages of one memory that a function was the first in its message to access, and the first to write.
struct PageCost {
  /// The function's name. What ic-2025 charges after the code has ended is under the name of the call or callback.
  std::string function;
  std::string canisters;
  bool stable = false;
  std::uint64_t accessed = 0;
  std::uint64_t written = 0;
  std::uint64_t instructions = 0;
};

/// The functions of one name, in a baseline and now.
struct FunctionChange {
  std::string name;
  std::uint64_t self_before = 0;
  std::uint64_t self = 0;
  std::uint64_t total_before = 0;
  std::uint64_t total = 0;
};

/// A profile is exact: every instruction belongs to one stack. Its memory grows with the number of distinct stacks, and
/// by eight bytes for each call context. One thread at a time may use it.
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
  /// Takes what the subnet's ledger says was burnt while those records were made: a difference of Subnet::cycles_burnt.
  void add_cycles(const CyclesBurnt& cycles);
  /// All that it has recorded, with the modules, so that another process of the same release can add it to a profile.
  [[nodiscard]] Bytes pack() const;
  /// Throws Error if the bytes are damaged, or are another release's. It is no defence against forged ones.
  void add_packed(ByteView packed);

  /// The profile that `changes`, the table and the page compare this one with.
  void set_baseline(Profile baseline);

  [[nodiscard]] std::uint64_t messages() const;
  [[nodiscard]] std::uint64_t instructions() const;
  /// The sum of what `add_cycles` was given. If it was never called, the sum of the records' cycles, which
  /// leaves out rent and what the management canister charges. Empty under Costs::unit.
  [[nodiscard]] std::optional<Cycles> cycles() const;
  /// The functions that ran, the largest `self` first.
  [[nodiscard]] std::vector<FunctionCost> functions() const;
  /// The lines that ran, the largest `self` first. Those sum to `instructions`, with or without debug information.
  [[nodiscard]] std::vector<LineCost> lines() const;
  /// The page charges by function and memory, the largest first.
  [[nodiscard]] std::vector<PageCost> pages() const;
  /// The functions that differ from the baseline's, the largest change of `self` first.
  [[nodiscard]] std::vector<FunctionChange> changes() const;
  /// Sentences that help to read the profile, such as that stacks were joined. The table ends with them.
  [[nodiscard]] std::vector<std::string> notes() const;
  /// Sentences about what is missing from the profile, or from a file of that format.
  [[nodiscard]] std::vector<std::string> warnings(std::optional<ProfileFormat> format = {}) const;

  /// The totals and the first `rows` functions, lines, users of pages and changes, for a terminal.
  [[nodiscard]] std::string table(std::size_t rows = 20) const;
  void write(std::ostream& out, ProfileFormat format) const;
  /// Replaces the file in one step, in the format that its extension names. Throws Error.
  void save(const std::string& path) const;

 private:
  std::unique_ptr<profile::State> state_;
};

}  // namespace tally
