#include "runtime/storage/format_1.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "runtime/json/base64.hpp"
#include "runtime/storage/state_decoder.hpp"
#include "runtime/system/built_in.hpp"
#include "runtime/system/ledger.hpp"
#include "vm/support/text.hpp"

namespace tally::runtime {

/// The lists of fields that differ from today's. A map is in its holder's record, and all that a call or a task has
/// caused refers to one *root*, which has its totals.
struct StoredInFormat1 : Stored {
  using Stored::fields;

  static void fields(auto& a, SubnetOptions& x) {
    SubnetOptions of_program;
    a(x.code, x.counter_1, x.limits, of_program.echoed_prints, x.ranges, x.time, x.seed, x.messages_per_call,
      of_program.ingress_capacity, of_program.workers, of_program.slice_instructions, x.replica_version,
      of_program.beta_features);
  }
  static void fields(auto& a, Lineage& x) {
    x.ticket = a.next_root().ticket;
    a(x.parent, x.parent_call_context, x.chain, x.contexts);
  }
  static void fields(auto& a, Message& x) {
    a(x.kind, x.entry, x.is_runaway, x.to, x.origin, x.method, x.payload, x.lineage, x.cycles, x.first_round);
  }
  static void fields(auto& a, Checkpoint& x) {
    CommonState& common = x.common;
    a(common.time, common.counters);
    std::vector<Message> queue;
    for (auto count = a.template next<u64>(); count != 0; --count) {
      a(queue.emplace_back());
      queue.back().caused = a.last_root().messages;
    }
    u32 ingress = 0;
    a(ingress, common.calls, common.outcalls, common.host_subnets, common.closed_accounts);
    if (!queue.empty()) x.queue.insert(0, std::make_shared<const std::vector<Message>>(std::move(queue)));
  }
  static void fields(auto& a, CallTable& x) {
    for (auto count = a.template next<u64>(); count != 0; --count) {
      const auto ticket = a.template next<u64>();
      auto& root = a.next_root();
      root.ticket = ticket;
      x.owned_[ticket] = {++x.submissions_, root.instructions, a.template next<std::optional<Payload>>()};
    }
    a(x.tickets_);
  }
  static void fields(auto& a, HostSubnetState& x) {
    a(x.next_id);
    for (const Hash& module : a.template next<std::vector<Hash>>()) x.compiled[module] = true;
  }
  static void fields(auto& a, Log& x) {
    for (const LogRecord& record : a.template next<std::vector<LogRecord>>()) x.records_[record.index] = record;
    a(x.bytes_, x.next_index_);
    expect_encoded(x.is_consistent(), "a log is miscounted");
  }
  static void fields(auto& a, CanisterState& x) {
    a(x.id, x.subnet, x.settings, x.status, x.version, x.history, x.log, x.account, x.began_rich, x.rent_paid_until,
      x.timer, x.turn, x.low_memory_hook, x.is_hook_queued, x.certified_data, x.call_contexts, x.awaited_calls,
      x.awaited_by_callee, x.awaited_bytes, x.message_memory, x.calls_made, x.stop_requests, x.chunks, x.snapshots,
      x.snapshots_made);
  }

  /// For a response that the server had collected already.
  static void reopen(CallTable& calls, u64 ticket, Payload answer) { calls.owned_[ticket].answer = std::move(answer); }
};

namespace format_1 {
namespace {

using json::bytes_member;
using json::Json;
using json::list_member;
using json::number_member;
using json::principal_member;

struct HeadDecoder : Decoder<HeadDecoder, IndexFields> {};

class OldDecoder : public StateDecoder<OldDecoder, StoredInFormat1> {
 public:
  struct Root {
    u64 instructions = 0;
    std::shared_ptr<u64> messages{};
    u64 ticket = 0;
  };

  using StateDecoder::get;
  using StateDecoder::StateDecoder;
  template <typename Key, typename Value>
  void get(SharedMap<Key, Value>& map) {
    for (auto& [key, value] : next<std::map<Key, Value>>()) map.insert(key, std::move(value));
  }

  /// A root has a number, and its totals follow its first mention.
  Root& next_root() {
    last_ = next<u64>();
    expect_encoded(last_ <= mentioned_, "a message belongs to no call");
    if (last_ == roots_.size()) roots_.emplace_back();
    if (last_ == mentioned_) {
      ++mentioned_;
      roots_[last_].instructions = next<u64>();
      roots_[last_].messages = std::make_shared<u64>(next<u64>());
    }
    return roots_[last_];
  }
  Root& last_root() { return roots_[last_]; }
  /// The roots keep their tickets.
  void start_again() { mentioned_ = 0; }

