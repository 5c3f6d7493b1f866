// Decodes and validates everything in a module but its functions' bodies.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "vm/module/limits.hpp"
#include "vm/module/opcodes.hpp"
#include "vm/module/reader.hpp"

namespace tally::vm {
namespace {

constexpr u32 kMagic = 0x6d73'6100;

/// Where a section belongs among the others: the data count was added late, and precedes the code.
constexpr u32 rank(SectionId id) {
  return id == SectionId::data_count ? 2 * static_cast<u32>(SectionId::code) - 1 : 2 * static_cast<u32>(id);
}

/// Equal just for equal types: a byte for each parameter, a zero, and a byte for each result.
std::string key_of(const FuncType& type) {
  std::string key;
  for (const ValType param : type.params) key += static_cast<char>(param);
  key += '\0';
  for (const ValType result : type.results) key += static_cast<char>(result);
  return key;
}

class SectionDecoder {
 public:
  explicit SectionDecoder(Module& module) : module_(module), in_(module, module.bytes) {}

  void decode() {
    Reader file = in_;
    if (file.remaining() < sizeof kMagic || file.fixed<u32>() != kMagic) {
      file.fail_at(module_.bytes.data(), "not WebAssembly (the magic number is missing)");
    }
    if (const u32 version = file.fixed<u32>(); version != 1) {
      file.fail_at(file.position() - sizeof version, fmt::format("unknown binary version {:#x}", version));
    }
    u32 last_rank = 0;
    while (!file.done()) {
      const u8* start = file.position();
      const auto id = static_cast<SectionId>(file.byte());
      if (id > SectionId::data_count) file.fail_at(start, fmt::format("unknown section {}", *start));
      if (id != SectionId::custom) {
        if (rank(id) <= last_rank) file.fail_at(start, fmt::format("section {} is repeated or out of order", *start));
        last_rank = rank(id);
      }
      if (module_.sections.size() == limits::kSections) {
        file.fail_at(start, fmt::format("too many sections: the limit is {}", limits::kSections));
      }
      section(id, file.bytes(file.leb<u32>()));
    }
    if (bodies_ != module_.functions.size() - module_.imported_functions) file.fail("functions lack their bodies");
    if (module_.has_data_count && data_count_ != module_.data.size()) file.fail("data segments are missing");
    if (const Section* section = module_.find_section(SectionId::custom, "name")) names(section->contents);
  }

 private:
  using Item = void (SectionDecoder::*)();

  void section(SectionId id, ByteView contents) {
    in_ = Reader(module_, contents);
    Section section{.id = id, .name = {}, .contents = contents};
    switch (id) {
      case SectionId::custom:
        section.name = in_.name();
        section.contents = in_.bytes(in_.remaining());
        break;
      case SectionId::type: each("types", limits::kTypes, &SectionDecoder::type); break;
      case SectionId::import: each("imports", limits::kImports, &SectionDecoder::import); break;
      case SectionId::function: each("functions", limits::kFunctions, &SectionDecoder::function); break;
      case SectionId::table: each("tables", limits::kTables, &SectionDecoder::table); break;
      case SectionId::memory: each("memories", 1, &SectionDecoder::memory); break;
      case SectionId::global: each("globals", limits::kGlobals, &SectionDecoder::global); break;
      case SectionId::exports: each("exports", limits::kExports, &SectionDecoder::exported); break;
      case SectionId::start: start(); break;
      case SectionId::element: each("element segments", limits::kSegments, &SectionDecoder::elements); break;
      case SectionId::code: each("function bodies", limits::kFunctions, &SectionDecoder::body); break;
      case SectionId::data: each("data segments", limits::kSegments, &SectionDecoder::data); break;
      case SectionId::data_count:
        module_.has_data_count = true;
        data_count_ = in_.leb<u32>();
        break;
    }
    if (!in_.done()) in_.fail("a section is longer than its contents");
    module_.sections.push_back(section);
  }

  void each(std::string_view what, u64 limit, Item item) {
    for (u32 left = in_.count(what, limit); left != 0; --left) (this->*item)();
  }

  /// Imports and definitions share an index space, so a limit on one section's length is not enough.
  void check_room(std::size_t count, u32 limit, std::string_view what) const {
    if (count == limit) in_.fail(fmt::format("too many {}: the limit is {}", what, limit));
  }

  std::vector<ValType> value_types(std::string_view what) {
    std::vector<ValType> types(in_.count(what, limits::kArity));
    for (ValType& type : types) type = in_.value_type();
    return types;
  }

  void type() {
    if (in_.peek() != kFuncTypeForm) in_.fail(fmt::format("unknown type form {:#x}", in_.peek()));
    in_.byte();
    FuncType type;
    type.params = value_types("parameters");
    type.results = value_types("results");
    const auto first = first_of_type_.try_emplace(key_of(type), module_.types.size()).first;
    module_.canonical_types.push_back(first->second);
    module_.types.push_back(std::move(type));
  }

