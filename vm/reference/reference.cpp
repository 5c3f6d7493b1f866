// Walks the decoded bodies one instruction at a time, over a stack of whole values.
#include "vm/reference/reference.hpp"

#include <algorithm>
#include <new>

#include "vm/exec/bulk.hpp"
#include "vm/exec/call_tree.hpp"
#include "vm/exec/meanings/computation.hpp"

namespace tally::vm {
namespace {

/// Values grow up from the start of the execution's stack, and frames down from its end.
struct Frame {
  const Body* body;
  /// The frame's operands follow them.
  Value* locals;
  CallTree::Node* profiled_caller;
  u32 next;
  /// The nominal size of this frame and of those that called it.
  u32 stack_bytes;
};
static_assert(sizeof(Frame) <= 2 * Body::kFrameHeaderBytes && sizeof(Value) <= 2 * 8,
              "a frame may take twice its nominal size");

/// Lives at the start of the execution's stack, so it outlasts a pause.
class alignas(Value) Evaluator {
 public:
  Evaluator(Execution& execution, std::span<const Body> bodies)
      : execution_(execution),
        instance_(execution.instance()),
        module_(instance_.module()),
        bodies_(bodies),
        bottom_(reinterpret_cast<Value*>(this + 1)),
        top_(bottom_),
        no_frame_(reinterpret_cast<Frame*>(execution.stack() + Execution::kStackBytes)),
        frame_(no_frame_) {}

  Status start(u32 function) {
    const FuncType& type = module_.type_of(function);
    top_ = std::copy_n(execution_.values(), type.params.size(), top_);
    const Trap trap = enter(function);
    return trap == Trap::none ? run() : unwind(trap);
  }

  Status run() {
    is_paused_ = false;
    const Trap trap = execution_.guarded([this] {
      Trap stopped = Trap::none;
      while (stopped == Trap::none && frame_ != no_frame_ && !is_paused_) {
        const Instr& instr = body().code[frame_->next];
        ++frame_->next;
        stopped = step(instr);
      }
      return stopped;
    });
    if (trap != Trap::none) return unwind(trap);
    if (is_paused_) return Status::paused;
    std::copy(bottom_, top_, execution_.values());
    return Status::finished;
  }

  /// Of the instruction that is running.
  [[nodiscard]] u32 offset() const { return body().offsets[frame_->next - 1]; }

 private:
  [[nodiscard]] const Body& body() const { return *frame_->body; }
  [[nodiscard]] i64& left() const { return execution_.meter().left; }
  void push(Value value) { *top_++ = value; }
  Value pop() { return *--top_; }
  /// Drops what lies between `place` and the top `count` values.
  void slide_to(Value* place, std::size_t count) {
    const Value* kept = top_ - count;
    for (std::size_t i = 0; i < count; ++i) place[i] = kept[i];
    top_ = place + count;
  }

  Status unwind(Trap trap) {
    execution_.set_trap(trap);
    while (frame_ != no_frame_ && execution_.add_frame({body().function, offset()})) ++frame_;
    return Status::trapped;
  }

  Trap step(const Instr& instr) {
    switch (instr.op) {
      case Op::charge: return charge(instr);
      case Op::probe: probe(instr); break;
      case Op::unreachable: return Trap::unreachable;
      case Op::nop:
      case Op::block:
      case Op::loop: break;
      case Op::if_:
        if (const Block& block = body().blocks[instr.index]; pop().low == 0) {
          frame_->next = block.else_at != 0 ? block.else_at + 1 : block.end;
        }
        break;
      case Op::else_: frame_->next = body().blocks[instr.index].end; break;
      case Op::end:
        if (instr.index == 0) leave(body().blocks[0].type->results.size());
        break;
      case Op::br:
      case Op::return_: branch(instr.index); break;
      case Op::br_if:
        if (pop().low != 0) branch(instr.index);
        break;
      case Op::br_table: branch(body().targets[instr.index + std::min(pop().low, instr.value - 1)]); break;
      case Op::call: return call({&instance_, instr.index});
      case Op::return_call: return tail_call({&instance_, instr.index});
      case Op::call_indirect:
      case Op::return_call_indirect: return call_indirect(instr);

      case Op::drop: pop(); break;
      case Op::select:
      case Op::select_typed: select(); break;
      case Op::local_get: push(frame_->locals[instr.index]); break;
      case Op::local_set: frame_->locals[instr.index] = pop(); break;
      case Op::local_tee: frame_->locals[instr.index] = top_[-1]; break;
      case Op::global_get: push(instance_.global(instr.index)); break;
      case Op::global_set: set_global(instr); break;
      case Op::i32_const:
      case Op::i64_const:
      case Op::f32_const:
      case Op::f64_const: push({instr.value}); break;
      case Op::v128_const: push(body().vectors[instr.index]); break;
      case Op::ref_null: push({kNullRef}); break;
      case Op::ref_is_null:
        push({pop().low == kNullRef});
        break;

        // clang-format off
      TALLY_BULK_OPS(TALLY_CASE) return bulk(instr);
      TALLY_LOAD_OPS(TALLY_CASE) return load(instr);
      TALLY_STORE_OPS(TALLY_CASE) return store(instr);
      TALLY_SCALAR_OPS(TALLY_CASE) TALLY_VECTOR_OPS(TALLY_CASE) return compute(instr);
        // clang-format on
    }
    return Trap::none;
  }

