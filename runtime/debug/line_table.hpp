// One unit's part of .debug_line (DWARF 5, section 6.2).
//
// libdw is not used for this. It merges all sequences into one list by address, where the rows of dropped functions
// cannot be told from those of live ones: in wasm64 they start at -1 and wrap round. Nor does it give the files' MD5.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/debug/budget.hpp"
#include "runtime/debug/source_map.hpp"
#include "vm/module/reader.hpp"

namespace tally::runtime {

/// Its functions throw Error for damaged information.
class LineTable {
 public:
  struct File {
    /// Empty for the file 0 that DWARF 4 does not have.
    std::string_view name{};
    /// Empty for the unit's own folder.
    std::string_view folder{};
    std::optional<Md5> md5{};
  };
  /// It holds up to the next row's address. Line 0 is for code that has no line, and for the gaps between sequences.
  struct Row {
    u32 address;
    u32 file;
    u32 line;
  };
  struct Sections {
    ByteView lines;
    ByteView strings;
    ByteView line_strings;
  };

  /// Reads the header at this offset.
  LineTable(const vm::Module& module, const Sections& sections, u64 offset, Budget& budget);

  [[nodiscard]] const std::vector<File>& files() const { return files_; }
  /// Runs the program. The rows are in order of address, and each that has a line has a valid file.
  /// `on_place` hears of every place that the program names, with its column, which rows do not keep.
  using OnPlace = std::function<void(u32 file, u32 line, u32 column)>;
  [[nodiscard]] std::vector<Row> rows(const OnPlace& on_place) const;

 private:
  class StateMachine;

  u64 read_offset(vm::Reader& reader) const;
  void read_version_4_files(vm::Reader& header);
  std::vector<File> read_entries(vm::Reader& header, const Sections& sections,
                                 const std::vector<File>* folders = nullptr) const;

  Budget& budget_;
  vm::Reader program_;
  bool has_64_bit_offsets_ = false;
  u8 instruction_length_ = 1;
  int line_base_ = 0;
  u8 line_range_ = 1;
  /// How many operands each standard opcode has, from opcode 1 on. The opcodes after these are the special ones.
  ByteView operand_counts_;
  std::vector<File> files_;
};

}  // namespace tally::runtime
