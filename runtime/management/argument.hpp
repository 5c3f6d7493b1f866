// Reads the argument of a management call. It is lenient about the types of numbers, which scripts cannot know.
#pragma once

#include "runtime/state/message.hpp"
#include "tally/candid.hpp"

namespace tally::runtime {

/// A part of the argument, which outlasts it. Where that has another shape than expected, a function throws a Refusal
/// that names the method and the field.
class Argument {
 public:
  Argument(const candid::Value& value, std::string_view method, std::string_view name = "")
      : value_(&value), method_(method), name_(name) {}

  /// A record's field, or the case that a variant must have.
  Argument operator[](std::string_view name) const;
  /// The content of an `opt` field.
  [[nodiscard]] std::optional<Argument> optional(std::string_view name) const;
  /// The content of this `opt`.
  [[nodiscard]] std::optional<Argument> content() const;
  /// Whether a variant has this case.
  [[nodiscard]] bool is(std::string_view name) const;
  /// Whether an `opt bool` field is true.
  [[nodiscard]] bool is_set(std::string_view name) const;
  [[nodiscard]] std::vector<Argument> items() const;

  [[nodiscard]] Principal principal() const;
  [[nodiscard]] ByteView blob() const;
  [[nodiscard]] Bytes bytes() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] u64 nat64() const;
  [[nodiscard]] Cycles nat128() const;
  [[nodiscard]] i64 int64() const;
  [[nodiscard]] double real() const;
  /// The method of a `func`.
  [[nodiscard]] std::string method() const;
  [[nodiscard]] const candid::Value& value() const { return *value_; }

  [[noreturn]] void fail(std::string_view cause) const;

 private:
  template <typename Read>
  auto checked(Read read) const;

  const candid::Value* value_;
  std::string_view method_;
  std::string_view name_;
};

}  // namespace tally::runtime
