// From what a recording has about memory to what the reports show: what lies in each page, and who keeps which blocks.
#pragma once

#include "runtime/profile/owners.hpp"
#include "tally/profile.hpp"

namespace tally::profile {

class MemoryReport {
 public:
  MemoryReport(const Recording& recording, Locator& locator, Owners& owners)
      : recording_(recording), locator_(locator), owners_(owners), origin_owners_(recording.memory.origins.size()) {}

  /// Words and phrases, safe to print, such as "stack", "static shop::STOCK" and "blocks from src/lib.rs:23".
  std::vector<std::string> holdings_of(const MemoryRecording::PageUse& use, bool is_stable);
  /// One for each line and program, the most bytes first.
  std::vector<Kept> kept();

 private:
  const Owner& owner_of(u32 origin);
  void add_statics(std::vector<std::string>& holdings, const runtime::SourceMap& map, u64 address) const;
  void add_blocks(std::vector<std::string>& holdings, const std::vector<Holding>& blocks);

  const Recording& recording_;
  Locator& locator_;
  Owners& owners_;
  /// One whose line is kNone has not been asked for.
  std::vector<Owner> origin_owners_;
};

/// The changes that would plainly save page charges.
std::vector<Advice> advice_for(const Recording& recording);

}  // namespace tally::profile
