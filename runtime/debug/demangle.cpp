#include "runtime/debug/demangle.hpp"

// Its own declaration of basename would clash with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <string_view>

namespace tally::runtime {
namespace {

/// The demanglers recurse on the input, and back references can double the output again and again.
constexpr std::size_t kLongestSymbol = 1024;
constexpr std::size_t kLongestName = 8192;
struct TooLong {};

/// A demangler's callback has no way to tell it to stop, so this throws through its C frames. On x86-64 and arm64
/// every frame has unwind tables, which makes that possible.
void append(const char* piece, std::size_t size, void* name) {
  if (static_cast<std::string*>(name)->append(piece, size).size() > kLongestName) throw TooLong{};
}

std::string without_hash(std::string name) {
  constexpr std::string_view kMark = "::h";
  constexpr std::size_t kDigits = 16;
  const std::size_t at = name.rfind(kMark);
  if (at != std::string::npos && at + kMark.size() + kDigits == name.size() &&
      name.find_first_not_of("0123456789abcdef", at + kMark.size()) == std::string::npos) {
    name.resize(at);
  }
  return name;
}

}  // namespace

std::string demangle(const std::string& symbol) {
  if (symbol.size() > kLongestSymbol || symbol.find('\0') != std::string::npos) return symbol;
  try {
    for (const auto demangler : {rust_demangle_callback, cplus_demangle_v3_callback}) {
      std::string name;
      if (demangler(symbol.c_str(), DMGL_PARAMS, append, &name) != 0) return name;
    }
  } catch (const TooLong&) {
    return symbol;
  }
  return without_hash(symbol);
}

}  // namespace tally::runtime
