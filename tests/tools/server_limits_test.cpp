// The limits of the server, its agents' interface and its gateway, at the last legal value and the first illegal one.
// The numbers are those of docs/limits.md.
#include <httplib.h>

#include <atomic>
#include <latch>
#include <set>

#include "runtime/certification/certifier.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/scratch.hpp"
#include "tests/tools/server_client.hpp"
#include "tools/server/base/workers.hpp"
#include "tools/server/gateway/expression.hpp"
#include "tools/server/gateway/host_names.hpp"
#include "tools/server/gateway/response_verification.hpp"
#include "tools/server/instance/recent_executions.hpp"
#include "tools/server/pocket_ic/blob_store.hpp"

namespace tally::test {
namespace {

using runtime::Cbor;

TEST_CASE("limit: a lane has its most threads at once, and holds up no other") {
  const auto check = [](const server::Lane& lane) {
    const std::size_t most = lane.most_at_once;
    // The jobs share it, since they may outlive a test that fails.
    struct Jobs {
      std::latch may_end{1};
      std::mutex mutex;
      std::set<std::thread::id> threads;
      std::atomic<std::size_t> begun = 0;
    };
    const auto jobs = std::make_shared<Jobs>();
    const auto job = [jobs] {
      {
        const std::lock_guard lock(jobs->mutex);
        jobs->threads.insert(std::this_thread::get_id());
      }
      ++jobs->begun;
      jobs->may_end.wait();
    };
    for (std::size_t i = 0; i < most; ++i) CHECK(server::run_on_worker(lane, job));
    CHECK(eventually([&] { return jobs->begun == most; }));
    CHECK(server::run_on_worker(lane, job));
    // A thread that had been made for the last job would be the only one that is free to take it.
    CHECK(jobs->begun == most);
    CHECK(server::run_on_worker({"another", 1}, [jobs] { jobs->may_end.count_down(); }));
    REQUIRE(eventually([&] { return jobs->begun == most + 1; }));
    CHECK(jobs->threads.size() == most);
  };
  check({"wide", 512});
  check({"narrow", 1});
}

TEST_CASE("limit: the blob store has the latest 10,000 blobs") {
  server::BlobStore store;
  const Bytes oldest = from_hex(store.add("oldest"));
  for (int blob = 1; blob < 10'000; ++blob) store.add("");
  CHECK(*store.find(oldest) == "oldest");
  store.add("");
  CHECK_REFUSED(store.find(oldest), "has no blob with that blob_id");
}

TEST_CASE_FIXTURE(Client, "limit: a mocked reject has 1,024 bytes, and an artificial delay an hour") {
  forward(deploy(), "http_request", R"((record { url = ""; method = variant { get }; headers = vec {} }))",
          1'000'000'000'000);
  tick(2);
  Json mock = post("read/get_canister_http").at(0);
  mock["additional_responses"] = Json::array();
  const auto reject_with = [&](std::size_t bytes) {
    mock["response"] = {{"CanisterHttpReject", {{"reject_code", 2}, {"message", std::string(bytes, 'x')}}}};
    post("update/mock_canister_http", mock);
  };
  CHECK_REFUSED(reject_with(1025), "CanisterHttpRejectMessageTooLong((1025, 1024))");
  CHECK_NOTHROW(reject_with(1024));

  CHECK_REFUSED(post("auto_progress", {{"artificial_delay_ms", 3'600'001}}), "may be at most 3600000");
  CHECK_NOTHROW(post("auto_progress", {{"artificial_delay_ms", 3'600'000}}));
}

/// Sends envelopes to one canister's endpoints.
class EnvelopeSender : public Client {
 public:
  Cbor content(const char* type, Cbor::Members fields, const Principal& sender = Principal::anonymous()) {
    fields.insert(fields.end(), {{"request_type", Cbor::text(type)},
                                 {"sender", Cbor::bytes(sender.bytes())},
                                 {"ingress_expiry", Cbor::number(now() + kSecond)}});
    return Cbor::map(std::move(fields));
  }
  /// Gives the status, and then the text of a refusal.
  std::string outcome(const char* endpoint, Cbor::Members envelope) {
    const server::Reply reply =
        service.handle("POST", fmt::format("/instances/0/api/v3/canister/{}/{}", canister.text(), endpoint),
                       std::string(text_of(Cbor::map(std::move(envelope)).encode())));
    return reply.status == 200 ? "200" : fmt::format("{} {}", reply.status, reply.body);
  }

  Principal canister = deploy();
  const Cbor time_path = Cbor::array({Cbor::bytes(bytes_of("time"))});
};

TEST_CASE_FIXTURE(EnvelopeSender, "limit: an agent's request has 5 MiB") {
  const auto padded_to = [&](std::size_t bytes) {
    constexpr std::size_t kMebibyte = 1 << 20;
    Cbor::Members envelope{{"content", content("read_state", {{"paths", Cbor::array({time_path})}})},
                           {"padding", Cbor::bytes(Bytes(kMebibyte))}};
    const std::size_t others = Cbor::map(envelope).encode().size() - kMebibyte;
    envelope.back().second = Cbor::bytes(Bytes(bytes - others));
    return outcome("read_state", std::move(envelope));
  };
  CHECK(padded_to(5 << 20) == "200");
  CHECK_HAS(padded_to((5 << 20) + 1), "413 the request has more than 5242880 bytes");
}

TEST_CASE_FIXTURE(EnvelopeSender, "limit: a read_state has 1,000 paths, and a path 127 labels") {
  const auto read = [&](Cbor::Items paths) {
    return outcome("read_state", {{"content", content("read_state", {{"paths", Cbor::array(std::move(paths))}})}});
  };
  CHECK(read(Cbor::Items(1'000, time_path)) == "200");
  CHECK_HAS(read(Cbor::Items(1'001, time_path)), "400 'paths' has more than 1000 paths");
  // No path of the state is so long, so the best that one can get is to be looked for.
  const auto path_of = [](std::size_t labels) { return Cbor::array(Cbor::Items(labels, Cbor::bytes({}))); };
  CHECK_HAS(read({path_of(127)}), "404 Invalid path");
  CHECK_HAS(read({path_of(128)}), "400 a path has more than 127 labels");
}

TEST_CASE_FIXTURE(EnvelopeSender, "limit: a delegation has 1,000 targets") {
  const runtime::NodeKey owner(canister_id(1));
  const runtime::NodeKey session(canister_id(2));
  const auto signed_by = [](const runtime::NodeKey& key, std::string_view domain, const Cbor& value) {
    return Cbor::bytes(key.sign(runtime::joined({runtime::domain_separator(domain), value.hash()})));
  };
  const auto with_targets = [&](std::size_t count) {
    const Cbor target = Cbor::bytes(canister.bytes());
    const Cbor query =
        content("query", {{"canister_id", target}, {"method_name", Cbor::text("time")}, {"arg", Cbor::bytes({})}},
                owner.node());
    const Cbor terms = Cbor::map({{"pubkey", Cbor::bytes(session.public_key())},
                                  {"expiration", Cbor::number(~0ULL)},
                                  {"targets", Cbor::array(Cbor::Items(count, target))}});
    const Cbor link =
        Cbor::map({{"delegation", terms}, {"signature", signed_by(owner, "ic-request-auth-delegation", terms)}});
    return outcome("query", {{"content", query},
                             {"sender_pubkey", Cbor::bytes(owner.public_key())},
                             {"sender_sig", signed_by(session, "ic-request", query)},
                             {"sender_delegation", Cbor::array({link})}});
  };
  CHECK(with_targets(1'000) == "200");
  CHECK_HAS(with_targets(1'001), "400 Invalid delegation: it has more than 1000 targets");
}

/// A gateway, and a canister that answers it from a list.
class ListedSite : public Client {
 public:
  ListedSite() : Client(server::Role::test_instance, {{"http_gateway_config", Json::object()}}) {}

  /// Each answer is the fields of a record. A request or a token that says "bytes=N-" gets answer N, and any other the
  /// first.
  void answer_with(const std::vector<std::string>& answers) {
    std::vector<Bytes> records;
    records.reserve(answers.size());
    for (const std::string& fields : answers) records.push_back(encoded("(record {" + fields + "})"));
    const std::size_t stride = std::ranges::max(records, {}, &Bytes::size).size();
    std::string data;
    for (const Bytes& record : records) {
      const auto size = static_cast<std::uint32_t>(record.size());
      data.append(reinterpret_cast<const char*>(&size), sizeof size).append(text_of(record));
      data.append(stride - size, ' ');
    }
    // WebAssembly's text takes the same escapes as Candid's blobs.
    const std::string escaped = blob_text(bytes_of(data)).substr(sizeof "blob");
    install(canister,
            fmt::format(R"((module (import "ic0" "msg_arg_data_size" (func $size (result i32)))
      (import "ic0" "msg_arg_data_copy" (func $copy (param i32 i32 i32)))
      (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
      (memory 8) (data (i32.const 4096) {})
      (func $wanted (result i32) (local $at i32) (local $number i32)
        (if (i32.gt_u (call $size) (i32.const 4000)) (then (return (i32.const 0))))
        (call $copy (i32.const 0) (i32.const 0) (call $size))
        (loop (if (i32.eq (local.tee $at (i32.add (local.get $at) (i32.const 1))) (call $size)) (then (return (i32.const 0))))
          (br_if 0 (i32.ne (i32.load (local.get $at)) (i32.const 0x3d736574 (; "tes=" ;)))))
        (loop (local.set $number (i32.add (i32.mul (local.get $number) (i32.const 10))
            (i32.sub (i32.load8_u offset=4 (local.get $at)) (i32.const 0x30))))
          (br_if 0 (i32.ne (i32.load8_u offset=4 (local.tee $at (i32.add (local.get $at) (i32.const 1)))) (i32.const 0x2d))))
        (local.get $number))
      (func (export "canister_query http_request") (local $at i32)
        (local.set $at (i32.add (i32.const 4096) (i32.mul (call $wanted) (i32.const {}))))
        (call $append (i32.add (local.get $at) (i32.const 4)) (i32.load (local.get $at))) (call $reply))))",
                        escaped, stride + sizeof(std::uint32_t)),
            "reinstall");
  }
  /// The first response has one byte, and so has each of the chunks after it.
  void stream(int chunks) {
    std::vector<std::string> answers{fmt::format(
        R"({}; streaming_strategy = opt variant {{ Callback = record {{ token = "bytes=1-"; callback = func "{}".http_request }} }})",
        kOneByte, canister.text())};
    for (int chunk = 1; chunk < chunks; ++chunk)
      answers.push_back(fmt::format(R"(body = blob "x"; token = opt "bytes={}-")", chunk + 1));
    answers.emplace_back(R"(body = blob "x")");
    answer_with(answers);
  }

  /// Gives the status, and then the body.
  std::string visit(const std::string& domain = "raw.localhost", const std::string& body = "") {
    const httplib::Result result = httplib::Client("127.0.0.1", created["http_gateway_info"]["port"])
                                       .Post("/", {{"Host", canister.text() + "." + domain}}, body, "text/plain");
    REQUIRE_MESSAGE(result, httplib::to_string(result.error()));
    return fmt::format("{} {}", result->status, result->body);
  }

  static constexpr const char* kOneByte = R"(status_code = 200 : nat16; headers = vec {}; body = blob "x")";
  Principal canister = create();
};

TEST_CASE_FIXTURE(ListedSite, "limit: a request to a canister's site has a body of 5 MiB") {
  answer_with({kOneByte});
  CHECK(visit("raw.localhost", std::string(5 << 20, 'b')) == "200 x");
  CHECK_HAS(visit("raw.localhost", std::string((5 << 20) + 1, 'b')), "413 the request has more than 5242880 bytes");
}

TEST_CASE_FIXTURE(ListedSite, "limit: a site's headers have 64 KiB, as HTTP writes them") {
  const auto with_headers = [&](std::size_t bytes) {
    // The client takes no line of more than 8 KiB.
    const auto line_of = [](std::size_t length) {
      return fmt::format(R"(record {{ "X"; "{}" }};)", std::string(length - std::string_view("X: \r\n").size(), 'v'));
    };
    const std::string headers = repeated(line_of(4096), 15) + line_of(bytes - 15 * std::size_t{4096});
    answer_with({R"(status_code = 200 : nat16; body = blob "x"; headers = vec {)" + headers + "}"});
    return visit();
  };
  CHECK(with_headers(65'536) == "200 x");
  CHECK_HAS(with_headers(65'537), "the headers have more than 65536 bytes");
}

TEST_CASE_FIXTURE(ListedSite, "limit: a site's first response is followed by 1,000 chunks, or 4 that are verified") {
  stream(1'000);
  CHECK(visit() == "200 x" + std::string(1'000, 'x'));
  stream(1'001);
  CHECK_HAS(visit(), "the stream has more than 1000 chunks");

  stream(4);
  CHECK_HAS(visit("localhost"), "503 Response verification failed");
  stream(5);
  CHECK(visit("localhost") == "200 xxxxxx");
}

TEST_CASE_FIXTURE(ListedSite, "limit: a site's first response is followed by 1,000 ranges") {
  const auto with_ranges = [&](int ranges) {
    std::vector<std::string> answers;
    for (int at = 0; at <= ranges; ++at) {
      answers.push_back(fmt::format(R"(status_code = 206 : nat16; body = blob "x";
        headers = vec {{ record {{ "Content-Range"; "bytes {0}-{0}/{1}" }} }})",
                                    at, ranges + 1));
    }
    answer_with(answers);
    return visit();
  };
  CHECK(with_ranges(1'000) == "200 x" + std::string(1'000, 'x'));
  CHECK_HAS(with_ranges(1'001), "the body has more than 1000 ranges");
}

TEST_CASE_FIXTURE(ListedSite, "limit: a body in ranges has 512 MiB") {
  // The second range is wrong, so a body that may be asked for fails there and is never sent.
  const auto announcing = [&](std::size_t bytes) {
    const std::string range = fmt::format(R"(status_code = 206 : nat16; body = blob "x";
      headers = vec {{ record {{ "Content-Range"; "bytes 0-0/{}" }} }})",
                                          bytes);
    answer_with({range, range});
    return visit();
  };
  CHECK_HAS(announcing(512 << 20), "a range is not the one that was asked for");
  CHECK_HAS(announcing((512 << 20) + 1), "the body is too large");
}

TEST_CASE("limit: a verified response has a path of 255 segments, and a certificate within five minutes") {
  // One wildcard certifies every path.
  const std::string expression = "default_certification(ValidationArgs{no_certification:Empty{}})";
  runtime::LabelledTree tree;
  tree.set({"http_expr", "<*>", runtime::sha256(bytes_of(expression))}, {});
  const auto witness = runtime::HashTree::witness(tree, {runtime::Path()});
  const std::array subnets{IdRange{}};
  constexpr std::uint64_t kCertifiedAt = 1'000 * kSecond;
  const std::string header =
      fmt::format("certificate=:{}:, tree=:{}:, version=2, expr_path=:{}:",
                  server::base64(runtime::Certifier(subnets).data_certificate(subnets[0], canister_id(0),
                                                                              witness.root_hash(), kCertifiedAt)),
                  server::base64(witness.to_cbor().encode()),
                  server::base64(Cbor::array({Cbor::text("http_expr"), Cbor::text("<*>")}).encode()));
  const auto verify = [&](const std::string& path, std::uint64_t time) {
    server::Reply response{200, "", {{"IC-CertificateExpression", expression}, {"IC-Certificate", header}}};
    server::Verifier{canister_id(0), time}.verify({"GET", path}, response);
  };
  CHECK_NOTHROW(verify(repeated("/a", 255), kCertifiedAt));
  CHECK_REFUSED(verify(repeated("/a", 256), kCertifiedAt), "the path has too many segments");
  CHECK_NOTHROW(verify("/", kCertifiedAt + 300 * kSecond));
  CHECK_REFUSED(verify("/", kCertifiedAt + 300 * kSecond + 1), "more than five minutes");
  CHECK_NOTHROW(verify("/", kCertifiedAt - 300 * kSecond));
  CHECK_REFUSED(verify("/", kCertifiedAt - 300 * kSecond - 1), "more than five minutes");
}

TEST_CASE("limit: a certificate's expression nests 8 deep") {
  const auto parse = [](std::size_t depth) {
    const std::string nested = repeated("A{b:", depth - 1) + "Empty{}" + repeated("}", depth - 1);
    return server::parse_certificate_expression(
        "default_certification(ValidationArgs{no_certification:Empty{},b:" + nested + "})");
  };
  CHECK_NOTHROW(parse(8));
  CHECK_REFUSED(parse(9), "less nesting");
}

TEST_CASE("limit: custom-domains.txt has 1 MiB") {
  Scratch scratch;
  const auto domains_in = [&](std::size_t bytes) {
    std::string text = "shop.localhost:" + canister_id(0).text() + "\n";
    text.resize(bytes, ' ');
    return server::HostNames({}, scratch.write("custom-domains.txt", text)).custom_domains().size();
  };
  CHECK(domains_in(1 << 20) == 1);
  CHECK_REFUSED(domains_in((1 << 20) + 1), "custom-domains.txt has more than 1048576 bytes");
}

TEST_CASE("limit: an instance keeps the latest 10,000 executions, with 300 bytes of each name and trap") {
  server::RecentExecutions executions;
  MessageRecord record;
  for (record.call_context = 1; record.call_context <= 10'000; ++record.call_context) executions.add(record);
  CHECK(executions.latest().back().call_context == 1);
  executions.add(record);
  CHECK(executions.latest().back().call_context == 2);
  for (const std::size_t bytes : {300, 301}) {
    record.method = std::string(bytes, 'm');
    record.trap = TrapReport{.message = std::string(bytes, 't'), .backtrace = {}, .call_chain = {}};
    executions.add(record);
    CHECK(executions.latest().front().method.size() == 300);
    CHECK(executions.latest().front().trap.size() == 300);
  }
}

}  // namespace
}  // namespace tally::test
