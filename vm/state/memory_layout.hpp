// What running code finds around a memory's base, and the test that a barrier makes there.
#pragma once

#include "vm/metering/cost_model.hpp"
#include "vm/module/limits.hpp"
#include "vm/module/value.hpp"

/// One reservation holds all that running code needs, at fixed distances from the memory's base:
///
///     chunk states | engine scratch | globals | engine words | size | base: memory ... inaccessible ... guard
namespace tally::vm::layout {

inline constexpr u32 kChunkShift = 8;
inline constexpr u64 kChunkBytes = u64{1} << kChunkShift;
/// The processor's caches hold memory in lines of this size.
inline constexpr u64 kLineBytes = kChunkBytes / 4;
inline constexpr u64 kChunksPerPage = kPageBytes / kChunkBytes;
/// Where there is a JIT, any 32-bit address plus up to this many bytes lies in the reservation, and faults if it is out
/// of bounds. So does a 64-bit address that is at most the size.
inline constexpr u64 kGuardBytes = u64{32} << 20;
inline constexpr u64 kHeaderBytes = u64{32} << 20;

inline constexpr i32 kSize = -8;
inline constexpr i32 kEngineWords = -144;
constexpr i32 global(u32 index) { return kEngineWords - static_cast<i32>(sizeof(Value) * (index + 1)); }
inline constexpr i32 kEngineScratch = global(limits::kGlobals + limits::kArity);
/// There is a state for every address below this, and one for the chunk before address 0.
inline constexpr u64 kStatedBytes = limits::kMemoryBytes64 + kGuardBytes;
inline constexpr i32 kChunkStates = 8 - static_cast<i32>(kHeaderBytes);
static_assert(kStatedBytes / kChunkBytes < kEngineScratch - kChunkStates);

/// What an access may do without telling the memory. Each 256-byte chunk has a state, which holds for that chunk and
/// for the next one. So one test, of the chunk of an access's first byte, is enough even if the access runs over the
/// chunk's end.
///
/// The last chunk of a page must therefore stay kUnknown until the next page is in use too. An access there gets a
/// second chance: if it ends within the page, the state of the chunk before covers it.
///
/// The values are chosen so that one comparison with kWritable decides a load (not less) or a store (equal). Every
/// chunk past the memory's end is kUnknown, so an access that passes is also in bounds.
enum ChunkState : i8 {
  kUnknown = 0,
  kWritable = 8,
  /// Each of the four low bits may be added, and says that the undo log has that line of the chunk.
  kReadable = 0x10,
  /// Readable, and the undo log has this chunk, though perhaps not the next.
  kLogged = 0x1f,
};

inline i8 chunk_state(const u8* base, i64 address) {
  return static_cast<i8>(base[kChunkStates + (address >> kChunkShift)]);
}
/// An address in the chunk that gives an access its second chance.
constexpr i64 second_chance(u64 address, u64 bytes) { return static_cast<i64>(address + bytes - 1 - kChunkBytes); }

/// Whether an access of 1 to 256 bytes, below kStatedBytes, may go ahead without telling the memory.
inline bool may_load(const u8* base, u64 address, u64 bytes) {
  if (chunk_state(base, static_cast<i64>(address)) != kUnknown) [[likely]]
    return true;
  return chunk_state(base, second_chance(address, bytes)) != kUnknown;
}
inline bool may_store(const u8* base, u64 address, u64 bytes) {
  if (chunk_state(base, static_cast<i64>(address)) == kWritable) [[likely]]
    return true;
  return chunk_state(base, second_chance(address, bytes)) == kWritable;
}

}  // namespace tally::vm::layout