  void import() {
    const std::string_view from = in_.name();
    const std::string_view name = in_.name();
    if (in_.peek() > static_cast<u8>(ExternKind::global)) in_.fail("unknown kind of import");
    const auto kind = static_cast<ExternKind>(in_.byte());
    module_.imports.push_back({from, name, kind, static_cast<u32>(count_of(kind))});
    switch (kind) {
      case ExternKind::function:
        function();
        ++module_.imported_functions;
        break;
      case ExternKind::table:
        table();
        ++module_.imported_tables;
        break;
      case ExternKind::memory:
        memory();
        module_.imports_memory = true;
        break;
      case ExternKind::global:
        module_.globals.push_back({global_type(), {}});
        ++module_.imported_globals;
        break;
    }
  }

  [[nodiscard]] std::size_t count_of(ExternKind kind) const {
    switch (kind) {
      case ExternKind::function: return module_.functions.size();
      case ExternKind::table: return module_.tables.size();
      case ExternKind::global: return module_.globals.size();
      case ExternKind::memory: break;
    }
    return module_.memory ? 1 : 0;
  }

  void function() {
    check_room(module_.functions.size(), limits::kFunctions, "functions");
    module_.functions.push_back({.type = module_.canonical_types[in_.index(module_.types.size(), "type")]});
  }

  Limits size_limits() {
    constexpr u8 kHasMaximum = 1;
    constexpr u8 kIs64 = 4;
    const u8* place = in_.position();
    const u8 flags = in_.byte();
    if ((flags & ~(kHasMaximum | kIs64)) != 0)
      in_.fail_at(place, "unknown flags on limits (shared memories are not supported)");
    Limits limits{.is64 = (flags & kIs64) != 0};
    const auto size = [&] { return limits.is64 ? in_.leb<u64>() : in_.leb<u32>(); };
    limits.minimum = size();
    if ((flags & kHasMaximum) != 0) limits.maximum = size();
    if (limits.maximum && *limits.maximum < limits.minimum) in_.fail_at(place, "the minimum size is above the maximum");
    return limits;
  }

  void table() {
    check_room(module_.tables.size(), limits::kTables, "tables");
    const ValType element = in_.reference_type();
    module_.tables.push_back({element, size_limits()});
  }

  void memory() {
    check_room(count_of(ExternKind::memory), 1, "memories");
    const u8* place = in_.position();
    const Limits limits = size_limits();
    // The specification allows as many pages of 64 KiB as an index can address.
    const u64 most = u64{1} << (limits.is64 ? 48 : 16);
    if (limits.maximum.value_or(limits.minimum) > most)
      in_.fail_at(place, fmt::format("a memory has at most {} pages", most));
    module_.memory = limits;
  }

  GlobalType global_type() {
    check_room(module_.globals.size(), limits::kGlobals, "globals");
    const ValType type = in_.value_type();
    if (in_.peek() > 1) in_.fail("unknown mutability");
    return {type, in_.byte() == 1};
  }

  void global() {
    const GlobalType type = global_type();
    module_.globals.push_back({type, constant(type.type)});
  }

  Constant function_reference() {
    const u32 index = in_.index(module_.functions.size(), "function");
    module_.functions[index].declared = true;
    return {Constant::Kind::function, {index}};
  }

  std::pair<ValType, Constant> constant_instruction() {
    const u8* place = in_.position();
    u32 code = in_.byte();
    if (code == kVectorPrefix) code = kVectorOps + std::min(in_.leb<u32>(), kOpCount);
    switch (static_cast<Op>(code)) {
      case Op::i32_const: return {ValType::i32, {.value = {static_cast<u32>(in_.leb<i32>())}}};
      case Op::i64_const: return {ValType::i64, {.value = {static_cast<u64>(in_.leb<i64>())}}};
      case Op::f32_const: return {ValType::f32, {.value = {in_.fixed<u32>()}}};
      case Op::f64_const: return {ValType::f64, {.value = {in_.fixed<u64>()}}};
      case Op::v128_const: return {ValType::v128, {.value = in_.fixed<Value>()}};
      case Op::ref_null: return {in_.reference_type(), {}};
      case Op::ref_func: return {ValType::funcref, function_reference()};
      case Op::global_get: {
        const u32 index = in_.index(module_.imported_globals, "imported global");
        if (module_.globals[index].type.is_mutable) break;
        return {module_.globals[index].type.type, {Constant::Kind::global, {index}}};
      }
      default: break;
    }
    in_.fail_at(place, "a constant expression is required");
  }

