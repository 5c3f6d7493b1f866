// pprof's format: a gzipped protocol buffer. Field numbers are those of profile.proto in google/pprof.
#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <ostream>

#include "runtime/profile/writers.hpp"

namespace tally::profile {
namespace {

class Message {
 public:
  Message& number(u32 field, u64 value) { return varint(field << 3).varint(value); }
  Message& bytes(u32 field, std::string_view value) {
    varint(field << 3 | 2).varint(value.size());
    data_ += value;
    return *this;
  }
  /// Also for a packed list, which is a run of varints.
  Message& message(u32 field, const Message& value) { return bytes(field, value.data_); }
  Message& varint(u64 value) {
    for (; value >= 0x80; value >>= 7) data_ += static_cast<char>(value | 0x80);
    data_ += static_cast<char>(value);
    return *this;
  }
  [[nodiscard]] const std::string& data() const { return data_; }

 private:
  std::string data_;
};

class GzipWriter {
 public:
  explicit GzipWriter(std::ostream& out) : out_(out) {
    if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~GzipWriter() { deflateEnd(&stream_); }
  GzipWriter(const GzipWriter&) = delete;
  GzipWriter& operator=(const GzipWriter&) = delete;

  void write(const Message& message, int flush = Z_NO_FLUSH) {
    stream_.next_in = reinterpret_cast<const Bytef*>(message.data().data());
    stream_.avail_in = message.data().size();
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
      stream_.avail_out = buffer_.size();
      deflate(&stream_, flush);
      out_.write(buffer_.data(), buffer_.size() - stream_.avail_out);
    } while (stream_.avail_out == 0);
  }

 private:
  std::ostream& out_;
  z_stream stream_{};
  std::array<char, 1 << 14> buffer_{};
};

enum ProfileField : u32 { kSampleType = 1, kSample = 2, kMapping, kLocation, kFunction, kString, kDefaultType = 14 };

Message sample(const Stacks& stacks, u32 position) {
  Message locations;
  for (u32 i = position; i != 0; i = stacks.nodes()[i].parent) locations.varint(stacks.nodes()[i].frame);
  const Node& node = stacks.nodes()[position];
  Message values;
  values.varint(node.instructions).varint(node.calls).varint(node.heap_growth).varint(node.stable_growth);
  return Message().message(1, locations).message(2, values);
}

}  // namespace

void write_pprof(std::ostream& out, const Stacks& stacks) {
  Message profile;
  u64 strings = 0;
  const auto string = [&](std::string_view text) {
    profile.bytes(kString, text);
    return strings++;
  };
  string("");
  const u64 count = string("count");
  const u64 bytes = string("bytes");
  const u64 instructions = string("instructions");
  for (const auto& [type, unit] : {std::pair{instructions, count},
                                   {string("calls"), count},
                                   {string("heap_growth"), bytes},
                                   {string("stable_growth"), bytes}}) {
    profile.message(kSampleType, Message().number(1, type).number(2, unit));
  }
  profile.number(kDefaultType, instructions);
  // A mapping that says it has function names keeps pprof from looking for a binary.
  profile.message(kMapping, Message().number(1, 1).number(5, string(stacks.title())).number(7, 1));

  // A frame's position is the id of both its function and its location.
  for (u32 id = 1; id < stacks.frames().size(); ++id) {
    profile.message(kFunction, Message().number(1, id).number(2, string(stacks.frames()[id].name)));
    profile.message(kLocation, Message().number(1, id).number(2, 1).message(4, Message().number(1, id)));
  }

  GzipWriter gzip(out);
  for (u32 node = 1; node < stacks.nodes().size(); ++node) gzip.write(Message().message(kSample, sample(stacks, node)));
  gzip.write(profile, Z_FINISH);
}

}  // namespace tally::profile
