// Where a function's locals and operands are on the execution's stack. From low addresses to high:
//
//     rsp: inlined calls' frames | locals | operands | the profile's caller node | return address
//                                '-------------------- Body::frame_bytes() --------------------'
//
// An inlined call's frame lies just where a real call would have put it. Around a real call, rsp rises to the innermost
// frame that is in use. So every function is entered at the depth that the nominal sizes give, with or without
// inlining, and the stack overflows at the same call on every engine.
#pragma once

#include <cassert>

#include "jit/analysis/plan.hpp"
#include "jit/x64/operand.hpp"

namespace tally::jit {

class Frame {
 public:
  void start(const Plan& plan) {
    plan_ = &plan;
    activation_ = 0;
  }

  /// The inlined call whose code is being compiled, or 0.
  [[nodiscard]] u32 activation() const { return activation_; }
  void enter(u32 activation) {
    assert(plan_->activations[activation].caller == activation_);
    activation_ = activation;
  }
  void leave() {
    assert(activation_ != 0);
    activation_ = innermost().caller;
  }

  /// The bytes from rsp to the end of the return address.
  [[nodiscard]] u32 native_bytes() const { return plan_->inlined_bytes + plan_->frame_bytes; }
  /// The room for deeper inlined calls, which rsp rises over during a real call.
  [[nodiscard]] u32 unused_bytes() const { return plan_->inlined_bytes - innermost().depth_bytes; }
  [[nodiscard]] u32 slot_bytes() const { return plan_->activations[0].slot_bytes; }

  [[nodiscard]] Arg local_slot(u32 local) const { return at(plan_->local_offsets[local], plan_->body.locals[local]); }
  [[nodiscard]] Arg profile_slot() const {
    return at(plan_->frame_bytes - vm::Body::kFrameHeaderBytes, vm::ValType::i64);
  }
  /// The operands fill the outermost frame's room first. So an inlined call's results have the same slots after it.
  [[nodiscard]] Arg operand_slot(u32 height, vm::ValType type) const {
    const std::optional<i64> offset = operand_offset(activation_, height);
    assert(offset);
    return at(*offset, type);
  }

  /// Whether the local belongs to the inlined call whose code is being compiled.
  [[nodiscard]] bool is_innermost(u32 local) const {
    return plan_->local_offsets[local] < -i64{plan_->activations[innermost().caller].depth_bytes};
  }

 private:
  [[nodiscard]] const Activation& innermost() const { return plan_->activations[activation_]; }

  [[nodiscard]] Arg at(i64 offset, vm::ValType type) const {
    const i64 from_rsp = plan_->inlined_bytes + offset;
    assert(from_rsp >= 0 && from_rsp + size_of(type) <= native_bytes() - kReturnAddressBytes);
    return mem(rsp, from_rsp, size_of(type));
  }

  /// Looks in the activation's callers and then in its own frame, and takes off `height` the room that it passes.
  std::optional<i64> operand_offset(u32 index, u32& height) const {
    const Activation& activation = plan_->activations[index];
    if (index != 0) {
      if (const std::optional<i64> outer = operand_offset(activation.caller, height)) return outer;
    }
    if (height < activation.operands)
      return i64{activation.locals + height} * activation.slot_bytes - activation.depth_bytes;
    height -= activation.operands;
    return std::nullopt;
  }

  const Plan* plan_ = nullptr;
  u32 activation_ = 0;
};

}  // namespace tally::jit
