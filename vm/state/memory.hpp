// A linear memory whose changes can be counted, committed or undone.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "vm/module/module.hpp"
#include "vm/state/baseline.hpp"
#include "vm/state/memory_layout.hpp"
#include "vm/state/page_protection.hpp"
#include "vm/state/undo_log.hpp"

namespace tally::vm {

/// The memory must hear of each page's first use, which may be charged, and of each chunk's first write, so that it can
/// be undone. Code tells it through barriers, or else the memory watches: it protects the pages, and a fault tells it.
class Memory {
 public:
  /// The accesses that the memory watches for, because the running code has no barriers. Stores are among them.
  struct Watch {
    bool loads = false;
    bool stores = false;
  };

  /// What undoes or redoes a reversible commit: a size, ranges of the memory, and their contents one after another.
  struct Patch {
    struct Range {
      u64 address;
      u32 bytes;
    };
    u64 size = 0;
    std::vector<Range> ranges{};
    Bytes contents{};
  };

  /// Pages that were touched, and pages that were written, for the first time since the last commit or roll-back.
  struct FirstUses {
    u64 accessed = 0;
    u64 written = 0;
    /// Those of the written pages that may have held something other than zeros.
    u64 overwritten = 0;
    /// How much was copied to the undo log.
    u64 bytes_logged = 0;
  };

  /// Throws Error if the minimum is more than the host or `limits` allow. Without an undo log, which is for measuring
  /// what the log costs, a roll-back restores only the size. `hears_of_loads` is a promise that all code which uses the
  /// memory tells it of loads as well as stores.
  explicit Memory(const Limits& limits, bool has_undo_log = true, bool hears_of_loads = false);

  [[nodiscard]] u8* base() const { return base_; }
  [[nodiscard]] u64 size() const { return size_; }
  [[nodiscard]] const Limits& limits() const { return limits_; }
  [[nodiscard]] u64 max_bytes() const { return max_bytes_; }
  [[nodiscard]] bool contains(u64 address, u64 bytes) const { return bytes <= size() && address <= size() - bytes; }

  /// For a memory that passes to another module. It gives false, and changes nothing, if these limits need more address
  /// space than the memory has. Throws Error if the size is above their maximum.
  [[nodiscard]] bool set_limits(const Limits& limits);

  /// Gives the old size in pages, or nothing past the maximum. Throws Error if the host has no room.
  std::optional<u64> grow(u64 pages);

  // Whoever is about to read or write a range asks `may_read` or `may_write`, and after a no calls `before_read` or
  // `before_write`. The range is in bounds and not empty. Running code goes through Execution, which also charges.

  [[nodiscard]] bool may_read(u64 address, u64 bytes) const {
    return bytes <= layout::kChunkBytes ? layout::may_load(base_, address, bytes) : may_access(address, bytes, false);
  }
  [[nodiscard]] bool may_write(u64 address, u64 bytes) const {
    return bytes <= layout::kChunkBytes ? layout::may_store(base_, address, bytes) : may_access(address, bytes, true);
  }
  /// For an observer: bytes that can be read, without that counting as an access. It is empty if they are out of
  /// bounds. The memory must not be watching. Throws if a saved page cannot be brought in.
  [[nodiscard]] ByteView peek(u64 address, u64 bytes);
  /// Whether the page that has this address has been written since the last commit or roll-back.
  [[nodiscard]] bool is_written(u64 address) const { return pages_[address / kPageBytes].is_written; }
  FirstUses before_read(u64 address, u64 bytes);
  FirstUses before_write(u64 address, u64 bytes);
  /// May take the place of `before_write`, for any range of at most a chunk's size. While writes seldom come back to a
  /// chunk, as in a large hash table, it logs just the range's lines, and `may_write` stays false. Gives whether it
  /// has.
  bool log_scattered_write(u64 address, u64 bytes);

  /// Protects the pages, so that any such access faults if the memory has yet to hear of it. The watch ends at a commit
  /// or roll-back. It also ends whenever the process has too many protected ranges, so code that relies on it checks
  /// `is_watching` after this function, `grow`, `before_read` and `before_write`.
  void start_watch(Watch watch);
  /// Changes no page: one that is protected is opened when a barrier next reports it.
  void end_watch() { watch_ = {}; }
  [[nodiscard]] bool is_watching() const { return watch_.stores; }
  /// About how many pages `start_watch` would have to protect, apart from those that are in use.
  [[nodiscard]] u64 pages_to_protect(Watch watch) const;
  /// Pages that have been written, and of which the undo log has only a part.
  [[nodiscard]] u64 partly_logged_pages() const { return partly_logged_pages_; }