  Trap charge(const Instr& instr) {
    if (instance_.code().options().metering == Metering::none) return Trap::none;
    left() -= static_cast<i64>(instr.value);
    if (!instr.is_tested() || left() >= 0) return Trap::none;
    is_paused_ = true;
    return execution_.end_slice();
  }

  void probe(const Instr& instr) {
    CallTree* tree = execution_.profile();
    switch (instr.probe_kind()) {
      case ProbeKind::segment: ++tree->current().counts[instr.index]; break;
      case ProbeKind::length: tree->current().counts[instr.index] += top_[-1].low; break;
      case ProbeKind::deduction: tree->current().counts[instr.index] -= top_[-1].low; break;
      case ProbeKind::call_site: tree->cursor().site = instr.index; break;
      case ProbeKind::reported_value: tree->cursor().reported_values[instr.index] = top_[-1].low; break;
      case ProbeKind::reported_call: tree->note_reported_call(instr.index, execution_.memory(), left()); break;
      case ProbeKind::visit: ++feedback().visits[instr.index]; break;
      case ProbeKind::comparison: note_comparison(instr.type); break;
      case ProbeKind::strings: note_strings(); break;
    }
  }

  [[nodiscard]] Feedback& feedback() const { return *instance_.code().options().feedback; }

  /// Some languages compare all numbers, or all texts, in one function. Its callers tell those comparisons apart.
  [[nodiscard]] u32 site() const {
    constexpr std::ptrdiff_t kFrames = 4;
    constexpr u32 kFnvPrime = 0x0100'0193;
    u32 hash = 0;
    for (const Frame& frame : std::span(frame_, std::min(kFrames, no_frame_ - frame_)))
      hash = hash * kFnvPrime + frame.body->offsets[frame.next - 1];
    return hash;
  }

  void note_comparison(ValType type) {
    const Op op = body().code[frame_->next].op;
    const u64 mask = type == ValType::i32 ? ~u32{0} : ~u64{0};
    const bool is_sum = op == Op::i32_add || op == Op::i64_add;
    const u64 second = is_sum ? 0 - top_[-1].low : top_[-1].low;
    feedback().note(feedback().comparisons, {.site = site(),
                                             .bytes = static_cast<u8>(type == ValType::i32 ? 4 : 8),
                                             .is_xor = op == Op::i32_xor || op == Op::i64_xor,
                                             .a = top_[-2].low & mask,
                                             .b = second & mask});
  }

  /// Notes the two ranges that a function like `memcmp` is given. Reading them may charge for a page early, or for one
  /// that the function leaves alone.
  void note_strings() {
    const u64 first = frame_->locals[0].low;
    const u64 second = frame_->locals[1].low;
    const u64 length = frame_->locals[2].low;
    const u64 size = execution_.memory().size();
    if (length == 0 || length > std::min(Feedback::kLongestString, size) || std::max(first, second) > size - length)
      return;
    std::string a(text_of(execution_.read(first, length)));
    std::string b(text_of(execution_.read(second, length)));
    if (a != b) feedback().note(feedback().strings, {site(), std::move(a), std::move(b)});
  }

  void branch(u32 target) {
    const Block& block = body().blocks[target];
    slide_to(frame_->locals + body().locals.size() + block.height, block.label_types().size());
    frame_->next = block.op == Op::loop ? block.start : block.end;
  }

  Trap enter(u32 function) {
    const Body& callee = bodies_[function - module_.imported_functions];
    const u32 stack_bytes = (frame_ == no_frame_ ? 0 : frame_->stack_bytes) + callee.frame_bytes();
    if (stack_bytes > limits::kStackBytes) return Trap::stack_overflow;

    const std::size_t params = module_.type_of(function).params.size();
    CallTree* profile = execution_.profile();
    --frame_;
    *frame_ = {.body = &callee,
               .locals = top_ - params,
               .profiled_caller = profile != nullptr ? profile->enter(function, callee.probes, left()) : nullptr,
               .next = 0,
               .stack_bytes = stack_bytes};
    top_ = std::fill_n(top_, callee.locals.size() - params, Value{});
    return Trap::none;
  }

  /// Keeps the frame's top `count` operands.
  void leave(std::size_t count) {
    slide_to(frame_->locals, count);
    if (CallTree* profile = execution_.profile()) profile->leave(frame_->profiled_caller, left());
    ++frame_;
  }

