// The functions of `ic0` that the workloads call, with no fees and no checks of context.
#pragma once

#include "memory.h"
#include "wasmtime.h"

enum { kMostGlobals = 64 };

/// What lasts from one execution to the next.
typedef struct {
  Bytes id;
  Memories memories;
  Value globals[kMostGlobals];
  /// All ones in the width of an address.
  uint64_t address_mask;
} Canister;

/// A call to another canister. An execution may make one.
typedef struct {
  Bytes callee;
  Bytes method;
  Bytes argument;
  /// The index in the table of the function that takes the reply, and its argument.
  Value callback[2];
  bool is_performed;
} Request;

typedef struct {
  Canister* canister;
  const Bytes* caller;
  const Bytes* argument;
  bool is_replicated;
  /// The reply is appended to this.
  Bytes* reply;
  bool has_replied;
  Request* request;
} Execution;

/// The one that is running.
extern Execution* execution;

/// Defines each of the module's imports. One that is not implemented fails when it is called.
void* define_system_api(void* linker, void* module);
