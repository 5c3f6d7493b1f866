// Any bytes as changes to a state folder of the released format. Each change is three bytes: a place, and a new value.
//
// The checksums refuse nearly every change to the files, and so would hide the decoders from the fuzzer. The same
// changes are therefore also made to the records beneath the checksums.
#include <bit>

#include "runtime/storage/records.hpp"
#include "runtime/storage/storage.hpp"
#include "tally/state_folder.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/scratch.hpp"
#include "vm/support/file.hpp"
#include "vm/support/text.hpp"

namespace {

using namespace tally;

constexpr const char* kReleased = TALLY_SOURCE_DIR "/tests/tools/released/format-1/state/";

struct Blobs final : runtime::BlobStore {
  void put(const runtime::Hash& hash, ByteView bytes) override { by_hash[hash] = Bytes(bytes.begin(), bytes.end()); }

  std::map<runtime::Hash, Bytes> by_hash;
};

Bytes changed(ByteView original, ByteView changes) {
  Bytes bytes(original.begin(), original.end());
  for (; changes.size() >= 3; changes = changes.subspan(3))
    bytes[(changes[0] * 256U + changes[1]) % bytes.size()] = changes[2];
  return bytes;
}

void open_changed_file(const std::string& name, ByteView changes) {
  static test::Scratch scratch;
  for (const std::string file : {"head", "data-1"}) {
    const std::string original = read_file(kReleased + file);
    scratch.write(file, text_of(changed(bytes_of(original), file == name ? changes : ByteView())));
  }
  StateFolder folder(scratch.path(), StateFolder::Access::read);
  Subnet subnet(folder.options());
  folder.load(subnet);
  folder.verify();
  static const std::string kFirstHash = subnet.state_hash();
  expect(subnet.state_hash() == kFirstHash, "damage went unnoticed");
}

void decode_changed_record(bool is_common, ByteView changes) {
  static runtime::Storage storage(kReleased, false);
  static const CodeOptions kCode = storage.options().code;
  static Blobs blobs;
  static const runtime::Records kRecords = runtime::to_records(storage.load(kCode), blobs);

  runtime::Records records = kRecords;
  Bytes& record = is_common ? records.common : records.canisters.at(0).bytes;
  record = changed(record, changes);
  const auto read_blob = [](const runtime::Hash& hash) {
    if (!blobs.by_hash.contains(hash)) throw Error("a record is missing");
    return blobs.by_hash.at(hash);
  };
  SubnetOptions options = storage.options();
  runtime::SubnetState state(options);
  state.restore(runtime::from_records(records, read_blob, kCode), nullptr);
  Blobs unused;
  runtime::to_records(*state.save(), unused);
}

}  // namespace

void fuzz(tally::ByteView given) {
  // The corpus is in hexadecimal.
  const Bytes input = text_of(given).starts_with("0x") ? from_hex(text_of(given)) : Bytes(given.begin(), given.end());
  if (input.empty()) return;
  const ByteView changes = ByteView(input).subspan(1);
  switch (input[0] % 6) {
    case 0: return open_changed_file("head", changes);
    case 1: return open_changed_file("data-1", changes);
    case 2: return decode_changed_record(true, changes);
    case 3: return decode_changed_record(false, changes);
    case 4: runtime::options_from_record(changes); return;
    default: {
      // The head ends in its checksum.
      const std::string original = read_file(std::string(kReleased) + "head");
      Bytes head = changed(bytes_of(original).first(original.size() - sizeof(u64)), changes);
      const auto checksum = std::bit_cast<std::array<u8, sizeof(u64)>>(runtime::checksum_of(head));
      head.insert(head.end(), checksum.begin(), checksum.end());
      if (runtime::version_of_head(head)) runtime::decode_head(head);
    }
  }
}
