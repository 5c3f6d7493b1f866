// What travels between users, canisters and the system.
#pragma once

#include <fmt/core.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/state/ledger.hpp"
#include "tally/record.hpp"
#include "vm/support/integers.hpp"

namespace tally::runtime {

inline constexpr u64 kSecond = 1'000'000'000;

/// An argument, a reply or a reject.
struct Payload {
  Bytes bytes{};
  std::optional<Reject> reject{};

  /// The size that it is priced by. A reject has one byte for its code.
  [[nodiscard]] u64 priced_bytes() const { return reject ? reject->message.size() + 1 : bytes.size(); }

  static Payload rejected(ErrorCode error, std::string message) {
    return {.reject = Reject{error, std::move(message)}};
  }
};

/// The calls that led to a message, as a list from the innermost. It becomes TrapReport::call_chain.
struct Chain {
  CallStep step;
  std::shared_ptr<const Chain> outer;
  u32 length = 1;

  /// Adds an innermost call. A chain that has grown long loses its outermost calls.
  static std::shared_ptr<const Chain> extend(std::shared_ptr<const Chain> outer, CallStep step);
  /// The chain's calls, outermost first.
  static std::vector<CallStep> steps(const Chain* innermost);
};

/// Where a message comes from, for counting and for reports.
struct Lineage {
  /// That of the user's call which led to it; 0 if the system began the chain.
  u64 ticket = 0;
  /// What MessageRecord's fields of the same names report.
  u64 parent = 0;
  u64 parent_call_context = 0;
  std::shared_ptr<const Chain> chain{};
  /// Under Counter1::call_graph, each canister's innermost call context on this chain.
  std::vector<std::pair<Principal, u64>> contexts{};
};

/// The fields of tally::Call that few calls have, kept apart so that an Origin stays small.
struct UserDetails {
  std::optional<Principal> effective_id;
  Bytes sender_info;
  Bytes sender_info_signer;
};

/// Who asked, and where the answer goes.
struct Origin {
  enum class Kind : u8 { system, user, canister };

  Kind kind = Kind::system;
  /// Whether the call leaves the canisters of the caller's subnet. Only PocketIC's rounds set it.
  bool is_remote = false;
  Principal caller{};
  /// The user's ticket, or the caller's number for its call.
  u64 token = 0;
  u64 deadline = 0;
  /// If the caller is a canister, its version when it made the call.
  u64 caller_version = 0;
  std::shared_ptr<const UserDetails> details{};
};

/// A failure of the callee as its caller sees it: a canister gets the error's code in front of the text.
Payload failure_for(const Origin& caller, Reject failure);
/// Cuts the middle out of a reject that is too long for a canister.
void shorten(std::string& message);

struct Message {
  enum class Kind : u8 { request, response, task };

  Kind kind = Kind::request;
  /// The entry point that a task runs.
  Entry entry = Entry::update;
  /// Whether the call or task that began its chain has caused more messages than it may.
  bool is_runaway = false;
  /// The receiver. That of a response is `origin.caller`.
  Principal to{};
  Origin origin{};
  std::string method{};
  Payload payload{};
  Lineage lineage{};
  /// Attached to a request, or refunded with a response.
  Purse cycles{};
  /// Under PocketIC's rounds, the number of the first round that may deliver it.
  u64 first_round = 0;
  /// How many messages that call or task has caused. They all share the count, and have it only while they are queued.
  /// It is null for the first of them.
  std::shared_ptr<u64> caused{};

  static Message response(const Origin& origin, Payload payload, Purse refund, u64 ticket) {
    if (payload.reject && origin.kind == Origin::Kind::canister) shorten(payload.reject->message);
    return {.kind = Kind::response,
            .to = origin.caller,
            .origin = origin,
            .payload = std::move(payload),
            .lineage = {ticket},
            .cycles = std::move(refund)};
  }
  static Message task(const Principal& canister, Entry entry, u64 ticket = 0);

  /// The response to this request, which takes the attached cycles back with it.
  [[nodiscard]] Message respond(Payload answer) {
    return response(origin, std::move(answer), std::move(cycles), lineage.ticket);
  }
  [[nodiscard]] bool is_ingress() const { return kind == Kind::request && origin.kind == Origin::Kind::user; }
  [[nodiscard]] bool is_low_memory_hook() const { return kind == Kind::task && entry == Entry::on_low_wasm_memory; }
  [[nodiscard]] bool is_for_management() const { return kind == Kind::request && to.bytes().empty(); }
};

/// Thrown on the way into a canister, or inside the management canister, to reject the call.
struct Refusal {
  Reject reject;
};

template <typename... Args>
[[noreturn]] void refuse(ErrorCode error, fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal{{error, fmt::format(format, std::forward<Args>(args)...)}};
}

}  // namespace tally::runtime
