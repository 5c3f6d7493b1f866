// The part of CBOR that the interface specification uses.
#pragma once

#include <optional>
#include <string>

#include "runtime/crypto/hashes.hpp"
#include "tally/principal.hpp"

namespace tally::runtime {

class Cbor {
 public:
  enum class Kind : std::uint8_t { null, number, bytes, text, array, map };
  using Items = std::vector<Cbor>;
  using Members = std::vector<std::pair<std::string_view, Cbor>>;

  static constexpr std::size_t kMaxDepth = 128;
  static constexpr std::size_t kMaxItems = 200'000;

  Cbor() = default;
  static Cbor number(std::uint64_t number);
  static Cbor bytes(ByteView bytes);
  static Cbor text(std::string_view text);
  static Cbor array(Items items);
  static Cbor map(Members members);

  /// Throws Error with the cause and its offset.
  static Cbor decode(ByteView encoded);
  /// The same for a COSE key, whose labels and negative numbers become text in decimal.
  static Cbor decode_cose(ByteView encoded);
  /// The value's bytes, with the self-describing tag in front.
  [[nodiscard]] Bytes encode() const;

  /// The representation-independent hash. A member that is null counts as left out.
  [[nodiscard]] Hash hash() const;

  // These throw Error for a value of another kind. The error has the name of the member that the value is.

  [[nodiscard]] std::uint64_t as_number() const;
  [[nodiscard]] ByteView as_bytes() const;
  [[nodiscard]] std::string_view as_text() const;
  [[nodiscard]] Principal as_principal() const;
  [[nodiscard]] const Items& items() const;
  const Cbor& operator[](std::string_view name) const;
  /// Null if the map has no such member, or if its value is null.
  [[nodiscard]] const Cbor* find(std::string_view name) const;

 private:
  class Reader;
  static constexpr std::uint64_t kSelfDescribingTag = 55799;

  explicit Cbor(Kind kind) : kind_(kind) {}
  void expect(Kind kind) const;
  void write(Bytes& out) const;

  Kind kind_ = Kind::null;
  std::uint64_t number_ = 0;
  Bytes bytes_;
  /// An array's items, or a map's members.
  Items items_;
  /// The value's key, if it is a member of a map.
  std::string name_;
};

/// Unsigned LEB128, in which hashes and state trees have their numbers.
Bytes leb128(std::uint64_t number);
/// Throws Error unless the bytes are one number of up to 64 bits.
std::uint64_t read_leb128(ByteView bytes);

/// The name, after its length. It begins whatever is hashed or signed, so that no kind can pass for another.
Bytes domain_separator(std::string_view name);

}  // namespace tally::runtime
