// Reads a binary message: its type table, then its values at the message's own types.
#include <fmt/core.h>

#include <cstring>

#include "abi/candid/coerce.hpp"
#include "abi/candid/limits.hpp"
#include "abi/candid/numbers.hpp"
#include "abi/candid/parts.hpp"
#include "abi/candid/spelling.hpp"
#include "vm/support/utf8.hpp"

namespace tally::candid {
namespace {

/// A position in a message's bytes. It throws Mismatch for what it cannot read.
class Reader {
 public:
  explicit Reader(ByteView bytes) : bytes_(bytes) {}

  [[nodiscard]] std::size_t offset() const { return offset_; }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] std::size_t left() const { return bytes_.size() - offset_; }

  /// Blames the item that was read last.
  [[noreturn]] void fail(std::string_view reason) const { throw Mismatch{item_, std::string(reason)}; }

  ByteView take(u64 count) {
    item_ = offset_;
    if (count > left()) fail("the message is cut short");
    offset_ += count;
    return bytes_.subspan(item_, count);
  }

  bool flag(std::string_view what) {
    const u8 byte = take(1)[0];
    if (byte > 1) fail(fmt::format("{} must be 0 or 1, not {}", what, byte));
    return byte == 1;
  }

  ByteView leb() {
    std::size_t end = offset_;
    while (end < bytes_.size() && bytes_[end] >= 0x80) ++end;
    return take(end + 1 - offset_);
  }

  u64 number() {
    const ByteView groups = leb();
    if (groups.size() == 1) return groups[0];
    const Value value = whole_from_leb(Kind::nat, groups);
    if (!Parts::has_bits(value)) fail("a length or an index has more than 64 bits");
    return Parts::bits(value);
  }

  i64 code() {
    const Value value = whole_from_leb(Kind::integer, leb());
    if (!fits(value, Kind::int64)) fail("a type's code has more than 64 bits");
    return value.as_int64();
  }

  /// The length of a list whose every entry takes a byte at least.
  std::size_t count() {
    const u64 entries = number();
    if (entries > left()) fail("the message is cut short");
    return entries;
  }

  std::string_view text() {
    const std::string_view text = text_of(take(number()));
    if (!vm::is_utf8(text)) fail("text is not UTF-8");
    return text;
  }

 private:
  ByteView bytes_;
  std::size_t offset_ = 0;
  std::size_t item_ = 0;
};

class HeaderReader {
 public:
  HeaderReader(Reader& in, TypeStore& store) : in_(in), store_(store) {}

  /// Returns the types of the arguments.
  TypeList read() {
    if (in_.left() < kMagic.size() || text_of(in_.take(kMagic.size())) != kMagic)
      in_.fail("it does not start with DIDL");
    const std::size_t entries = in_.count();
    if (entries > limits::kTableTypes)
      in_.fail(fmt::format("a type table may hold at most {} types", limits::kTableTypes));
    for (std::size_t i = 0; i < entries; ++i) table_.push_back(store_.placeholder());
    for (TypeNode* node : table_) read_entry(*node);
    for (const auto& [type, offset] : methods_) {
      if (type->kind != Kind::func) throw Mismatch{offset, "a service's method is not a function"};
    }
    return read_list();
  }

 private:
  void read_entry(TypeNode& node) {
    const i64 code = in_.code();
    if (code < kLastKnownCode) {
      node = {.kind = Kind::reserved, .future = true};
      in_.take(in_.number());
      return;
    }
    node.kind = kind_coded(code).value_or(Kind::empty);
    switch (node.kind) {
      case Kind::opt:
      case Kind::vec: node.element = read_reference(); break;
      case Kind::record:
      case Kind::variant: node.members = read_fields(); break;
      case Kind::service: node.members = read_methods(); break;
      case Kind::func: read_signature(node); break;
      default: in_.fail(fmt::format("the code {} may not start an entry of the type table", code));
    }
  }

  const TypeNode* read_reference() {
    const i64 code = in_.code();
    if (code >= 0 && code < std::ssize(table_)) return table_[code];
    const std::optional<Kind> kind = kind_coded(code);
    if (!kind || !is_primitive(*kind))
      in_.fail(fmt::format("{} is neither a primitive type nor in the type table", code));
    return primitive(*kind);
  }

  TypeList read_list() {
    std::vector<const TypeNode*> list(in_.count());
    for (const TypeNode*& type : list) type = read_reference();
    return store_.keep(std::move(list));
  }

  std::span<const Member> read_fields() {
    std::vector<Member> fields;
    for (std::size_t left = in_.count(); left > 0; --left) {
      const u64 id = in_.number();
      if (id >> 32 != 0) in_.fail("a field's id has more than 32 bits");
      if (!fields.empty() && id <= fields.back().label.id()) in_.fail("fields are repeated or out of order");
      fields.push_back({Label(static_cast<u32>(id)), read_reference()});
    }
    return store_.keep(std::move(fields));
  }

  std::span<const Member> read_methods() {
    std::vector<Member> methods;
    for (std::size_t left = in_.count(); left > 0; --left) {
      const std::string_view name = in_.text();
      if (!methods.empty() && name <= *methods.back().label.name()) in_.fail("methods are repeated or out of order");
      const std::size_t offset = in_.offset();
      methods.push_back({name, read_reference()});
      methods_.emplace_back(methods.back().type, offset);
    }
    return store_.keep(std::move(methods));
  }

