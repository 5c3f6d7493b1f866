// The JIT's optimisations. Each can be left out, to measure what it is worth or to find the one that has a fault.
#pragma once

#include <array>
#include <string_view>

#include "vm/support/integers.hpp"

// docs/jit.md says what each one does.
#define TALLY_OPTIMISATIONS(X)                \
  X(page_protection, "page-protection")       \
  X(counted_layout, "counted-layout")         \
  X(shared_barriers, "shared-barriers")       \
  X(inlining, "inlining")                     \
  X(rare_arms, "rare-arms")                   \
  X(loop_registers, "loop-registers")         \
  X(merged_charges, "merged-charges")         \
  X(short_copies, "short-copies")             \
  X(fused_tests, "fused-tests")               \
  X(fused_arithmetic, "fused-arithmetic")     \
  X(strength_reduction, "strength-reduction") \
  X(proven_bounds, "proven-bounds")           \
  X(merged_locals, "merged-locals")           \
  X(pending_nans, "pending-nans")

namespace tally::jit {

#define X(name, text) name,
enum class Optimisation : u8 { TALLY_OPTIMISATIONS(X) };
#undef X

#define X(name, text) std::string_view(text),
inline constexpr std::array kOptimisationNames{TALLY_OPTIMISATIONS(X)};
#undef X

/// Reads `vm::CompileOptions::disabled_optimisations`.
class Optimisations {
 public:
  explicit constexpr Optimisations(u32 disabled) : disabled_(disabled) {}

  [[nodiscard]] constexpr bool has(Optimisation one) const { return (disabled_ >> static_cast<u8>(one) & 1) == 0; }
  [[nodiscard]] constexpr Optimisations without(Optimisation one) const {
    return Optimisations(disabled_ | 1U << static_cast<u8>(one));
  }

 private:
  u32 disabled_;
};

/// Makes `disabled_optimisations` of names with commas between them. Throws Error, listing the names, for any other.
u32 optimisations_named(std::string_view names);

}  // namespace tally::jit
