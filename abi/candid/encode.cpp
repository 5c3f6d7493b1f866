// Writes a binary message. The type table is in the order that dfx gives it, since a canister pays for reading it.
#include <fmt/core.h>

#include <cassert>

#include "abi/candid/coerce.hpp"
#include "abi/candid/limits.hpp"
#include "abi/candid/numbers.hpp"
#include "abi/candid/parts.hpp"

namespace tally::candid {
namespace {

class Encoder {
 public:
  /// The values have been coerced to the types.
  Bytes write_message(const Values& values, TypeList types) {
    out_.assign(kMagic.begin(), kMagic.end());
    const std::vector<const TypeNode*> table = number_types(types);
    append_leb(out_, table.size());
    for (const TypeNode* type : table) {
      write_entry(*type);
      require_small_table(table.size());
    }
    write_list(types);
    for (std::size_t i = 0; i < values.size(); ++i) write_value(values[i], *types[i]);
    return std::move(out_);
  }

 private:
  void require_small_table(std::size_t entries) const {
    if (entries > limits::kTableTypes || out_.size() > limits::kTableBytes) {
      throw Error(
          fmt::format("a type table may hold at most {} types in {} bytes", limits::kTableTypes, limits::kTableBytes));
    }
  }

  /// Lists the table's types depth first, each before its parts. Types may nest too deeply for recursion, so `open`
  /// holds the types that are being listed, each with the index of its next part.
  std::vector<const TypeNode*> number_types(TypeList roots) {
    std::vector<const TypeNode*> table;
    const TypeNode root{.kind = Kind::func, .arguments = roots};
    std::vector<std::pair<const TypeNode*, std::size_t>> open{{&root, 0}};
    while (!open.empty()) {
      const TypeNode* next = part_of(*open.back().first, open.back().second);
      ++open.back().second;
      if (next == nullptr) {
        open.pop_back();
      } else if (!is_primitive(next->kind) && indices_.emplace(next, table.size()).second) {
        table.push_back(next);
        require_small_table(table.size());
        open.emplace_back(next, 0);
      }
    }
    return table;
  }

  static const TypeNode* part_of(const TypeNode& type, std::size_t index) {
    if (type.element != nullptr) return index == 0 ? type.element : nullptr;
    if (type.kind != Kind::func) return index < type.members.size() ? type.members[index].type : nullptr;
    if (index < type.arguments.size()) return type.arguments[index];
    index -= type.arguments.size();
    return index < type.results.size() ? type.results[index] : nullptr;
  }

  void write_entry(const TypeNode& type) {
    append_signed_leb(out_, info(type.kind).code);
    if (type.element != nullptr) return write_reference(*type.element);
    if (type.kind == Kind::func) {
      write_list(type.arguments);
      write_list(type.results);
      out_.push_back(type.mode == Mode::update ? 0 : 1);
      if (type.mode != Mode::update) out_.push_back(static_cast<u8>(type.mode));
      return;
    }
    append_leb(out_, type.members.size());
    for (const Member& member : type.members) {
      if (type.kind == Kind::service) {
        write_bytes(bytes_of(*member.label.name()));
      } else {
        append_leb(out_, member.label.id());
      }
      write_reference(*member.type);
    }
  }

  void write_reference(const TypeNode& type) {
    append_signed_leb(out_, is_primitive(type.kind) ? i64{info(type.kind).code} : indices_.at(&type));
  }

  void write_list(TypeList types) {
    append_leb(out_, types.size());
    for (const TypeNode* type : types) write_reference(*type);
  }

  void write_value(const Value& value, const TypeNode& type) {
    switch (value.kind()) {
      case Kind::null:
      case Kind::reserved: return;
      case Kind::boolean: return out_.push_back(value.as_bool() ? 1 : 0);
      case Kind::nat:
      case Kind::integer: return append_leb(out_, value);
      case Kind::text:
      case Kind::blob: return write_bytes(bytes_of(Parts::bytes(value)));
      case Kind::principal:
      case Kind::service: return write_principal(value.as_principal());
      case Kind::func:
        out_.push_back(1);
        write_principal(value.as_principal());
        return write_bytes(bytes_of(value.method()));
      case Kind::opt:
      case Kind::vec:
        append_leb(out_, Parts::items(value).size());
        for (const Value& item : Parts::items(value)) write_value(item, *type.element);
        return;
      case Kind::record:
        for (std::size_t i = 0; i < type.members.size(); ++i)
          write_value(value.fields()[i].value, *type.members[i].type);
        return;
      case Kind::variant: {
        const Field& chosen = value.fields().front();
        const Member* member = find_by_id(type.members, chosen.label.id());
        assert(member != nullptr);
        append_leb(out_, member - type.members.data());
        return write_value(chosen.value, *member->type);
      }
      default: return write_fixed(value);
    }
  }

  void write_fixed(const Value& number) {
    const u64 bits = Parts::negative(number) ? -Parts::bits(number) : Parts::bits(number);
    for (unsigned i = 0; i < info(number.kind()).width; ++i) out_.push_back(static_cast<u8>(bits >> (8 * i)));
  }

  void write_principal(const Principal& id) {
    out_.push_back(1);
    write_bytes(id.bytes());
  }

  void write_bytes(ByteView bytes) {
    append_leb(out_, bytes.size());
    out_.insert(out_.end(), bytes.begin(), bytes.end());
  }

  Bytes out_;
  std::unordered_map<const TypeNode*, i64> indices_;
};

Bytes encode_as(Values values, TypeList types) {
  try {
    Coercion::of_program().apply(values, types, 0);
  } catch (const Mismatch& fault) {
    throw Error(fault.reason);
  }
  return Encoder().write_message(values, types);
}

}  // namespace

Bytes encode(const Values& values) {
  TypeStore store;
  const std::vector<const TypeNode*> types = infer(values, store);
  return encode_as(values, types);
}

Bytes encode(Values values, const Types& types) { return encode_as(std::move(values), nodes_of(types)); }

}  // namespace tally::candid
