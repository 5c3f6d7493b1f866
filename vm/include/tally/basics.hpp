// The few types that every other header of tally uses.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

namespace tally {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

/// Unusable input or a misuse of the API. The message names the cause and, where there is one, the place.
/// A canister's own failure is never an Error: it is a reject.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What runs a module. All engines give the same results, traps and counts.
enum class Engine : std::uint8_t { jit, interpreter, reference };

/// The price list that instructions are counted by.
enum class Costs : std::uint8_t { ic_2025, ic_2026, unit };

/// Where the JIT keeps the counter. All but `none` count the same; the choice exists to measure what each costs.
enum class Metering : std::uint8_t { in_register, in_memory, helper, interface, none };

}  // namespace tally
