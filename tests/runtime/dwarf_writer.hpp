// Assembles a module with DWARF, so that tests of lines need no compiler.
#pragma once

#include <dwarf.h>

#include <map>
#include <string>
#include <vector>

#include "vm/module/module.hpp"

namespace tally::test {

/// The module has three functions of 40 bytes, whose bodies start at the addresses 2, 43 and 84.
class DwarfWriter {
 public:
  struct Range {
    u64 start;
    u64 end;
  };
  struct Attribute {
    unsigned name;
    unsigned form;
    std::string value;
  };
  /// Files count from 1.
  struct Row {
    u64 offset;
    u32 file;
    u32 line;
  };
  struct Sequence {
    Range range;
    std::vector<Row> rows;
  };

  static constexpr Range kFirst{2, 42};
  static constexpr Range kSecond{43, 83};
  static constexpr Range kThird{84, 124};
  static constexpr std::string_view kMd5 = "0123456789abcdef";

  DwarfWriter(int version, int address_size) : version_(version), address_size_(address_size) {}

  static Attribute text(unsigned name, const std::string& value) { return {name, DW_FORM_string, value + '\0'}; }
  static Attribute number(unsigned name, u64 value) { return {name, DW_FORM_udata, leb(value)}; }
  static Attribute reference(unsigned name, u64 entry) { return {name, DW_FORM_ref_addr, fixed(entry, 4)}; }

  /// Where a linker puts a function of this size that it has dropped.
  [[nodiscard]] Range dropped(u64 size) const {
    const u64 start = address_size_ == 4 ? 0xffff'ffff : ~u64{0};
    return {start, start + size};
  }
  [[nodiscard]] u64 next_entry() const { return sections.at(".debug_info").size(); }

  /// Its code is that of the sequences.
  void open_unit(const std::string& folder, const std::vector<std::string>& files,
                 const std::vector<Sequence>& sequences, std::vector<Attribute> more = {}) {
    std::string& info = sections[".debug_info"];
    unit_ = info.size();
    info += fixed(0, 4) + fixed(version_, 2);
    info += version_ == 5 ? fixed(DW_UT_compile, 1) + fixed(address_size_, 1) + fixed(0, 4)
                          : fixed(0, 4) + fixed(address_size_, 1);
    std::vector<Range> ranges;
    ranges.reserve(sequences.size());
    for (const Sequence& sequence : sequences) ranges.push_back(sequence.range);
    more.insert(more.end(), {text(DW_AT_name, files.at(0)),
                             text(DW_AT_comp_dir, folder),
                             {DW_AT_stmt_list, DW_FORM_sec_offset, fixed(sections[".debug_line"].size(), 4)},
                             {DW_AT_low_pc, DW_FORM_addr, address(0)},
                             range_list(ranges)});
    open(DW_TAG_compile_unit, more);
    add_line_table(folder, files, sequences);
  }
  void close_unit() {
    close();
    sections[".debug_info"].replace(unit_, 4, fixed(next_entry() - unit_ - 4, 4));
  }

  void open_function(Range range) { open(DW_TAG_subprogram, extent({range})); }
  void open_call(u64 origin, const std::vector<Range>& ranges, u32 file, u32 line) {
    std::vector<Attribute> attributes = extent(ranges);
    attributes.insert(attributes.end(), {reference(DW_AT_abstract_origin, origin), number(DW_AT_call_file, file),
                                         number(DW_AT_call_line, line)});
    open(DW_TAG_inlined_subroutine, attributes);
  }
  void open(unsigned tag, const std::vector<Attribute>& attributes = {}) { add(tag, attributes, true); }
  void close(std::size_t entries = 1) { sections[".debug_info"].append(entries, '\0'); }
  /// An entry without children. Gives its offset.
  u64 leaf(unsigned tag, const std::vector<Attribute>& attributes) { return add(tag, attributes, false); }

  /// Given a name, it exports the first function under it.
  [[nodiscard]] std::shared_ptr<const vm::Module> module(const std::string& export_name = "") const {
    using namespace std::string_literals;
    const std::string body = counted('\0' + std::string(38, '\x01') + '\x0b');
    std::string bytes = "\0asm\1\0\0\0\1\4\1\x60\0\0\3\4\3\0\0\0"s;
    if (!export_name.empty()) bytes += '\7' + counted('\1' + counted(export_name) + "\0\0"s);
    bytes += '\x0a' + counted('\3' + body + body + body);
    for (const auto& [name, contents] : sections) bytes += '\0' + counted(counted(name) + contents);
    return vm::decode_module(Bytes(bytes.begin(), bytes.end()));
  }

  std::map<std::string, std::string> sections;

