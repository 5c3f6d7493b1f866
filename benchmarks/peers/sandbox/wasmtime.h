// The part of Wasmtime's C API that is used here: the wheel on PyPI has the library without its headers.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
typedef struct {
  size_t size;
  void** data;
} List;
/// An argument or a result. An i32 defines only the low half of `bits`.
typedef struct {
  _Alignas(16) uint64_t bits;
} Value;

typedef struct {
  void* type;
  size_t minimum, maximum, reserved, guard;
  uint8_t kind;
} MemoryRequest;
typedef struct {
  void* env;
  uint8_t* (*get)(void* env, size_t* size, size_t* capacity);
  void* (*grow)(void* env, size_t size);
  void (*finalizer)(void* env);
} LinearMemory;
typedef struct {
  void* env;
  void* (*create)(void* env, const MemoryRequest* request, LinearMemory* memory);
  void (*finalizer)(void* env);
} MemoryCreator;
typedef void* HostFunction(void* env, void* caller, Value* values, size_t count);

enum { kOptimiseNothing = 0 };

void* wasm_config_new(void);
void wasmtime_config_cranelift_nan_canonicalization_set(void* config, bool on);
void wasmtime_config_cranelift_opt_level_set(void* config, uint8_t level);
void wasmtime_config_gc_support_set(void* config, bool on);
void wasmtime_config_host_memory_creator_set(void* config, MemoryCreator* creator);
void wasmtime_config_memory_guard_size_set(void* config, uint64_t bytes);
void wasmtime_config_memory_init_cow_set(void* config, bool on);
void wasmtime_config_memory_may_move_set(void* config, bool on);
void wasmtime_config_memory_reservation_set(void* config, uint64_t bytes);
void wasmtime_config_concurrency_support_set(void* config, bool on);
void wasmtime_config_wasm_exceptions_set(void* config, bool on);
void wasmtime_config_wasm_function_references_set(void* config, bool on);
void wasmtime_config_wasm_gc_set(void* config, bool on);
void* wasm_engine_new_with_config(void* config);

void* wasmtime_module_new(void* engine, const void* bytes, size_t size, void** module);
void* wasmtime_module_serialize(void* module, Text* bytes);
void* wasmtime_module_deserialize_file(void* engine, const char* path, void** module);
void wasmtime_module_delete(void* module);
void wasmtime_module_imports(void* module, List* imports);
void wasm_importtype_vec_delete(List* imports);
const Text* wasm_importtype_name(void* import);
const void* wasm_importtype_type(void* import);
const void* wasm_externtype_as_functype_const(const void* type);
bool wasmtime_memorytype_is64(const void* type);

void* wasmtime_linker_new(void* engine);
void wasmtime_linker_delete(void* linker);
void wasmtime_linker_allow_shadowing(void* linker, bool on);
void* wasmtime_linker_define_func_unchecked(void* linker, const char* module, size_t module_size, const char* name,
                                            size_t name_size, const void* type, HostFunction* function, void* env,
                                            void (*finalizer)(void*));
void* wasmtime_linker_instantiate_pre(void* linker, void* module, void** prepared);
void wasmtime_instance_pre_delete(void* prepared);

void* wasmtime_store_new(void* engine, void* data, void (*finalizer)(void*));
void* wasmtime_store_context(void* store);
void wasmtime_store_delete(void* store);
void* wasmtime_instance_pre_instantiate(void* prepared, void* context, Instance* instance, void** trap);
bool wasmtime_instance_export_get(void* context, const Instance* instance, const char* name, size_t size, Extern* item);
void* wasmtime_func_call_unchecked(void* context, const void* function, Value* values, size_t count, void** trap);

void wasmtime_error_message(void* error, Text* message);
void wasm_trap_message(void* trap, Text* message);
