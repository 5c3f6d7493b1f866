// pprof's format: a gzipped protocol buffer. Field numbers are those of profile.proto in google/pprof.
#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <ostream>

#include "runtime/profile/locator.hpp"
#include "runtime/profile/writers.hpp"
#include "vm/support/text.hpp"

namespace tally::profile {
namespace {

class Message {
 public:
  Message& number(u32 field, u64 value) { return tag(field, kVarint).varint(value); }
  Message& flag(u32 field) { return number(field, 1); }
  Message& bytes(u32 field, std::string_view value) {
    tag(field, kWithLength).varint(value.size());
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
  enum WireType : u32 { kVarint = 0, kWithLength = 2 };

  Message& tag(u32 field, WireType type) { return varint(field << 3 | type); }

  std::string data_;
};

class GzipWriter {
 public:
  explicit GzipWriter(std::ostream& out) : out_(out) {
    // zlib writes gzip's header and trailer if 16 is added to the size of the window.
    constexpr int kGzipWindowBits = MAX_WBITS + 16;
    constexpr int kDefaultMemoryLevel = 8;
    if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, kGzipWindowBits, kDefaultMemoryLevel, Z_DEFAULT_STRATEGY) !=
        Z_OK) {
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
enum ValueTypeField : u32 { kTypeName = 1, kTypeUnit };
enum SampleField : u32 { kSampleLocations = 1, kSampleValues };
enum MappingField : u32 { kMappingId = 1, kMappingFile = 5, kHasFunctions = 7, kHasFiles, kHasLines, kHasInlined };
enum LocationField : u32 { kLocationId = 1, kLocationMapping, kLocationLine = 4 };
enum LineField : u32 { kLineFunction = 1, kLineNumber };
enum FunctionField : u32 { kFunctionId = 1, kFunctionName, kFunctionFile = 4 };

constexpr u64 kOnlyMapping = 1;

/// A place's position plus one is the id of its location, since ids are not 0.
u64 location_id(u32 place) { return u64{place} + 1; }

/// A stack has a sample for each place in its function, and one without a line for its calls and growth.
void write_samples(GzipWriter& gzip, const Recording& recording, Locator& locator) {
  std::vector<u32> call_places(recording.stacks.size());
  for (u32 position = 1; position < recording.stacks.size(); ++position) {
    const Recording::Stack& stack = recording.stacks[position];
    call_places[position] = locator.call_place(stack);
    Message callers;
    for (u32 i = position; recording.stacks[i].parent != 0; i = recording.stacks[i].parent) {
      callers.varint(location_id(call_places[i]));
    }
    const auto write = [&](u32 place, const Message& values) {
      const std::string locations = Message().varint(location_id(place)).data() + callers.data();
      gzip.write(
          Message().message(kSample, Message().bytes(kSampleLocations, locations).message(kSampleValues, values)));
    };
    write(locator.place_of(stack),
          Message().varint(0).varint(stack.calls).varint(stack.heap_growth).varint(stack.stable_growth));
    for (const auto [place, instructions] : locator.parts(stack, stack.counts, stack.instructions)) {
      write(place, Message().varint(instructions).varint(0).varint(0).varint(0));
    }
  }
}

}  // namespace

void write_pprof(std::ostream& out, const Recording& recording, const std::string& source_root) {
  GzipWriter gzip(out);
  Locator locator(recording, source_root);
  write_samples(gzip, recording, locator);

  Message profile;
  u64 strings = 0;
  const auto string = [&](std::string_view text) {
    profile.bytes(kString, text);
    const u64 index = strings;
    ++strings;
    return index;
  };
  string("");
  const u64 count = string("count");
  const u64 bytes = string("bytes");
  const u64 instructions = string("instructions");
  for (const auto& [type, unit] : {std::pair{instructions, count},
                                   {string("calls"), count},
                                   {string("heap_growth"), bytes},
                                   {string("stable_growth"), bytes}}) {
    profile.message(kSampleType, Message().number(kTypeName, type).number(kTypeUnit, unit));
  }
  profile.number(kDefaultType, instructions);
  // A mapping that says it has function names, files, lines and inlined frames keeps pprof from looking for a binary.
  Message mapping = Message().number(kMappingId, kOnlyMapping).number(kMappingFile, string(locator.frames[0].name));
  profile.message(kMapping, mapping.flag(kHasFunctions).flag(kHasFiles).flag(kHasLines).flag(kHasInlined));

  // In pprof a file belongs to a function, so a frame is one function for each file that it has lines in.
  std::map<std::pair<u32, u32>, u64> function_ids;
  const auto function_id = [&](u32 frame, u32 file) {
    const auto [found, is_new] = function_ids.try_emplace({frame, file}, function_ids.size() + 1);
    if (is_new) {
      Message function =
          Message().number(kFunctionId, found->second).number(kFunctionName, string(locator.frames[frame].name));
      if (file != kNone) function.number(kFunctionFile, string(printable(locator.files[file].path)));
      profile.message(kFunction, function);
    }
    return found->second;
  };
  for (u32 innermost = 0; innermost < locator.places.size(); ++innermost) {
    Message location = Message().number(kLocationId, location_id(innermost)).number(kLocationMapping, kOnlyMapping);
    for (u32 place = innermost; place != kNone; place = locator.places[place].outer) {
      const u32 frame = locator.places[place].frame;
      const Line& line = locator.lines[locator.places[place].line];
      const u32 first_line = locator.frames[frame].line;
      const u32 file = line.file == kNone && first_line != kNone ? locator.lines[first_line].file : line.file;
      location.message(kLocationLine,
                       Message().number(kLineFunction, function_id(frame, file)).number(kLineNumber, line.number));
    }
    profile.message(kLocation, location);
  }
  gzip.write(profile, Z_FINISH);
}

}  // namespace tally::profile
