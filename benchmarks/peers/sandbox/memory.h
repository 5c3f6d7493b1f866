// A canister's heap and stable memory, which hear of accesses by faults, as a replica's memory tracker does.
//
// Every execution starts with all pages inaccessible. A replica then maps or copies each page into new memory, and
// afterwards copies the written ones out. Here the contents stay in place, and only what is overwritten is copied,
// once.
#pragma once

#include <stdbool.h>

#include "support.h"

enum { kPage = 1 << 16 };
static const size_t kReservedBytes = (size_t)8 << 30;
static const size_t kGuardBytes = (size_t)4 << 30;

typedef struct {
  uint8_t* base;
  size_t size;
  size_t size_at_start;
  /// The pages, or for stable memory the 4 KiB pieces, that this execution has touched; and what it did to each.
  Bytes touched;
  uint8_t* states;
  /// The old contents of those that it has written, in the order of `written`.
  Bytes undo;
  Bytes written;
  bool has_faulted;
} Memory;

typedef struct {
  Memory heap;
  Memory stable;
  /// A second view of the stable memory, which never faults.
  uint8_t* stable_contents;
} Memories;

/// Call it after Wasmtime has installed its own handler, which still gets the faults that are not about tracking.
void handle_faults(void);

void map_memories(Memories* memories);
void unmap_memories(Memories* memories);

void begin_tracking(Memories* memories);
/// Rolls the execution back unless it is `kept`, and makes all pages inaccessible again.
void end_tracking(Memories* memories, bool kept);

void read_stable(Memories* memories, uint8_t* to, uint64_t offset, uint64_t size);
void write_stable(Memories* memories, uint64_t offset, const uint8_t* from, uint64_t size);
