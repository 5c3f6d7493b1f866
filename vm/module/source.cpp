#include "vm/module/source.hpp"

#include <fmt/core.h>

#include "vm/module/limits.hpp"

namespace tally::vm {
namespace {

Bytes copy_of(ByteView bytes) {
  Bytes copy = with_room(bytes.size());
  copy.assign(bytes.begin(), bytes.end());
  return copy;
}

}  // namespace

bool is_binary(ByteView bytes) { return text_of(bytes).starts_with(std::string_view("\0asm", 4)); }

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
