// A closure belongs to the function that calls it by name, or that makes or mentions its object.
//
// A Motoko object starts with a tag, and under the incremental collector a pointer to itself follows. A closure's first
// field is its function's index in the table. Pointers are one less than addresses. Code makes an object that captures
// variables; any other is in the data, or else is made at the start and kept in a numbered static variable.
#include "runtime/languages/closure_names.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "vm/body/body.hpp"

namespace tally::runtime {
namespace {

using vm::Instr;
using vm::Op;

constexpr u64 kPointerSkew = 1;

bool is_constant(const Instr& instr) { return instr.op == Op::i32_const || instr.op == Op::i64_const; }
bool is_store(const Instr& instr) { return instr.op == Op::i32_store || instr.op == Op::i64_store; }
bool gives_local(const Instr& instr) { return instr.op == Op::local_get || instr.op == Op::local_tee; }
bool sets_local(const Instr& instr) { return instr.op == Op::local_set || instr.op == Op::local_tee; }

/// Names such as `@anon-func-38.53` change with edits elsewhere, so they too are no good for an owner.
bool is_anonymous(std::string_view name) { return !closure_stem(name).empty() || name.starts_with("@anon-func-"); }

/// A place in a function's code that may lead to another function.
struct Mention {
  enum class Kind : u8 { call, made_object, object_in_data, static_variable };

  Kind kind;
  /// The callee, the object's first field, or the variable's number.
  u64 value;
  u64 tag = 0;

  [[nodiscard]] bool is_object() const { return kind == Kind::made_object || kind == Kind::object_in_data; }
  [[nodiscard]] bool is_static() const { return kind == Kind::object_in_data || kind == Kind::static_variable; }
};

class ClosureFinder {
 public:
  ClosureFinder(const vm::Module& module, const vm::CostModel& costs)
      : module_(module), word_(module.is64() ? 8 : 4), mentions_(module.functions.size()) {
    index_segments();
    vm::BodyDecoder decoder(module, costs, nullptr);
    for (u32 function = module.imported_functions; function < module.functions.size(); ++function) {
      read_mentions(decoder.decode(function));
    }
    closure_tag_ = find_closure_tag();
  }

  std::unordered_map<u32, ClosurePlace> place_all() {
    is_placed_.assign(module_.functions.size(), false);
    for (u32 function = module_.imported_functions; function < module_.functions.size(); ++function) {
      if (!is_anonymous(name_of(function))) place_those_of(function);
    }
    for (u32 function = module_.imported_functions; function < module_.functions.size(); ++function) {
      if (!is_placed_[function]) place(function, ClosurePlace::kNoOwner);
    }
    return std::move(places_);
  }

 private:
  [[nodiscard]] std::string_view name_of(u32 function) const { return module_.functions[function].name; }

  void index_segments() {
    const auto is_placed = [](const auto& segment) {
      return segment.mode == vm::SegmentMode::active && segment.offset.kind == vm::Constant::Kind::value;
    };
    for (const vm::DataSegment& segment : module_.data) {
      if (is_placed(segment)) data_[segment.offset.value.low] = segment.bytes;
    }
    for (const vm::ElementSegment& segment : module_.elements) {
      if (!is_placed(segment) || segment.table != 0) continue;
      for (std::size_t i = 0; i < segment.items.size(); ++i) {
        const vm::Constant& item = segment.items[i];
        if (item.kind == vm::Constant::Kind::function) table_[segment.offset.value.low + i] = item.value.low;
      }
    }
  }

  [[nodiscard]] std::optional<u64> word_at(u64 address) const {
    const auto after = data_.upper_bound(address);
    if (after == data_.begin()) return std::nullopt;
    const auto& [start, bytes] = *std::prev(after);
    if (bytes.size() < word_ || address - start > bytes.size() - word_) return std::nullopt;
    u64 word = 0;
    std::memcpy(&word, &bytes[address - start], word_);
    return word;
  }

  [[nodiscard]] std::optional<Mention> object_in_data(u64 pointer) const {
    const u64 address = pointer + kPointerSkew;
    if (address % word_ != 0) return std::nullopt;
    const std::optional<u64> tag = word_at(address);
    std::optional<u64> field = word_at(address + word_);
    if (field == pointer) field = word_at(address + 2 * word_);
    if (!tag || !field) return std::nullopt;
    return Mention{Mention::Kind::object_in_data, *field, *tag};
  }

