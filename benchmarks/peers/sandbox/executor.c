#include "executor.h"

enum { kMostCanisters = 4, kMostDepth = 4, kLongestName = 200 };

static void* engine;
static void* prepared;
static Canister canisters[kMostCanisters];
static size_t canister_count;

static void check(void* error) {
  if (!error) return;
  Text message;
  wasmtime_error_message(error, &message);
  FAIL("%.*s", (int)message.size, message.data);
}

static void check_trap(void* trap) {
  if (!trap) return;
  Text message;
  wasm_trap_message(trap, &message);
  FAIL("the canister trapped: %.*s", (int)message.size, message.data);
}

static uint8_t* get_heap(void* env, size_t* size, size_t* capacity) {
  const Memory* heap = env;
  *size = heap->size;
  *capacity = kReservedBytes;
  return heap->base;
}

static void* grow_heap(void* env, size_t size) {
  Memory* heap = env;
  heap->size = size;
  return NULL;
}

// Wasmtime's own pool would wipe the memory after each instance. So an instance borrows the canister's heap, and its
// other parts come from malloc. Neither takes a system call.
static void* lend_heap(void* env, const MemoryRequest* request, LinearMemory* memory) {
  (void)env;
  Canister* canister = execution->canister;
  Memory* heap = &canister->memories.heap;
  if (heap->size < request->minimum) heap->size = request->minimum;
  canister->address_mask = wasmtime_memorytype_is64(request->type) ? UINT64_MAX : UINT32_MAX;
  *memory = (LinearMemory){.env = heap, .get = get_heap, .grow = grow_heap};
  return NULL;
}

void start_engine(void) {
  void* config = wasm_config_new();
  wasmtime_config_cranelift_opt_level_set(config, kOptimiseNothing);
  wasmtime_config_cranelift_nan_canonicalization_set(config, true);
  // A replica has none of these proposals, and each would add to the cost of a store.
  wasmtime_config_wasm_function_references_set(config, false);
  wasmtime_config_wasm_gc_set(config, false);
  wasmtime_config_wasm_exceptions_set(config, false);
  wasmtime_config_gc_support_set(config, false);
  wasmtime_config_concurrency_support_set(config, false);

  wasmtime_config_memory_reservation_set(config, kReservedBytes);
  wasmtime_config_memory_guard_size_set(config, kGuardBytes);
  wasmtime_config_memory_may_move_set(config, false);
  wasmtime_config_memory_init_cow_set(config, false);
  wasmtime_config_host_memory_creator_set(config, &(MemoryCreator){.create = lend_heap});
  engine = wasm_engine_new_with_config(config);
  handle_faults();
}

Text compile(const Bytes* module) {
  void* compiled;
  Text code;
  check(wasmtime_module_new(engine, module->data, module->size, &compiled));
  check(wasmtime_module_serialize(compiled, &code));
  wasmtime_module_delete(compiled);
  return code;
}

void load(const char* path) {
  for (size_t i = 0; i < canister_count; i++) {
    unmap_memories(&canisters[i].memories);
    free(canisters[i].id.data);
  }
  canister_count = 0;
  if (prepared) wasmtime_instance_pre_delete(prepared);

  void* module;
  void* linker = wasmtime_linker_new(engine);
  check(wasmtime_module_deserialize_file(engine, path, &module));
  check(define_system_api(linker, module));
  check(wasmtime_linker_instantiate_pre(linker, module, &prepared));
  wasmtime_linker_delete(linker);
  wasmtime_module_delete(module);
}

typedef struct {
  void* store;
  void* context;
  Instance instance;
} Running;

/// Returns false if the module has no such export.
static bool invoke(const Running* running, const char* name, Value* values, size_t count) {
  Extern function;
  if (!wasmtime_instance_export_get(running->context, &running->instance, name, strlen(name), &function)) return false;
  void* trap = NULL;
  check(wasmtime_func_call_unchecked(running->context, function.of, values, count, &trap));
  check_trap(trap);
  return true;
}

