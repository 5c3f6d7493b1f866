#include "system_api.h"

// The time at which tally's clock starts, and stays.
static const uint64_t kTime = 1620328630000000000;

Execution* execution;

static uint64_t address(Value value) { return value.bits & execution->canister->address_mask; }

static uint8_t* heap_at(uint64_t start, uint64_t size) {
  const Memory* heap = &execution->canister->memories.heap;
  if (size > heap->size || start > heap->size - size) FAIL("an argument of the System API is outside the heap");
  return heap->base + start;
}

/// `values` are a source and a size.
static void append_from_heap(Bytes* bytes, const Value* values) {
  const uint64_t size = address(values[1]);
  append(bytes, heap_at(address(values[0]), size), size);
}

/// `values` are a destination, an offset and a size.
static void copy_to_heap(const Bytes* bytes, const Value* values) {
  const uint64_t offset = address(values[1]);
  const uint64_t size = address(values[2]);
  if (size > bytes->size || offset > bytes->size - size) FAIL("a copy reaches beyond its source");
  memcpy(heap_at(address(values[0]), size), bytes->data + offset, size);
}

static void put_cycles(Value destination, __uint128_t cycles) {
  memcpy(heap_at(address(destination), sizeof cycles), &cycles, sizeof cycles);
}

static void call_new(const Value* values) {
  Request* request = execution->request;
  if (request->is_performed) FAIL("an execution makes a second call");
  request->callee.size = request->method.size = request->argument.size = 0;
  append_from_heap(&request->callee, values);
  append_from_heap(&request->method, values + 2);
  memcpy(request->callback, values + 4, sizeof request->callback);
}

static void call_perform(Value* values) {
  execution->request->is_performed = true;
  values[0].bits = 0;
}

static void stable64_grow(Value* values) {
  Memory* stable = &execution->canister->memories.stable;
  const uint64_t pages = values[0].bits;
  if (pages > (kReservedBytes - stable->size) / kPage) FAIL("the stable memory is full");
  values[0].bits = stable->size / kPage;
  stable->size += pages * kPage;
}

static void stable64_read(const Value* values) {
  const uint64_t size = values[2].bits;
  read_stable(&execution->canister->memories, heap_at(values[0].bits, size), values[1].bits, size);
}

static void stable64_write(const Value* values) {
  const uint64_t size = values[2].bits;
  write_stable(&execution->canister->memories, values[0].bits, heap_at(values[1].bits, size), size);
}

static void trap(const Value* values) {
  const uint64_t size = address(values[1]);
  FAIL("the canister trapped: %.*s", (int)size, heap_at(address(values[0]), size));
}

// Each function's name and body. Its arguments are in `values`, and its result replaces the first.
#define SYSTEM_API(X)                                                                  \
  X(msg_arg_data_size, values[0].bits = execution->argument->size)                     \
  X(msg_arg_data_copy, copy_to_heap(execution->argument, values))                      \
  X(msg_caller_size, values[0].bits = execution->caller->size)                         \
  X(msg_caller_copy, copy_to_heap(execution->caller, values))                          \
  X(msg_reject_code, values[0].bits = 0)                                               \
  X(msg_reply_data_append, append_from_heap(execution->reply, values))                 \
  X(msg_reply, execution->has_replied = true)                                          \
  X(msg_cycles_refunded128, put_cycles(values[0], 0))                                  \
  X(canister_self_size, values[0].bits = execution->canister->id.size)                 \
  X(canister_self_copy, copy_to_heap(&execution->canister->id, values))                \
  X(canister_liquid_cycle_balance128, put_cycles(values[0], UINT64_MAX))               \
  X(cost_call, put_cycles(values[2], 0))                                               \
  X(call_new, call_new(values))                                                        \
  X(call_on_cleanup, (void)0)                                                          \
  X(call_data_append, append_from_heap(&execution->request->argument, values))         \
  X(call_perform, call_perform(values))                                                \
  X(stable64_size, values[0].bits = execution->canister->memories.stable.size / kPage) \
  X(stable64_grow, stable64_grow(values))                                              \
  X(stable64_read, stable64_read(values))                                              \
  X(stable64_write, stable64_write(values))                                            \
  X(time, values[0].bits = kTime)                                                      \
  X(global_timer_set, values[0].bits = 0)                                              \
  X(performance_counter, values[0].bits = 0)                                           \
  X(in_replicated_execution, values[0].bits = execution->is_replicated)                \
  X(debug_print, (void)0)                                                              \
  X(trap, trap(values))

#define UNUSED __attribute__((unused))
#define X(name, body)                                                                                         \
  static void* ic0_##name(UNUSED void* env, UNUSED void* caller, UNUSED Value* values, UNUSED size_t count) { \
    body;                                                                                                     \
    return NULL;                                                                                              \
  }
SYSTEM_API(X)
#undef X

static void* not_implemented(void* name, UNUSED void* caller, UNUSED Value* values, UNUSED size_t count) {
  FAIL("ic0.%s is not implemented", (const char*)name);
}

static HostFunction* function_named(const char* wanted) {
#define X(name, body) \
  if (strcmp(wanted, #name) == 0) return ic0_##name;
  SYSTEM_API(X)
#undef X
  return not_implemented;
}

void* define_system_api(void* linker, void* module) {
  List imports;
  wasmtime_module_imports(module, &imports);
  // A module may import a function twice.
  wasmtime_linker_allow_shadowing(linker, true);
  void* error = NULL;
  for (size_t i = 0; i < imports.size && !error; i++) {
    const Text* text = wasm_importtype_name(imports.data[i]);
    char* name = strndup(text->data, text->size);
    const void* type = wasm_externtype_as_functype_const(wasm_importtype_type(imports.data[i]));
    error = wasmtime_linker_define_func_unchecked(linker, "ic0", 3, name, text->size, type, function_named(name), name,
                                                  free);
  }
  wasm_importtype_vec_delete(&imports);
  return error;
}
