// What the processor lets code do with each page of a memory.
#pragma once

#include <vector>

#include "vm/metering/cost_model.hpp"
#include "vm/support/mapping.hpp"

namespace tally::vm {

/// The kernel keeps a record for each range of pages that differs from its neighbours, and allows a process only some
/// 65,000 of them. So all memories draw their ranges from one budget.
class PageProtection {
 public:
  enum class Level : u8 { closed, readable, writable };

  static constexpr i64 kDefaultBudget = 16'384;
  /// For tests, which cannot afford the gigabytes that it takes to exhaust the default.
  static void set_budget(i64 ranges);
  /// Whether so much of the budget is in use that a memory with no execution should give up its share.
  static bool is_budget_scarce();

  /// The pages start at `offset` in the reservation, and there are none at first.
  PageProtection(Mapping& reservation, u64 offset) : reservation_(reservation), offset_(offset) {}
  PageProtection(const PageProtection&) = delete;
  PageProtection& operator=(const PageProtection&) = delete;
  ~PageProtection();

  [[nodiscard]] Level level(u64 page) const { return levels_[page]; }
  /// How many pages are at this level.
  [[nodiscard]] u64 count(Level level) const { return counts_[static_cast<u8>(level)]; }
  [[nodiscard]] bool is_all_writable() const { return count(Level::writable) == levels_.size(); }

  /// Changes the pages from `first` up to `end`. Gives false if the budget or the kernel has no range to spare, after
  /// which the caller must call `open_all`.
  [[nodiscard]] bool set(u64 first, u64 end, Level level);
  /// Gives the pages their levels again, after something else has changed their protection. Those past the memory's end
  /// are closed, or else it throws Error. Gives false as `set` does.
  [[nodiscard]] bool reapply(u64 first, u64 end);
  /// Makes every page writable, which takes no range. Throws Error if the host has no room.
  void open_all();
  /// New pages are closed. Pages that go are given back to the host.
  void resize(u64 pages);

 private:
  [[nodiscard]] i64 boundaries_around(u64 first, u64 end) const;
  void record(u64 first, u64 end, Level level);
  void add_boundaries(i64 change);

  Mapping& reservation_;
  u64 offset_;
  std::vector<Level> levels_;
  u64 counts_[3]{};
  /// Pairs of neighbouring pages whose levels differ: this memory's share of the budget.
  i64 boundaries_ = 0;
};

}  // namespace tally::vm
