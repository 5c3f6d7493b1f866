// Failing, and bytes that grow. The workloads never trap or reject, so whatever goes wrong ends the process.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FAIL(...) (fputs("error: ", stderr), fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(1))

typedef struct {
  uint8_t* data;
  size_t size;
  size_t capacity;
} Bytes;

static inline void append(Bytes* bytes, const void* data, size_t size) {
  if (size == 0) return;
  if (size > bytes->capacity - bytes->size) {
    bytes->capacity = 2 * (bytes->size + size);
    bytes->data = realloc(bytes->data, bytes->capacity);
    if (!bytes->data) FAIL("out of memory");
  }
  memcpy(bytes->data + bytes->size, data, size);
  bytes->size += size;
}
