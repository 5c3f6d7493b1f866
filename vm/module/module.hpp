// A module whose sections are decoded and valid. Function bodies are checked as they are compiled: see body.hpp.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tally/basics.hpp"
#include "vm/module/value.hpp"

namespace tally::vm {

struct FuncType {
  std::vector<ValType> params{};
  std::vector<ValType> results{};

  friend bool operator==(const FuncType&, const FuncType&) = default;
};

/// As "(i32, i32) -> (i64)".
std::string to_string(const FuncType& type);

/// The sizes that a memory may have, in pages, or a table, in entries.
struct Limits {
  u64 minimum = 0;
  std::optional<u64> maximum{};
  bool is64 = false;

  [[nodiscard]] ValType index_type() const { return is64 ? ValType::i64 : ValType::i32; }
};

struct TableType {
  ValType element = ValType::funcref;
  Limits limits{};
};

struct GlobalType {
  ValType type = ValType::i32;
  bool is_mutable = false;

  friend bool operator==(const GlobalType&, const GlobalType&) = default;
};

/// A constant expression: `value` itself, or the global or function whose index is `value.low`.
struct Constant {
  enum class Kind : u8 { value, global, function };
  Kind kind = Kind::value;
  Value value{};
};

enum class ExternKind : u8 { function, table, memory, global };

/// `index` is the place that the import takes among the module's functions, tables or globals.
struct Import {
  std::string_view module;
  std::string_view name;
  ExternKind kind;
  u32 index;
};

struct Export {
  std::string_view name;
  ExternKind kind;
  u32 index;
};

struct Function {
  /// The first of the module's types that equals the function's, so that equal types have equal indices.
  u32 type = 0;
  /// Whether `ref.func` may name it.
  bool declared = false;
  /// Locals and instructions; empty for an import.
  ByteView body{};
  /// From the name section, as written there; may be empty.
  std::string_view name{};
};

struct Global {
  GlobalType type;
  Constant initial;
};

enum class SegmentMode : u8 { active, passive, declarative };

struct ElementSegment {
  SegmentMode mode = SegmentMode::active;
  ValType type = ValType::funcref;
  u32 table = 0;
  Constant offset{};
  std::vector<Constant> items{};
};

struct DataSegment {
  SegmentMode mode = SegmentMode::active;
  Constant offset{};
  ByteView bytes{};
};

// clang-format off
enum class SectionId : u8 {
  custom, type, import, function, table, memory, global, exports, start, element, code, data, data_count,
};
// clang-format on

/// A custom section's `contents` begin after its name.
struct Section {
  SectionId id;
  std::string_view name;
  ByteView contents;
};

/// All views point into `bytes`. In each index space the imports come first.
struct Module {
  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  Bytes bytes;
  std::vector<Section> sections;
  std::vector<FuncType> types;
  /// For each type, the first that equals it.
  std::vector<u32> canonical_types;
  std::vector<Import> imports;
  std::vector<Function> functions;
  std::vector<TableType> tables;
  std::optional<Limits> memory;
  std::vector<Global> globals;
  std::vector<Export> exports;
  std::optional<u32> start;
  std::vector<ElementSegment> elements;
  std::vector<DataSegment> data;
  bool has_data_count = false;
  /// From the name section.
  std::string_view name;

  u32 imported_functions = 0;
  u32 imported_tables = 0;
  u32 imported_globals = 0;
  bool imports_memory = false;

  [[nodiscard]] const FuncType& type_of(u32 function) const { return types[functions[function].type]; }
  [[nodiscard]] bool is64() const { return memory && memory->is64; }
  [[nodiscard]] std::size_t offset_of(const u8* byte) const { return byte - bytes.data(); }
  /// These two search linearly, and give null for what is not there.
  [[nodiscard]] const Export* find_export(std::string_view name) const;
  [[nodiscard]] const Section* find_section(SectionId id, std::string_view name = {}) const;
  /// "module.name" for an import; else the name section's name (still mangled), an export's name, or "func[N]".
  [[nodiscard]] std::string function_name(u32 function) const;
};

/// Takes the binary format. Throws Error with the cause and the byte offset.
std::shared_ptr<const Module> decode_module(Bytes bytes);

}  // namespace tally::vm
