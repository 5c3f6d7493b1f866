// From the nodes' answers to an outcall's response: the transform, consensus, and the timeout.
#include <algorithm>
#include <cassert>

#include "runtime/management/outcalls.hpp"
#include "runtime/management/replies.hpp"
#include "runtime/state/limits.hpp"
#include "vm/support/text.hpp"

namespace tally::runtime {
namespace {

using candid::Value;
using Replication = HttpRequest::Replication;

Value to_value(const HttpResponse& response) {
  const auto header_value = [](const HttpHeader& header) {
    return Value::record({{"name", Value::text(header.name)}, {"value", Value::text(header.value)}});
  };
  return Value::record({{"status", Value::nat(response.status)},
                        {"body", Value::blob(response.body)},
                        {"headers", vec_of(response.headers, header_value)}});
}

/// A reject with this code. A canister sees only the hundreds of an error code, so any error in that hundred will do.
Payload rejected(RejectCode code, std::string message) {
  return Payload::rejected(static_cast<ErrorCode>(100 * static_cast<u16>(code) + 1), std::move(message));
}

Payload flexible_error(const char* kind, std::string_view message) {
  const Value error = Value::record({{"global_error", Value::some(Value::variant(kind, Value::reserved()))},
                                     {"node_details", Value::vec({})},
                                     {"message", Value::text(message)}});
  return typed_reply("flexible_result", Value::variant("err", error));
}

/// What a node proposes as the response: its answer after the checks of size and the transform.
struct Share {
  Payload response;
  /// What the node has used to make it.
  abi::OutcallUsage usage;
};

/// The response that the shares decide, and the shares that go into it.
struct Verdict {
  Payload response;
  u32 delivered = 0;
  u64 delivered_bytes = 0;
};

/// Decides one pending outcall.
class Decision {
 public:
  Decision(Driver& driver, u64 id) : driver_(driver), outcall_(pending(driver.subnet(), id)) {}

  [[nodiscard]] const HttpRequest& request() const { return outcall_.request; }

  Share share_of(const HttpAnswer& answer) {
    Share share{{}, usage_of(outcall_)};
    share.response = checked_and_transformed(answer, share.usage);
    share.usage.transformed_response_bytes = share.response.priced_bytes();
    return share;
  }

  /// Posts the response, unless the shares are too few to decide it. An outcall that is not replicated has one share.
  void conclude(const std::vector<Share>& shares) {
    std::optional<Verdict> verdict;
    switch (request().replication) {
      case Replication::full: verdict = agreed(shares); break;
      case Replication::none:
        assert(shares.size() == 1);
        verdict = {shares[0].response, 1, shares[0].response.priced_bytes()};
        break;
      case Replication::flexible: verdict = gathered(shares);
    }
    if (!verdict) return;

    SubnetState& subnet = driver_.subnet();
    if (request().is_pay_as_you_go && !pay_for(shares, *verdict)) {
      constexpr std::string_view kMessage = "Out of cycles: those attached to the outcall do not pay for its response";
      verdict->response = request().replication == Replication::flexible
                              ? flexible_error("out_of_cycles", kMessage)
                              : rejected(RejectCode::sys_transient, std::string(kMessage));
    }
    subnet.post(outcall_.call.respond(std::move(verdict->response)));
    subnet.outcalls().take(u64{request().id});
  }

 private:
  static Outcall& pending(SubnetState& subnet, u64 id) {
    Outcall* found = subnet.outcalls().edit(id);
    if (found == nullptr) throw Error(fmt::format("no HTTPS outcall with the id {} is pending", id));
    return *found;
  }

  Payload checked_and_transformed(const HttpAnswer& answer, abi::OutcallUsage& usage) {
    if (const auto* failure = std::get_if<HttpFailure>(&answer)) return rejected(failure->code, failure->message);
    const auto& response = std::get<HttpResponse>(answer);
    const u64 most = request().max_response_bytes.value_or(limits::kHttpBytes);
    const u64 bytes = size_of(response.headers, response.body);
    usage.raw_response_bytes = std::min(bytes, most);
    if (bytes > most)
      return rejected(RejectCode::sys_fatal, fmt::format("Http body exceeds size limit of {} bytes.", most));
    if (const auto limit = broken_limit(response.headers, response.body))
      return rejected(RejectCode::sys_fatal, *limit);

    Canister* canister = driver_.subnet().find(request().canister);
    if (!outcall_.transform || canister == nullptr || !canister->execution_state)
      return typed_reply("http_response", to_value(response));
    Payload share = transform(*canister, response, usage);
    if (share.bytes.size() <= most) return share;
    return rejected(RejectCode::sys_fatal, fmt::format("Transformed http response exceeds limit: {}", most));
  }

  Payload transform(Canister& canister, const HttpResponse& response, abi::OutcallUsage& usage) {
    const auto& [name, context] = *outcall_.transform;
    const Program::Export* method = canister.execution_state->program->find_method(name);
    if (method == nullptr || method->kind != Entry::query) {
      return {.reject = canister.blame(
                  {ErrorCode::canister_method_not_found, fmt::format("Canister has no query method '{}'.", name)})};
    }
    CallContext call;
    call.method = name;
    call.lineage = outcall_.call.lineage;
    const Payload input = typed_reply(
        "transform_argument", Value::record({{"response", to_value(response)}, {"context", Value::blob(context)}}));
    Executor& executor = driver_.run({&canister, canister.execution_state.get(), &call, &input},
                                     {.entry = Entry::transform,
                                      .replicated = false,
                                      .function = method->function,
                                      .limit = canister.host_subnet.limits.query});
    usage.transform_instructions = driver_.finish(call.lineage.ticket);
    if (executor.failure()) return {.reject = canister.blame(*executor.failure())};
    return executor.effects().answer.value_or(
        Payload::rejected(ErrorCode::canister_did_not_reply, "The transform did not reply"));
  }

