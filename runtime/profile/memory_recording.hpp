// What a profile gathers about memory as messages end: the pages that they paid for, and the blocks that they kept.
#pragma once

#include <functional>
#include <span>

#include "runtime/profile/hash_map.hpp"
#include "runtime/profile/heaps.hpp"
#include "runtime/profile/record_detail.hpp"

namespace tally::profile {

/// Builds and stacks are positions in the Recording that it is a part of.
class MemoryRecording {
 public:
  /// Past this, a stack's use of a further page is left out of the map.
  static constexpr u32 kMaxPageUses = 200'000;
  /// Past this, a new stack that allocates counts as the part of it that is known.
  static constexpr u32 kMaxOrigins = 1'000'000;
  /// Past this many live blocks in one heap, blocks are no longer followed.
  static constexpr u32 kMaxBlocks = 16'000'000;

  /// A stack that has allocated, or a part of one. These are apart from the profile's stacks, since a block may come
  /// from a call that is not profiled. A parent precedes its children.
  struct Origin {
    u32 parent = kNone;
    u32 build = 0;
    u32 function = 0;
    u32 call_offset = 0;
    /// What profiled calls have allocated there, and nobody has freed.
    u64 bytes = 0;
    u64 blocks = 0;
  };

  /// All that one stack of page charges has paid for one page.
  struct PageUse {
    u32 stack = 0;
    /// Of the first access.
    u64 address = 0;
    u32 region = runtime::MemoryFindings::kNoRegion;
    /// The largest few, of the blocks that were there when it was first paid for and those that came with a charge.
    std::vector<Holding> holdings{};
    u64 accessed = 0;
    u64 written = 0;
    u64 instructions = 0;
  };
  /// One message's part of a PageUse.
  struct PageShare {
    u32 use = 0;
    u64 accessed = 0;
    u64 written = 0;
    u64 instructions = 0;
  };

  /// What one build's messages would save if the top of the stack and the first data were in one page.
  struct Sharing {
    u64 instructions = 0;
    u64 messages = 0;
    /// The greatest that any message has found.
    u64 stack_bytes = 0;
    u64 end_of_use = 0;
    /// Whether any message has paid for a page past the one in which the heap starts.
    bool has_outgrown_page = false;
  };

  /// A record with its detail, and where it is in the recording.
  struct Message {
    const MessageRecord& record;
    const runtime::RecordDetail& detail;
    u64 source;
    u32 build;
  };
  /// Another recording, with the position here of each of its builds, or kNone for one that has no room.
  struct Other {
    const MemoryRecording& memory;
    std::function<u32(u32)> build_here;
  };

  /// Call it before `add_blocks`. `stacks` has one for each node of the call tree. The blocks that were in the pages
  /// are looked up in `earlier`, if that is not null.
  std::vector<PageShare> add_pages(const Message& message, std::span<const u32> stacks, const Other* earlier);
  void add_blocks(const Message& message, bool is_profiled);
  /// `stacks` has the position here of each of the other's. Gives the same for its uses, with kNone for some.
  std::vector<u32> join(const Other& other, std::span<const u32> stacks);

  std::vector<Origin> origins;
  std::vector<PageUse> page_uses;
  /// By build.
  std::map<u32, Sharing> sharing;
  bool has_unmapped_pages = false;
  bool has_lost_blocks = false;
  bool has_missed_frees = false;

 private:
  u32 origin_with(const Origin& wanted);
  u32 origin_of(const Message& message, u32 node);
  u32 origin_here(const Other& other, u32 origin);
  u32 use_of(u32 stack, u64 address);
  void add_earlier_holdings(PageUse& use, const Message& message, const Other* earlier);
  void add_sharing(const Message& message);
  void release(const Heap::Block& block);

  Heaps heaps_;
  HashMap<std::array<u32, 4>, u32> origins_by_content_;
  HashMap<std::pair<u32, u64>, u32> uses_by_stack_and_page_;
  /// For each node of the message in hand, its origin or kNone.
  std::vector<u32> origins_by_node_;
};

}  // namespace tally::profile
