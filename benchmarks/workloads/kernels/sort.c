// Quicksort and heapsort of random numbers: tight loops of comparisons and swaps.
#include "kernel.h"

enum { kCount = 40000, kShortRun = 12 };
static u32 values[kCount];

static void swap(u32* a, u32* b) {
  const u32 kept = *a;
  *a = *b;
  *b = kept;
}

static void insertion_sort(u32* begin, const u32* end) {
  for (u32* next = begin; next < end; next++) {
    const u32 value = *next;
    u32* at = next;
    for (; at > begin && at[-1] > value; at--) *at = at[-1];
    *at = value;
  }
}

static void quicksort(u32* begin, u32* end) {
  while (end - begin > kShortRun) {
    const u32 pivot = begin[(end - begin - 1) / 2];
    u32 *low = begin, *high = end - 1;
    for (;; low++, high--) {
      while (*low < pivot) low++;
      while (*high > pivot) high--;
      if (low >= high) break;
      swap(low, high);
    }
    quicksort(begin, high + 1);
    begin = high + 1;
  }
  insertion_sort(begin, end);
}

static void sift_down(u32* heap, size_t at, size_t size) {
  for (size_t child; (child = 2 * at + 1) < size; at = child) {
    if (child + 1 < size && heap[child + 1] > heap[child]) child++;
    if (heap[at] >= heap[child]) return;
    swap(&heap[at], &heap[child]);
  }
}

static void heapsort(u32* heap, size_t size) {
  for (size_t at = size / 2; at--;) sift_down(heap, at, size);
  while (--size) {
    swap(heap, heap + size);
    sift_down(heap, 0, size);
  }
}

u64 run(u32 rounds) {
  u64 random = 1, sum = 0;
  for (u32 pass = 0; pass < 2 * rounds; pass++) {
    for (size_t i = 0; i < kCount; i++) values[i] = next_random(&random);
    if (pass % 2) {
      heapsort(values, kCount);
    } else {
      quicksort(values, values + kCount);
    }
    for (size_t i = 0; i < kCount; i++) sum = mix(sum, values[i]);
  }
  return sum;
}