 private:
  static std::string fixed(u64 value, std::size_t size) { return {reinterpret_cast<const char*>(&value), size}; }
  /// The sign bit is left clear, so that it also reads as a signed number.
  static std::string leb(u64 value) {
    std::string bytes;
    for (; value >= 0x40; value >>= 7) bytes += static_cast<char>(value | 0x80);
    return bytes + static_cast<char>(value);
  }
  static std::string signed_leb(i64 value) {
    std::string bytes;
    for (; value < -0x40 || value >= 0x40; value >>= 7) bytes += static_cast<char>(value | 0x80);
    return bytes + static_cast<char>(value & 0x7f);
  }
  static std::string counted(const std::string& bytes) { return leb(bytes.size()) + bytes; }
  static std::string sized(const std::string& bytes) { return fixed(bytes.size(), 4) + bytes; }
  [[nodiscard]] std::string address(u64 value) const { return fixed(value, address_size_); }

  u64 add(unsigned tag, const std::vector<Attribute>& attributes, bool has_children) {
    const u64 offset = next_entry();
    std::string shape = leb(tag) + fixed(has_children ? 1 : 0, 1);
    for (const Attribute& attribute : attributes) shape += leb(attribute.name) + leb(attribute.form);
    const auto [code, is_new] = abbreviations_.emplace(shape, abbreviations_.size() + 1);
    std::string& table = sections.try_emplace(".debug_abbrev", 1, '\0').first->second;
    if (is_new) table.insert(table.size() - 1, leb(code->second) + shape + fixed(0, 2));
    sections[".debug_info"] += leb(code->second);
    for (const Attribute& attribute : attributes) sections[".debug_info"] += attribute.value;
    return offset;
  }

  std::vector<Attribute> extent(const std::vector<Range>& ranges) {
    if (ranges.size() != 1) return {range_list(ranges)};
    return {{DW_AT_low_pc, DW_FORM_addr, address(ranges[0].start)},
            {DW_AT_high_pc, DW_FORM_data4, fixed(ranges[0].end - ranges[0].start, 4)}};
  }

  Attribute range_list(const std::vector<Range>& ranges) {
    std::string& list = sections[version_ == 5 ? ".debug_rnglists" : ".debug_ranges"];
    if (version_ == 5 && list.empty()) list = fixed(0, 4) + fixed(5, 2) + fixed(address_size_, 2) + fixed(0, 4);
    Attribute attribute{DW_AT_ranges, DW_FORM_sec_offset, fixed(list.size(), 4)};
    for (const Range& range : ranges) {
      if (version_ == 5) {
        list += fixed(DW_RLE_start_length, 1) + address(range.start) + leb(range.end - range.start);
      } else if (range.start == dropped(0).start) {
        // Here -1 has another meaning, so linkers write -2.
        list += address(range.start - 1) + address(range.start - 1);
      } else {
        list += address(range.start) + address(range.end);
      }
    }
    list += version_ == 5 ? fixed(DW_RLE_end_of_list, 1) : address(0) + address(0);
    if (version_ == 5) list.replace(0, 4, fixed(list.size() - 4, 4));
    return attribute;
  }

  void add_line_table(const std::string& folder, const std::vector<std::string>& files,
                      const std::vector<Sequence>& sequences) {
    using namespace std::string_literals;
    std::string header = "\1\1\1\xfb\x0e\x0d\0\1\1\1\1\0\0\0\1\0\0\1"s;
    if (version_ == 5) {
      header += std::string{1, DW_LNCT_path, DW_FORM_string, 1} + folder + '\0';
      header += {3, DW_LNCT_path, DW_FORM_string, DW_LNCT_directory_index, DW_FORM_udata, DW_LNCT_MD5, DW_FORM_data16};
      header += leb(files.size() + 1) + files[0] + fixed(0, 2) + std::string(kMd5);
      for (const std::string& file : files) header += file + fixed(0, 2) + std::string(kMd5);
    } else {
      header += '\0';
      for (const std::string& file : files) header += file + fixed(0, 4);
      header += '\0';
    }
    std::string table = fixed(version_, 2) + (version_ == 5 ? fixed(address_size_, 2) : "") + sized(header);
    for (const auto& [range, rows] : sequences) {
      table += '\0' + counted(fixed(DW_LNE_set_address, 1) + address(range.start));
      Row last{0, 1, 1};
      for (const Row& row : rows) {
        table +=
            fixed(DW_LNS_advance_pc, 1) + leb(row.offset - last.offset) + fixed(DW_LNS_set_file, 1) + leb(row.file);
        table += fixed(DW_LNS_advance_line, 1) + signed_leb(i64{row.line} - last.line) + fixed(DW_LNS_copy, 1);
        last = row;
      }
      table += fixed(DW_LNS_advance_pc, 1) + leb(range.end - range.start - last.offset);
      table += '\0' + counted(fixed(DW_LNE_end_sequence, 1));
    }
    sections[".debug_line"] += sized(table);
  }

  int version_;
  int address_size_;
  std::size_t unit_ = 0;
  std::map<std::string, u64> abbreviations_;
};

}  // namespace tally::test
