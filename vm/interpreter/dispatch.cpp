// The dispatch loop: a label for each kind of step and for each pair, joined by computed gotos.
#include <array>
#include <cassert>

#include "vm/interpreter/pairs.hpp"
#include "vm/interpreter/perform.hpp"
#include "vm/interpreter/selection.hpp"

namespace tally::vm::interpreter {
namespace {

constexpr std::size_t kKinds = static_cast<std::size_t>(Kind::data);

/// A handler for each kind, in order, and then one for each pair.
using Handlers = const void* const*;

// A sanitizer takes minutes over one function that holds every step, and seconds over the same steps apart.
#ifdef TALLY_SANITIZED
#define TALLY_STEP_INLINING [[gnu::noinline]]
#define TALLY_LOOP_ATTRIBUTES __attribute__((no_sanitize("address", "thread", "undefined")))
#else
#define TALLY_STEP_INLINING TALLY_INLINE
#define TALLY_LOOP_ATTRIBUTES [[gnu::flatten]]
#endif

/// `run` is a template so that it is compiled only for the kinds that are used.
template <Kind kKind>
struct Performer;
#define TALLY_STEP(name, is_used, ...)             \
  template <>                                      \
  struct Performer<Kind::name> {                   \
    static constexpr bool kIsUsed = is_used;       \
    template <typename R>                          \
    TALLY_STEP_INLINING static Outcome run(R& r) { \
      return __VA_ARGS__(r);                       \
    }                                              \
  };
TALLY_STEPS
#undef TALLY_STEP

#define X(first, second) static_assert(Performer<Kind::first>::kIsUsed && Performer<Kind::second>::kIsUsed);
TALLY_PAIRS(X)
#undef X

// The compiler copies the one computed goto to the end of each handler, so the processor predicts each apart from the
// others. Writing one for each handler gives the same code, but GCC 14's parser then takes cubic time in their number.
#define NEXT()                 \
  {                            \
    handler = r.step->handler; \
    goto to_handler;           \
  }
#define PERFORM(name)                      \
  outcome = Performer<Kind::name>::run(r); \
  if (outcome == Outcome::jumped) NEXT();  \
  if (outcome != Outcome::next) goto stopped;

/// Without a machine, it only lists its handlers.
TALLY_LOOP_ATTRIBUTES Outcome run(Machine* machine, Handlers* listing) noexcept {
  // clang-format off
#define TALLY_STEP(name, ...) Performer<Kind::name>::kIsUsed ? &&name : nullptr,
#define X(first, second) &&first##_then_##second,
  static const void* const kHandlers[] = {TALLY_STEPS TALLY_PAIRS(X)};
#undef X
#undef TALLY_STEP
  // clang-format on
  if (machine == nullptr) {
    *listing = kHandlers;
    return Outcome::next;
  }

  const Position& from = machine->position;
  Registers r{from.step,
              from.slots,
              from.frame,
              from.left,
              from.integer_accumulator,
              from.float_accumulator,
              from.double_accumulator,
              read<Vector>(&from.vector_accumulator),
              machine->execution.memory().base(),
              machine};
  Outcome outcome{};
  const void* handler = r.step->handler;
to_handler:
  goto* handler;

  // clang-format off
#define TALLY_STEP(name, ...) name: if constexpr (Performer<Kind::name>::kIsUsed) { PERFORM(name) NEXT(); }
  TALLY_STEPS
#undef TALLY_STEP
#define X(first, second) first##_then_##second: PERFORM(first) PERFORM(second) NEXT();
  TALLY_PAIRS(X)
#undef X
  // clang-format on

stopped:
  Position& to = r.machine->position;
  to.step = r.step;
  to.slots = r.slots;
  to.frame = r.frame;
  to.left = r.left;
  to.integer_accumulator = r.integer_accumulator;
  to.float_accumulator = r.float_accumulator;
  to.double_accumulator = r.double_accumulator;
  write(&to.vector_accumulator, r.vector_accumulator);
  return outcome;
}

/// Finds a pair's handler in two steps: the kinds that occur in pairs are numbered, and those numbers index a square.
class HandlerTable {
 public:
  HandlerTable() {
    run(nullptr, &handlers_);
#define X(first, second) std::pair{Kind::first, Kind::second},
    const std::initializer_list<std::pair<Kind, Kind>> pairs{TALLY_PAIRS(X)};
#undef X
    for (const auto& [first, second] : pairs) {
      for (const Kind kind : {first, second}) {
        if (number_of(kind) != 0) continue;
        numbers_.at(static_cast<u16>(kind)) = side_;
        ++side_;
      }
    }
    pairs_.resize(std::size_t{side_} * side_);
    u16 handler = kKinds;
    for (const auto& [first, second] : pairs) {
      pairs_[place_of(first, second)] = handler;
      ++handler;
    }
  }

  [[nodiscard]] const void* find(Kind kind, Kind next) const {
    const u16 pair = pairs_[place_of(kind, next)];
    assert(handlers_[static_cast<u16>(kind)] != nullptr);
    return handlers_[pair != 0 ? pair : static_cast<u16>(kind)];
  }

 private:
  [[nodiscard]] std::size_t number_of(Kind kind) const { return numbers_[static_cast<u16>(kind)]; }
  [[nodiscard]] std::size_t place_of(Kind first, Kind second) const {
    return number_of(first) * side_ + number_of(second);
  }

  Handlers handlers_ = nullptr;
  /// Zero for a kind that is in no pair.
  std::array<u16, kKinds + 1> numbers_{};
  u16 side_ = 1;
  /// Indices of handlers, or zero.
  std::vector<u16> pairs_;
};

}  // namespace

Outcome dispatch(Machine& machine) noexcept { return run(&machine, nullptr); }

const void* handler_of(Kind kind, Kind next) {
  static const HandlerTable kTable;
  return kTable.find(kind, next);
}

}  // namespace tally::vm::interpreter
