// From the operands of comparisons to arguments that would change their outcomes.
//
// No random change finds a number such as 0xC0FFEE. But if one operand of a comparison is a part of an argument, the
// other is worth trying in its place.
#pragma once

#include "runtime/search/coverage.hpp"
#include "tally/candid.hpp"

namespace tally::cli {

struct Hint {
  /// The site of the comparison that suggested it.
  std::uint32_t site;
  /// Which part of the arguments it replaces.
  std::uint32_t part;
  candid::Value value;

  [[nodiscard]] candid::Values applied_to(candid::Values arguments) const;
};

/// Many operands equal a plain value, such as 0 or a short text's length, by chance. So a plain value gets no hints,
/// and this replaces each with one that stands out. With one seed, equal values stay equal. With `only`, it replaces
/// just the plain value at that place among them, if there are so many.
candid::Values with_distinct_values(candid::Values arguments, std::uint64_t seed,
                                    std::optional<std::uint32_t> only = {});

/// A compilation of a module that notes its comparisons. It is slow, and its counts may be a few pages too high.
class ComparingCode {
 public:
  explicit ComparingCode(const Module& module);

  [[nodiscard]] const Module& module() const { return module_; }
  void forget();
  /// The hints from the comparisons since the last `forget`, for arguments that the code was given meanwhile.
  [[nodiscard]] std::vector<Hint> hints(const candid::Values& arguments) const;

 private:
  std::shared_ptr<vm::Feedback> feedback_;
  Module module_;
};

}  // namespace tally::cli
