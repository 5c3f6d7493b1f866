#include "memory.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { kPiece = 1 << 12 };
enum { kUntouched, kRead, kWritten };

static Memories* tracked;
static struct sigaction earlier_handler;

static uint8_t* map(size_t size, int protection, int flags, int file) {
  void* start = mmap(NULL, size, protection, flags | MAP_NORESERVE, file, 0);
  if (start == MAP_FAILED) FAIL("mmap: %m");
  return start;
}

static void protect(uint8_t* start, size_t size, int protection) {
  if (mprotect(start, size, protection) != 0) FAIL("mprotect: %m");
}

static uint8_t* map_private(size_t size) { return map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1); }

// The fault handler must not allocate, so its lists are address space that is large enough for any execution.
static Bytes reserved(size_t capacity) { return (Bytes){.data = map_private(capacity), .capacity = capacity}; }

static Memory new_memory(uint8_t* base) {
  const size_t pieces = kReservedBytes / kPiece;
  return (Memory){.base = base,
                  .touched = reserved(pieces * sizeof(size_t)),
                  .states = map_private(pieces),
                  .undo = reserved(kReservedBytes),
                  .written = reserved(pieces * sizeof(size_t))};
}

void map_memories(Memories* memories) {
  uint8_t* heap = map_private(kReservedBytes + kGuardBytes);
  // The kernel can join the parts of a mapping again only if it was written before it was split.
  *(volatile uint8_t*)heap = 0;
  protect(heap, kReservedBytes + kGuardBytes, PROT_NONE);
  memories->heap = new_memory(heap);

  const int file = memfd_create("stable memory", 0);
  if (file < 0 || ftruncate(file, (off_t)kReservedBytes) != 0) FAIL("no file for stable memory: %m");
  memories->stable = new_memory(map(kReservedBytes, PROT_NONE, MAP_SHARED, file));
  memories->stable_contents = map(kReservedBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file);
  close(file);
}

static void unmap(Memory* memory, size_t size) {
  munmap(memory->base, size);
  munmap(memory->touched.data, memory->touched.capacity);
  munmap(memory->states, kReservedBytes / kPiece);
  munmap(memory->undo.data, memory->undo.capacity);
  munmap(memory->written.data, memory->written.capacity);
}

void unmap_memories(Memories* memories) {
  unmap(&memories->heap, kReservedBytes + kGuardBytes);
  unmap(&memories->stable, kReservedBytes);
  munmap(memories->stable_contents, kReservedBytes);
}

/// Returns whether this is the execution's first access of that page or piece.
static bool note_read(Memory* memory, size_t index) {
  if (memory->states[index] != kUntouched) return false;
  memory->states[index] = kRead;
  append(&memory->touched, &index, sizeof index);
  return true;
}

static void note_write(Memory* memory, const uint8_t* contents, size_t index, size_t unit) {
  if (memory->states[index] == kWritten) return;
  note_read(memory, index);
  memory->states[index] = kWritten;
  append(&memory->written, &index, sizeof index);
  // What the execution has added to the memory held only zeros.
  if (index * unit < memory->size_at_start) append(&memory->undo, contents + index * unit, unit);
}

static void on_fault(int signal, siginfo_t* info, void* context) {
  const uintptr_t address = (uintptr_t)info->si_addr;
  if (tracked && address - (uintptr_t)tracked->heap.base < tracked->heap.size) {
    Memory* heap = &tracked->heap;
    const size_t page = (address - (uintptr_t)heap->base) / kPage;
    // The processor says whether the access is a write, so a page that is written first takes only one fault.
    const bool is_write = ((ucontext_t*)context)->uc_mcontext.gregs[REG_ERR] & 2;
    protect(heap->base + page * kPage, kPage, is_write ? PROT_READ | PROT_WRITE : PROT_READ);
    heap->has_faulted = true;
    note_read(heap, page);
    if (is_write) note_write(heap, heap->base, page, kPage);
  } else if (tracked && address - (uintptr_t)tracked->stable.base < tracked->stable.size) {
    // Writes to stable memory are noted by the function that makes them, so one fault opens a page for both.
    Memory* stable = &tracked->stable;
    protect(stable->base + (address - (uintptr_t)stable->base) / kPage * kPage, kPage, PROT_READ | PROT_WRITE);
    stable->has_faulted = true;
  } else {
    // The access is made again, and faults into the other handler.
    sigaction(signal, &earlier_handler, NULL);
  }
}

void handle_faults(void) {
  const struct sigaction handler = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER};
  if (sigaction(SIGSEGV, &handler, &earlier_handler) != 0) FAIL("sigaction: %m");
}

void begin_tracking(Memories* memories) {
  memories->heap.size_at_start = memories->heap.size;
  memories->stable.size_at_start = memories->stable.size;
  tracked = memories;
}

static void roll_back(Memory* memory, uint8_t* contents, size_t unit) {
  const size_t* written = (const size_t*)memory->written.data;
  const uint8_t* saved = memory->undo.data;
  for (size_t i = 0; i < memory->written.size / sizeof *written; i++) {
    const size_t offset = written[i] * unit;
    if (offset < memory->size_at_start) {
      memcpy(contents + offset, saved, unit);
      saved += unit;
    } else {
      memset(contents + offset, 0, unit);
    }
  }
}

static void end(Memory* memory, uint8_t* contents, size_t unit, bool kept) {
  if (!kept) roll_back(memory, contents, unit);
  // One call is enough, since the kernel passes over the parts that are inaccessible already.
  if (memory->has_faulted) protect(memory->base, memory->size, PROT_NONE);
  if (!kept) memory->size = memory->size_at_start;

  const size_t* touched = (const size_t*)memory->touched.data;
  for (size_t i = 0; i < memory->touched.size / sizeof *touched; i++) memory->states[touched[i]] = kUntouched;
  memory->touched.size = memory->written.size = memory->undo.size = 0;
  memory->has_faulted = false;
}

void end_tracking(Memories* memories, bool kept) {
  end(&memories->heap, memories->heap.base, kPage, kept);
  end(&memories->stable, memories->stable_contents, kPiece, kept);
  tracked = NULL;
}

static void check_range(const Memory* stable, uint64_t offset, uint64_t size) {
  if (size > stable->size || offset > stable->size - size) FAIL("an access is outside the stable memory");
}

void read_stable(Memories* memories, uint8_t* to, uint64_t offset, uint64_t size) {
  if (size == 0) return;
  Memory* stable = &memories->stable;
  check_range(stable, offset, size);
  // A replica copies a range whose pieces are all new to the execution without mapping it, and so without a fault.
  bool is_new = true;
  for (size_t piece = offset / kPiece; piece * kPiece < offset + size; piece++) is_new &= note_read(stable, piece);
  memcpy(to, (is_new ? memories->stable_contents : stable->base) + offset, size);
}

void write_stable(Memories* memories, uint64_t offset, const uint8_t* from, uint64_t size) {
  if (size == 0) return;
  Memory* stable = &memories->stable;
  check_range(stable, offset, size);
  for (size_t piece = offset / kPiece; piece * kPiece < offset + size; piece++) {
    note_write(stable, memories->stable_contents, piece, kPiece);
  }
  memcpy(stable->base + offset, from, size);
}
