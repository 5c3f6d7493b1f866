#include "vm/module/source.hpp"

#include <fmt/format.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <wabt/binary-writer.h>
#include <wabt/ir.h>
#include <wabt/stream.h>
#include <wabt/wast-parser.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>

#include "vm/module/limits.hpp"
#include "vm/support/mapping.hpp"

namespace tally::vm {
namespace {

constexpr std::size_t kLargeBufferBytes = 256 << 10;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

/// wabt recurses once for each parenthesis and each open block, so both are counted before it sees the text.
void check_nesting(std::string_view text) {
  std::vector<u32> enclosing;  // The depth outside each open parenthesis.
  u32 depth = 0;
  u32 line = 1;
  u32 comments = 0;
  bool folded = false;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    std::size_t length = 1;
    if (rest[0] == '\n') {
      ++line;
    } else if (rest.starts_with("(;") || (comments > 0 && rest.starts_with(";)"))) {
      comments += rest[0] == '(' ? 1 : -1;
      length = 2;
    } else if (comments > 0 || rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\r') {
    } else if (rest.starts_with(";;")) {
      length = std::min(rest.find('\n'), rest.size());
    } else if (rest[0] == '"') {
      while (length < rest.size() && rest[length] != '"' && rest[length] != '\n')
        length += rest[length] == '\\' ? 2 : 1;
      ++length;
    } else if (rest[0] == '(') {
      enclosing.push_back(depth++);
      folded = true;
    } else if (rest[0] == ')') {
      if (!enclosing.empty()) {
        depth = enclosing.back();
        enclosing.pop_back();
      }
    } else {
      length = std::min(rest.find_first_of(" \t\r\n()\";", 1), rest.size());
      const std::string_view word = rest.substr(0, length);
      if (!folded && (word == "block" || word == "loop" || word == "if" || word == "try")) ++depth;
      if (word == "end" && depth > (enclosing.empty() ? 0 : enclosing.back() + 1)) --depth;
      folded = false;
    }
    if (depth > limits::kTextNesting) {
      throw Error(
          fmt::format("line {}: the text nests deeper than the limit of {} levels", line, limits::kTextNesting));
    }
    at += length;
  }
}

/// wabt ends a line, and so a comment, only at LF. The text format also ends one at a lone CR.
std::string with_line_feeds(std::string_view text) {
  std::string lines(text);
  for (std::size_t at = lines.find('\r'); at != std::string::npos; at = lines.find('\r', at + 1)) {
    if (!text.substr(at).starts_with("\r\n")) lines[at] = '\n';
  }
  return lines;
}

/// Some releases of wabt refuse two things that a 64-bit module may have, in words that blame the module.
std::string explained(const wabt::Error& error, std::string_view text) {
  const auto only_in_binary = [](std::string_view what) {
    return fmt::format("{} is beyond tally's reader of the text format; give the module in the binary format", what);
  };
  if (error.message.starts_with("offset must be less than or equal to 0xffffffff"))
    return only_in_binary("an offset above the limit of 4294967295");
  for (int line = 1; line < error.loc.line; ++line) text.remove_prefix(text.find('\n') + 1);
  std::string_view before = text.substr(0, std::max(error.loc.first_column, 1) - 1);
  before = before.substr(0, before.find_last_not_of(" \t") + 1);
  const std::size_t table = before.rfind("(table");
  if (table != std::string_view::npos && before.ends_with(" i64")) {
    const std::string_view declaration = before.substr(table);
    const bool is_open = std::ranges::count(declaration, '(') == std::ranges::count(declaration, ')') + 1;
    if (is_open) return only_in_binary("a 64-bit table");
  }
  return error.message;
}

bool looks_like_wat(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && (text[first] == '(' || text[first] == ';');
}

Bytes copy_of(ByteView bytes) {
  Bytes copy = with_room(bytes.size());
  copy.assign(bytes.begin(), bytes.end());
  return copy;
}

/// libdeflate is several times faster than zlib, but must be told the size, and does not say where data is damaged.
/// A gzip file ends with its size, unless something was appended. This gives nothing if the size or the data is wrong.
std::optional<Bytes> gunzip_at_once(ByteView zipped, std::size_t max_bytes) {
  constexpr std::size_t kBestCompression = 1032;
  u32 size = 0;
  if (zipped.size() < sizeof size) return std::nullopt;
  std::memcpy(&size, zipped.last(sizeof size).data(), sizeof size);
  if (size == 0 || size > max_bytes || size / kBestCompression > zipped.size()) return std::nullopt;
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  Bytes plain = with_room(size);
  plain.resize(size);
  const libdeflate_result result =
      libdeflate_gzip_decompress(decompressor.get(), zipped.data(), zipped.size(), plain.data(), size, nullptr);
  if (result != LIBDEFLATE_SUCCESS) return std::nullopt;
  return plain;
}

Bytes gunzip_in_steps(ByteView zipped, std::size_t max_bytes) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  stream.next_in = zipped.data();
  stream.avail_in = static_cast<uInt>(std::min<std::size_t>(zipped.size(), UINT32_MAX));
  Bytes plain;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    plain.resize(std::min(max_bytes + 1, std::max(plain.size() * 2, zipped.size() * 4 + 64)));
    stream.next_out = plain.data() + stream.total_out;
    stream.avail_out = static_cast<uInt>(std::min<std::size_t>(plain.size() - stream.total_out, UINT32_MAX));
    status = inflate(&stream, Z_NO_FLUSH);
    if (stream.total_out > max_bytes) {
      throw Error(fmt::format("the gzip data unzips to more than the limit of {} bytes", max_bytes));
    }
    if (status == Z_BUF_ERROR) throw Error(fmt::format("the gzip data is cut short at byte {}", stream.total_in));
    if (status != Z_OK && status != Z_STREAM_END) {
      throw Error(fmt::format("the gzip data is damaged at byte {}: {}", stream.total_in,
                              stream.msg != nullptr ? stream.msg : zError(status)));
    }
  }
  plain.resize(stream.total_out);
  return plain;
}

}  // namespace

