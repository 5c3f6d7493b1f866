// Makes a kernel a canister, with the update `run : (nat32) -> (nat64)`.
#include "kernel.h"

#define IC0(name) __attribute__((import_module("ic0"), import_name(#name))) name

void IC0(msg_arg_data_copy)(void* to, size_t offset, size_t size);
void IC0(msg_reply_data_append)(const void* from, size_t size);
void IC0(msg_reply)(void);

// A Candid message of one number: the magic bytes, no types of its own, one value, its type, and then the number.
typedef struct __attribute__((packed)) {
  char header[7];
  u32 value;
} Nat32;

typedef struct __attribute__((packed)) {
  char header[7];
  u64 value;
} Nat64;

__attribute__((export_name("canister_update run"))) void update(void) {
  Nat32 rounds;
  msg_arg_data_copy(&rounds, 0, sizeof rounds);
  const Nat64 reply = {{'D', 'I', 'D', 'L', 0, 1, 0x78}, run(rounds.value)};
  msg_reply_data_append(&reply, sizeof reply);
  msg_reply();
}
