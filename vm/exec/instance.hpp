// Code with its state: memory, globals, tables, and what it imports.
#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "vm/exec/code.hpp"
#include "vm/exec/table.hpp"
#include "vm/exec/trap.hpp"
#include "vm/state/memory.hpp"

namespace tally::vm {

class Instance;

/// Finds its arguments in `values` and leaves its results there. The counter is in `execution.meter()`.
/// An exception that it throws abandons the execution and comes out of `Execution::call`.
using HostFunction = Trap (*)(Execution& execution, Value* values);

/// A function of an instance.
struct Callee {
  Instance* instance = nullptr;
  u32 function = 0;
};

struct GlobalCell {
  GlobalType type;
  Value* value;
};

/// What an import is bound to; it must outlive the instance. A host function is taken to have the import's type.
using Extern = std::variant<HostFunction, Callee, Table*, Memory*, GlobalCell>;

/// Its state, for committing and undoing, is its memory and its mutable globals. Tables are not journaled: a canister
/// cannot change them. Segments that were dropped come back at each commit and roll-back.
class alignas(16) Instance {
 public:
  struct Patch {
    Memory::Patch memory;
    std::vector<Value> globals;
  };
  struct Image {
    PageMap memory;
    std::vector<Value> globals;
  };

  /// A memory of the kind that the code needs. Throws Error if the host has no room.
  static std::shared_ptr<Memory> make_memory(const Code& code);
  static Limits memory_limits(const Module& module);

  /// Takes one Extern for each import, in order. Throws Error if one does not fit or the host has no room. A module
  /// that imports no memory gets a new one, or `memory`, which has its limits.
  Instance(std::shared_ptr<const Code> code, std::span<const Extern> imports, std::shared_ptr<Memory> memory = nullptr);
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  /// Applies the active segments, and commits. The start function is the caller's to run.
  [[nodiscard]] Trap initialize();
  /// The same for a memory that gets its contents from elsewhere: the data segments are only checked, and nothing is
  /// committed.
  [[nodiscard]] Trap initialize_tables();
  /// Puts the committed globals back beside the memory, after another instance has used it.
  void reclaim_memory();

  [[nodiscard]] const Code& code() const { return *code_; }
  [[nodiscard]] const Module& module() const { return code_->module(); }
  /// A module without a memory has one of size zero.
  [[nodiscard]] Memory& memory() const { return *memory_; }
  [[nodiscard]] TrackingPolicy& tracking_policy() { return tracking_policy_; }
  [[nodiscard]] Table& table(u32 index) const { return *tables_[index]; }
  [[nodiscard]] Value& global(u32 index) const { return *globals_[index]; }
  [[nodiscard]] Value* const* globals() const { return globals_.data(); }
  /// Whether every instance keeps the global at `layout::global(index)` from its memory's base.
  static bool is_inline_global(const Module& module, u32 index) {
    return !module.imports_memory && index >= module.imported_globals;
  }
  [[nodiscard]] const Extern& imported_function(u32 index) const { return functions_[index]; }
  [[nodiscard]] Extern exported(const Export& item);

  [[nodiscard]] Ref reference(u32 function);
  static Callee dereference(Ref ref);
  /// Finds what an indirect call that expects this module's type `type` calls, or why it traps.
  [[nodiscard]] Trap resolve(u32 table, u64 index, u32 type, Callee& callee) const;
  [[nodiscard]] Value evaluate(const Constant& constant);

  /// Empty once dropped.
  [[nodiscard]] ByteView data_segment(u32 index) const;
  [[nodiscard]] std::span<const Constant> element_segment(u32 index) const;
  void drop_data(u32 index) { drop(index); }
  void drop_elements(u32 index) { drop(module().data.size() + index); }

  /// These do what Memory's functions of the same names do, and take the mutable globals along.
  void commit();
  void roll_back();
  [[nodiscard]] Patch commit_reversibly();
  void swap(Patch& patch);
  [[nodiscard]] Image save() const;
  /// The image is of an instance of the same module. A global that holds a reference is good only for the same
  /// instance.
  void restore(const Image& image);
  [[nodiscard]] u64 hash() const;

 private:
  [[nodiscard]] Trap apply_element_segments();
  void link(const Import& import, const Extern& item);
  void drop(std::size_t segment);
  [[nodiscard]] bool is_dropped(std::size_t segment) const { return !dropped_.empty() && dropped_[segment]; }
  [[nodiscard]] std::vector<Value> mutable_values() const;
  void keep_globals();
  void set_globals(std::span<const Value> values);

  std::shared_ptr<const Code> code_;
  std::vector<Extern> functions_;
  Memory* memory_ = nullptr;
  std::vector<Table*> tables_;
  std::vector<Value*> globals_;

  std::shared_ptr<Memory> own_memory_;
  std::vector<std::unique_ptr<Table>> own_tables_;
  std::vector<Value> own_globals_;

  std::vector<Value*> mutable_globals_;
  std::vector<Value> committed_globals_;
  /// Data segments, then element segments; empty while none is dropped.
  std::vector<bool> dropped_;
  TrackingPolicy tracking_policy_{code_->options().tracked()};
};

}  // namespace tally::vm
