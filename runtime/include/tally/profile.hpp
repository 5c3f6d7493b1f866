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
class Stacks;
}

enum class ProfileFormat : std::uint8_t { html, svg, folded, pprof };

/// By the extension: .html, .svg, .folded or .pb.gz. Throws Error for any other.
ProfileFormat profile_format(const std::string& path);

/// How a profile is reported. What it records depends on CodeOptions alone.
struct ProfileOptions {
  /// Leaves library code with its own lines, where it is otherwise charged to the nearest line of the user's own.
  bool innermost_lines = false;
  /// Whether the page holds the text of the user's own files. It reads none outside `source_root`.
  bool embed_source = true;
  std::string source_root = ".";
};

/// The functions of one module that share a demangled name count as one. So do a System API's fees, and page charges.
struct FunctionCost {
  /// Safe to print.
  std::string name;
  /// The canisters that ran its module.
  std::string canisters;
  std::uint64_t self = 0;
  /// With the functions that it called; a recursive function counts each instruction once.
  std::uint64_t total = 0;
  std::uint64_t calls = 0;
  std::uint64_t heap_growth_bytes = 0;
  std::uint64_t stable_growth_bytes = 0;
};

/// Exact: every instruction belongs to one stack. Its size follows the distinct stacks, plus four bytes for each call.
/// One thread at a time may use it.
class Profile {
 public:
  explicit Profile(std::string_view title = "Profile");
  ~Profile();
  Profile(Profile&& other) noexcept;
  Profile& operator=(Profile&& other) noexcept;

  /// Shown in place of the id, for the records that follow.
  void name_canister(const Principal& canister, std::string_view name);
  /// Takes a subnet's records in the order that it gives them. Records of several subnets need a `source` for each.
  /// A record without a call tree counts for its method as a whole.
  void add(const MessageRecord& record, std::uint64_t source = 0);
  /// Takes what the subnet's ledger says was burnt while those records were made: a difference of Subnet::cycles_burnt.
  void add_cycles(const CyclesBurnt& cycles);

  [[nodiscard]] std::uint64_t messages() const;
  [[nodiscard]] std::uint64_t instructions() const;
  /// The cycles that were added. If none were, what the executions and their messages would cost on a 13-node subnet.
  /// Empty under Costs::unit.
  [[nodiscard]] std::optional<Cycles> cycles() const;
  /// Most `self` first.
  [[nodiscard]] std::vector<FunctionCost> functions() const;

  /// The totals and the first `rows` functions, for a terminal.
  [[nodiscard]] std::string table(std::size_t rows = 20) const;
  void write(std::ostream& out, ProfileFormat format) const;
  /// Replaces the file in one step, in the format that its extension names. Throws Error.
  void save(const std::string& path) const;

 private:
  std::unique_ptr<profile::Stacks> stacks_;
};

}  // namespace tally
