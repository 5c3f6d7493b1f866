// Decodes CBOR from strangers. libcbor splits it into tokens; its own tree is not used, since it allocates whatever
// lengths the input claims.
#include <cbor.h>
#include <fmt/core.h>

#include <algorithm>

#include "runtime/certification/cbor.hpp"
#include "vm/support/integers.hpp"
#include "vm/support/text.hpp"

namespace tally::runtime {
namespace {

struct Token {
  /// Floats and booleans stay `unused`.
  enum class Kind : u8 { unused, null, number, negative, bytes, text, array, map, tag, end };

  Kind kind = Kind::unused;
  /// A number, a tag, or how many items follow. A negative number is -1 less this.
  u64 number = 0;
  ByteView bytes{};
  /// Whether parts follow, up to an `end`.
  bool is_open = false;
};

template <Token::Kind kKind, typename Number>
void on_number(void* token, Number number) {
  *static_cast<Token*>(token) = {.kind = kKind, .number = number};
}

template <Token::Kind kKind>
void on_string(void* token, cbor_data data, std::size_t size) {
  *static_cast<Token*>(token) = {.kind = kKind, .bytes = {data, size}};
}

template <Token::Kind kKind, bool kIsOpen>
void on_mark(void* token) {
  *static_cast<Token*>(token) = {.kind = kKind, .is_open = kIsOpen};
}

std::string decimal(const Token& token) {
  const __int128_t number = token.number;
  return fmt::format("{}", token.kind == Token::Kind::negative ? -1 - number : number);
}

cbor_callbacks token_callbacks() {
  using enum Token::Kind;
  cbor_callbacks on = cbor_empty_callbacks;
  on.uint8 = on_number<number>;
  on.uint16 = on_number<number>;
  on.uint32 = on_number<number>;
  on.uint64 = on_number<number>;
  on.negint8 = on_number<negative>;
  on.negint16 = on_number<negative>;
  on.negint32 = on_number<negative>;
  on.negint64 = on_number<negative>;
  on.tag = on_number<tag>;
  on.array_start = on_number<array>;
  on.map_start = on_number<map>;
  on.byte_string = on_string<bytes>;
  on.string = on_string<text>;
  on.byte_string_start = on_mark<bytes, true>;
  on.string_start = on_mark<text, true>;
  on.indef_array_start = on_mark<array, true>;
  on.indef_map_start = on_mark<map, true>;
  on.indef_break = on_mark<end, false>;
  on.null = on_mark<null, false>;
  on.undefined = on_mark<null, false>;
  return on;
}

}  // namespace

class Cbor::Reader {
 public:
  Reader(ByteView input, bool is_cose) : input_(input), is_cose_(is_cose) {}

  Cbor whole() {
    Cbor value = read(next(), 0);
    start_ = position_;
    if (position_ != input_.size()) fail("more follows the value");
    return value;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("the CBOR cannot be read at byte {}: {}", start_, cause));
  }

  Token next() {
    static const cbor_callbacks kCallbacks = token_callbacks();
    start_ = position_;
    if (position_ == input_.size()) fail("it ends too soon");
    ++tokens_;
    if (tokens_ > kMaxItems) fail(fmt::format("it has more than {} items", kMaxItems));
    Token token;
    const cbor_decoder_result result =
        cbor_stream_decode(input_.data() + position_, input_.size() - position_, &kCallbacks, &token);
    if (result.status == CBOR_DECODER_NEDATA) fail("it ends too soon");
    if (result.status != CBOR_DECODER_FINISHED) fail("that byte begins no value");
    position_ += result.read;
    return token;
  }

  /// The first token of a container's next item, unless it has had all of them.
  std::optional<Token> next_in(const Token& container, std::size_t items_read) {
    if (!container.is_open && items_read == container.number) return std::nullopt;
    const Token token = next();
    if (container.is_open && token.kind == Token::Kind::end) return std::nullopt;
    return token;
  }

  Cbor read(const Token& token, std::size_t depth) {
    if (depth > kMaxDepth) fail(fmt::format("it is nested more than {} deep", kMaxDepth));
    switch (token.kind) {
      case Token::Kind::null: return {};
      case Token::Kind::number: return number(token.number);
      case Token::Kind::bytes: return bytes(read_string(token));
      case Token::Kind::text: return text(read_text(token));
      case Token::Kind::array: return read_array(token, depth);
      case Token::Kind::map: return read_map(token, depth);
      case Token::Kind::tag: return read_tagged(token.number, depth);
      case Token::Kind::end: fail("a value is missing");
      case Token::Kind::negative:
        if (is_cose_) return text(decimal(token));
        break;
      case Token::Kind::unused: break;
    }
    fail("the interface has no negative numbers, floats or booleans");
  }

  Bytes read_string(const Token& first) {
    Bytes whole(first.bytes.begin(), first.bytes.end());
    while (const std::optional<Token> part = next_in(first, 0)) {
      if (part->kind != first.kind || part->is_open) fail("a string has a part of another kind");
      whole.insert(whole.end(), part->bytes.begin(), part->bytes.end());
    }
    return whole;
  }

  std::string read_text(const Token& first) {
    std::string whole(text_of(read_string(first)));
    if (valid_utf8(whole) != whole) fail("text is not UTF-8");
    return whole;
  }

  std::string read_key(const Token& key) {
    if (is_cose_ && (key.kind == Token::Kind::number || key.kind == Token::Kind::negative)) return decimal(key);
    if (key.kind != Token::Kind::text) fail("a map's key is not text");
    return read_text(key);
  }

  Cbor read_array(const Token& first, std::size_t depth) {
    Cbor value(Kind::array);
    while (const std::optional<Token> token = next_in(first, value.items_.size()))
      value.items_.push_back(read(*token, depth + 1));
    return value;
  }

  Cbor read_map(const Token& first, std::size_t depth) {
    Cbor value(Kind::map);
    while (const std::optional<Token> key = next_in(first, value.items_.size())) {
      std::string name = read_key(*key);
      value.items_.push_back(read(next(), depth + 1));
      value.items_.back().name_ = std::move(name);
    }
    std::ranges::sort(value.items_, {}, &Cbor::name_);
    const auto twice = std::ranges::adjacent_find(value.items_, {}, &Cbor::name_);
    if (twice != value.items_.end()) fail(fmt::format("a map has the key '{:.100}' twice", printable(twice->name_)));
    return value;
  }

  Cbor read_tagged(u64 tag, std::size_t depth) {
    constexpr u64 kBignumTag = 2;
    if (tag == kSelfDescribingTag) return read(next(), depth + 1);
    if (tag != kBignumTag) fail(fmt::format("the interface has no tag {}", tag));
    const Token digits = next();
    if (digits.kind != Token::Kind::bytes) fail("a bignum is not a blob");
    u64 sum = 0;
    for (const u8 digit : read_string(digits)) {
      if (sum >> 56 != 0) fail("a number has more than 64 bits");
      sum = sum << 8 | digit;
    }
    return number(sum);
  }

  ByteView input_;
  bool is_cose_;
  std::size_t position_ = 0;
  /// Where the latest token begins, for errors.
  std::size_t start_ = 0;
  std::size_t tokens_ = 0;
};

Cbor Cbor::decode(ByteView encoded) { return Reader(encoded, false).whole(); }

Cbor Cbor::decode_cose(ByteView encoded) { return Reader(encoded, true).whole(); }

}  // namespace tally::runtime
