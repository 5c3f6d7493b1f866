#include "vm/support/gzip.hpp"

#include <fmt/core.h>
#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>

#include "vm/support/buffer.hpp"
#include "vm/support/integers.hpp"

namespace tally::vm {
namespace {

/// libdeflate is several times faster than zlib, but must be told the size, and does not say where data is damaged.
/// A gzip file ends with its size, unless something was appended. This gives nothing if the size or the data is wrong.
std::optional<Bytes> gunzip_at_once(ByteView zipped, std::size_t max_bytes) {
  // Deflate can do no better, so a size beyond this is a lie that must not make us allocate.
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
  constexpr int kExpectGzipHeader = 16;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kExpectGzipHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  stream.next_in = zipped.data();
  stream.avail_in = static_cast<uInt>(std::min<std::size_t>(zipped.size(), UINT32_MAX));
  Bytes plain;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    // Room for one byte past the limit tells data that is too long from data that just fits.
    const std::size_t wanted = std::max(plain.size() * 2, zipped.size() * 4 + 64);
    plain.resize(wanted > max_bytes ? max_bytes + 1 : wanted);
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

bool is_gzip(ByteView bytes) { return text_of(bytes).starts_with("\x1f\x8b\x08"); }

Bytes gunzip(ByteView zipped, std::size_t max_bytes) {
  if (std::optional<Bytes> plain = gunzip_at_once(zipped, max_bytes)) return std::move(*plain);
  return gunzip_in_steps(zipped, max_bytes);
}

}  // namespace tally::vm
