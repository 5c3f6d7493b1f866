#include "tools/cli/fuzz/values/hints.hpp"

#include <cstring>
#include <functional>

#include "runtime/search/stepper.hpp"
#include "tools/cli/fuzz/values/parts.hpp"
#include "tools/cli/fuzz/values/random.hpp"
#include "vm/metering/feedback.hpp"

namespace tally::cli {
namespace {

using vm::Feedback;
using Suggest = std::function<void(u32 site, candid::Value)>;

/// A comparison, with the operand that may have come from an argument first.
struct Operands {
  u32 site;
  u32 bits;
  bool is_xor;
  u64 ours;
  u64 theirs;
};

template <typename Visit>
void for_each_way(const Feedback& feedback, const Visit& visit) {
  for (const auto& [site, bytes, is_xor, a, b] : feedback.comparisons) {
    visit(Operands{site, 8U * bytes, is_xor, a, b});
    if (a != b) visit(Operands{site, 8U * bytes, is_xor, b, a});
  }
}

constexpr u64 low_bits(Bits value, u32 count) { return static_cast<u64>(value) & ~u64{0} >> (64 - count); }

/// Whether a number is small, or within one of a power of two. Operands often have such values by chance.
bool is_plain(Bits magnitude) {
  const auto has_one_bit = [](Bits bits) { return (bits & (bits - 1)) == 0; };
  return magnitude < 0x100 || has_one_bit(magnitude - 1) || has_one_bit(magnitude) || has_one_bit(magnitude + 1);
}

/// Lengths that few things in a canister have, so that an operand with one is likely to be an argument's length.
constexpr std::array<u64, 4> kDistinctLengths{47, 53, 59, 61};

/// The bits of a number that an operand may hold, and where in the operand.
struct Window {
  u32 first;
  u32 bits;
  u32 shift = 0;
};

/// Motoko keeps small numbers shifted to the left, over a tag. Large numbers are compared a digit at a time.
std::vector<Window> windows_of(Bits number, u32 width, u32 operand_bits) {
  std::vector<Window> windows;
  for (const u32 shift : {0, 1, 2, 4, 16, 24, 32, 48, 56}) {
    // A wide shift is only for a type that then fills the operand.
    if (shift < 16 || shift + width == operand_bits) windows.push_back({0, operand_bits - shift, shift});
  }
  for (const u32 digit : {28, 32, 60, 64}) {
    if (digit > operand_bits || number >> digit == 0 || width <= digit) continue;
    windows.push_back({0, digit});
    windows.push_back({digit, digit});
  }
  return windows;
}

/// Where one operand equals a window of the number's bits, this suggests the number with the other operand in that
/// window. Code may join the differences of several digits before it branches, so it also suggests all of them at once.
///
/// `number` is the value or, for code that keeps the sign apart, its magnitude. `make` turns that back into a value.
template <typename Make>
void suggest_bits(const Feedback& feedback, Bits number, candid::Kind kind, const Make& make, const Suggest& suggest) {
  const std::array windows{windows_of(number, width_of(kind), 32), windows_of(number, width_of(kind), 64)};
  Bits all_digits = number;
  u32 all_sites = 0;
  for_each_way(feedback, [&](const Operands& pair) {
    for (const auto [first, bits, shift] : windows[pair.bits / 64]) {
      const bool have_one_tag = shift == 0 || low_bits(pair.ours ^ pair.theirs, shift) == 0;
      const u64 ours = pair.ours >> shift;
      if (!have_one_tag || ours != low_bits(number >> first, bits) || is_plain(ours)) continue;
      const Bits mask = Bits{low_bits(~Bits{0}, bits)} << first;
      const Bits theirs = Bits{low_bits(pair.theirs >> shift, bits)} << first;
      const Bits wanted = (number & ~mask) | theirs;
      // Its neighbours are for comparisons of order.
      for (const Bits each : {wanted, wanted + 1, wanted - 1}) suggest(pair.site, make(each));
      if (pair.is_xor) {
        all_digits = (all_digits & ~mask) | theirs;
        all_sites ^= pair.site;
      }
      if (first != 0) continue;
      // The other number may be small, or negative, rather than one digit of a large one.
      const bool is_negative = is_signed(kind) && theirs >> (bits - 1) != 0;
      suggest(pair.site, make(is_negative ? theirs | ~mask : theirs));
    }
  });
  suggest(all_sites, make(all_digits));
}

void suggest_numbers(const Feedback& feedback, const candid::Value& value, const Suggest& suggest) {
  const candid::Kind kind = value.kind();
  if (is_plain(magnitude_of(value))) return;
  suggest_bits(
      feedback, bits_of(value), kind, [kind](Bits bits) { return number_of(kind, bits); }, suggest);
  if (kind == candid::Kind::integer && candid::Parts::negative(value))
    suggest_bits(
        feedback, magnitude_of(value), kind, [kind](Bits bits) { return number_of(kind, -bits); }, suggest);
}

std::string little_endian(u64 number, std::size_t bytes) {
  std::string text(bytes, '\0');
  std::memcpy(text.data(), &number, bytes);
  return text;
}

/// Code compares short strings a word at a time, after their lengths. It may join the words' differences before it
/// branches, so that only all of them together reach new code.
void suggest_from_words(const Feedback& feedback, const candid::Value& value, const Suggest& suggest) {
  constexpr u64 kLongest = 256;
  const std::string& bytes = candid::Parts::bytes(value);
  const bool has_distinct_length = std::ranges::count(kDistinctLengths, bytes.size()) != 0;
  std::string all_words = bytes;
  u32 all_sites = 0;
  for_each_way(feedback, [&](const Operands& pair) {
    if (has_distinct_length && pair.ours == bytes.size() && pair.theirs <= kLongest) {
      // Letters that differ make it clear which of them a later comparison is about.
      std::string resized = bytes;
      while (resized.size() <= pair.theirs) resized += static_cast<char>('A' + resized.size() % 26);
      suggest(pair.site, string_of(value.kind(), resized.substr(0, pair.theirs)));
      suggest(pair.site, string_of(value.kind(), resized));
    }
    const std::size_t size = std::max<std::size_t>(1, (std::bit_width(pair.ours | pair.theirs) + 7) / 8);
    const bool is_lone_byte = size == 1 && !pair.is_xor;
    if (pair.ours == pair.theirs || (size > 1 && is_plain(pair.ours)) ||
        (is_lone_byte && std::min(pair.ours, pair.theirs) < ' '))
      return;
    const std::size_t at = bytes.find(little_endian(pair.ours, size));
    if (at == std::string::npos) return;
    const std::string word = little_endian(pair.theirs, size);
    suggest(pair.site, string_of(value.kind(), std::string(bytes).replace(at, size, word)));
    if (!pair.is_xor || word.find('\0') != std::string::npos) return;
    all_words.replace(at, size, word);
    all_sites ^= pair.site;
  });
  suggest(all_sites, string_of(value.kind(), all_words));
}

void suggest_from_strings(const Feedback& feedback, const candid::Value& value, const Suggest& suggest) {
  const std::string& bytes = candid::Parts::bytes(value);
  const auto try_in_place = [&](u32 site, const std::string& ours, const std::string& theirs) {
    const std::size_t at = bytes.find(ours);
    if (at == std::string::npos) return;
    suggest(site, string_of(value.kind(), theirs));
    suggest(site, string_of(value.kind(), std::string(bytes).replace(at, ours.size(), theirs)));
    // Where the shorter string set the length, a longer one shows more of the other.
    suggest(site, string_of(value.kind(), theirs + std::string(Feedback::kLongestString - theirs.size(), '~')));
  };
  for (const auto& [site, a, b] : feedback.strings) {
    try_in_place(site, a, b);
    try_in_place(site, b, a);
  }
}

}  // namespace

candid::Values Hint::applied_to(candid::Values arguments) const {
  u32 position = 0;
  for (candid::Value& argument : arguments) {
    for_each_part(argument, [&](candid::Value& each) {
      if (position == part) each = value;
      ++position;
    });
  }
  return arguments;
}

candid::Values with_distinct_values(candid::Values arguments, u64 seed, std::optional<u32> only) {
  u32 place = 0;
  // Counts a plain value, and gives whether to replace it.
  const auto choose = [&] {
    const bool is_chosen = !only || place == *only;
    ++place;
    return is_chosen;
  };
  for (candid::Value& argument : arguments) {
    for_each_part(argument, [&](candid::Value& part) {
      const candid::Kind kind = part.kind();
      if (is_whole(kind) && width_of(kind) > 8 && is_plain(magnitude_of(part)) && choose()) {
        // Below this, a number is one word in every language.
        const u64 end = u64{1} << std::min(width_of(kind) - 1, 27U);
        const Bits magnitude = end / 2 + Random(seed, static_cast<u64>(bits_of(part))).below(end / 2);
        part = number_of(kind, candid::Parts::negative(part) ? -magnitude : magnitude);
      } else if (is_string(kind) && candid::Parts::bytes(part).size() < kDistinctLengths[0] && choose()) {
        Random random(seed, runtime::fingerprint_of(candid::Parts::bytes(part))[0]);
        std::string letters(random.pick(kDistinctLengths), '\0');
        for (char& letter : letters) letter = static_cast<char>('a' + random.below(26));
        part = string_of(kind, letters);
      }
    });
  }
  return arguments;
}

ComparingCode::ComparingCode(const Module& module)
    : feedback_(std::make_shared<Feedback>(Feedback{.kind = Feedback::Kind::comparisons})),
      module_(runtime::with_feedback(module, Engine::reference, feedback_)) {}

void ComparingCode::forget() {
  feedback_->visits = {};
  feedback_->comparisons.clear();
  feedback_->strings.clear();
}

std::vector<Hint> ComparingCode::hints(const candid::Values& arguments) const {
  constexpr u32 kPartsTried = 64;
  std::vector<Hint> hints;
  u32 parts = 0;
  for (const candid::Value& argument : arguments) {
    for_each_part(argument, [&](const candid::Value& value) {
      const u32 part = parts;
      ++parts;
      if (part >= kPartsTried) return;
      const Suggest suggest = [&](u32 site, candid::Value other) {
        if (other != value) hints.push_back({site, part, std::move(other)});
      };
      if (is_whole(value.kind())) suggest_numbers(*feedback_, value, suggest);
      if (!is_string(value.kind())) return;
      suggest_from_strings(*feedback_, value, suggest);
      suggest_from_words(*feedback_, value, suggest);
    });
  }
  return hints;
}

}  // namespace tally::cli
