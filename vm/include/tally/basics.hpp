// The few types that every other header of tally uses.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace tally {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

inline ByteView bytes_of(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}
inline std::string_view text_of(ByteView bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

/// Unusable input or a misuse of the API. The message names the cause and, where there is one, the place.
/// A canister's own failure is never an Error: it is a reject.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A state could not be read or written, through no fault of the caller's or of a canister's.
class StorageError : public Error {
 public:
  using Error::Error;
};

/// What runs a module. All engines give the same results, traps and counts.
enum class Engine : std::uint8_t { jit, interpreter, reference };

/// The JIT writes x86-64 code. On arm64 the interpreter takes its place, and asking for the JIT is an Error.
#if defined(__x86_64__)
inline constexpr bool kHasJit = true;
#else
inline constexpr bool kHasJit = false;
#endif
inline constexpr Engine kDefaultEngine = kHasJit ? Engine::jit : Engine::interpreter;

/// The price list that instructions are counted by.
enum class Costs : std::uint8_t { ic_2025, ic_2026, unit };

/// The prices of today's main network. Name a model wherever a count must stay the same from release to release.
inline constexpr Costs kDefaultCosts = Costs::ic_2026;

/// Such as "ic-2025".
std::string_view name_of(Costs costs);
/// Throws Error, listing the names, for any other.
Costs costs_named(std::string_view name);

/// Where the JIT keeps the counter. All but `none` count the same; the choice exists to measure what each costs.
enum class Metering : std::uint8_t { in_register, in_memory, helper, interface, none };

}  // namespace tally
