// fresh_instance MODULE SECONDS EXPORT...: calls each export in turn on an instance of its own, for that long,
// and prints the turns completed in a second: with Wasmtime's default allocator, then with a pool of resident memories.
#define _POSIX_C_SOURCE 200809L
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// The part of Wasmtime's C API that is used here: the wheel on PyPI has the library without its headers.
typedef struct {
  uint64_t opaque[2];
} Instance;
typedef struct {
  uint8_t kind;
  uint64_t of[7];
} Extern;
typedef struct {
  size_t size;
  char* data;
} Text;

void* wasm_config_new(void);
void* wasm_engine_new_with_config(void* config);
void* wasmtime_pooling_allocation_config_new(void);
void wasmtime_pooling_allocation_config_linear_memory_keep_resident_set(void* pool, size_t bytes);
void wasmtime_pooling_allocation_config_table_keep_resident_set(void* pool, size_t bytes);
void wasmtime_pooling_allocation_strategy_set(void* config, void* pool);
void* wasmtime_module_new(void* engine, const void* bytes, size_t size, void** module);
void* wasmtime_linker_new(void* engine);
void* wasmtime_linker_instantiate_pre(void* linker, void* module, void** prepared);
void* wasmtime_store_new(void* engine, void* data, void (*finalizer)(void*));
void* wasmtime_store_context(void* store);
void wasmtime_store_delete(void* store);
void* wasmtime_instance_pre_instantiate(void* prepared, void* context, Instance* instance, void** trap);
bool wasmtime_instance_export_get(void* context, const Instance* instance, const char* name, size_t size, Extern* item);
void* wasmtime_func_call_unchecked(void* context, const void* function, void* values, size_t count, void** trap);
void wasmtime_error_message(void* error, Text* message);

static void require(bool holds, const char* complaint) {
  if (holds) return;
  fprintf(stderr, "error: %s\n", complaint);
  exit(1);
}

static void check(void* error) {
  if (!error) return;
  Text message;
  wasmtime_error_message(error, &message);
  require(false, strndup(message.data, message.size));
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void run_message(void* engine, void* prepared, const char* name) {
  void* store = wasmtime_store_new(engine, NULL, NULL);
  void* context = wasmtime_store_context(store);
  void* trap = NULL;
  Instance instance;
  Extern function;
  _Alignas(16) uint8_t no_values[16];
  check(wasmtime_instance_pre_instantiate(prepared, context, &instance, &trap));
  require(!trap, "instantiation trapped");
  require(wasmtime_instance_export_get(context, &instance, name, strlen(name), &function), "no such export");
  check(wasmtime_func_call_unchecked(context, function.of, no_values, 0, &trap));
  require(!trap, "the message trapped");
  wasmtime_store_delete(store);
}

// The best of several spells, since the machine may be busy in some.
static double turns_per_second(bool pooled, const void* bytes, size_t size, double seconds, char** exports) {
  void* config = wasm_config_new();
  if (pooled) {
    void* pool = wasmtime_pooling_allocation_config_new();
    wasmtime_pooling_allocation_config_linear_memory_keep_resident_set(pool, 1 << 16);
    wasmtime_pooling_allocation_config_table_keep_resident_set(pool, 1 << 16);
    wasmtime_pooling_allocation_strategy_set(config, pool);
  }
  void *engine = wasm_engine_new_with_config(config), *module, *prepared;
  check(wasmtime_module_new(engine, bytes, size, &module));
  check(wasmtime_linker_instantiate_pre(wasmtime_linker_new(engine), module, &prepared));

  enum { kSpells = 5, kBatch = 100 };
  double best = 0;
  for (int spell = 0; spell < kSpells; spell++) {
    double turns = 0, elapsed = 0;
    for (const double start = now(); elapsed < seconds / kSpells; elapsed = now() - start) {
      for (int i = 0; i < kBatch; i++) {
        for (char** name = exports; *name; name++) run_message(engine, prepared, *name);
        turns++;
      }
    }
    if (turns / elapsed > best) best = turns / elapsed;
  }
  return best;
}

int main(int count, char** arguments) {
  require(count > 3, "usage: fresh_instance MODULE SECONDS EXPORT...");
  static uint8_t bytes[1 << 20];
  FILE* file = fopen(arguments[1], "rb");
  require(file, "cannot open the module");
  const size_t size = fread(bytes, 1, sizeof bytes, file);
  require(feof(file), "the module is too large");

  const double seconds = atof(arguments[2]) / 2;
  printf("%f ", turns_per_second(false, bytes, size, seconds, arguments + 3));
  printf("%f\n", turns_per_second(true, bytes, size, seconds, arguments + 3));
}
