// The old contents of the parts of a memory that have been written since its last commit.
#pragma once

#include <memory>
#include <vector>

#include "vm/support/mapping.hpp"

namespace tally::vm {

class UndoLog {
 public:
  /// A range of the memory that lies within one page. The ranges of one log never overlap.
  struct Run {
    u64 address;
    u32 bytes;
    /// Null if the range held only zeros.
    const u8* contents;
  };

  UndoLog() = default;
  UndoLog(const UndoLog&) = delete;
  UndoLog& operator=(const UndoLog&) = delete;
  ~UndoLog() { clear(); }

  /// Keeps a copy of `contents`, unless that is null. Both it and `bytes` are multiples of 16. If the host has no room,
  /// it throws and the log is as it was.
  void add(u64 address, u32 bytes, const u8* contents);
  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }
  void clear();

 private:
  void make_room(u32 bytes);

  std::vector<Run> runs_;
  /// A short message fits in the log's own block. Longer ones borrow blocks from a pool that all logs share, so that
  /// an idle canister holds little memory, and a busy one does not ask the kernel for fresh pages again and again.
  std::unique_ptr<u8[]> own_block_;
  std::vector<Mapping> borrowed_blocks_;
  u8* free_ = nullptr;
  u8* block_end_ = nullptr;
};

}  // namespace tally::vm
