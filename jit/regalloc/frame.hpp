// Where a function's locals and operands are on the execution's stack. From low addresses to high:
//
//     rsp: inlined calls' slots | locals | operands | unused | the profile's caller node | return address
//                     '------------------------------ Body::frame_bytes() ------------------------------'
//
// A slot takes only the bytes of its type, so a frame's nominal size has room to spare, and the slots of inlined calls
// start within it. Around a real call, rsp moves to where the frames' nominal sizes would have it, which as a rule is
// where it is. So the stack overflows at the same call on every engine, with or without inlining.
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
    const u32 used = plan.inlined_bytes + plan.activations[0].bytes + vm::Body::kFrameHeaderBytes;
    native_bytes_ = std::max(plan.frame_bytes, used);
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
  [[nodiscard]] u32 native_bytes() const { return native_bytes_; }
  /// The same during a real call. No slot that is in use lies further down.
  [[nodiscard]] u32 nominal_bytes() const { return plan_->frame_bytes + innermost().depth_bytes; }

  [[nodiscard]] Arg local_slot(u32 local) const { return at(plan_->local_offsets[local], plan_->body.locals[local]); }
  [[nodiscard]] Arg profile_slot() const { return mem(rsp, native_bytes_ - vm::Body::kFrameHeaderBytes); }
  /// The operands fill the outermost frame's room first. So an inlined call's results have the same slots after it.
  [[nodiscard]] Arg operand_slot(u32 height, vm::ValType type) const {
    const Activation* owner = &innermost();
    while (height < owner->first_operand) owner = &plan_->activations[owner->caller];
    assert(height < owner->end_operand);
    return at(owner->offset + i64{owner->bytes} - i64{owner->end_operand - height} * plan_->slot_bytes, type);
  }
  /// Whether the local belongs to the inlined call whose code is being compiled.
  [[nodiscard]] bool is_innermost(u32 local) const {
    return plan_->local_offsets[local] < plan_->activations[innermost().caller].offset;
  }

 private:
  [[nodiscard]] const Activation& innermost() const { return plan_->activations[activation_]; }
  [[nodiscard]] Arg at(i64 offset, vm::ValType type) const {
    const i64 from_rsp = plan_->inlined_bytes + offset;
    assert(from_rsp >= 0 && from_rsp + size_of(type) <= native_bytes_ - vm::Body::kFrameHeaderBytes);
    return mem(rsp, from_rsp, size_of(type));
  }

  const Plan* plan_ = nullptr;
  u32 activation_ = 0;
  u32 native_bytes_ = 0;
};

}  // namespace tally::jit