  void read_signature(TypeNode& node) {
    node.arguments = read_list();
    node.results = read_list();
    const u64 annotations = in_.number();
    if (annotations > 1) in_.fail("a function has more than one annotation");
    if (annotations == 0) return;
    const u8 mode = in_.take(1)[0];
    if (mode == 0 || mode >= kModeNames.size()) in_.fail(fmt::format("{} is not a function's annotation", mode));
    node.mode = static_cast<Mode>(mode);
  }

  Reader& in_;
  TypeStore& store_;
  std::vector<TypeNode*> table_;
  /// The type of each service's method, with its offset. Whether it is a function shows only once the table is whole.
  std::vector<std::pair<const TypeNode*, std::size_t>> methods_;
};

class Decoder {
 public:
  explicit Decoder(ByteView message) : in_(message), values_left_(limits::values_for(message.size())) {}

  Values read_message() {
    const TypeList types = HeaderReader(in_, store_).read();
    Values values;
    values.reserve(types.size());
    for (const TypeNode* type : types) values.push_back(read(*type, 1));
    if (in_.left() > 0) throw Mismatch{in_.offset(), "bytes follow the last value"};
    return values;
  }

  [[nodiscard]] const ReferenceTypes& references() const { return references_; }

 private:
  Value read(const TypeNode& type, u32 depth) {
    const std::size_t start = in_.offset();
    if (depth > limits::kNesting) in_.fail(too_deep());
    Value value = is_primitive(type.kind) ? read_primitive(type) : read_composite(type, depth + 1);
    Parts::set_place(value, start);
    return value;
  }

  // Kept out of line so that the frames of the recursion stay small.
  [[gnu::noinline]] Value read_primitive(const TypeNode& type) {
    switch (type.kind) {
      case Kind::null: return {};
      case Kind::boolean: return Value::boolean(in_.flag("a bool"));
      case Kind::nat:
      case Kind::integer: return whole_from_leb(type.kind, in_.leb());
      case Kind::text: return Parts::make(Kind::text, std::string(in_.text()));
      case Kind::principal: return Value::principal(read_principal());
      case Kind::empty: throw Mismatch{in_.offset(), "no value has the type empty"};
      case Kind::reserved:
        if (type.future) skip_future_value();
        return Value::reserved();
      default: return read_fixed(type.kind);
    }
  }

  Value read_composite(const TypeNode& type, u32 inner_depth) {
    switch (type.kind) {
      case Kind::opt:
        return Parts::make(Kind::opt, read_items(*type.element, in_.flag("an opt's tag") ? 1 : 0, inner_depth));
      case Kind::vec:
        if (type.is_blob()) return Value::blob(in_.take(in_.number()));
        return Parts::make(Kind::vec, read_items(*type.element, in_.number(), inner_depth));
      case Kind::record: return Parts::make(Kind::record, read_fields(type.members, inner_depth));
      case Kind::variant: return Parts::make(Kind::variant, read_fields(read_case(type), inner_depth));
      default: return read_reference(type);
    }
  }

  Value read_fixed(Kind kind) {
    const unsigned width = info(kind).width;
    u64 bits = 0;
    std::memcpy(&bits, in_.take(width).data(), width);
    if (!is_signed(kind)) return Parts::make(kind, bits);
    const unsigned spare = 64 - 8 * width;
    return signed_whole(kind, static_cast<i64>(bits << spare) >> spare);
  }

  Values read_items(const TypeNode& type, u64 count, u32 depth) {
    spend(count);
    Values items;
    items.reserve(count);
    for (u64 i = 0; i < count; ++i) items.push_back(read(type, depth));
    return items;
  }

  std::vector<Field> read_fields(std::span<const Member> members, u32 depth) {
    spend(members.size());
    std::vector<Field> fields;
    fields.reserve(members.size());
    for (const Member& member : members) fields.push_back({member.label, read(*member.type, depth)});
    return fields;
  }

  std::span<const Member> read_case(const TypeNode& variant) {
    const u64 index = in_.number();
    if (index >= variant.members.size()) in_.fail("a variant's index is beyond its last case");
    return variant.members.subspan(index, 1);
  }

  [[gnu::noinline]] Value read_reference(const TypeNode& type) {
    references_.emplace(static_cast<u32>(in_.offset()), &type);
    if (type.kind == Kind::service) return Value::service(read_principal());
    require_public();
    const Principal id = read_principal();
    return Value::func(id, in_.text());
  }

  void require_public() {
    if (!in_.flag("a reference's tag")) in_.fail("opaque references do not exist on the Internet Computer");
  }

  Principal read_principal() {
    require_public();
    const u64 length = in_.number();
    if (length > Principal::kMaxBytes) in_.fail(fmt::format("a principal has at most {} bytes", Principal::kMaxBytes));
    return Principal::from_bytes(in_.take(length));
  }

  void skip_future_value() {
    const u64 length = in_.number();
    in_.number();  // How many references it has, which take no bytes.
    in_.take(length);
  }

  void spend(u64 values) {
    if (values > values_left_) in_.fail(too_many_values(in_.size()));
    values_left_ -= values;
  }

  Reader in_;
  u64 values_left_;
  TypeStore store_;
  ReferenceTypes references_;
};

Values decode_as(ByteView message, const Types* types) {
  try {
    Decoder decoder(message);
    Values values = decoder.read_message();
    if (types != nullptr) {
      Coercion::of_message(message.size(), decoder.references()).apply(values, nodes_of(*types), message.size());
    }
    return values;
  } catch (const Mismatch& fault) {
    throw Error(fmt::format("Candid message, byte {}: {}", fault.offset, fault.reason));
  }
}

}  // namespace

Values decode(ByteView message) { return decode_as(message, nullptr); }
Values decode(ByteView message, const Types& types) { return decode_as(message, &types); }

}  // namespace tally::candid
