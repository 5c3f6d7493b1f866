#include "tools/server/gateway/canister_site.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "tally/candid.hpp"
#include "tools/server/gateway/response_verification.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

using candid::Value;

constexpr int kMostChunks = 1000;
/// A longer stream is passed on without being verified, as the network's gateways do.
constexpr int kVerifiedChunks = 4;
constexpr std::size_t kBodyBytes = std::size_t{512} << 20;
constexpr std::size_t kHeaderBytes = 64 << 10;
constexpr std::chrono::seconds kPatienceForUpdate{300};
constexpr std::chrono::seconds kBetweenLooksForStop{1};

/// These headers are about one connection, and the gateway writes its own.
constexpr std::string_view kConnectionHeaders[] = {"connection", "content-length", "keep-alive", "transfer-encoding",
                                                   "upgrade"};

Bytes encoded(const Request& request, bool is_query) {
  static const candid::Types kRequest = candid::Interface().types(
      "(record { method : text; url : text; headers : vec record { text; text }; body : blob; "
      "certificate_version : opt nat16 })");
  candid::Values headers;
  for (const HttpHeader& header : request.headers) {
    std::string value = header.value;
    const std::string name = lower_case(header.name);
    // The network's gateways add this, since version 1 can certify only one encoding.
    if (name == "accept-encoding" && lower_case(value).find("identity") == std::string::npos) value += ", identity";
    headers.push_back(Value::tuple({Value::text(name), Value::text(value)}));
  }
  const Value record =
      Value::record({{"method", Value::text(request.method)},
                     {"url", Value::text(request.target)},
                     {"headers", Value::vec(std::move(headers))},
                     {"body", Value::blob(bytes_of(request.body))},
                     {"certificate_version", is_query ? Value::some(Value::nat16(2)) : Value::none()}});
  return candid::encode({record}, kRequest);
}

/// What the network's gateways answer when a canister fails, or gives what they cannot use.
constexpr int kUnavailable = 503;

Value first_value(const Response& response, std::string_view method) {
  if (const std::optional<Reject>& reject = response.reject) {
    const bool lacks_site = reject->error == ErrorCode::canister_method_not_found && method == "http_request";
    const char* advice = lacks_site ? "\nThis canister serves no pages. Open the one that has your frontend, or call "
                                      "this one with an agent or in Candid UI."
                                    : "";
    throw HttpError(reject->code() == RejectCode::destination_invalid && !lacks_site ? 404 : kUnavailable,
                    fmt::format("The call of {:.200} was rejected: {}{}", method, reject->message, advice));
  }
  candid::Values values = candid::decode(response.reply);
  if (values.empty()) throw Error("the reply has no value");
  return std::move(values.front());
}

/// An empty vector need not have the type of a blob.
void append_body(Reply& reply, const Value& body) {
  if (body.kind() == candid::Kind::vec && body.items().empty()) return;
  reply.body += text_of(body.as_blob());
  if (reply.body.size() > kBodyBytes) throw Error(fmt::format("the body has more than {} bytes", kBodyBytes));
}

Reply first_part_of(const Value& response) {
  constexpr std::uint64_t kFirstFinalStatus = 200;
  constexpr std::uint64_t kLastStatus = 999;
  if (response.field("status_code").kind() != candid::Kind::nat16) throw Error("its status_code is no nat16");
  const std::uint64_t status = response.field("status_code").as_nat64();
  if (status < kFirstFinalStatus || status > kLastStatus)
    throw Error(fmt::format("{} is no status of a response", status));
  Reply reply{static_cast<int>(status)};
  std::size_t bytes = 0;
  for (const Value& pair : response.field("headers").items()) {
    const HttpHeader& header =
        reply.headers.emplace_back(HttpHeader{pair.field(0U).as_text(), pair.field(1U).as_text()});
    if (!is_well_formed(header))
      throw Error(fmt::format("the header '{:.100}' has a character that HTTP forbids", printable(header.name)));
    bytes += header.name.size() + header.value.size() + std::string_view(": \r\n").size();
    if (bytes > kHeaderBytes) throw Error(fmt::format("the headers have more than {} bytes", kHeaderBytes));
  }
  append_body(reply, response.field("body"));
  return reply;
}

struct ContentRange {
  /// Reads "bytes FIRST-LAST/TOTAL".
  explicit ContentRange(const Reply& part) {
    const std::string* header = find_header(part.headers, "Content-Range");
    std::string_view rest = header != nullptr ? std::string_view(*header) : "";
    const auto number_after = [&](std::string_view mark, std::uint64_t& number) {
      if (!rest.starts_with(mark)) return false;
      const auto [end, error] = std::from_chars(rest.data() + mark.size(), rest.data() + rest.size(), number);
      rest.remove_prefix(end - rest.data());
      return error == std::errc{};
    };
    std::uint64_t last = 0;
    if (part.status != 206 || !number_after("bytes ", first) || !number_after("-", last) || !number_after("/", total) ||
        part.body.empty() || last < first || last >= total || last - first + 1 != part.body.size())
      throw Error("a part of the body lacks status 206, or a Content-Range that fits it");
  }

  std::uint64_t first = 0;
  std::uint64_t total = 0;
};

/// The calls to a canister that answer one HTTP request. Other requests may run between them, as on the network.
class Visit {
 public:
  Visit(Instance& instance, const Destination& destination, std::stop_token stop)
      : instance_(instance),
        stop_(std::move(stop)),
        is_raw_(destination.is_raw),
        verifier_{destination.canister.value()} {}

