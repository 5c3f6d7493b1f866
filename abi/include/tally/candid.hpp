// Candid, the language of canisters' arguments and replies: values, types, the binary and text forms, and .did files.
//
//   Bytes argument = candid::encode({Value::record({{"to", Value::principal(id)}, {"amount", Value::nat(5)}})});
//   Values reply = candid::decode(bytes);
//   if (const Value* memo = reply.at(0).optional_field("memo")) use(memo->as_blob());
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tally/basics.hpp"
#include "tally/principal.hpp"

namespace tally::candid {

// clang-format off
/// What a value is. A vector of `nat8` is always a `blob`; no value is `empty`.
enum class Kind : std::uint8_t {
  null, boolean, nat, integer, nat8, nat16, nat32, nat64, int8, int16, int32, int64, float32, float64, text,
  reserved, empty, principal, opt, vec, blob, record, variant, func, service,
};
// clang-format on

/// The name of a record's field or a variant's case. A message holds only its hash, and labels compare by that.
class Label {
 public:
  Label(std::string_view name);
  Label(const char* name) : Label(std::string_view(name)) {}
  explicit Label(std::uint32_t id) : id_(id) {}

  [[nodiscard]] std::uint32_t id() const { return id_; }
  /// The name, or null where only its hash is known.
  [[nodiscard]] const std::string* name() const { return name_.get(); }

 private:
  std::shared_ptr<const std::string> name_;
  std::uint32_t id_;
};

class Value;
struct Field;
using Values = std::vector<Value>;

/// One value. Each accessor throws Error, naming what it found, if the value is of another kind.
class Value {
 public:
  /// Makes Candid's `null`.
  Value() = default;
  static Value reserved();
  static Value boolean(bool value);
  static Value nat(__uint128_t value);
  static Value integer(__int128_t value);
  static Value nat8(std::uint8_t value);
  static Value nat16(std::uint16_t value);
  static Value nat32(std::uint32_t value);
  static Value nat64(std::uint64_t value);
  static Value int8(std::int8_t value);
  static Value int16(std::int16_t value);
  static Value int32(std::int32_t value);
  static Value int64(std::int64_t value);
  static Value float32(float value);
  static Value float64(double value);
  /// Bytes that are not UTF-8 become U+FFFD.
  static Value text(std::string_view value);
  static Value blob(ByteView bytes);
  static Value principal(const Principal& id);
  static Value service(const Principal& id);
  static Value func(const Principal& id, std::string_view method);
  /// `none` and `some` make an `opt` that is empty, and one that holds the value.
  static Value none();
  static Value some(Value value);
  static Value vec(Values items);
  /// Fields may come in any order. Throws Error if two have one id.
  static Value record(std::vector<Field> fields);
  /// A record with the fields 0, 1, 2 and so on.
  static Value tuple(Values items);
  static Value variant(Label label, Value value);
  /// A variant whose case carries `null`.
  static Value variant(Label label);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool as_bool() const;
  /// `as_nat128`, `as_nat64` and `as_int64` take a whole number of any type, and throw Error if it does not fit.
  [[nodiscard]] __uint128_t as_nat128() const;
  [[nodiscard]] std::uint64_t as_nat64() const;
  [[nodiscard]] std::int64_t as_int64() const;
  [[nodiscard]] double as_float() const;
  [[nodiscard]] const std::string& as_text() const;
  [[nodiscard]] ByteView as_blob() const;
  /// The principal in a `principal`, a `service` or a `func`.
  [[nodiscard]] Principal as_principal() const;
  /// The method that a `func` names.
  [[nodiscard]] std::string_view method() const;
  /// What an `opt` holds. It is null for an empty `opt`, for `null` and for `reserved`. A value of any other kind gives
  /// itself, as in Candid's coercion to an `opt`.
  [[nodiscard]] const Value* as_opt() const;
  /// The items of a `vec`.
  [[nodiscard]] std::span<const Value> items() const;
  /// A record's fields in the order of their ids, or a variant's one case.
  [[nodiscard]] std::span<const Field> fields() const;
  /// A record's field or a variant's case; null if it has none of that name.
  [[nodiscard]] const Value* find(std::string_view name) const;
  /// As `find`, but throws Error if there is none.
  [[nodiscard]] const Value& field(std::string_view name) const;
  /// A tuple's item. Throws Error if there is none.
  [[nodiscard]] const Value& field(std::uint32_t id) const;
  /// The content of a field of type `opt`; null if the field is missing or holds nothing.
  [[nodiscard]] const Value* optional_field(std::string_view name) const;

