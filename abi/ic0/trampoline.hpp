// Makes a System API function's signature and trampoline from its C++ parameters and its modes.
#pragma once

#include <algorithm>
#include <array>
#include <tuple>
#include <type_traits>
#include <utility>

#include "abi/ic0/functions.hpp"
#include "abi/ic0/imports.hpp"

namespace tally::abi {

/// How a parameter or result travels: the letters of its values, which of them is a size to charge for, and how it is
/// read.
template <typename T>
struct Wire;

inline constexpr int kNoSize = -1;

template <>
struct Wire<void> {
  static constexpr std::string_view kLetters{};
};
/// The result of a function that ends the execution without an exception, whose unwinding takes microseconds.
template <>
struct Wire<vm::Trap> : Wire<void> {};
template <>
struct Wire<u32> {
  static constexpr std::string_view kLetters = "i";
  static constexpr int kSize = kNoSize;
  static u32 read(const Guest&, const vm::Value* v) { return v[0].low; }
};
template <>
struct Wire<u64> {
  static constexpr std::string_view kLetters = "l";
  static constexpr int kSize = kNoSize;
  static u64 read(const Guest&, const vm::Value* v) { return v[0].low; }
};
template <>
struct Wire<Word> {
  static constexpr std::string_view kLetters = "a";
  static constexpr int kSize = kNoSize;
  static Word read(const Guest&, const vm::Value* v) { return {v[0].low}; }
};
template <>
struct Wire<Cycles> {
  static constexpr std::string_view kLetters = "ll";
  static constexpr int kSize = kNoSize;
  static Cycles read(const Guest&, const vm::Value* v) { return Cycles{v[0].low} << 64 | v[1].low; }
};
template <>
struct Wire<Callback> {
  static constexpr std::string_view kLetters = "aa";
  static constexpr int kSize = kNoSize;
  static Callback read(const Guest&, const vm::Value* v) { return {v[0].low, v[1].low}; }
};
template <>
struct Wire<Range> {
  static constexpr std::string_view kLetters = "aa";
  static constexpr int kSize = 1;
  static Range read(const Guest&, const vm::Value* v) { return {v[0].low, v[1].low}; }
};
template <>
struct Wire<ByteView> : Wire<Range> {
  static ByteView read(const Guest& guest, const vm::Value* v) { return guest.read({v[0].low, v[1].low}); }
};
template <>
struct Wire<VariableName> {
  static constexpr std::string_view kLetters = "aa";
  static constexpr int kSize = kNoSize;
  static VariableName read(const Guest& guest, const vm::Value* v) {
    constexpr u64 kMost = limits::kEnvironmentLookUpBytes;
    if (v[1].low > kMost) guest.refuse_size("size of the variable's name", v[1].low, kMost);
    return {guest.utf8(Wire<ByteView>::read(guest, v))};
  }
};
template <>
struct Wire<Window> {
  static constexpr std::string_view kLetters = "aaa";
  static constexpr int kSize = 2;
  static Window read(const Guest&, const vm::Value* v) { return {v[0].low, v[1].low, v[2].low}; }
};
template <typename Integer>
struct Wire<Transfer<Integer>> {
  static constexpr std::string_view kLetters = sizeof(Integer) == sizeof(u64) ? "lll" : "iii";
  static constexpr int kSize = 2;
  static Transfer<Integer> read(const Guest&, const vm::Value* v) { return {v[0].low, v[1].low, v[2].low}; }
};

/// A string literal as a template argument.
template <std::size_t kSize>
struct Name {
  constexpr Name(const char (&literal)[kSize]) { std::copy_n(literal, kSize, text); }
  char text[kSize]{};
};

/// Charges a fee, and gives false if the counter is then past the limit. A fee of zero does not test the counter.
inline bool debit(CallContextRecord& context, u64 fee) { return fee == 0 || context.meter.charge(fee); }

/// All trampolines share one copy, which keeps them small enough for their functions' bodies to be inlined.
[[gnu::noinline]] inline bool charge_by_all_rules(CallContextRecord& context, const Fee& fee, Cycles bytes) {
  Cycles total = fee.base + fee.per_byte * bytes;
  if (fee.logs) total += context.log.add(static_cast<u64>(bytes));
  if (fee.echoes && context.echoes_prints) total += bytes;
  return debit(context, static_cast<u64>(std::min<Cycles>(total, ~u64{0})));
}

/// An i32 arrives zero-extended, so one trampoline serves both widths of memory.
template <Name kName, auto kBody, Modes kModes>
class Trampoline;

template <Name kName, typename Api, typename Result, typename... Params, Result (Api::*kBody)(Params...), Modes kModes>
class Trampoline<kName, kBody, kModes> {
 public:
  constexpr Trampoline(Fee base_fee, bool wasm32_only) : base_fee_(base_fee), wasm32_only_(wasm32_only) {}

