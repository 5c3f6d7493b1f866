// Seeded random values of random types survive text, binary and text again.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <bit>
#include <functional>
#include <random>

#include "tally/candid.hpp"

namespace tally::candid {
namespace {

/// A type as text, and a way to make values of it.
struct Sampler {
  std::string type;
  std::function<Value()> make;
};

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Sampler sampler(int depth) {
    switch (depth == 0 ? 0 : below(6)) {
      case 1: return opt(sampler(depth - 1));
      case 2: return vec(sampler(depth - 1), depth < 3 ? 13 : 3);
      case 3:
      case 4: return record(members(depth, 0));
      case 5: return variant(members(depth, 1));
      default: return primitive();
    }
  }

 private:
  using Members = std::vector<std::pair<Label, Sampler>>;

  std::size_t below(std::size_t bound) { return random_() % bound; }
  std::uint64_t bits() { return below(4) == 0 ? ~std::uint64_t{0} << below(64) : random_() >> below(64); }

  Value large(std::string_view type) {
    std::string digits = type == "int" && below(2) == 0 ? "-" : "";
    for (std::size_t left = 1 + below(60); left > 0; --left) digits += static_cast<char>('0' + below(10));
    return parse(fmt::format("({} : {})", digits, type)).at(0);
  }

  std::string text() {
    constexpr std::string_view kPieces[] = {"a",    "0",      " ",      "\"",         "'",      "\\", "\n",     "\r\n",
                                            "\x1b", "\u00e9", "\u0301", "\U0001f402", "\u202e", "//", {"\0", 1}};
    std::string text;
    for (std::size_t left = below(12); left > 0; --left) text += kPieces[below(std::size(kPieces))];
    return text;
  }

  Bytes bytes(std::size_t most) {
    Bytes bytes(below(most + 1));
    const std::size_t range = below(2) == 0 ? 256 : 95;
    for (auto& byte : bytes) byte = ' ' + below(range);
    return bytes;
  }

  Principal id() { return Principal::from_bytes(bytes(Principal::kMaxBytes)); }

  Sampler primitive() {
    const Sampler all[] = {
        {"null", [] { return Value(); }},
        {"reserved", [] { return Value::reserved(); }},
        {"bool", [this] { return Value::boolean(below(2) == 0); }},
        {"nat", [this] { return large("nat"); }},
        {"int", [this] { return large("int"); }},
        {"nat8", [this] { return Value::nat8(bits()); }},
        {"nat16", [this] { return Value::nat16(bits()); }},
        {"nat32", [this] { return Value::nat32(bits()); }},
        {"nat64", [this] { return Value::nat64(bits()); }},
        {"int8", [this] { return Value::int8(bits()); }},
        {"int16", [this] { return Value::int16(bits()); }},
        {"int32", [this] { return Value::int32(bits()); }},
        {"int64", [this] { return Value::int64(bits()); }},
        {"float32", [this] { return Value::float32(std::bit_cast<float>(static_cast<std::uint32_t>(bits()))); }},
        {"float64", [this] { return Value::float64(std::bit_cast<double>(bits())); }},
        {"text", [this] { return Value::text(text()); }},
        {"blob", [this] { return Value::blob(bytes(40)); }},
        {"principal", [this] { return Value::principal(id()); }},
        {"service { m : () -> () }", [this] { return Value::service(id()); }},
        {"func (nat) -> (text) query", [this] { return Value::func(id(), text()); }},
    };
    return all[below(std::size(all))];
  }

  Sampler opt(const Sampler& inner) {
    return {"opt " + inner.type, [this, inner] { return below(4) == 0 ? Value::none() : Value::some(inner.make()); }};
  }

  Sampler vec(const Sampler& inner, std::size_t most) {
    return {"vec " + inner.type, [this, inner, most] {
              Values items(below(most + 1));
              for (Value& item : items) item = inner.make();
              return items.empty() && inner.type == "nat8" ? Value::blob({}) : Value::vec(std::move(items));
            }};
  }

  Members members(int depth, std::size_t least) {
    constexpr std::string_view kNames[] = {"amount", "type", "two words", "true", "\u2603"};
    Members members;
    for (std::uint32_t i = 0, count = least + below(5); i < count; ++i) {
      members.emplace_back(below(2) == 0 ? Label(i) : Label(kNames[i]), sampler(depth - 1));
    }
    return members;
  }

  static std::string type_of(const Members& members) {
    std::string text = "{";
    for (const auto& [label, member] : members) {
      text += fmt::format("{} : {};", label.name() != nullptr ? '"' + *label.name() + '"' : std::to_string(label.id()),
                          member.type);
    }
    return text + "}";
  }

  static Sampler record(const Members& members) {
    return {"record " + type_of(members), [members] {
              std::vector<Field> fields;
              for (const auto& [label, member] : members) fields.push_back({label, member.make()});
              return Value::record(std::move(fields));
            }};
  }

  Sampler variant(const Members& members) {
    return {"variant " + type_of(members), [this, members] {
              const auto& [label, member] = members[below(members.size())];
              return Value::variant(label, member.make());
            }};
  }

  std::mt19937_64 random_;
};

TEST_CASE("random values survive text, binary and text, with their types and without") {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    Generator generator(seed);
    const Sampler first = generator.sampler(static_cast<int>(seed % 6));
    const Sampler second = generator.sampler(1);
    const Types types = Interface().types(fmt::format("({}, {})", first.type, second.type));
    const Values values{first.make(), second.make()};
    const std::string text = to_text(values);
    INFO("seed ", seed, ": ", text);

    const Bytes message = encode(parse(text, types), types);
    REQUIRE(to_text(decode(message, types)) == text);
    REQUIRE(decode(message) == values);
    REQUIRE(matches(text, values));
    REQUIRE(decode(encode(values)) == values);
    REQUIRE(to_text(Interface().types(to_text(types))) == to_text(types));
  }
}

TEST_CASE("a message that is cut short is refused, wherever the cut falls") {
  for (unsigned seed = 0; seed < 40; ++seed) {
    Generator generator(seed);
    const Bytes message = encode({generator.sampler(2).make()});
    for (std::size_t size = 0; size < message.size(); ++size) {
      REQUIRE_THROWS_AS(decode(ByteView(message).first(size)), Error);
    }
  }
}

}  // namespace
}  // namespace tally::candid
