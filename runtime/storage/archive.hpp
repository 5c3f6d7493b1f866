// The encoding of the values in a state folder. One list of a type's fields serves for writing and for reading.
//
// Numbers are LEB128. A string or a container has its size first, an optional a flag, and a variant its index. Any
// other type is its fields in order, as `Stored::fields` lists them. A size is never trusted beyond the bytes that are
// left.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "tally/principal.hpp"
#include "vm/support/integers.hpp"

namespace tally::runtime {

inline constexpr u32 kFormatVersion = 2;

/// What a decoder throws. The text says what is wrong, and not where.
class BadEncoding : public Error {
 public:
  using Error::Error;
};

inline void expect_encoded(bool holds, const char* fault) {
  if (!holds) throw BadEncoding(fault);
}

template <typename T>
concept UnsignedNumber = std::is_unsigned_v<T> || std::is_same_v<T, __uint128_t>;
template <typename T>
concept ByteString = std::is_same_v<T, Bytes> || std::is_same_v<T, std::string>;
template <typename T>
concept Container = !ByteString<T> && requires(T all) { all.insert(all.end(), *all.begin()); };

/// `Self` adds the types that are not plain values, and `Fields` lists the fields of those that are.
template <typename Self, typename Fields>
class Encoder {
 public:
  template <typename... Values>
  void operator()(const Values&... values) {
    (static_cast<Self*>(this)->put(values), ...);
  }

  /// Gives what has been written, and starts again.
  Bytes take() { return std::exchange(out_, {}); }

  template <typename T>
  void put(const T& value) {
    if constexpr (UnsignedNumber<T>) {
      put_number(value);
    } else if constexpr (std::is_enum_v<T>) {
      put_number(static_cast<u64>(value));
    } else if constexpr (ByteString<T>) {
      put_number(value.size());
      out_.insert(out_.end(), value.begin(), value.end());
    } else if constexpr (Container<T>) {
      put_number(value.size());
      for (const auto& item : value) (*this)(item);
    } else {
      // The list is shared with the decoder, which changes what it lists.
      Fields::fields(*static_cast<Self*>(this), const_cast<T&>(value));
    }
  }
  template <std::size_t kBytes>
  void put(const std::array<u8, kBytes>& bytes) {
    out_.insert(out_.end(), bytes.begin(), bytes.end());
  }
  void put(const Principal& id) { put(Bytes(id.bytes().begin(), id.bytes().end())); }
  template <typename First, typename Second>
  void put(const std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }
  template <typename T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) (*this)(*value);
  }
  template <typename... Cases>
  void put(const std::variant<Cases...>& value) {
    put(value.index());
    std::visit([this](const auto& held) { (*this)(held); }, value);
  }

 private:
  void put_number(__uint128_t number) {
    for (; number >= 0x80; number >>= 7) out_.push_back(static_cast<u8>(number) | 0x80);
    out_.push_back(static_cast<u8>(number));
  }

  Bytes out_;
};

/// The counterpart of Encoder. `Fields::is_known` says which values an enumeration has. It throws BadEncoding.
template <typename Self, typename Fields>
class Decoder {
 public:
  template <typename... Values>
  void operator()(Values&... values) {
    (static_cast<Self*>(this)->get(values), ...);
  }
  /// The bytes must hold these values and nothing more. It may be called in the middle of another decoding.
  template <typename... Values>
  void decode(ByteView bytes, Values&... values) {
    const ByteView outer = std::exchange(in_, bytes);
    (*this)(values...);
    expect_encoded(in_.empty(), "a record is longer than its fields");
    in_ = outer;
  }
  template <typename T>
  T next() {
    T value{};
    (*this)(value);
    return value;
  }

  template <typename T>
  void get(T& value) {
    if constexpr (UnsignedNumber<T>) {
      const __uint128_t number = get_number();
      value = static_cast<T>(number);
      expect_encoded(value == number, "a number is out of range");
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(next<std::underlying_type_t<T>>());
      expect_encoded(Fields::is_known(value), "a field has a value that this tally does not know");
    } else if constexpr (ByteString<T>) {
      const ByteView bytes = get_bytes(next<u64>());
      value.assign(bytes.begin(), bytes.end());
    } else if constexpr (Container<T>) {
      get_items(value);
    } else {
      Fields::fields(*static_cast<Self*>(this), value);
    }
  }
  template <std::size_t kBytes>
  void get(std::array<u8, kBytes>& bytes) {
    std::ranges::copy(get_bytes(kBytes), bytes.begin());
  }
  void get(Principal& id) {
    const ByteView bytes = get_bytes(next<u64>());
    expect_encoded(bytes.size() <= Principal::kMaxBytes, "a principal is too long");
    id = Principal::from_bytes(bytes);
  }
  template <typename First, typename Second>
  void get(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }
  template <typename T>
  void get(std::optional<T>& value) {
    value.reset();
    if (next<bool>()) value.emplace(next<T>());
  }
  template <typename... Cases>
  void get(std::variant<Cases...>& value) {
    using Variant = std::variant<Cases...>;
    constexpr std::array<Variant (*)(Decoder&), sizeof...(Cases)> kReaders{&read_case<Variant, Cases>...};
    const auto index = next<u64>();
    expect_encoded(index < kReaders.size(), "a field has a case that this tally does not know");
    value = kReaders[index](*this);
  }

 private:
  template <typename Variant, typename Case>
  static Variant read_case(Decoder& decoder) {
    return decoder.next<Case>();
  }
  template <typename T>
  void get_items(T& all) {
    all.clear();
    const auto count = next<u64>();
    expect_encoded(count <= in_.size(), "a record ends too soon");
    for (u64 i = 0; i < count; ++i) {
      if constexpr (requires { typename T::mapped_type; }) {
        all.insert(all.end(), next<std::pair<typename T::key_type, typename T::mapped_type>>());
      } else {
        all.insert(all.end(), next<typename T::value_type>());
      }
    }
  }
  ByteView get_bytes(u64 size) {
    expect_encoded(size <= in_.size(), "a record ends too soon");
    const ByteView bytes = in_.first(size);
    in_ = in_.subspan(size);
    return bytes;
  }
  __uint128_t get_number() {
    __uint128_t number = 0;
    for (u32 shift = 0; shift < 128; shift += 7) {
      const u8 byte = get_bytes(1)[0];
      number |= static_cast<__uint128_t>(byte & 0x7f) << shift;
      if (byte < 0x80) return number;
    }
    throw BadEncoding("a number is too long");
  }

  ByteView in_;
};

/// Encodes or decodes the fields of a struct. The build fails if they are not all of them, in their order, so that
/// nobody can add a field without deciding what older folders mean for it.
template <typename Archive, typename T, typename... Members>
void all_fields(Archive& archive, const T& /*whole*/, Members&... members) {
  static_assert(requires { T{std::declval<Members>()...}; });
  static_assert(
      !requires {
        T{std::declval<Members>()..., {}};
      }, "a field is missing from the format");
  archive(members...);
}

}  // namespace tally::runtime
