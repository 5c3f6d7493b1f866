// As much of the System API and of Candid as it takes to receive and reply with one nat32.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define IC0(name) __attribute__((import_module("ic0"), import_name(#name))) ic0_##name
#define QUERY(name) __attribute__((export_name("canister_query " #name))) void name(void)
#define TRAP(text) ic0_trap(text, sizeof(text) - 1)

size_t IC0(msg_arg_data_size)(void);
void IC0(msg_arg_data_copy)(void* to, size_t offset, size_t size);
void IC0(msg_reply_data_append)(const void* from, size_t size);
void IC0(msg_reply)(void);
_Noreturn void IC0(trap)(const char* text, size_t size);

// No type definitions, and one value of type nat32.
static const char kHeader[7] = "DIDL\x00\x01\x79";

static inline uint32_t nat32_argument(void) {
  uint32_t value;
  if (ic0_msg_arg_data_size() != sizeof kHeader + sizeof value) {
    TRAP("the argument is not one nat32");
  }
  ic0_msg_arg_data_copy(&value, sizeof kHeader, sizeof value);
  return value;
}

static inline void reply_nat32(uint32_t value) {
  ic0_msg_reply_data_append(kHeader, sizeof kHeader);
  ic0_msg_reply_data_append(&value, sizeof value);
  ic0_msg_reply();
}