  /// `kRow` is the function's place in the table, and so that of its fee in the call context.
  template <std::size_t kRow>
  [[nodiscard]] constexpr SystemFunction table_row() const {
    return {kName.text, {kLetters.data(), kLetters.size()}, Wire<Result>::kLetters, wasm32_only_, &enter<kRow>,
            base_fee_};
  }

 private:
  static constexpr auto kLetters = [] {
    std::array<char, (Wire<Params>::kLetters.size() + ... + 0)> letters{};
    [[maybe_unused]] char* end = letters.data();
    ((end = std::ranges::copy(Wire<Params>::kLetters, end).out), ...);
    return letters;
  }();

  /// Where each parameter's values begin.
  static constexpr auto kPositions = [] {
    std::array<std::size_t, sizeof...(Params) + 1> positions{0, Wire<Params>::kLetters.size()...};
    for (std::size_t i = 1; i < positions.size(); ++i) positions[i] += positions[i - 1];
    return positions;
  }();

  static constexpr bool kHasSize = ((Wire<Params>::kSize != kNoSize) || ...);

  template <std::size_t kRow>
  static vm::Trap enter(vm::Execution& execution, vm::Value* values) {
    return run<kRow>(execution, values, std::index_sequence_for<Params...>{});
  }

  template <typename Param>
  static Cycles size_in(const vm::Value* values) {
    if constexpr (Wire<Param>::kSize == kNoSize) {
      return 0;
    } else {
      return values[Wire<Param>::kSize].low;
    }
  }

  /// Most calls need none of a fee's rules but its two numbers, whose total then fits in 64 bits.
  static bool charge(CallContextRecord& context, const Fee& fee, Cycles bytes) {
    if (kHasSize && (bytes > ~u32{0} || fee.logs)) [[unlikely]]
      return charge_by_all_rules(context, fee, bytes);
    return debit(context, fee.base + fee.per_byte * static_cast<u64>(bytes));
  }

  template <std::size_t kRow, std::size_t... kIndex>
  static vm::Trap run(vm::Execution& execution, [[maybe_unused]] vm::Value* values, std::index_sequence<kIndex...>) {
    Api api(execution, kName.text);
    // The replica charges before it looks at the mode or the arguments.
    const Cycles bytes = (size_in<Params>(values + kPositions[kIndex]) + ... + 0);
    if (!charge(api.context(), api.context().fees[kRow], bytes)) return vm::Trap::out_of_instructions;
    try {
      if ((api.context().mode & kModes) == 0) api.refuse_mode();
      // Braces fix the order of reading, which decides the charges and the message if two arguments are bad.
      [[maybe_unused]] const std::tuple<Params...> args{Wire<Params>::read(api, values + kPositions[kIndex])...};
      if constexpr (std::is_void_v<Result>) {
        (api.*kBody)(std::get<kIndex>(args)...);
      } else if constexpr (std::is_same_v<Result, vm::Trap>) {
        return (api.*kBody)(std::get<kIndex>(args)...);
      } else {
        values[0] = {Word{(api.*kBody)(std::get<kIndex>(args)...)}.value};
      }
      return vm::Trap::none;
    } catch (...) {
      return api.fail();
    }
  }

  Fee base_fee_;
  bool wasm32_only_;
};

/// Numbers the trampolines in their order.
template <typename... Rows>
constexpr std::array<SystemFunction, sizeof...(Rows)> make_table(const Rows&... rows) {
  return [&]<std::size_t... kRow>(std::index_sequence<kRow...>) {
    return std::array{rows.template table_row<kRow>()...};
  }(std::index_sequence_for<Rows...>{});
}

}  // namespace tally::abi