static Running begin(Execution* next) {
  execution = next;
  begin_tracking(&next->canister->memories);
  Running running = {.store = wasmtime_store_new(engine, NULL, NULL)};
  running.context = wasmtime_store_context(running.store);
  void* trap = NULL;
  check(wasmtime_instance_pre_instantiate(prepared, running.context, &running.instance, &trap));
  check_trap(trap);
  return running;
}

static Running resume(Execution* next) {
  const Running running = begin(next);
  invoke(&running, "sandbox restore", next->canister->globals, kMostGlobals);
  return running;
}

static void finish(const Running* running, bool kept) {
  if (kept) invoke(running, "sandbox save", execution->canister->globals, kMostGlobals);
  wasmtime_store_delete(running->store);
  end_tracking(&execution->canister->memories, kept);
  execution = NULL;
}

static Canister* find_canister(const Bytes* id) {
  for (Canister* each = canisters; each < canisters + canister_count; each++) {
    if (each->id.size == id->size && memcmp(each->id.data, id->data, id->size) == 0) return each;
  }
  return NULL;
}

Canister* canister_at(const Bytes* id) {
  Canister* canister = find_canister(id);
  if (canister) return canister;
  if (!prepared) FAIL("no module is loaded");
  if (canister_count == kMostCanisters) FAIL("there are too many canisters");
  canister = &canisters[canister_count++];
  *canister = (Canister){0};
  append(&canister->id, id->data, id->size);
  map_memories(&canister->memories);

  const Bytes anonymous = {.data = (uint8_t[]){4}, .size = 1};
  const Bytes no_arguments = {.data = (uint8_t[]){'D', 'I', 'D', 'L', 0, 0}, .size = 6};
  Execution installation = {canister, &anonymous, &no_arguments, .is_replicated = true};
  const Running running = begin(&installation);
  Value none;
  if (!invoke(&running, "sandbox install", &none, 0)) FAIL("the module is not made for the sandbox");
  invoke(&running, "canister_init", &none, 0);
  finish(&running, true);
  return canister;
}

static bool invoke_method(const Running* running, const char* prefix, const Bytes* method) {
  if (method->size > kLongestName) FAIL("a method's name is too long");
  char name[sizeof "canister_update " + kLongestName];
  *(char*)mempcpy(stpcpy(name, prefix), method->data, method->size) = 0;
  Value none;
  return invoke(running, name, &none, 0);
}

// There is no queue: a callee runs as soon as its caller's execution has ended, and then the callback does.
static void deliver_at(size_t depth, const Message* message, Bytes* reply) {
  static Request requests[kMostDepth];
  static Bytes responses[kMostDepth];
  if (depth == kMostDepth) FAIL("calls are nested too deeply");
  Request* request = &requests[depth];
  Bytes* response = &responses[depth];
  Canister* canister = message->canister;

  Execution current = {canister, &message->sender,  &message->argument, message->kind == kUpdate,
                       reply,    .request = request};
  Running running = resume(&current);
  const bool is_update = message->kind == kUpdate && invoke_method(&running, "canister_update ", &message->method);
  if (!is_update && !invoke_method(&running, "canister_query ", &message->method)) {
    FAIL("there is no method %.*s", (int)message->method.size, message->method.data);
  }
  finish(&running, is_update);

  while (request->is_performed) {
    request->is_performed = false;
    const Message call = {kUpdate, find_canister(&request->callee), canister->id, request->method, request->argument};
    if (!call.canister) FAIL("a call goes to an unknown canister");
    response->size = 0;
    deliver_at(depth + 1, &call, response);

    Value callback[] = {request->callback[0], request->callback[1]};
    current.argument = response;
    running = resume(&current);
    invoke(&running, "sandbox callback", callback, 2);
    finish(&running, true);
  }
  if (!current.has_replied) FAIL("%.*s did not reply", (int)message->method.size, message->method.data);
}

void deliver(const Message* message, Bytes* reply) { deliver_at(0, message, reply); }
