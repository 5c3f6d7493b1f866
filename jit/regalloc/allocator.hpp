// Where each operand and local is right now.
//
// An operand is lazy: a constant or a local is only named on the stack, and nothing is loaded until an instruction uses
// it. A local lives in its frame slot, and a register may cache it. The register is dirty while it is newer than the
// slot.
#pragma once

#include <array>
#include <cassert>
#include <vector>

#include "jit/analysis/liveness.hpp"
#include "jit/regalloc/frame.hpp"
#include "jit/regalloc/moves.hpp"
#include "jit/regalloc/proven.hpp"
#include "jit/x64/assembler.hpp"
#include "jit/x64/convention.hpp"

namespace tally::jit {

/// Float arithmetic must give the canonical NaN, and the processor may give another. So a result's register is marked
/// with its shape, and its NaNs are made canonical only when their bits could be seen. More arithmetic of the same
/// shape cannot see them, nor can a comparison.
enum class PendingNan : u8 { no, f32, f64, f32x4, f64x2 };

/// The locals that are in registers. Each label has such a state, and every edge to the label moves the locals to match
/// it.
struct RegisterState {
  RegSet registers = 0;
  /// Those that are newer than their slots.
  RegSet dirty = 0;
  std::array<u16, kRegCount> local{};
  /// By register. Only a loop's head has any.
  std::array<PendingNan, kRegCount> pending_nans{};
  Proven proven{};
};

/// A register that `pop`, `temporary` or `result` gives is locked: it keeps its contents until the next instruction.
class Allocator {
 public:
  static constexpr u32 kNoLocal = ~0U;

  struct Operand {
    /// Unless it stands for a local: a constant, a register of its own, or its slot.
    Arg at{};
    u32 local = kNoLocal;
    vm::ValType type = vm::ValType::unknown;
    Pointer pointer{};
  };

  Allocator(Assembler& code, Liveness& liveness, const Frame& frame, Optimisations optimisations)
      : code_(code), liveness_(liveness), frame_(frame), optimisations_(optimisations) {}

  /// Takes the parameters from where they are passed, and clears the other locals.
  void start_function(const Plan& plan, std::size_t params);
  /// Checks that the tables of registers, locals and operands agree. It is for assertions.
  [[nodiscard]] bool is_consistent() const;
  [[nodiscard]] RegSet registers_for(vm::ValType type) const {
    return uses_vector_register(type) ? kVectorRegs : kGeneralRegs;
  }
  /// The registers that hold a local or an operand.
  [[nodiscard]] RegSet in_use() const { return temporaries_ | state_.registers; }
  /// Those that this instruction has taken count too.
  [[nodiscard]] bool holds_vectors() const { return ((in_use() | locked_) & kVectorRegs) != 0; }

  void start_instruction(u32 position) {
    assert(is_consistent());
    position_ = position;
    locked_ = 0;
  }
  /// For an instruction that does the work of those after it too.
  void skip_to(u32 position) { position_ = position; }

  // Operands.

  [[nodiscard]] u32 height() const { return height_; }
  [[nodiscard]] Operand& top(u32 depth = 0) {
    assert(depth < height_);
    return stack_[height_ - 1 - depth];
  }
  /// Does not load or lock it.
  [[nodiscard]] Arg place_of(const Operand& operand) const {
    return operand.local == kNoLocal ? operand.at : place_of_local(operand.local);
  }
  void push(vm::ValType type, Arg at) {
    if (at.is_reg()) temporaries_ |= bit(at.reg);
    push({.at = at, .type = type});
  }
  /// Gives a register, memory or an immediate of any width. Its NaNs are made canonical, unless their shape is
  /// `accepted`.
  Arg pop(PendingNan accepted = PendingNan::no) {
    assert(height_ != 0);
    --height_;
    const Operand& operand = stack_[height_];
    settled_ = std::min(settled_, height_);
    const Arg at = operand.local == kNoLocal ? operand.at : use_local(operand.local);
    if (!at.is_reg()) return at;
    temporaries_ &= ~bit(at.reg);
    locked_ |= bit(at.reg);
    if (is_vector(at.reg) && pending_nans_[at.reg] != PendingNan::no && pending_nans_[at.reg] != accepted)
      canonicalise(at.reg);
    return at;
  }
  /// As `pop`, but never an immediate.
  Arg pop_reg_or_mem() { return top().at.is_imm() ? pop_reg() : pop(); }
  Arg pop_reg(PendingNan accepted = PendingNan::no) {
    const vm::ValType type = top().type;
    return in_reg(pop(accepted), type);
  }
  /// As `pop`, but an immediate fits an instruction.
  Arg pop_operand() {
    const Arg at = pop();
    return at.is_imm() && !fits_i32(at.value) ? in_reg(at, vm::ValType::i64) : at;
  }
  void drop(u32 count);
  [[nodiscard]] PendingNan pending_nan_of(const Operand& operand) const {
    const Arg at = place_of(operand);
    return at.is_reg() && is_vector(at.reg) ? pending_nans_[at.reg] : PendingNan::no;
  }
  Arg in_reg(const Arg& value, vm::ValType type) {
    if (value.is_reg()) return value;
    const Arg loaded = temporary(type).sized(value.size);
    code_.move(loaded, value);
    return loaded;
  }
  /// Whether it is a register that nothing needs after this instruction.
  [[nodiscard]] bool is_disposable(const Arg& value) const {
    return value.is_reg() && (in_use() & bit(value.reg)) == 0;
  }
  Arg temporary(vm::ValType type) { return reg(allocate(registers_for(type)), size_of(type)); }
  /// Pushes a register for the instruction's result. Of the locked ones, it may be only `a` or `b`.
  Arg result(vm::ValType type, Arg a = {}, Arg b = {}, PendingNan shape = PendingNan::no);
  /// Empties and locks one register. Call it before popping.
  void claim(Reg which);