Bytes with_room(std::size_t bytes) {
  Bytes buffer;
  buffer.reserve(bytes);
  void* start = buffer.data();
  if (bytes >= kLargeBufferBytes && std::align(Mapping::kHostPageBytes, 0, start, bytes) != nullptr) {
    bytes -= bytes % Mapping::kHostPageBytes;
    madvise(start, bytes, MADV_HUGEPAGE);
    madvise(start, bytes, MADV_POPULATE_WRITE);
  }
  return buffer;
}

bool is_binary(ByteView bytes) { return text_of(bytes).starts_with(std::string_view("\0asm", 4)); }

bool is_gzip(ByteView bytes) { return text_of(bytes).starts_with("\x1f\x8b\x08"); }

Bytes gunzip(ByteView zipped, std::size_t max_bytes) {
  if (std::optional<Bytes> plain = gunzip_at_once(zipped, max_bytes)) return std::move(*plain);
  return gunzip_in_steps(zipped, max_bytes);
}

Bytes parse_wat(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const std::string lines = with_line_feeds(text);
  text = lines;
  check_nesting(text);
  wabt::Features features;
  features.enable_memory64();
  features.enable_tail_call();
  wabt::WastParseOptions options(features);
  wabt::Errors errors;
  std::unique_ptr<wabt::Module> module;
  const auto lexer = wabt::WastLexer::CreateBufferLexer("", text.data(), text.size(), &errors);
  if (wabt::Failed(wabt::ParseWatModule(lexer.get(), &module, &errors, &options)) || !errors.empty()) {
    if (errors.empty()) throw Error("the text is not a WebAssembly module");
    const wabt::Error& first = errors.front();
    throw Error(fmt::format("line {}, column {}: {}", first.loc.line, first.loc.first_column, explained(first, text)));
  }
  wabt::MemoryStream stream;
  const wabt::WriteBinaryOptions with_names(features, true, false, true);
  if (wabt::Failed(wabt::WriteBinaryModule(&stream, module.get(), with_names))) {
    throw Error("the text cannot be written in the binary format");
  }
  return std::move(stream.output_buffer().data);
}

Bytes to_binary(ByteView source) {
  Bytes bytes = is_gzip(source) ? gunzip(source, limits::kModuleBytes) : copy_of(source);
  if (bytes.size() > limits::kModuleBytes) {
    throw Error(fmt::format("the module has {} bytes; the limit is {}", bytes.size(), limits::kModuleBytes));
  }
  const std::string_view text = text_of(bytes);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) throw Error("the text is UTF-16; save it as UTF-8");
  if (looks_like_wat(text)) return parse_wat(text);
  return bytes;
}

}  // namespace tally::vm
