// Any bytes as changes to a state folder of either format. Each change is three bytes: a place, and a new value.
//
// The checksums refuse nearly every change to the files, and so would hide the decoders from the fuzzer. The same
// changes are therefore also made to the records beneath the checksums.
#include <fcntl.h>

#include <bit>

#include "runtime/storage/format_1.hpp"
#include "runtime/storage/storage.hpp"
#include "tally/state_folder.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/scratch.hpp"
#include "vm/support/file.hpp"
#include "vm/support/text.hpp"

namespace {

using namespace tally;

constexpr const char* kReleased = TALLY_SOURCE_DIR "/tests/tools/released/format-1/state/";

Bytes changed(ByteView original, ByteView changes) {
  Bytes bytes(original.begin(), original.end());
  for (; changes.size() >= 3; changes = changes.subspan(3))
    bytes[(changes[0] * 256U + changes[1]) % bytes.size()] = changes[2];
  return bytes;
}

/// The released folder as it is, or as its first save rewrites it.
std::string folder_of_format(u32 format) {
  static const std::string kRewritten = [] {
    static const test::Scratch scratch;
    std::filesystem::copy(kReleased, scratch.path());
    StateFolder folder(scratch.path(), StateFolder::Access::write);
    Subnet subnet(folder.options());
    folder.load(subnet);
    folder.save(subnet, folder.notes());
    return scratch.path() + "/";
  }();
  return format == 1 ? kReleased : kRewritten;
}

void open_changed_file(u32 format, bool is_head, ByteView changes) {
  static std::array<test::Scratch, 2> scratches;
  test::Scratch& scratch = scratches.at(format - 1);
  for (const std::string& file : {std::string("head"), "data-" + std::to_string(format)}) {
    const std::string original = read_file(folder_of_format(format) + file);
    scratch.write(file, text_of(changed(bytes_of(original), (file == "head") == is_head ? changes : ByteView())));
  }
  StateFolder folder(scratch.path(), StateFolder::Access::read);
  Subnet subnet(folder.options());
  folder.load(subnet);
  folder.verify();
  static const std::string kFirstHash = subnet.state_hash();
  expect(subnet.state_hash() == kFirstHash, "damage went unnoticed");
}

/// What a folder holds beneath its checksums.
struct Unpacked {
  explicit Unpacked(u32 format)
      : head(read_file(folder_of_format(format) + "head")),
        data(std::make_shared<runtime::DataFile>(runtime::File::open_folder(folder_of_format(format))
                                                     ->open("data-" + std::to_string(format), O_RDONLY)
                                                     .value())) {
    runtime::Head decoded;
    if (format != 1) commit = data->read_blob(runtime::decode_head(bytes_of(head)).last_commit);
    const runtime::Commit whole =
        format == 1 ? runtime::format_1::decode_head(bytes_of(head), decoded) : runtime::decode_commit(commit);
    for (const auto& [key, entry] : whole.changes) {
      runtime::Record& record = (runtime::is_of_checkpoint(key) ? records : others)[key];
      record.bytes = data->read_blob(entry->place);
      for (const runtime::IndexEntry::Memory& memory : entry->memories) record.memories.push_back(data->memory(memory));
    }
  }

  std::string head;
  std::shared_ptr<runtime::DataFile> data;
  Bytes commit;
  runtime::Records records;
  runtime::Records others;
};

const Unpacked& unpacked(u32 format) {
  static const std::array kFolders{Unpacked(1), Unpacked(2)};
  return kFolders.at(format - 1);
}

void decode_changed_record(u32 format, u8 which, ByteView changes) {
  const Unpacked& folder = unpacked(format);
  runtime::Records records = folder.records;
  Bytes& record = std::next(records.begin(), static_cast<int>(which % records.size()))->second.bytes;
  record = changed(record, changes);
  const auto read_blob = [&](const runtime::Hash& hash) {
    const auto found = folder.others.find(runtime::key_of_blob(hash));
    if (found == folder.others.end()) throw Error("a record is missing");
    return found->second.bytes;
  };
  static const SubnetOptions kOptions = runtime::Storage(kReleased, false).options();
  SubnetOptions options = kOptions;
  runtime::SubnetState state(options);
  state.restore(format == 1 ? runtime::format_1::from_records(records, read_blob, options.code, {})
                            : runtime::from_records(records, read_blob, options.code),
                nullptr);
  runtime::for_each_change(nullptr, *state.save(),
                           [](const auto& /*key*/, const auto* /*before*/, const auto* /*after*/) {});
}

/// A head ends in its checksum.
void decode_changed_head(ByteView changes) {
  const std::string& original = unpacked(1).head;
  Bytes head = changed(bytes_of(original).first(original.size() - sizeof(u64)), changes);
  const auto checksum = std::bit_cast<std::array<u8, sizeof(u64)>>(runtime::checksum_of(head));
  head.insert(head.end(), checksum.begin(), checksum.end());
  runtime::Head decoded;
  if (runtime::version_of_head(head)) runtime::format_1::decode_head(head, decoded);
}

}  // namespace

void fuzz(tally::ByteView given) {
  // The corpus is in hexadecimal.
  const Bytes input = text_of(given).starts_with("0x") ? from_hex(text_of(given)) : Bytes(given.begin(), given.end());
  if (input.empty()) return;
  const ByteView changes = ByteView(input).subspan(1);
  const u32 format = 1 + input[0] / 6 % 2;
  switch (input[0] % 6) {
    case 0: return open_changed_file(format, true, changes);
    case 1: return open_changed_file(format, false, changes);
    case 2: return decode_changed_record(format, 0, changes);
    case 3: return decode_changed_record(format, 1 + input[0] / 12, changes);
    case 4: (format == 1 ? runtime::format_1::options_from_record : runtime::options_from_record)(changes); return;
    default:
      if (format == 1) return decode_changed_head(changes);
      runtime::decode_commit(changed(unpacked(format).commit, changes));
  }
}
