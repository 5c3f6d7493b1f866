#include "runtime/debug/line_table.hpp"

#include <dwarf.h>

#include <algorithm>
#include <tuple>

#include "runtime/debug/addresses.hpp"

namespace tally::runtime {
namespace {

constexpr std::size_t kLongestPath = 4096;

/// The string that these bytes start with. `reader` is where to lay the blame.
std::string_view path_at(ByteView bytes, const vm::Reader& reader) {
  const std::string_view text = text_of(bytes).substr(0, kLongestPath + 1);
  const std::size_t end = text.find('\0');
  if (end == std::string_view::npos) reader.fail(fmt::format("a path does not end within {} bytes", kLongestPath));
  return text.substr(0, end);
}

std::string_view read_path(vm::Reader& reader) {
  const std::string_view path = path_at({reader.position(), reader.remaining()}, reader);
  reader.bytes(path.size() + 1);
  return path;
}

u64 read_unsigned(vm::Reader& reader, std::size_t size) {
  u64 value = 0;
  if (size > sizeof value) reader.fail(fmt::format("a number has {} bytes", size));
  std::ranges::copy(reader.bytes(size), reinterpret_cast<u8*>(&value));
  return value;
}

std::string_view folder_at(const std::vector<LineTable::File>& folders, u64 index, const vm::Reader& reader) {
  if (index >= folders.size()) reader.fail(fmt::format("a line table has no folder {}", index));
  // Folder 0 is the unit's own in every version. If it is relative, joining the two would repeat it.
  return index == 0 ? "" : folders[index].name;
}

}  // namespace

LineTable::LineTable(const vm::Module& module, const Sections& sections, u64 offset, Budget& budget)
    : budget_(budget), program_(module, sections.lines) {
  program_.bytes(offset);
  u64 length = program_.fixed<u32>();
  has_64_bit_offsets_ = length == DWARF3_LENGTH_64_BIT;
  if (has_64_bit_offsets_) length = program_.fixed<u64>();
  program_ = vm::Reader(module, program_.bytes(length));

  const u16 version = program_.fixed<u16>();
  if (version < 2 || version > 5) program_.fail(fmt::format("a line table has the unknown version {}", version));
  // The sizes of an address and of a segment selector. DW_LNE_set_address has its own length.
  if (version >= 5) program_.bytes(2);
  vm::Reader header(module, program_.bytes(read_offset(program_)));
  instruction_length_ = header.byte();
  if (version >= 4 && header.byte() != 1) header.fail("a line table has several operations to an instruction");
  header.byte();                             // default_is_stmt
  line_base_ = header.fixed<std::int8_t>();  // NOLINT(bugprone-signed-char-misuse): it is a number.
  line_range_ = header.byte();
  const u8 opcode_base = header.byte();
  if (line_range_ == 0 || opcode_base == 0) header.fail("a line table's line_range or opcode_base is 0");
  operand_counts_ = header.bytes(opcode_base - 1);

  if (version >= 5) {
    const std::vector<File> folders = read_entries(header, sections);
    files_ = read_entries(header, sections, &folders);
  } else {
    read_version_4_files(header);
  }
}

u64 LineTable::read_offset(vm::Reader& reader) const { return read_unsigned(reader, has_64_bit_offsets_ ? 8 : 4); }

void LineTable::read_version_4_files(vm::Reader& header) {
  std::vector<File> folders(1);
  while (header.peek() != 0) {
    budget_.spend(sizeof(File));
    folders.push_back({.name = read_path(header)});
  }
  header.byte();
  files_.resize(1);
  while (header.peek() != 0) {
    budget_.spend(sizeof(File));
    const std::string_view name = read_path(header);
    files_.push_back({name, folder_at(folders, header.leb<u64>(), header)});
    header.leb<u64>();  // The time of its last change.
    header.leb<u64>();  // Its size.
  }
}

/// DWARF 5 lists folders and files alike: first what each field means and how it is encoded, then the entries.
std::vector<LineTable::File> LineTable::read_entries(vm::Reader& header, const Sections& sections,
                                                     const std::vector<File>* folders) const {
  std::vector<std::pair<u64, u64>> fields(header.byte());
  for (auto& [content, form] : fields) {
    content = header.leb<u64>();
    form = header.leb<u64>();
  }
  const u32 count = header.count("entries in a line table");
  budget_.spend(count * sizeof(File));
  std::vector<File> entries(count);
  for (File& entry : entries) {
    budget_.check_time();
    for (const auto& [content, form] : fields) {
      // Strings that are not paths, such as a file's whole text, may be of any length.
      const bool is_path = content == DW_LNCT_path;
      u64 number = 0;
      switch (form) {
        case DW_FORM_string:
          if (is_path) entry.name = path_at({header.position(), header.remaining()}, header);
          while (header.byte() != 0) continue;
          break;
        case DW_FORM_strp:
        case DW_FORM_line_strp: {
          const ByteView strings = form == DW_FORM_strp ? sections.strings : sections.line_strings;
          const u64 offset = std::min<u64>(read_offset(header), strings.size());
          if (is_path) entry.name = path_at(strings.subspan(offset), header);
          break;
        }
        case DW_FORM_udata: number = header.leb<u64>(); break;
        case DW_FORM_data1: number = header.byte(); break;
        case DW_FORM_data2: number = header.fixed<u16>(); break;
        case DW_FORM_data4: number = header.fixed<u32>(); break;
        case DW_FORM_data8: number = header.fixed<u64>(); break;
        case DW_FORM_block: header.bytes(header.leb<u64>()); break;
        case DW_FORM_data16: {
          const Md5 digest = header.fixed<Md5>();
          if (content == DW_LNCT_MD5 && digest != Md5{}) entry.md5 = digest;
          break;
        }
        default: header.fail(fmt::format("a line table has a field of the unknown form {:#x}", form));
      }
      if (content == DW_LNCT_directory_index && folders) entry.folder = folder_at(*folders, number, header);
    }
  }
  return entries;
}

/// The specification's state machine, with only the registers that tally reports.
class LineTable::StateMachine {
 public:
  StateMachine(const LineTable& table, const OnPlace& on_place)
      : table_(table), on_place_(on_place), program_(table.program_) {}

