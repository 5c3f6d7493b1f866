// A linear memory whose changes can be counted, committed or undone.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "vm/cost_model.hpp"
#include "vm/limits.hpp"
#include "vm/mapping.hpp"
#include "vm/module.hpp"

namespace tally::vm {

/// One reservation holds all that running code needs, at fixed distances from the memory's base:
///
///     chunk states | engine scratch | globals | engine words | size | base: memory ... inaccessible ... guard
namespace layout {

inline constexpr u32 kChunkShift = 8;
inline constexpr u64 kChunkBytes = u64{1} << kChunkShift;
/// Any 32-bit address plus up to this many bytes lies in the reservation, and faults if it is out of bounds.
/// So does a 64-bit address that is at most the size.
inline constexpr u64 kGuardBytes = u64{32} << 20;

inline constexpr i32 kSize = -8;
inline constexpr i32 kEngineWords = -96;
constexpr i32 global(u32 index) { return kEngineWords - static_cast<i32>(sizeof(Value) * (index + 1)); }
inline constexpr i32 kEngineScratch = global(limits::kGlobals + limits::kArity);
inline constexpr i32 kChunkStates = -(32 << 20);
static_assert((limits::kMemoryBytes64 + kGuardBytes) / kChunkBytes < kEngineScratch - kChunkStates);

/// Bits of a chunk's state: whether a store or a load may go ahead without telling the memory, provided that it starts
/// in this chunk and ends in it or the next. Loads need telling only where the cost model charges for accesses.
inline constexpr u8 kWritable = 0x80;
inline constexpr u8 kReadable = 2;

}  // namespace layout

class Memory {
 public:
  using Chunk = std::array<u8, layout::kChunkBytes>;

  /// The other side of a reversible commit.
  struct Patch {
    u64 size = 0;
    std::vector<u32> chunks{};
    std::vector<Chunk> contents{};
  };

  /// A sparse copy: the small pages that are not all zero, in order.
  struct Image {
    u64 size = 0;
    std::vector<u32> small_pages{};
    Bytes contents{};
  };

  /// Pages that an access was the first to touch, and the first to write, since the last commit or roll-back.
  struct FirstUses {
    u64 accessed = 0;
    u64 written = 0;
  };

  /// Throws Error if the minimum is more than the host or `limits` allow.
  explicit Memory(const Limits& limits, bool counts_first_uses = false);

  [[nodiscard]] u8* base() const { return base_; }
  [[nodiscard]] u64 size() const { return *reinterpret_cast<const u64*>(base_ + layout::kSize); }
  [[nodiscard]] const Limits& limits() const { return limits_; }
  [[nodiscard]] bool contains(u64 address, u64 bytes) const { return bytes <= size() && address <= size() - bytes; }

  /// Gives the old size in pages, or nothing past the maximum. Throws Error if the host has no room.
  std::optional<u64> grow(u64 pages);

  [[nodiscard]] u8 chunk_state(u64 address) const { return states()[address >> layout::kChunkShift]; }
  /// Whoever is about to write or read a range calls these, unless the chunk's state says that there is no need.
  /// The range is in bounds and not empty. Running code goes through Execution, which also charges.
  FirstUses before_write(u64 address, u64 bytes);
  FirstUses before_read(u64 address, u64 bytes);

  /// Small pages whose contents differ from what was last committed; grown ones are compared with zeros.
  [[nodiscard]] u64 changed_small_pages();
  void commit();
  void roll_back();
  /// Commits, and returns what `swap` needs to go back.
  [[nodiscard]] Patch commit_reversibly();
  /// Exchanges contents with the patch: undoes its commit or, used again, redoes it. Undo several patches newest
  /// first, and redo them oldest first. There must be no uncommitted changes.
  void swap(Patch& patch);

  /// `save` and `hash` see uncommitted changes; `restore` drops them, and commits. Equal contents hash equally.
  [[nodiscard]] Image save() const;
  void restore(const Image& image);
  [[nodiscard]] u64 hash() const;

 private:
  [[nodiscard]] u8* states() const { return base_ + layout::kChunkStates; }
  [[nodiscard]] u8* chunk(u64 index) const { return base_ + (index << layout::kChunkShift); }
  void resize(u64 bytes);
  void log(u64 first, u64 end);
  FirstUses mark_pages(u64 address, u64 bytes, bool is_write);
  void forget_changes();
  template <typename Visit>
  void for_each_small_page_in_use(Visit visit) const;

  Limits limits_;
  u64 max_bytes_;
  bool counts_first_uses_;
  Mapping reservation_;
  u8* base_;
  u64 committed_size_ = 0;

  /// For each page, bits that say what is known about it.
  std::vector<u8> pages_;
  /// The undo log: chunks with their old contents, and chunks that were zero.
  std::vector<u32> copied_chunks_;
  std::vector<Chunk> copies_;
  std::vector<u32> zero_chunks_;
  std::vector<u32> marked_pages_;
};

}  // namespace tally::vm
