// Gives every meaning the signature of a Computation.
#include "vm/exec/meanings/computation.hpp"

#include "vm/exec/meanings/bits.hpp"
#include "vm/exec/meanings/vector.hpp"

namespace tally::vm {
namespace {

using namespace meaning;

template <typename Result, typename A>
Result call(Result (*function)(A), const void* a, const void*, const void*) {
  return function(read<A>(a));
}
template <typename Result, typename A, typename B>
Result call(Result (*function)(A, B), const void* a, const void* b, const void*) {
  return function(read<A>(a), read<B>(b));
}
template <typename Result, typename A, typename B, typename C>
Result call(Result (*function)(A, B, C), const void* a, const void* b, const void* c) {
  return function(read<A>(a), read<B>(b), read<C>(c));
}

template <auto kMeaning>
[[gnu::flatten]] Trap compute(void* result, const void* a, const void* b, const void* c) noexcept {
  auto value = call(kMeaning, a, b, c);
  if constexpr (kMayTrap<decltype(value)>) {
    write(result, widen(value.value));
    return value.trap;
  } else {
    write(result, widen(value));
    return Trap::none;
  }
}

template <auto kMeaning>
[[gnu::flatten]] Trap store(void* memory, const void* a, const void* b, const void* c) noexcept {
  write(memory, call(kMeaning, a, b, c));
  return Trap::none;
}

constexpr std::array<Computation, kOpCount> kComputations = [] {
  std::array<Computation, kOpCount> table{};
  // clang-format off
#define X(name, code, ...) table[code] = compute<name>;
  TALLY_SCALAR_OPS(X) TALLY_VECTOR_OPS(X) TALLY_LOAD_OPS(X)
#undef X
#define X(name, code, ...) table[code] = store<name>;
  TALLY_STORE_OPS(X)
#undef X
  return table;
  // clang-format on
}();

}  // namespace

Computation computation_of(Op op) { return kComputations[static_cast<u16>(op)]; }

}  // namespace tally::vm