  /// All but the nodes that may be faulty must have the same share.
  [[nodiscard]] Verdict agreed(const std::vector<Share>& shares) const {
    const u32 quorum = abi::quorum_of(request().nodes);
    std::map<Hash, u32> counts;
    for (const auto& [share, usage] : shares) {
      const Hash hash =
          sha256(share.reject ? bytes_of(fmt::format("{} {}", name_of(share.reject->code()), share.reject->message))
                              : ByteView(share.bytes));
      u32& count = counts[hash];
      ++count;
      if (count == quorum) return {share, 1, share.priced_bytes()};
    }
    std::string hashes;
    for (const auto& [hash, count] : counts)
      hashes += fmt::format("{}[{}: {}]", hashes.empty() ? "" : ", ", to_hex(hash), count);
    return {rejected(
        RejectCode::sys_transient,
        fmt::format(
            "No consensus could be reached. Replicas had different responses. Details: request_id: {}, hashes: {}",
            request().id, hashes))};
  }

  /// The caller gets the smallest replies, as many as it asked for and as fit in a response.
  [[nodiscard]] std::optional<Verdict> gathered(const std::vector<Share>& shares) const {
    std::vector<ByteView> fit;
    for (const auto& [share, usage] : shares) {
      if (!share.reject && is_response(share)) fit.emplace_back(share.bytes);
    }
    const std::size_t rejects = shares.size() - fit.size();
    if (rejects > request().nodes - request().min_responses) {
      return Verdict{
          flexible_error("too_many_rejects", fmt::format("Too many rejects: {} responses are rejects", rejects))};
    }
    if (fit.size() < request().min_responses) return std::nullopt;

    std::ranges::stable_sort(fit, {}, &ByteView::size);
    candid::Values replies;
    u64 bytes = 0;
    for (const ByteView reply : fit) {
      if (replies.size() == request().max_responses || bytes + reply.size() > abi::limits::kPayloadBytes) break;
      bytes += reply.size();
      replies.push_back(candid::decode(reply).at(0));
    }
    const u32 count = replies.size();
    if (count < request().min_responses)
      return Verdict{flexible_error("responses_too_large", "The responses are too large")};
    return Verdict{typed_reply("flexible_result", Value::variant("ok", Value::vec(std::move(replies)))), count, bytes};
  }

  /// Whether a share is an `http_response`. A transform may reply with anything.
  static bool is_response(const Payload& share) try {
    const candid::Values values = candid::decode(share.bytes);
    return !values.empty() && !typed_reply("http_response", values[0]).reject;
  } catch (const Error&) {
    return false;
  }

  /// Charges a pay-as-you-go outcall for what it has used. Gives false if the attached cycles did not cover that.
  bool pay_for(const std::vector<Share>& shares, const Verdict& verdict) {
    const HostSubnet* host_subnet = driver_.subnet().topology().find(request().subnet);
    if (host_subnet == nullptr) return true;
    Cycles fee = host_subnet->tariff.outcall_delivery(usage_of(outcall_), verdict.delivered, verdict.delivered_bytes);
    for (const Share& share : shares) fee += host_subnet->tariff.outcall_node(share.usage);
    Purse& attached = outcall_.call.cycles;
    const bool is_covered = attached.amount() >= fee;
    driver_.subnet().account_of(request().canister).charge(attached, fee, CyclesCause::outcalls);
    return is_covered;
  }

  Driver& driver_;
  Outcall& outcall_;
};

}  // namespace

void answer_outcall(Driver& driver, u64 id, const HttpAnswer& answer) {
  Decision decision(driver, id);
  const u32 askers = decision.request().replication == Replication::none ? 1 : decision.request().nodes;
  decision.conclude(std::vector<Share>(askers, decision.share_of(answer)));
}

void answer_outcall_by_node(Driver& driver, u64 id, std::span<const HttpAnswer> answers) {
  Decision decision(driver, id);
  const HttpRequest& request = decision.request();
  if (answers.size() > request.nodes || (answers.empty() && request.replication != Replication::flexible))
    throw Error(
        fmt::format("the outcall {} takes from 1 to {} answers, and got {}", id, request.nodes, answers.size()));
  if (request.replication == Replication::none) answers = answers.first(1);
  std::vector<Share> shares;
  for (const HttpAnswer& answer : answers) shares.push_back(decision.share_of(answer));
  decision.conclude(shares);
}

void time_out_outcalls(SubnetState& subnet) {
  SharedMap<u64, Outcall>& outcalls = subnet.outcalls();
  // Their ids rise with their times.
  while (!outcalls.empty() && subnet.time() - outcalls.begin()->second.time > limits::kOutcallSeconds * kSecond) {
    Outcall outcall = outcalls.take(u64{outcalls.begin()->first}).value();
    subnet.post(outcall.call.respond(outcall.request.replication == Replication::flexible
                                         ? flexible_error("timeout", "Flexible HTTP request timed out")
                                         : rejected(RejectCode::sys_transient, "Canister http request timed out")));
  }
}

}  // namespace tally::runtime
