#include "runtime/debug/debug_info.hpp"

#include <dwarf.h>
#include <elf.h>

#include <array>
#include <cstring>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "runtime/debug/demangle.hpp"
#include "runtime/debug/libdw.hpp"
#include "vm/module/source.hpp"
#include "vm/support/text.hpp"

namespace tally::runtime {

struct CallRange {
  AddressRange range;
  u32 call;
};

namespace {

constexpr std::size_t kLongestString = 8192;
constexpr const char* kUnnamed = "[unnamed]";
/// Roughly what libdw allocates for each, and what an entry of a hash table takes.
constexpr u64 kUnitBytes = 2048;
constexpr u64 kAbbreviationBytes = 96;
constexpr u64 kNodeBytes = 64;

/// libdw reads only ELF, so this wraps copies of the sections that it needs in as little of ELF as it accepts.
Bytes elf_image(const vm::Module& module) {
  constexpr std::array kWanted{".debug_info", ".debug_abbrev",   ".debug_str",    ".debug_str_offsets", ".debug_addr",
                               ".debug_line", ".debug_line_str", ".debug_ranges", ".debug_rnglists"};
  // Zeros follow each section, so that a string which is cut short still ends.
  constexpr std::size_t kPadding = 16;

  std::vector<Elf64_Shdr> headers(1);
  std::vector<ByteView> contents(1);
  std::string names(1, '\0');
  std::size_t size = sizeof(Elf64_Ehdr);
  const auto add = [&](std::size_t name, Elf64_Word type, ByteView bytes) {
    Elf64_Shdr& header = headers.emplace_back();
    header.sh_name = name;
    header.sh_type = type;
    header.sh_offset = size;
    header.sh_size = bytes.size();
    contents.push_back(bytes);
    size += (bytes.size() / kPadding + 2) * kPadding;
  };
  for (const std::string_view name : kWanted) {
    const vm::Section* section = module.find_section(vm::SectionId::custom, name);
    if (!section) continue;
    add(names.size(), SHT_PROGBITS, section->contents);
    names.append(name).push_back('\0');
  }
  add(0, SHT_STRTAB, bytes_of(names));

  Elf64_Ehdr file{};
  std::memcpy(file.e_ident, ELFMAG, SELFMAG);
  file.e_ident[EI_CLASS] = ELFCLASS64;
  file.e_ident[EI_DATA] = ELFDATA2LSB;
  file.e_ident[EI_VERSION] = EV_CURRENT;
  file.e_type = ET_EXEC;
  file.e_version = EV_CURRENT;
  file.e_ehsize = sizeof file;
  file.e_shoff = size;
  file.e_shentsize = sizeof(Elf64_Shdr);
  file.e_shnum = headers.size();
  file.e_shstrndx = headers.size() - 1;

  const std::size_t image_size = size + headers.size() * sizeof(Elf64_Shdr);
  Bytes image = vm::with_room(image_size);
  image.resize(image_size);
  std::memcpy(image.data(), &file, sizeof file);
  for (std::size_t index = 0; index < headers.size(); ++index)
    std::copy(contents[index].begin(), contents[index].end(), &image[headers[index].sh_offset]);
  std::memcpy(&image[size], headers.data(), headers.size() * sizeof(Elf64_Shdr));
  return image;
}

/// Turns nested ranges into stretches that do not overlap. It sweeps over the addresses with a stack of the ranges
/// that have begun, and the top one that has not ended is the innermost.
std::vector<Inlining::Stretch> flatten(std::vector<CallRange> ranges) {
  std::ranges::sort(ranges, {}, [](const CallRange& item) { return std::pair(item.range.address, item.call); });
  std::vector<Inlining::Stretch> stretches;
  std::vector<CallRange> open;
  const auto start_stretch = [&](u32 address) {
    if (!stretches.empty() && stretches.back().address == address) stretches.pop_back();
    stretches.push_back({address, open.empty() ? Inlining::kNone : open.back().call});
  };
  const auto close_up_to = [&](u32 address) {
    while (!open.empty() && open.back().range.end <= address) {
      const u32 end = open.back().range.end;
      while (!open.empty() && open.back().range.end <= end) open.pop_back();
      start_stretch(end);
    }
  };
  for (const CallRange& item : ranges) {
    close_up_to(item.range.address);
    open.push_back(item);
    start_stretch(item.range.address);
  }
  close_up_to(~u32{0});
  return stretches;
}

}  // namespace

class DebugInfo::Reader {
 public:
  Reader(const vm::Module& module, Budget& budget) : budget_(budget), image_(elf_image(module)) {
    elf_.reset(dw_.elf_memory(reinterpret_cast<char*>(image_.data()), image_.size()));
    if (elf_) dwarf_.reset(dw_.dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
    if (!dwarf_) fail(0);
    const u8* code = module.find_section(vm::SectionId::code)->contents.data();
    for (const vm::Function& function : std::span(module.functions).subspan(module.imported_functions)) {
      const auto address = static_cast<u32>(function.body.data() - code);
      bodies_.push_back({address, static_cast<u32>(address + function.body.size())});
    }
  }

  std::optional<DebugUnit> next_unit() {
    while (next_unit_) {
      budget_.spend(kUnitBytes);
      const u64 start = *std::exchange(next_unit_, std::nullopt);
      Dwarf_Off end = 0;
      std::size_t header_size = 0;
      const int status = dw_.dwarf_next_unit(dwarf_.get(), start, &end, &header_size, nullptr, nullptr, nullptr,
                                             nullptr, nullptr, nullptr);
      if (status > 0) break;
      if (status < 0 || end <= start) fail(start);
      Dwarf_Die entry = entry_at(start + header_size);
      next_unit_ = end;
      pay_for_abbreviations(entry);

      const int tag = dw_.dwarf_tag(&entry);
      if (tag == DW_TAG_skeleton_unit || dw_.dwarf_hasattr(&entry, DW_AT_GNU_dwo_name))
        throw Unusable("is split into other files, which tally does not read");
      if (tag == DW_TAG_type_unit || tag == DW_TAG_partial_unit) continue;
      if (tag != DW_TAG_compile_unit) fail(start, "a unit does not start as one");
      return DebugUnit{.entry = start + header_size,
                       .end = end,
                       .name = text(entry, DW_AT_name),
                       .folder = text(entry, DW_AT_comp_dir),
                       .line_table = number(entry, DW_AT_stmt_list),
                       .code = code_of(entry)};
    }
    return std::nullopt;
  }

  Inlining inlining_of(const DebugUnit& unit) {
    Inlining inlining;
    std::vector<CallRange> ranges;
    walk(unit, [&](Dwarf_Die& entry, Scope scope) { return visit_for_calls(entry, scope, inlining, ranges); });
    inlining.stretches = flatten(std::move(ranges));
    return inlining;
  }

  std::vector<Static> statics_of(const DebugUnit& unit) {
    std::vector<Static> statics;
    walk(unit, [&](Dwarf_Die& entry, Scope scope) {
      if (const std::optional<Static> found = as_static(entry)) statics.push_back(*found);
      return scope;
    });
    return statics;
  }

 private:
  /// What an entry's children are within.
  struct Scope {
    u32 call = Inlining::kNone;
    /// Within a dropped function, addresses may be offsets from the tombstone, and so look like any others.
    bool has_code = false;
  };

  /// Visits each entry once, in the order of the section and without recursion. To find an entry's sibling, libdw
  /// would read all of its children again. So it is asked only about entries that have none, and the zero byte that
  /// ends a list of children is stepped over here.
  template <typename Visit>
  void walk(const DebugUnit& unit, Visit visit) {
    std::vector<Scope> scopes;
    std::size_t deepest = 0;
    Dwarf_Die entry = entry_at(unit.entry);
    const u8* const section = static_cast<const u8*>(entry.addr) - unit.entry;
    while (true) {
      budget_.check_time();
      const Scope scope = visit(entry, scopes.empty() ? Scope{} : scopes.back());
      Dwarf_Die next{};
      int status = dw_.dwarf_child(&entry, &next);
      if (status == 0) {
        scopes.push_back(scope);
        if (scopes.size() > deepest) budget_.spend(sizeof(Scope));
        deepest = std::max(deepest, scopes.size());
      }
      if (status > 0) status = dw_.dwarf_siblingof(&entry, &next);
      if (status < 0) fail(entry);
      if (scopes.empty() || !next.addr) break;
      if (next.addr <= entry.addr) fail(dw_.dwarf_dieoffset(&entry), "an entry's sibling comes before it");
      if (status > 0) {
        u64 offset = static_cast<const u8*>(next.addr) - section;
        for (; !scopes.empty() && offset < unit.end && section[offset] == 0; ++offset) scopes.pop_back();
        if (scopes.empty() || offset >= unit.end) break;
        next = entry_at(offset);
      }
      entry = next;
    }
  }

  /// Nothing for a variable whose location is anything but one address.
  std::optional<u64> fixed_address(Dwarf_Die& variable) {
    Dwarf_Attribute location;
    Dwarf_Block bytes;
    // libdw keeps every expression that it has decoded, and nearly all are those of locals.
    if (!dw_.dwarf_attr(&variable, DW_AT_location, &location) || dw_.dwarf_formblock(&location, &bytes) != 0 ||
        bytes.length == 0 || (bytes.data[0] != DW_OP_addr && bytes.data[0] != DW_OP_addrx)) {
      return std::nullopt;
    }
    budget_.spend(2 * kNodeBytes + bytes.length * sizeof(Dwarf_Op));
    Dwarf_Op* steps = nullptr;
    std::size_t count = 0;
    if (dw_.dwarf_getlocation(&location, &steps, &count) != 0 || count != 1) return std::nullopt;
    Dwarf_Addr address = steps->number;
    Dwarf_Attribute indexed;
    if (steps->atom == DW_OP_addrx &&
        (dw_.dwarf_getlocation_attr(&location, steps, &indexed) != 0 || dw_.dwarf_formaddr(&indexed, &address) != 0)) {
      return std::nullopt;
    }
    return is_tombstone(address) ? std::nullopt : std::optional(address);
  }

  std::optional<Static> as_static(Dwarf_Die& entry) {
    const std::optional<u64> address = dw_.dwarf_tag(&entry) == DW_TAG_variable ? fixed_address(entry) : std::nullopt;
    Dwarf_Attribute attribute;
    Dwarf_Die type{};
    Dwarf_Word bytes = 0;
    if (!address || !dw_.dwarf_attr_integrate(&entry, DW_AT_type, &attribute) ||
        !dw_.dwarf_formref_die(&attribute, &type) || dw_.dwarf_aggregate_size(&type, &bytes) != 0 || bytes == 0) {
      return std::nullopt;
    }
    // Strings and rustc's tables of methods are no statics that anybody wrote.
    const std::string_view name = name_of(entry);
    if (name == kUnnamed || name.ends_with("{vtable}")) return std::nullopt;
    // The variable of a `thread_local!` lies within helpers that are named after it.
    return Static{*address, bytes, name.substr(0, std::min(name.find("::{"), name.find("::__")))};
  }

  Scope visit_for_calls(Dwarf_Die& entry, Scope scope, Inlining& inlining, std::vector<CallRange>& ranges) {
    const int tag = dw_.dwarf_tag(&entry);
    if (tag == DW_TAG_invalid) fail(entry);
    if (tag == DW_TAG_subprogram) {
      const std::vector<AddressRange> code = code_of(entry);
      for (const AddressRange& range : code) check_is_function(range);
      return {.has_code = !code.empty()};
    }
    if (tag != DW_TAG_inlined_subroutine || !scope.has_code) return scope;

    const u32 depth = scope.call == Inlining::kNone ? 1 : inlining.calls[scope.call].depth + 1;
    if (depth > budget_.limits().inlining_depth)
      throw Unusable(fmt::format("nests inlined calls deeper than {}", budget_.limits().inlining_depth));
    const auto call = static_cast<u32>(inlining.calls.size());
    budget_.spend(sizeof(Inlining::Call));
    inlining.calls.push_back({.function = name_of(entry),
                              .file = static_cast<u32>(number(entry, DW_AT_call_file).value_or(Inlining::kNone)),
                              .line = static_cast<u32>(number(entry, DW_AT_call_line).value_or(0)),
                              .column = static_cast<u32>(number(entry, DW_AT_call_column).value_or(0)),
                              .caller = scope.call,
                              .depth = depth});
    for (const AddressRange& range : code_of(entry)) ranges.push_back({range, call});
    return {.call = call, .has_code = true};
  }

  /// A tool that rewrites the code and copies the DWARF leaves information that is well formed and wrong.
  [[noreturn]] static void fail_to_match() {
    throw Unusable("does not match the code, which a tool may have rewritten since it was compiled");
  }
  void check_is_function(AddressRange range) const {
    const AddressRange* body = last_starting_by(bodies_, range.end - 1);
    if (!body || body->address != range.address || body->end != range.end) fail_to_match();
  }

  std::vector<AddressRange> code_of(Dwarf_Die& entry) {
    std::vector<AddressRange> code;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (std::ptrdiff_t place = 0;;) {
      place = dw_.dwarf_ranges(&entry, place, &base, &start, &end);
      if (place < 0) fail(entry);
      if (place == 0) return code;
      budget_.check_time();
      if (is_tombstone(start) || end <= start) continue;
      if (bodies_.empty() || end > bodies_.back().end) fail_to_match();
      budget_.spend(sizeof(CallRange) + 2 * sizeof(Inlining::Stretch));
      code.push_back({static_cast<u32>(start), static_cast<u32>(end)});
    }
  }

  /// The name of an inlined call is in its abstract origin, or in the declaration that the origin refers to, in any
  /// unit. libdw follows such references, and gives up on a cycle.
  std::string_view name_of(Dwarf_Die& call) {
    Dwarf_Die origin = call;
    Dwarf_Attribute attribute;
    if (dw_.dwarf_attr(&call, DW_AT_abstract_origin, &attribute) && !dw_.dwarf_formref_die(&attribute, &origin))
      fail(call);
    if (const auto known = names_by_origin_.find(origin.addr); known != names_by_origin_.end()) return known->second;

    std::string_view symbol;
    for (const unsigned name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
      if (symbol.empty() && dw_.dwarf_attr_integrate(&origin, name, &attribute)) symbol = text(origin, attribute);
    }
    const auto [name, is_new] = names_.insert(symbol.empty() ? kUnnamed : printable(demangle(std::string(symbol))));
    budget_.spend(kNodeBytes + (is_new ? kNodeBytes + name->size() : 0));
    names_by_origin_.emplace(origin.addr, *name);
    return *name;
  }

  /// libdw keeps a copy of the table of abbreviations for each unit, even if the units share one.
  void pay_for_abbreviations(Dwarf_Die& unit) {
    std::size_t length = 0;
    for (Dwarf_Off offset = 0;; offset += length) {
      const Dwarf_Abbrev* abbreviation = dw_.dwarf_getabbrev(&unit, offset, &length);
      if (!abbreviation || abbreviation == DWARF_END_ABBREV) return;  // NOLINT(performance-no-int-to-ptr)
      budget_.spend(kAbbreviationBytes);
    }
  }

  Dwarf_Die entry_at(u64 offset) {
    Dwarf_Die entry{};
    if (!dw_.dwarf_offdie(dwarf_.get(), offset, &entry)) fail(offset);
    return entry;
  }

  std::optional<u64> number(Dwarf_Die& entry, unsigned name) {
    Dwarf_Attribute attribute;
    if (!dw_.dwarf_attr(&entry, name, &attribute)) return std::nullopt;
    Dwarf_Word value = 0;
    if (dw_.dwarf_formudata(&attribute, &value) != 0) fail(entry);
    return value;
  }
  std::string_view text(Dwarf_Die& entry, unsigned name) {
    Dwarf_Attribute attribute;
    return dw_.dwarf_attr(&entry, name, &attribute) ? text(entry, attribute) : "";
  }
  std::string_view text(Dwarf_Die& entry, Dwarf_Attribute& attribute) {
    const char* string = dw_.dwarf_formstring(&attribute);
    if (!string) fail(entry);
    return {string, strnlen(string, kLongestString)};
  }

  [[noreturn]] static void fail(u64 offset, std::string_view cause) {
    throw Error(fmt::format("at byte {} of .debug_info: {}", offset, cause));
  }
  [[noreturn]] void fail(u64 offset) const { fail(offset, dw_.dwarf_errmsg(-1)); }
  [[noreturn]] void fail(Dwarf_Die& entry) const { fail(dw_.dwarf_dieoffset(&entry)); }

  const Libdw& dw_ = Libdw::get();
  Budget& budget_;
  Bytes image_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, dw_.elf_end};
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dw_.dwarf_end};
  std::vector<AddressRange> bodies_;
  std::optional<u64> next_unit_ = 0;
  std::unordered_set<std::string> names_;
  std::unordered_map<const void*, std::string_view> names_by_origin_;
};

DebugInfo::DebugInfo(const vm::Module& module, Budget& budget) : reader_(std::make_unique<Reader>(module, budget)) {}
DebugInfo::~DebugInfo() = default;
std::optional<DebugUnit> DebugInfo::next_unit() { return reader_->next_unit(); }
Inlining DebugInfo::inlining_of(const DebugUnit& unit) { return reader_->inlining_of(unit); }
std::vector<Static> DebugInfo::statics_of(const DebugUnit& unit) { return reader_->statics_of(unit); }

}  // namespace tally::runtime