  // Locals.

  void get_local(u32 local);
  void set_local(u32 local);
  void tee_local(u32 local);
  [[nodiscard]] Proven& proven() { return state_.proven; }
  /// Lets go of the locals of the inlined call that is ending, whose slots the next one may use.
  void end_inlined_call();

  // Control flow. None of these keeps the flags.

  /// Puts the operands in their slots, all but the top `kept`. A constant needs no slot, and gets one only if it is
  /// among the top `constants`.
  void spill_operands(u32 kept = 0, u32 constants = 0);
  /// For an edge to a label, the locals that may have pending NaNs there keep them.
  void canonicalise_all(const RegisterState* at_label = nullptr);
  /// Stores those of the locals that are dirty.
  void store_locals(LocalSet locals);
  [[nodiscard]] const RegisterState& state() const { return state_; }
  /// The present state, with only these locals in registers.
  [[nodiscard]] RegisterState state_of(LocalSet locals) const;
  /// Adds the loop's own locals, if they are wanted and their registers are free.
  void add_loop_locals(RegisterState& state, LocalSet wanted) const;
  /// Adds the moves that turn the present state into the target. A dirty local that is live there is stored, unless the
  /// target lets it stay dirty.
  void plan_edge(const RegisterState& target, LocalSet live, Moves& moves) const;
  /// Goes on with this state, at a label or after a call.
  void adopt(const RegisterState& state);
  /// Makes the state's registers the ones that their locals return to.
  void prefer(const RegisterState& state);
  /// If `next` stores its operand in a local, the register where that local is expected. Otherwise no_reg.
  [[nodiscard]] Reg home_of_destination(const vm::Instr& next) const {
    return next.op == vm::Op::local_set || next.op == vm::Op::local_tee ? locals_[next.index].home : no_reg;
  }

  /// Chooses the registers that the loop's locals have at its head.
  RegisterState plan_loop(u32 block);
  /// `head` is null outside any loop.
  void set_loop(u32 block, const RegisterState* head);

 private:
  /// Only this many operands may be lazy or in registers, which bounds every search of the stack.
  static constexpr u32 kWindow = 24;

  struct Local {
    Reg reg = no_reg;
    /// The register that labels ahead expect it in.
    Reg home = no_reg;
    vm::ValType type = vm::ValType::unknown;
    u32 next_read = 0;
  };

  [[nodiscard]] Arg slot_of(u32 local) const { return frame_.local_slot(local); }
  [[nodiscard]] Arg place_of_local(u32 local) const {
    const Local& state = locals_[local];
    return state.reg != no_reg ? reg(state.reg, size_of(state.type)) : slot_of(local);
  }
  [[nodiscard]] LocalSet bit_of(u32 local) const { return liveness_.bits[local]; }
  [[nodiscard]] bool is_on_stack(u32 local) const {
    for (u32 i = settled_; i < height_; ++i) {
      if (stack_[i].local == local) return true;
    }
    return false;
  }

  void push(const Operand& operand) {
    assert(height_ < stack_.size());
    Operand& pushed = stack_[height_];
    ++height_;
    pushed.at = operand.at;
    pushed.local = operand.local;
    pushed.type = operand.type;
    pushed.pointer = operand.pointer;
    if (height_ - settled_ > kWindow) spill_operands(kWindow);
  }
  Pointer pointer_of(u32 local);
  Arg use_local(u32 local);
  void bind(u32 local, Reg to, bool dirty);
  void unbind(Reg from);
  void evict(Reg from);
  void spill(u32 height);
  void free_dead_locals() {
    if ((cached_locals_ & ~liveness_.before[position_].live) != 0) unbind_dead_locals();
  }
  void unbind_dead_locals();
  [[nodiscard]] u64 distance_to_read(u32 local) const;
  [[nodiscard]] Reg least_needed(RegSet candidates) const;
  Reg allocate(RegSet candidates, Reg preferred = no_reg);
  void detach_operands(u32 local);
  [[nodiscard]] LocalSet heaviest(LocalSet locals, int count, u32 loop);
  [[nodiscard]] LocalSet of_class(LocalSet locals, RegSet registers) const;
  void give_homes(RegisterState& head, LocalSet locals, RegSet registers, LocalSet dirty) const;
  void leave_nans_pending(RegisterState& head, const vm::Block& loop) const;
  void clear_slots(u32 first, u32 end);
  void canonicalise(Reg which);

  Assembler& code_;
  Liveness& liveness_;
  const Frame& frame_;
  Optimisations optimisations_;
  const vm::Body* body_ = nullptr;
  u32 position_ = 0;

  std::vector<Operand> stack_;
  u32 height_ = 0;
  /// Operands beneath this height are constants or in their slots.
  u32 settled_ = 0;
  std::vector<Local> locals_;
  RegisterState state_;
  LocalSet cached_locals_ = 0;
  /// The number of the latest Pointer's value.
  u16 last_value_ = 0;
  RegSet temporaries_ = 0;
  RegSet locked_ = 0;
  std::array<PendingNan, kRegCount> pending_nans_{};

  /// The state at the innermost loop's head, and the locals that have registers there.
  RegisterState loop_head_;
  LocalSet loop_locals_ = 0;
  LocalSet loop_reads_ = 0;
  u32 loop_end_ = Liveness::kNever;
};

}  // namespace tally::jit