  /// Asks by a query, and again by an update if the canister says so. It then fetches any further chunks, and verifies
  /// the result.
  Reply response_to(const Request& request) {
    Value response = query("http_request", encoded(request, true));
    const Value* upgrade = response.optional_field("upgrade");
    const bool is_update = upgrade != nullptr && upgrade->as_bool();
    if (is_update) response = update("http_request_update", encoded(request, false));
    Reply reply = first_part_of(response);
    const Value* strategy = response.optional_field("streaming_strategy");
    const int chunks = strategy != nullptr ? append_stream(reply, strategy->field("Callback")) : 0;
    if (!is_raw_ && !is_update && chunks <= kVerifiedChunks) verify(request, reply);
    return reply;
  }

  /// A canister may answer for a large file with its first range. The client gets the whole.
  void append_ranges(Request request, Reply& reply) {
    const ContentRange whole(reply);
    if (whole.first != 0) throw Error("the first range does not begin the body");
    if (whole.total > kBodyBytes) throw Error(fmt::format("the body is too large: the limit is {} bytes", kBodyBytes));
    request.headers.push_back({"Range", ""});
    for (int parts = 0; reply.body.size() < whole.total; ++parts) {
      if (parts == kMostChunks) throw Error(fmt::format("the body has more than {} ranges", kMostChunks));
      request.headers.back().value = fmt::format("bytes={}-", reply.body.size());
      const Reply part = response_to(request);
      const ContentRange range(part);
      if (range.first > reply.body.size() || range.first + part.body.size() <= reply.body.size() ||
          range.total != whole.total)
        throw Error("a range is not the one that was asked for");
      reply.body.append(part.body, reply.body.size() - range.first);
    }
    reply.status = 200;
    std::erase_if(reply.headers,
                  [](const HttpHeader& header) { return equals_ignoring_case(header.name, "Content-Range"); });
  }

 private:
  Value query(const std::string& method, Bytes arg) {
    const Call call{verifier_.canister, method, std::move(arg)};
    Response response;
    instance_.calls().watch(call, CallKind::query, [&](CallNumber number) {
      instance_.perform([&] {
        response = instance_.query(call, number);
        verifier_.time = instance_.subnet().time();
      });
    });
    return first_value(response, method);
  }

  Value update(const std::string& method, Bytes arg) {
    const Call call{verifier_.canister, method, std::move(arg)};
    std::variant<RequestId, Reject> submitted;
    std::optional<Response> response;
    const auto has_ended = [&] {
      if (const Reject* refusal = std::get_if<Reject>(&submitted)) response = Response{*refusal, {}};
      if (response) return true;
      const std::optional<RequestStatus> status = instance_.subnet().request_status(std::get<RequestId>(submitted));
      if (!status) throw Error("so many later calls have come that this one is forgotten");
      if (status->response) response = *status->response;
      return response.has_value();
    };
    const auto deadline = std::chrono::steady_clock::now() + kPatienceForUpdate;
    bool is_answered = instance_.calls().watch(call, CallKind::update, [&](CallNumber number) {
      return instance_.await([&] { submitted = instance_.submit(call, number); }, has_ended, kBetweenLooksForStop);
    });
    while (!is_answered) {
      if (stop_.stop_requested()) throw HttpError(503, "This gateway is closing.");
      if (std::chrono::steady_clock::now() >= deadline) throw HttpError(504, method + " was not answered in time");
      is_answered = instance_.await([] {}, has_ended, kBetweenLooksForStop);
    }
    return first_value(*response, method);
  }

  /// Gives the number of chunks.
  int append_stream(Reply& reply, const Value& strategy) {
    const Value& callback = strategy.field("callback");
    if (callback.as_principal() != verifier_.canister) throw Error("the streaming callback is another canister's");
    const std::string method(callback.method());
    Bytes token = candid::encode({strategy.field("token")});
    for (int chunks = 1; chunks <= kMostChunks; ++chunks) {
      const Value chunk = query(method, token);
      if (chunk.kind() != candid::Kind::record)
        throw Error("the streaming callback must return its record by itself, and not in an `opt`");
      append_body(reply, chunk.field("body"));
      const Value* next = chunk.optional_field("token");
      if (next == nullptr) return chunks;
      token = candid::encode({*next});
    }
    throw Error(fmt::format("the stream has more than {} chunks", kMostChunks));
  }

  void verify(const Request& request, Reply& reply) const try {
    verifier_.verify(request, reply);
  } catch (const HttpError&) {
    throw;
  } catch (const Error& error) {
    throw HttpError(kUnavailable,
                    fmt::format("Response verification failed: {}.\nThe network would refuse this response of {} too. "
                                "The host {}.raw.localhost serves it unverified.",
                                error.what(), verifier_.canister.text(), verifier_.canister.text()));
  }

  Instance& instance_;
  std::stop_token stop_;
  bool is_raw_;
  Verifier verifier_;
};

}  // namespace

Reply serve_from_canister(Instance& instance, const Destination& destination, Request request,
                          const std::stop_token& stop) try {
  Visit visit(instance, destination, stop);
  Reply reply = visit.response_to(request);
  const bool asks_for_range = request.header("Range") != nullptr || request.header("If-Range") != nullptr;
  if (reply.status == 206 && !asks_for_range) visit.append_ranges(std::move(request), reply);
  std::erase_if(reply.headers, [](const HttpHeader& header) {
    return std::ranges::count(kConnectionHeaders, lower_case(header.name)) != 0;
  });
  return reply;
} catch (const HttpError&) {
  throw;
} catch (const StorageError&) {
  throw;
} catch (const Cancelled&) {
  throw;
} catch (const Error& error) {
  throw HttpError(kUnavailable, fmt::format("The canister's response cannot be used: {}", error.what()));
}

}  // namespace tally::server
