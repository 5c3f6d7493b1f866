#include "vm/module/text_format.hpp"

#include <fmt/format.h>
#include <wabt/binary-writer.h>
#include <wabt/ir.h>
#include <wabt/stream.h>
#include <wabt/wast-parser.h>

#include <algorithm>
#include <memory>

#include "vm/module/limits.hpp"
#include "vm/support/utf8.hpp"

namespace tally::vm {
namespace {

/// wabt recurses once for each parenthesis and each open block, so both are counted before it sees the text.
void check_nesting(std::string_view text) {
  std::vector<u32> enclosing;  // The depth outside each open parenthesis.
  u32 depth = 0;
  u32 line = 1;
  u32 comments = 0;
  // Whether the next word follows a parenthesis, which has been counted for it.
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
      // White space and the inside of a block comment change nothing.
    } else if (rest.starts_with(";;")) {
      length = std::min(rest.find('\n'), rest.size());
    } else if (rest[0] == '"') {
      while (length < rest.size() && rest[length] != '"' && rest[length] != '\n')
        length += rest[length] == '\\' ? 2 : 1;
      ++length;
    } else if (rest[0] == '(') {
      enclosing.push_back(depth);
      ++depth;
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

}  // namespace

bool looks_like_wat(std::string_view text) {
  text = without_byte_order_mark(text);
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && (text[first] == '(' || text[first] == ';');
}

Bytes parse_wat(std::string_view text) {
  text = without_byte_order_mark(text);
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

}  // namespace tally::vm