  Trap call(Callee callee) {
    const bool is_own = callee.instance == &instance_;
    if (is_own && callee.function >= module_.imported_functions) return enter(callee.function);
    const FuncType& type = callee.instance->module().type_of(callee.function);
    Value* values = top_ - type.params.size();
    top_ = values + type.results.size();
    return is_own ? execution_.call_import(callee.function, values) : execution_.call_foreign(callee, values);
  }

  Trap tail_call(Callee callee) {
    leave(callee.instance->module().type_of(callee.function).params.size());
    return call(callee);
  }

  Trap call_indirect(const Instr& instr) {
    Callee callee;
    const Trap trap = instance_.resolve(static_cast<u32>(instr.value), pop().low, instr.index, callee);
    if (trap != Trap::none) return trap;
    return instr.op == Op::call_indirect ? call(callee) : tail_call(callee);
  }

  void select() {
    const Value condition = pop();
    const Value second = pop();
    if (condition.low == 0) top_[-1] = second;
  }

  void set_global(const Instr& instr) {
    const Value value = pop();
    instance_.global(instr.index) = instr.type == ValType::v128 ? value : Value{value.low};
  }

  Trap bulk(const Instr& instr) {
    Value* values = top_ - bulk_operand_count(instr.op);
    top_ = bulk_has_result(instr.op) ? values + 1 : values;
    return run_bulk(execution_, instr, values);
  }

  [[nodiscard]] bool is_in_bounds(u64 index, const Instr& instr) const {
    const u64 address = index + instr.value;
    return address >= index && execution_.memory().contains(address, info(instr.op).access_bytes());
  }

  Trap load(const Instr& instr) {
    const Value vector = info(instr.op).accesses_lane() ? pop() : Value{};
    const u64 index = pop().low;
    if (!is_in_bounds(index, instr)) return Trap::memory_out_of_bounds;
    const ByteView bytes = execution_.read(index + instr.value, info(instr.op).access_bytes());
    push({});
    return computation_of(instr.op)(top_ - 1, bytes.data(), &vector, &instr.lane);
  }

  Trap store(const Instr& instr) {
    const Value value = pop();
    const u64 index = pop().low;
    if (!is_in_bounds(index, instr)) return Trap::memory_out_of_bounds;
    const std::span<u8> bytes = execution_.write(index + instr.value, info(instr.op).access_bytes());
    return computation_of(instr.op)(bytes.data(), &value, &instr.lane, nullptr);
  }

  Trap compute(const Instr& instr) {
    const u32 count = info(instr.op).operand_count;
    std::array<Value, 4> operands{};
    top_ -= count;
    std::copy_n(top_, count, operands.begin());
    operands[count] = instr.op == Op::i8x16_shuffle ? body().vectors[instr.index] : Value{instr.lane};
    push({});
    return computation_of(instr.op)(top_ - 1, &operands[0], &operands[1], &operands[2]);
  }

  Execution& execution_;
  Instance& instance_;
  const Module& module_;
  std::span<const Body> bodies_;
  Value* bottom_;
  Value* top_;
  Frame* no_frame_;
  Frame* frame_;
  bool is_paused_ = false;
};

class ReferenceCode final : public Code {
 public:
  ReferenceCode(std::shared_ptr<const Module> source, const CompileOptions& options)
      : Code(std::move(source), options), decoder_(options.decoder(module(), options.rules, true)) {
    bodies_.reserve(module().functions.size() - module().imported_functions);
    for (u32 function = module().imported_functions; function < module().functions.size(); ++function) {
      bodies_.push_back(decoder_.decode(function));
      // The decoder reuses the outermost block's type. Only its results matter, and the function's are the same.
      bodies_.back().blocks[0].type = &module().type_of(function);
    }
  }

  [[nodiscard]] std::size_t size_in_bytes() const override {
    const auto bytes_of = [](const auto&... lists) { return (std::span(lists).size_bytes() + ...); };
    std::size_t bytes = bytes_of(bodies_);
    for (const Body& body : bodies_) {
      bytes += bytes_of(body.locals, body.code, body.offsets, body.blocks, body.targets, body.vectors);
    }
    return bytes;
  }

  /// Every indirect call asks `Instance::resolve`.
  [[nodiscard]] const void* entry(u32 /*function*/) const override { return nullptr; }

 private:
  Status start(Execution& execution, u32 function) const noexcept override {
    return (new (execution.stack()) Evaluator(execution, bodies_))->start(function);
  }
  Status resume(Execution& execution) const noexcept override { return evaluator_of(execution).run(); }
  [[nodiscard]] u32 offset_of_access(const Execution& execution) const override {
    return evaluator_of(execution).offset();
  }
  static Evaluator& evaluator_of(const Execution& execution) {
    return *std::launder(reinterpret_cast<Evaluator*>(execution.stack()));
  }

  /// Owns the types of the bodies' blocks.
  BodyDecoder decoder_;
  std::vector<Body> bodies_;
};

}  // namespace

std::shared_ptr<const Code> compile_reference(std::shared_ptr<const Module> module, const CompileOptions& options) {
  return std::make_shared<ReferenceCode>(std::move(module), options);
}

}  // namespace tally::vm
