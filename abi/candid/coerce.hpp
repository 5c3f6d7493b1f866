// Converts values to the types that are expected of them. Messages, text and values made in C++ all pass through here.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "abi/candid/types.hpp"

namespace tally::candid {

/// A value that cannot be read, or does not fit its type. Whoever reads the input catches this, and turns the offset
/// into a place that its user knows.
struct Mismatch {
  std::size_t offset;
  std::string reason;
};

/// A message's own type for each reference in it, by offset.
using ReferenceTypes = std::unordered_map<u32, const TypeNode*>;

class Coercion {
 public:
  /// For a binary message, by the specification's rules: whatever does not fit an `opt` becomes `null`, and spare
  /// arguments are dropped.
  static Coercion of_message(std::size_t size, const ReferenceTypes& references);
  /// For text. A person wrote it, so a value that does not fit its `opt`, or a spare argument, is an error.
  static Coercion of_text(std::size_t size);
  /// For values that were made in C++. As for text, and a whole number takes any type that it fits.
  static Coercion of_program();

  /// These throw Mismatch. A missing argument is reported at `end`.
  void apply(Value& value, const TypeNode& type);
  void apply(Values& values, TypeList types, std::size_t end);

  /// The fields of a text that were left out because their record's type lacks them: each name once for each type.
  [[nodiscard]] const std::vector<Mismatch>& dropped_fields() const { return dropped_; }

 private:
  enum class Source : u8 { message, text, program };
  Coercion(Source source, std::size_t size, u64 max_steps) : source_(source), size_(size), max_steps_(max_steps) {}

  /// These give false if the value does not fit and an `opt` around it will become `null`. Otherwise a misfit throws.
  bool coerce(Value& value, const TypeNode& type, u32 depth);
  bool to_number(Value& value, const TypeNode& type);
  bool to_opt(Value& value, const TypeNode& type, u32 depth);
  bool to_vec(Value& value, const TypeNode& type, u32 depth);
  bool to_record(Value& value, const TypeNode& type, u32 depth);
  bool to_variant(Value& value, const TypeNode& type, u32 depth);
  bool to_reference(const Value& value, const TypeNode& type);
  bool to_member(Field& field, const Member& member, u32 depth);
  void note_dropped_fields(const Value& record, const TypeNode& type);

  enum class Fault : u8 { kind, range, field, unknown_case, signature };
  bool refuse(Fault fault, const Value& value, const TypeNode& type, const Label* label = nullptr);
  void spend(u64 steps, const Value& at);

  Source source_;
  std::size_t size_;
  u64 max_steps_;
  u64 steps_ = 0;
  /// How many `opt`s around the current value would absorb its failure.
  u32 absorbing_ = 0;
  const Label* field_ = nullptr;
  const ReferenceTypes* references_ = nullptr;
  std::map<std::pair<const TypeNode*, const TypeNode*>, bool> subtypes_;
  std::vector<Mismatch> dropped_;
  std::set<std::pair<const TypeNode*, u32>> noted_;
};

}  // namespace tally::candid