 private:
  std::deque<Root> roots_;
  u64 mentioned_ = 0;
  u64 last_ = 0;
};

constexpr const char* kServerKey = "server";

/// Null if they are not the server's, which any text that an embedder has saved may be.
Json servers_notes(ByteView notes) {
  const Json all = Json::parse(text_of(notes), nullptr, false);
  return all.is_object() && all.contains(kServerKey) && all[kServerKey].contains("calls") ? all : Json();
}

void publish_submitted_call(const Json& call, CommonState& common) {
  const auto ticket = static_cast<u64>(number_member(call, "ticket"));
  if (const Json* response = json::optional_member(call, "response")) {
    StoredInFormat1::reopen(
        common.calls, ticket,
        response->contains("reply")
            ? Payload{bytes_member(*response, "reply")}
            : Payload::rejected(static_cast<ErrorCode>(number_member(*response, "error_code", 0xffff)),
                                json::text_member(*response, "message")));
  }
  CallRequest request{.sender = principal_member(call, "sender")};
  std::memcpy(request.id.data(), &ticket, sizeof ticket);
  common.calls.publish(ticket, request, 0, common.time);
}

Hash hash_member(const Json& object, const char* name) {
  const Bytes bytes = bytes_member(object, name);
  if (bytes.size() != sizeof(Hash)) json::mistyped(name, "a hash");
  return hash_in(bytes);
}

void publish_agents_call(const Json& call, CommonState& common) {
  const CallRequest request{hash_member(call, "id"), principal_member(call, "sender"),
                            principal_member(call, "canister"), principal_member(call, "effective_id"),
                            static_cast<u64>(number_member(call, "expiry"))};
  common.calls.publish(static_cast<u64>(number_member(call, "ticket")), request, 0, common.time);
}

Store store_of_ledger(const Json& saved, const Json& payers) {
  Store store;
  Ledger ledger(store, {});
  for (const Json& entry : list_member(saved, "balances"))
    ledger.mint(checked_account(bytes_member(entry, "account")),
                parse_whole_number(json::text_member(entry, "amount")));
  for (const Json& entry : list_member(saved, "recent"))
    ledger.remember(number_member(entry, "created_at"), hash_member(entry, "fingerprint"),
                    number_member(entry, "block"));
  for (const Json& entry : payers)
    ledger.note_payer(number_member(entry, "block"), checked_account(bytes_member(entry, "account")));
  ledger.set_blocks(number_member(saved, "blocks"));
  return store;
}

void restore_built_ins(const Json& saved, Checkpoint& checkpoint, const CodeOptions& code) {
  for (const BuiltIn* built_in : built_ins()) {
    std::shared_ptr<const SavedCanister>* found = checkpoint.roster.canisters.edit(built_in->id);
    // This method marked a stand-in that the user had not replaced.
    if (found == nullptr || !(*found)->image || (*found)->image->program->find_method("built_into_tally") == nullptr)
      continue;
    SavedCanister canister = **found;
    canister.state.is_built_in = true;
    if (built_in == &icp_ledger()) canister.state.store = store_of_ledger(json::member(saved, "icp"), Json::array());
    if (built_in == &cycles_ledger())
      canister.state.store = store_of_ledger(json::member(saved, "cycles"), list_member(saved, "payers"));
    complete(canister, code);
    *found = std::make_shared<const SavedCanister>(std::move(canister));
  }
}

void take_over_from_server(const Json& server, Checkpoint& checkpoint, const CodeOptions& code) try {
  // They are listed newest first.
  const Json& calls = list_member(server, "calls");
  std::for_each(calls.rbegin(), calls.rend(),
                [&](const Json& call) { publish_submitted_call(call, checkpoint.common); });
  if (json::optional_member(server, "requests") != nullptr) {
    for (const Json& call : list_member(server, "requests")) publish_agents_call(call, checkpoint.common);
  }
  if (const Json* saved = json::optional_member(server, "system_canisters"))
    restore_built_ins(*saved, checkpoint, code);
} catch (const Error& error) {
  throw BadEncoding(fmt::format("the notes of the state cannot be read: {}", error.what()));
}

}  // namespace

Commit decode_head(ByteView bytes, Head& head) {
  std::map<Hash, Place> blobs;
  std::array<Hash, 3> named{};
  std::vector<std::pair<Hash, std::vector<IndexEntry::Memory>>> canisters;
  HeadDecoder().decode(body_of_head(bytes), head.generation, head.data_bytes, blobs, named[0], named[1], named[2],
                       canisters);
  Commit commit;
  if (head.generation == 0) return commit;
  for (const auto& [hash, place] : blobs) commit.changes[key_of_blob(hash)] = {place};
  const auto name = [&](const RecordKey& key, const Hash& hash, std::vector<IndexEntry::Memory> memories = {}) {
    expect_encoded(blobs.contains(hash), "a record is missing");
    commit.changes[key] = {blobs.at(hash), std::move(memories)};
  };
  name(kOptionsKey, named[0]);
  name(kNotesKey, named[1]);
  name("", named[2]);
  for (std::size_t i = 0; i < canisters.size(); ++i)
    name(fmt::format("\1{:08}", i), canisters[i].first, canisters[i].second);
  return commit;
}

SubnetOptions options_from_record(ByteView record) {
  SubnetOptions options;
  OldDecoder({}, {}).decode(record, options);
  return options;
}

Checkpoint from_records(const Records& records, const BlobReader& read_blob, const CodeOptions& code, ByteView notes) {
  OldDecoder decoder(read_blob, code);
  Checkpoint checkpoint{};
  // The queue comes before the calls, so only a second reading finds its messages' tickets known.
  for (int reading = 0; reading < 2; ++reading) {
    checkpoint = {code.costs, {}, {}, {}};
    decoder.start_again();
    decoder.decode_record(records.at(""), checkpoint);
  }
  for (const auto& [key, record] : records) {
    if (key.empty()) continue;
    std::shared_ptr<const SavedCanister> canister;
    decoder.decode_record(record, canister);
    checkpoint.roster.canisters[canister->state.id] = canister;
  }
  if (const Json all = servers_notes(notes); !all.is_null()) take_over_from_server(all[kServerKey], checkpoint, code);
  return checkpoint;
}

Bytes without_what_has_moved(ByteView notes) {
  Json all = servers_notes(notes);
  if (all.is_null()) return {notes.begin(), notes.end()};
  for (const char* key : {"calls", "requests", "system_canisters"}) all[kServerKey].erase(key);
  const std::string text = json::to_text(all);
  return {text.begin(), text.end()};
}

}  // namespace format_1
}  // namespace tally::runtime