  std::vector<Row> run() && {
    while (!program_.done()) step();
    if (is_in_sequence_) program_.fail("a line table ends within a sequence");
    // Where one sequence ends and another starts, the row with a line must come last.
    std::ranges::sort(rows_, {}, [](const Row& row) { return std::tie(row.address, row.line, row.file); });
    rows_.shrink_to_fit();
    return std::move(rows_);
  }

 private:
  void step() {
    table_.budget_.check_time();
    const u8 opcode = program_.byte();
    if (opcode > table_.operand_counts_.size()) {
      const int special = special_of(opcode);
      advance(special / table_.line_range_);
      line_ += table_.line_base_ + special % table_.line_range_;
      add_row(line_);
      return;
    }
    switch (opcode) {
      case 0: extended_step(); break;
      case DW_LNS_copy: add_row(line_); break;
      case DW_LNS_advance_pc: advance(program_.leb<u64>()); break;
      case DW_LNS_advance_line: line_ += static_cast<u32>(program_.leb<i64>()); break;
      case DW_LNS_set_file: file_ = program_.leb<u32>(); break;
      case DW_LNS_set_column: column_ = static_cast<u32>(program_.leb<u64>()); break;
      case DW_LNS_const_add_pc: advance(special_of(255) / table_.line_range_); break;
      case DW_LNS_fixed_advance_pc: address_ += program_.fixed<u16>(); break;
      default:
        for (u8 operand = 0; operand < table_.operand_counts_[opcode - 1]; ++operand) program_.leb<u64>();
    }
  }

  void extended_step() {
    const u64 length = program_.leb<u64>();
    if (length == 0) return;
    const u8 opcode = program_.byte();
    if (opcode == DW_LNE_set_address) {
      address_ = read_unsigned(program_, length - 1);
      is_dropped_ = is_tombstone(address_);
      return;
    }
    program_.bytes(length - 1);
    if (opcode != DW_LNE_end_sequence) return;
    add_row(0);
    is_in_sequence_ = false;
    is_dropped_ = true;
    address_ = 0;
    file_ = 1;
    line_ = 1;
    column_ = 0;
  }

  [[nodiscard]] int special_of(u8 opcode) const { return opcode - static_cast<int>(table_.operand_counts_.size()) - 1; }
  void advance(u64 instructions) { address_ += instructions * table_.instruction_length_; }

  void add_row(u32 line) {
    if (is_dropped_) return;
    if (is_tombstone(address_)) program_.fail("a line's address is outside the code");
    if (line != 0 && file_ >= table_.files_.size()) program_.fail(fmt::format("a line table has no file {}", file_));
    on_place_(file_, line, column_);
    if (is_in_sequence_) {
      // Of several rows at one address the last holds, and a row that changes only the column says nothing new.
      if (rows_.back().address == address_) {
        rows_.back() = {rows_.back().address, file_, line};
        return;
      }
      if (rows_.back().file == file_ && rows_.back().line == line) return;
    }
    table_.budget_.spend(sizeof(Row));
    rows_.push_back({static_cast<u32>(address_), file_, line});
    is_in_sequence_ = true;
  }

  const LineTable& table_;
  const OnPlace& on_place_;
  vm::Reader program_;
  std::vector<Row> rows_;
  u64 address_ = 0;
  u32 file_ = 1;
  u32 line_ = 1;
  u32 column_ = 0;
  bool is_dropped_ = true;
  /// Whether the last row belongs to the sequence that is being read.
  bool is_in_sequence_ = false;
};

std::vector<LineTable::Row> LineTable::rows(const OnPlace& on_place) const {
  return StateMachine(*this, on_place).run();
}

}  // namespace tally::runtime
