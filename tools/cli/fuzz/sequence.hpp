// What a fuzzer tries in one run. Each action is one statement of a script, and any list of them is valid.
#pragma once

#include <memory>
#include <vector>

#include "tally/candid.hpp"

namespace tally::cli {

struct EncodedArguments {
  candid::Values values;
  Bytes bytes;
};

struct Action {
  enum class Kind : std::uint8_t { call, start, await, advance, upgrade };

  Kind kind = Kind::call;
  /// These are positions in the Subject's lists. An `await` has the method of its call once it has been played.
  std::uint32_t method = 0;
  std::uint32_t caller = 0;
  /// For `advance`, the seconds. For `await`, which of the open calls, modulo their number.
  std::uint32_t number = 0;
  std::shared_ptr<const EncodedArguments> arguments{};

  [[nodiscard]] bool sends_call() const { return kind == Kind::call || kind == Kind::start; }
};

/// The calls that are still open at its end are awaited then.
using Sequence = std::vector<Action>;

inline constexpr std::size_t kLongestSequence = 48;
inline constexpr std::uint32_t kLongestAdvanceSeconds = 366 * 86'400;

}  // namespace tally::cli