  /// Small pages whose contents differ from what was last committed; grown ones are compared with zeros.
  [[nodiscard]] u64 changed_small_pages();
  void commit();
  void roll_back();
  /// Commits, and returns what `swap` needs to go back.
  [[nodiscard]] Patch commit_reversibly();
  /// Exchanges contents with the patch: undoes its commit or, used again, redoes it. Undo several patches newest
  /// first, and redo them oldest first. There must be no uncommitted changes.
  void swap(Patch& patch);

  /// `save` and `hash` see uncommitted changes; `restore` drops them, and commits. Equal contents hash equally. Each
  /// takes time for what has changed, and not for what there is.
  [[nodiscard]] const PageMap& save();
  void restore(const PageMap& image);
  [[nodiscard]] u64 hash();
  /// Whether `restore` would neither grow the memory nor read from storage, either of which may fail.
  [[nodiscard]] bool can_restore_safely(const PageMap& image) const;

  /// A restored page is brought in when the memory hears of its first use. If it does not hear of loads, it closes the
  /// page until then, so that a load faults. An execution must call `prepare_hidden_pages` while there are such pages.
  [[nodiscard]] bool hides_pages() const { return !hears_of_loads_ && baseline_.stale_pages() != 0; }
  void prepare_hidden_pages(bool can_take_faults);

 private:
  using Level = PageProtection::Level;

  struct Page {
    /// A page that is not used holds only zeros, though it may be stale. This is the only flag that outlasts a commit.
    bool is_used : 1 = false;
    /// Whether `is_used` was false at the last commit, for a page that has been written since.
    bool was_unused : 1 = false;
    bool is_accessed : 1 = false;
    bool is_written : 1 = false;
    /// The last chunk's state cannot say this, since it must stay zero until the next page is accessed.
    bool is_last_chunk_logged : 1 = false;
    bool is_wholly_logged : 1 = false;
  };

  [[nodiscard]] i8* states() const { return reinterpret_cast<i8*>(base_ + layout::kChunkStates); }
  [[nodiscard]] bool may_access(u64 address, u64 bytes, bool is_write) const;
  static void expect_to_fit(u64 bytes, u64 max_bytes);
  void resize(u64 bytes);
  void open_header();
  void open_states(u64 pages);

  void mark_accessed(u64 page);
  void mark_written(u64 page, u64 write_end);
  [[nodiscard]] bool is_logged(u64 chunk) const;
  void log_other_lines(u64 chunk);
  u64 log_chunks(u64 page, u64 first_chunk, u64 end_chunk);
  void forget_changes();

  [[nodiscard]] Level allowed_level(const Page& page) const;
  void set_levels(u64 first, u64 end, Level level);
  /// Raises the protection level of those pages that are beneath it.
  void open(u64 first, u64 end, Level level);
  void open_all();
  [[nodiscard]] bool is_filling_up(u64 page) const;
  void prepare_huge_page(u64 address);

  /// Tells the baseline of what the undo log has below this address.
  void note_changes(u64 end);
  void note_all_changes();
  void bring_in(u64 first, u64 end);
  void copy_in(u64 page);
  void hide_stale_pages();

  Limits limits_;
  u64 max_bytes_;
  bool has_undo_log_;
  bool hears_of_loads_;
  Mapping reservation_;
  u8* base_;
  /// Running code reads a copy of the size in the header. Those copies all compete for one place in the processor's
  /// caches, so a loop over many memories reads this one.
  u64 size_ = 0;
  u64 committed_size_ = 0;
  /// Where the writable part of the chunk states ends, as an offset in the reservation.
  u64 writable_states_end_ = 0;

  std::vector<Page> pages_;
  std::vector<u32> accessed_pages_;
  u64 partly_logged_pages_ = 0;
  /// Chunks that were first logged in part, and those of them whose other lines had to follow.
  u64 scattered_writes_ = 0;
  u64 returns_ = 0;
  UndoLog undo_;
  /// For `changed_small_pages`: a bit for each small page of each page, all clear between calls.
  std::vector<u16> changed_;

  PageProtection protection_;
  Watch watch_;
  Baseline baseline_;
};

}  // namespace tally::vm