  /// Finds the compiler's patterns by looking at three instructions at a time. Code makes an object by storing a
  /// constant tag through a local, and later a constant first field. Any other constant may point to a static object.
  void read_mentions(const vm::Body& body) {
    std::vector<Mention>& mentions = mentions_[body.function];
    // By local: the tag of the new object that it points to, until the first field is stored.
    std::unordered_map<u32, u64> tags;
    // Code that sets a static variable starts with the variable's number.
    const Instr* first_constant = nullptr;
    for (std::size_t at = 1; at + 1 < body.code.size(); ++at) {
      const Instr& before = body.code[at - 1];
      const Instr& instr = body.code[at];
      const Instr& after = body.code[at + 1];
      if (sets_local(instr) && gives_local(before) && tags.contains(before.index)) {
        tags.insert_or_assign(instr.index, u64{tags.at(before.index)});
      } else if (instr.op == Op::call || instr.op == Op::return_call) {
        const std::string_view callee = name_of(instr.index);
        if (callee == "get_static_variable" && is_constant(before)) {
          mentions.push_back({Mention::Kind::static_variable, before.value});
        } else if (callee == "set_static_variable" && first_constant) {
          static_variables_[first_constant->value] = std::exchange(mentions, {});
          first_constant = nullptr;
        } else if (callee == "initialize_static_variables") {
          first_constant = nullptr;
        } else if (is_anonymous(callee)) {
          mentions.push_back({Mention::Kind::call, instr.index});
        }
      } else if (is_constant(instr)) {
        if (!first_constant) first_constant = &instr;
        const bool is_stored = gives_local(before) && is_store(after);
        const bool is_first_field = after.value == kPointerSkew + word_ || after.value == kPointerSkew + 2 * word_;
        if (is_stored && after.value == kPointerSkew) {
          tags[before.index] = instr.value;
        } else if (is_stored && is_first_field && tags.contains(before.index)) {
          mentions.push_back({Mention::Kind::made_object, instr.value, tags.extract(before.index).mapped()});
        } else if (const std::optional<Mention> object = object_in_data(instr.value)) {
          mentions.push_back(*object);
        }
      }
    }
  }

  /// The tags differ between versions of the compiler. Functions are in the table for the sake of their closures, so
  /// the closures' tag is the one whose objects name the most of them.
  [[nodiscard]] u64 find_closure_tag() const {
    std::map<u64, std::set<u64>> entries_by_tag;
    const auto count = [&](const std::vector<Mention>& mentions) {
      for (const Mention& mention : mentions) {
        if (mention.is_object() && table_.contains(mention.value)) entries_by_tag[mention.tag].insert(mention.value);
      }
    };
    std::ranges::for_each(mentions_, count);
    for (const auto& [number, mentions] : static_variables_) count(mentions);
    const auto most = std::ranges::max_element(entries_by_tag, {}, [](const auto& tag) { return tag.second.size(); });
    return most != entries_by_tag.end() ? most->first : 0;
  }

  /// Adds the anonymous functions that the mention leads to, if they have no owner yet.
  void follow(const Mention& mention, u32 owner, std::vector<u32>& found) {
    if (mention.kind == Mention::Kind::static_variable) {
      const auto variable = static_variables_.extract(mention.value);
      if (variable.empty()) return;
      for (const Mention& inner : variable.mapped()) {
        if (inner.kind != Mention::Kind::static_variable) follow(inner, owner, found);
      }
      return;
    }
    if (mention.is_object() && (mention.tag != closure_tag_ || !table_.contains(mention.value))) return;
    const u32 function = mention.is_object() ? table_.at(mention.value) : static_cast<u32>(mention.value);
    if (is_placed_[function] || !is_anonymous(name_of(function))) return;
    place(function, owner);
    found.push_back(function);
  }

  /// Outer closures get their numbers first, so that an edit inside a method's body leaves the body's own name alone.
  /// The body comes before the static closures that reply and reject, whether it captures anything or not.
  void place_those_of(u32 owner) {
    std::vector<u32> found{owner};
    for (std::size_t i = 0; i < found.size(); ++i) {
      std::vector<Mention>& mentions = mentions_[found[i]];
      std::ranges::stable_sort(mentions, {}, &Mention::is_static);
      for (const Mention& mention : mentions) follow(mention, owner, found);
    }
  }

  void place(u32 function, u32 owner) {
    is_placed_[function] = true;
    const std::string_view stem = closure_stem(name_of(function));
    if (stem.empty()) return;
    const std::string_view owner_name = owner != ClosurePlace::kNoOwner ? name_of(owner) : "";
    u32& number = numbers_[{owner_name, stem}];
    ++number;
    places_[function] = {owner, number};
  }

  const vm::Module& module_;
  const u64 word_;
  /// The data segments by address, and the table's functions by index.
  std::map<u64, ByteView> data_;
  std::unordered_map<u64, u32> table_;
  /// The mentions in each function, and in the code that makes the value of each static variable, by its number.
  std::vector<std::vector<Mention>> mentions_;
  std::unordered_map<u64, std::vector<Mention>> static_variables_;
  u64 closure_tag_ = 0;

  std::vector<bool> is_placed_;
  /// The latest ClosurePlace::number, by the owner's name and the closure's stem.
  std::map<std::pair<std::string_view, std::string_view>, u32> numbers_;
  std::unordered_map<u32, ClosurePlace> places_;
};

}  // namespace

std::string_view closure_stem(std::string_view name) {
  if (name == "$lambda" || name == "anon_async") return name;
  const std::size_t slash = name.find('/');
  return name.starts_with('$') && slash != std::string_view::npos ? name.substr(0, slash) : "";
}

std::unordered_map<u32, ClosurePlace> place_closures(const vm::Module& module, const vm::CostModel& costs) {
  return ClosureFinder(module, costs).place_all();
}

}  // namespace tally::runtime