  Constant constant(ValType expected) {
    const u8* place = in_.position();
    const auto [type, value] = constant_instruction();
    if (static_cast<Op>(in_.peek()) != Op::end) in_.fail("a constant expression has more than one instruction");
    in_.byte();
    if (type != expected)
      in_.fail_at(place, fmt::format("type mismatch: expected {}, found {}", name_of(expected), name_of(type)));
    return value;
  }

  void exported() {
    const u8* place = in_.position();
    const std::string_view name = in_.name();
    if (!export_names_.insert(name).second) in_.fail_at(place, "an export's name is used twice");
    if (in_.peek() > static_cast<u8>(ExternKind::global)) in_.fail("unknown kind of export");
    const auto kind = static_cast<ExternKind>(in_.byte());
    const u32 index = in_.index(count_of(kind), "exported item");
    if (kind == ExternKind::function) module_.functions[index].declared = true;
    module_.exports.push_back({name, kind, index});
  }

  void start() {
    const u32 function = in_.index(module_.functions.size(), "function");
    if (module_.type_of(function) != FuncType{}) in_.fail("the start function takes or returns values");
    module_.start = function;
  }

  void elements() {
    constexpr u32 kNotActive = 1;
    constexpr u32 kExplicit = 2;
    constexpr u32 kExpressions = 4;
    const u8* place = in_.position();
    const u32 flags = in_.index(8, "kind of element segment");
    ElementSegment segment;
    if ((flags & kNotActive) != 0) {
      segment.mode = (flags & kExplicit) != 0 ? SegmentMode::declarative : SegmentMode::passive;
    } else {
      if ((flags & kExplicit) != 0) segment.table = in_.leb<u32>();
      if (segment.table >= module_.tables.size()) in_.fail_at(place, fmt::format("unknown table {}", segment.table));
      segment.offset = constant(module_.tables[segment.table].limits.index_type());
    }
    if ((flags & (kNotActive | kExplicit)) != 0) {
      if ((flags & kExpressions) != 0) {
        segment.type = in_.reference_type();
      } else if (in_.byte() != 0) {
        in_.fail_at(place, "unknown kind of element");
      }
    }
    if (segment.mode == SegmentMode::active && segment.type != module_.tables[segment.table].element) {
      in_.fail_at(place, "type mismatch between an element segment and its table");
    }
    segment.items.resize(in_.count("elements in all", limits::kTableEntries - element_count_));
    element_count_ += segment.items.size();
    for (Constant& item : segment.items)
      item = (flags & kExpressions) != 0 ? constant(segment.type) : function_reference();
    module_.elements.push_back(std::move(segment));
  }

  void body() {
    const std::size_t index = module_.imported_functions + bodies_;
    ++bodies_;
    if (index >= module_.functions.size()) in_.fail("there are more bodies than functions");
    module_.functions[index].body = in_.bytes(in_.leb<u32>());
  }

  void data() {
    constexpr u32 kPassive = 1;
    constexpr u32 kExplicit = 2;
    const u32 flags = in_.index(3, "kind of data segment");
    DataSegment segment{.mode = flags == kPassive ? SegmentMode::passive : SegmentMode::active};
    if (flags != kPassive) {
      if (!module_.memory) in_.fail("unknown memory 0");
      if (flags == kExplicit) in_.index(1, "memory");
      segment.offset = constant(module_.memory->index_type());
    }
    segment.bytes = in_.bytes(in_.leb<u32>());
    module_.data.push_back(segment);
  }

  void names(ByteView contents) try {
    constexpr u8 kModuleName = 0;
    constexpr u8 kFunctionNames = 1;
    for (Reader section(module_, contents); !section.done();) {
      const u8 kind = section.byte();
      Reader part(module_, section.bytes(section.leb<u32>()));
      if (kind == kModuleName) module_.name = part.name();
      if (kind != kFunctionNames) continue;
      for (u32 left = part.count("names"); left != 0; --left) {
        const u32 function = part.index(module_.functions.size(), "function");
        module_.functions[function].name = part.name();
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // A damaged name section does not make a module invalid; the names before the damage still serve.
  }

  Module& module_;
  Reader in_;
  std::map<std::string, u32> first_of_type_;
  std::set<std::string_view> export_names_;
  std::size_t bodies_ = 0;
  u64 element_count_ = 0;
  u32 data_count_ = 0;
};

}  // namespace

std::shared_ptr<const Module> decode_module(Bytes bytes) {
  if (bytes.size() > limits::kModuleBytes) {
    throw Error(fmt::format("the module has {} bytes, and the limit is {}", bytes.size(), limits::kModuleBytes));
  }
  auto module = std::make_shared<Module>();
  module->bytes = std::move(bytes);
  SectionDecoder(*module).decode();
  return module;
}

}  // namespace tally::vm