  /// Kinds must be equal too: `1 : nat` is not `1 : nat8`. A NaN equals a NaN.
  bool operator==(const Value& other) const;

 private:
  friend struct Parts;

  Kind kind_ = Kind::null;
  bool negative_ = false;
  bool literal_ = false;
  std::uint32_t place_ = 0;
  std::variant<std::uint64_t, std::string, Values, std::vector<Field>> data_;
};

struct Field {
  Label label;
  Value value;
};

struct TypeNode;

/// A type from an Interface. It is cheap to copy, outlives its Interface and may be shared between threads.
using Type = std::shared_ptr<const TypeNode>;
using Types = std::vector<Type>;

struct Signature {
  Types arguments;
  Types results;
};

/// A fault in Candid text. `what()` is `LINE:COLUMN: REASON`, after `FILE:` where the text has a name.
class TextError : public Error {
 public:
  TextError(std::string_view name, std::string_view text, std::size_t offset, std::string_view reason);

  /// Where the fault is, in bytes from the start of the text.
  [[nodiscard]] std::size_t offset() const { return offset_; }
  [[nodiscard]] std::string_view reason() const { return what() + reason_start_; }

 private:
  std::size_t offset_;
  std::size_t reason_start_;
};

/// The contents of a .did file: named types and, usually, a service.
class Interface {
 public:
  /// Makes an interface with no types and no methods.
  Interface();
  /// `name` appears in errors. Imports are refused: the text may come from a module, which must not read files.
  static Interface parse(std::string_view text, std::string_view name = "");
  /// Reads a file, and those that it imports.
  static Interface load(const std::string& path);

  /// False for a text that has only types, or nothing at all.
  [[nodiscard]] bool has_service() const;
  [[nodiscard]] std::optional<Signature> method(std::string_view name) const;
  /// The types of the arguments that the service takes when it is installed, if the text declares them.
  [[nodiscard]] std::optional<Types> init_arguments() const;
  /// Reads a list such as `(nat, opt Account)`, which may use this interface's names and follow definitions of its own.
  [[nodiscard]] Types types(std::string_view text) const;
  /// One .did text, without imports, that has the same methods and takes `init_arguments` when it is installed.
  [[nodiscard]] std::string text(const std::optional<Types>& init_arguments) const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

/// Reads text such as `(1, "a")`, or one value without the parentheses. Without types, a bare number is an `int` or a
/// `float64`. Throws TextError.
Values parse(std::string_view text);
Values parse(std::string_view text, const Types& types);
/// A field that its record's type lacks is left out. This adds a warning for each such name, up to 100 of them.
Values parse(std::string_view text, const Types& types, std::vector<TextError>& warnings);

/// Whether `text` describes `values`. A bare number stands for a number of any type, and `null`s at the end or in
/// fields may be left out. Throws TextError.
bool matches(std::string_view text, const Values& values);

/// Text as dfx prints it, broken into lines at 80 columns.
std::string to_text(const Values& values);
std::string to_text(const Value& value);
/// The start of that text, which may end within a character. The rest takes no time.
std::string start_of_text(const Values& values, std::size_t most_bytes);
/// Writes a list of types on one line, with named types by their names.
std::string to_text(const Types& types);

/// Makes a binary message. Without types, it gets the narrowest types that fit the values. With them, whole numbers of
/// any type are converted where they fit, and optional fields may be left out. Throws Error.
Bytes encode(const Values& values);
Bytes encode(Values values, const Types& types);

/// Reads a binary message. With types, it applies Candid's subtyping and restores the names of fields. Throws Error
/// with the byte offset of the fault.
Values decode(ByteView message);
Values decode(ByteView message, const Types& types);

}  // namespace tally::candid
