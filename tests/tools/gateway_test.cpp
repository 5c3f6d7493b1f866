// The HTTP gateway's guards, and its verification of responses. tests/clients runs a browser against it.
#include "tests/tools/gateway.hpp"
#include "runtime/certification/certifier.hpp"
#include "tools/server/gateway/expression.hpp"
#include "tools/server/gateway/response_verification.hpp"

namespace tally::test {
namespace {

using runtime::Cbor;
using runtime::Path;

/// Its `http_request` always gives this response, which is Candid text.
std::string site_with(std::string_view fields, std::string_view chunk = "record { body = blob \"\" }") {
  const auto escaped = [](const Bytes& bytes) {
    std::string text;
    for (const std::uint8_t byte : bytes) text += fmt::format("\\{:02x}", byte);
    return text;
  };
  const Bytes response = encoded(fmt::format("(record {{ {} }})", fields));
  const Bytes next = encoded(fmt::format("({})", chunk));
  return fmt::format(R"((module (import "ic0" "msg_reply_data_append" (func $append (param i32 i32)))
    (import "ic0" "msg_reply" (func $reply)) (memory 2)
    (data (i32.const 100) "{}") (data (i32.const 1000) "{}")
    (func (export "canister_query next") (call $append (i32.const 100) (i32.const {})) (call $reply))
    (func (export "canister_query http_request") (call $append (i32.const 1000) (i32.const {})) (call $reply))))",
                     escaped(next), escaped(response), next.size(), response.size());
}

constexpr std::string_view kHello = R"(status_code = 200 : nat16; headers = vec {}; body = blob "hello")";

TEST_CASE_FIXTURE(Gateway, "gateway: it serves its own host names, and none of PocketIC's routes") {
  CHECK(get(canister_id(0xffff'ffff'ffe0'0007).text() + ".localhost").status == 404);
  CHECK(get(canister.text() + ".localhost").status == 503);
  CHECK(serve(site_with(kHello)).body == "hello");
  CHECK(get(canister.text() + ".RAW.example.test:80").body == "hello");
  CHECK_HAS(get(canister.text() + ".localhost").body, "no IC-Certificate header");
  for (const std::string& host : {std::string("evil.test"), std::string("localhost.evil.test"), std::string(""),
                                  canister.text() + ".evil.test", std::string("nobody.localhost")})
    CHECK(get(host, "/api/v2/status").status == 403);
  CHECK(get("localhost", "/instances").status == 404);

  const auto from = [&](const char* origin) { return get("localhost", "/api/v2/status", {{"Origin", origin}}); };
  CHECK(from("http://localhost:5173").get_header_value("Access-Control-Allow-Origin") == "*");
  for (const char* origin : {"https://evil.test", "http://192.0.2.1", "null"}) CHECK(from(origin).status == 403);
}

TEST_CASE_FIXTURE(Gateway, "gateway: pages on loopback and on named hosts may read a site, and no others") {
  constexpr const char* kAllow = "Access-Control-Allow-Origin";
  const std::string host = "prefix--" + canister.text() + ".raw.localhost";
  CHECK(serve(site_with(kHello)).get_header_value("X-IC-Canister-Id") == canister.text());
  for (const char* origin : {"http://localhost:5173", "https://example.test", "http://192.0.2.7:5173"}) {
    CHECK(get(host, "/", {{"Origin", origin}}).get_header_value(kAllow) == "*");
    CHECK(get("localhost", "/api/v2/status", {{"Origin", origin}}).status == 200);
    CHECK(preflight(origin).body.empty());
    CHECK_HAS(preflight(origin).get_header_value("Access-Control-Allow-Methods"), "PATCH");
    CHECK_FALSE(get("localhost", "/", {{"Origin", origin}}).has_header(kAllow));
  }
  for (const char* origin : {"https://evil.test", "http://192.0.2.1", "null"}) {
    CHECK_FALSE(get(host, "/", {{"Origin", origin}}).has_header(kAllow));
    CHECK_FALSE(get("localhost", "/_/topology", {{"Origin", origin}}).has_header(kAllow));
    CHECK_FALSE(preflight(origin).has_header(kAllow));
  }
  serve(site_with(R"(status_code = 204 : nat16; body = blob "";
                     headers = vec { record { "access-control-allow-origin"; "https://own.test" } })"));
  CHECK(preflight("http://localhost").status == 204);
  CHECK(preflight("http://localhost").get_header_value(kAllow) == "https://own.test");
}

TEST_CASE_FIXTURE(Gateway, "gateway: one host name serves a canister by its query or its referer, and not our page") {
  // An upgraded call is not verified.
  std::string site = site_with(fmt::format("{}; upgrade = opt true", kHello));
  site.insert(site.find(R"((export "canister_query http_request"))"),
              R"((export "canister_update http_request_update"))");
  install(canister, site);
  post("auto_progress");
  const std::string start = "/?canisterId=" + canister.text();
  const httplib::Headers navigates{{"Sec-Fetch-Mode", "navigate"}};
  CHECK(get("localhost", start, navigates).status == 307);
  for (const std::string host : {"example.test", "192.0.2.7"}) {
    const httplib::Response page = get(host, start, navigates);
    CHECK(page.body == "hello");
    CHECK_FALSE(page.has_header("Content-Security-Policy"));
    CHECK(get(host, "/app.js", {{"Referer", fmt::format("https://{}{}", host, start)}}).body == "hello");
    CHECK_HAS(get(host).body, "own page is at localhost");
  }
  CHECK(get("192.0.2.1", start, navigates).get_header_value("Content-Security-Policy") == "sandbox");
  const httplib::Headers from_site{{"Referer", "http://" + canister.text() + ".localhost:1/a"}};
  CHECK(get("localhost", "/app.js", from_site).body == "hello");
  CHECK_HAS(get("localhost", "/", from_site).body, "tally's local network");
  CHECK(Json::parse(get("localhost", "/_/topology").body) == post("read/topology"));
}

TEST_CASE_FIXTURE(Gateway, "gateway: a refusal names its cause and the remedy") {
  CHECK_HAS(get("xp3jw-ot777-77777-aaaab-cai.localhost").body, "may be mistyped");
  CHECK_HAS(get("backend.localhost").body, "NAME.local.localhost");
  CHECK_HAS(get("tunnel.test").body, "as a --domain");
  CHECK_HAS(get("localhost", "/profile").body, "TALLY_PROFILE=FILE");
  CHECK_HAS(serve(std::string(kSubject)).body, "This canister serves no pages");
  CHECK_HAS(serve(site_with(R"(status_code = 200 : nat; headers = vec {}; body = blob "")")).body, "no nat16");
}

TEST_CASE_FIXTURE(Gateway, "gateway: a canister's headers and text stay data") {
  const auto with = [&](std::string_view name, std::string_view value, int status = 200) {
    return serve(site_with(
        fmt::format(R"(status_code = {} : nat16; headers = vec {{ record {{ "{}"; "{}" }} }}; body = blob "hello")",
                    status, name, value)));
  };
  CHECK(with("Content-Length", "2").body == "hello");
  CHECK(with("Transfer-Encoding", "chunked").body == "hello");
  CHECK(with("X-Empty", "").body == "hello");
  // The client takes no line of more than 8 KiB.
  const std::string long_header = fmt::format(R"(record {{ "X"; "{}" }};)", repeated("v", 8'186));
  CHECK(serve(site_with(fmt::format(R"(status_code = 404 : nat16; headers = vec {{ {} }}; body = blob "")",
                                    repeated(long_header, 8))))
            .status == 404);
  CHECK_HAS(with("X-Long", repeated("v", 65'536)).body, "headers have more than 65536 bytes");
  CHECK_HAS(with("X", R"(a\r\nSet-Cookie: b)").body, "has a character that HTTP forbids");
  CHECK(with("X: y", "z").status == 503);
  CHECK(with("X", "y", 101).status == 503);
  CHECK(get("localhost:1\"><b>").status == 400);
}

TEST_CASE_FIXTURE(Gateway, "gateway: an Internet Identity of one canister is also at the host of the later pages") {
  install(create_with_id(Principal::from_text("rdmx6-jaaaa-aaaaa-aaadq-cai")), site_with(kHello));
  CHECK(get("uqzsh-gqaaa-aaaaq-qaada-cai.raw.localhost").body == "hello");
}

TEST_CASE_FIXTURE(Gateway, "gateway: a stream and a body in ranges come to an end") {
  const auto streamed_by = [](const Principal& id) {
    return fmt::format(
        R"({}; streaming_strategy = opt variant {{ Callback = record {{ token = 1; callback = func "{}".next }} }})",
        kHello, id.text());
  };
  CHECK(serve(site_with(streamed_by(canister), R"(record { body = blob "!"; token = null })")).body == "hello!");
  const httplib::Response wrapped = serve(site_with(streamed_by(canister), R"(opt record { body = blob "!" })"));
  CHECK(wrapped.status == 503);
  CHECK_HAS(wrapped.body, "not in an `opt`");
  CHECK_HAS(serve(site_with(streamed_by(canister), R"(record { body = blob ""; token = opt 1 })")).body,
            "more than 1000 chunks");
  CHECK_HAS(serve(site_with(streamed_by(canister_id(1)))).body, "another canister's");
  CHECK_HAS(serve(site_with(R"(status_code = 206 : nat16; body = blob "he";
                               headers = vec { record { "Content-Range"; "bytes 0-1/5" } })"))
                .body,
            "not the one that was asked for");
}

TEST_CASE_FIXTURE(Gateway, "gateway: it stops while a request waits for an update") {
  std::string site = site_with(fmt::format("{}; upgrade = opt true", kHello));
  site.insert(site.size() - 1, R"((func (export "canister_update http_request_update")))");
  install(canister, site);
  const std::uint64_t balance = cycles(canister);
  // The instance is not live, so no round will answer the update.
  std::jthread visitor([&] {
    httplib::Client("127.0.0.1", created["http_gateway_info"]["port"])
        .Get("/", {{"Host", canister.text() + ".localhost"}});
  });
  REQUIRE(eventually([&] { return cycles(canister) < balance; }));
  CHECK(service.handle("POST", "/http_gateway/0/stop", "").status == 200);
}

/// Certifies a tree, and verifies responses that show all of it.
class Certified {
 public:
  /// Gives "verified", or why not.
  std::string verdict(const std::string& url, server::Reply& response, const std::string& more_fields = "") {
    const auto whole = runtime::HashTree::witness(tree, {Path()});
    const std::array subnets{IdRange{}};
    const Bytes certificate =
        runtime::Certifier(subnets).data_certificate(subnets[0], verifier.canister, whole.root_hash(), 0);
    response.headers.push_back(
        {"ic-certificate", fmt::format("certificate=:{}:, tree=:{}:{}", server::base64(certificate),
                                       server::base64(whole.to_cbor().encode()), more_fields)});
    const std::string error = error_of([&] { verifier.verify({"GET", url}, response); });
    return error == "no error" ? "verified" : error;
  }
  std::string verdict(const std::string& url, server::Reply&& response) { return verdict(url, response); }

  runtime::LabelledTree tree;
  server::Verifier verifier{canister_id(0)};
};

TEST_CASE_FIXTURE(Certified, "gateway: version 1 certifies a body by its path, or by /index.html") {
  tree.set({"http_assets", "/a b"}, runtime::sha256(bytes_of("hello")));
  CHECK(verdict("/a%20b?c", {200, "hello"}) == "verified");
  CHECK_HAS(verdict("/other", {200, "hello"}), "neither this path nor /index.html");
  tree.set({"http_assets", "/index.html"}, runtime::sha256(bytes_of("index")));
  CHECK(verdict("/other", {404, "index"}) == "verified");
  CHECK_HAS(verdict("/a%20b", {200, "index"}), "not the one that is certified");
  CHECK_HAS(verdict("/other", {302, "index"}), "does not allow redirects");
  const auto encoded_as = [](const char* encoding, const char* hex) {
    return server::Reply{200, std::string(text_of(from_hex(hex))), {{"Content-Encoding", encoding}}};
  };
  CHECK(verdict("/a%20b", encoded_as("deflate", "cb48cdc9c90700")) == "verified");
  CHECK(verdict("/a%20b", encoded_as("gzip", "1f8b0800000000000003cb48cdc9c9070086a6103605000000")) == "verified");

  server::Reply cached{200, "index", {{"Cache-Control", "max-age=9"}}};
  CHECK(verdict("/", cached) == "verified");
  CHECK(server::find_header(cached.headers, "Cache-Control") == nullptr);
  verifier.time = 300 * kSecond + 1;
  CHECK_HAS(verdict("/", {200, "index"}), "more than five minutes");
}

TEST_CASE_FIXTURE(Certified, "gateway: version 2 takes only the most specific path that the tree has") {
  const std::string skip = "default_certification(ValidationArgs{no_certification:Empty{}})";
  const auto verdict_at = [&](const Path& path, const std::string& url) {
    Cbor::Items labels;
    for (const runtime::Label& label : path) labels.push_back(Cbor::text(label.bytes));
    server::Reply response{200, "anything", {{"IC-CertificateExpression", skip}}};
    return verdict(url, response, ", version=2, expr_path=:" + server::base64(Cbor::array(labels).encode()) + ":");
  };
  const std::vector<Path> paths{{"http_expr", "<*>"},           {"http_expr", "", "<*>"},
                                {"http_expr", "a", "<*>"},      {"http_expr", "a", "", "<*>"},
                                {"http_expr", "a", "b", "<*>"}, {"http_expr", "a", "b", "<$>"}};
  for (std::size_t i = 0; i < paths.size(); ++i) {
    CHECK_HAS(verdict_at(paths[i], "/a/b"), "does not show 'expr_path'");
    Path whole = paths[i];
    whole.emplace_back(runtime::sha256(bytes_of(skip)));
    tree.set(whole, {});
    CHECK(verdict_at(paths[i], "/a/b") == "verified");
    if (i != 0) CHECK_HAS(verdict_at(paths[i - 1], "/a/b"), "more specific");
  }
  CHECK_HAS(verdict_at(paths.back(), "/a/b/"), "does not match");
}

TEST_CASE("gateway: an expression is read with any spacing, and refused with its cause") {
  const auto certification = server::parse_certificate_expression(R"(default_certification ( ValidationArgs {
    certification: Certification { response_certification: ResponseCertification {
      certified_response_headers: ResponseHeaderList { headers: ["a", "b"] } }, no_request_certification: Empty {} } } ))");
  CHECK(certification->response_headers == std::vector<std::string>{"a", "b"});
  CHECK(!certification->request);
  CHECK_REFUSED(server::parse_certificate_expression("default_certification(ValidationArgs{})"),
                "one of certification and");
  CHECK_REFUSED(server::parse_certificate_expression("default_certification(A{b:[\"c"),
                "at byte 28: expected the end of a string");
  CHECK_REFUSED(server::parse_certificate_expression("default_certification(" + repeated("A{b:", 10'000)),
                "less nesting");
}

TEST_CASE("--live prints its address, counts by today's prices, and refuses what it cannot honour") {
  const Running network("--live");
  CHECK(eventually(
      [&] { return read_text(network.path("log")).starts_with(fmt::format("http://localhost:{}\n", network.port)); }));
  CHECK_HAS(network.client->Get("/_/tally/canisters")->body, R"("costs":"ic-2026")");
  const std::vector<std::array<std::string, 2>> refusals{
      {fmt::format("--live --port {}", network.port), "Address already in use"},
      {fmt::format("--live --status-dir {}", shell_quoted(network.path("log"))), "status.json"},
      {"--live --prot 1", "there is no flag --prot"},
      {"--live --subnet small", "no kind of subnet 'small'"},
      {"--interface-version 1.1.0 --nns", "Install your own copy"},
      {"--interface-version 2.0.0", "speaks version 1"}};
  for (const auto& [flags, cause] : refusals) {
    const ShellResult refused =
        run_shell(fmt::format("{} --hard-ttl 5 {} 2>&1", shell_quoted(build_path("tally-server")), flags));
    CHECK(refused.status == 2);
    CHECK_HAS(refused.output, cause);
  }
  CHECK_HAS(
      run_shell(fmt::format("TALLY_PROFILE={} {} --hard-ttl 5 --live 2>&1",
                            shell_quoted(network.path("missing/p.html")), shell_quoted(build_path("tally-server"))))
          .output,
      "error: TALLY_PROFILE: cannot write to");
}

}  // namespace
}  // namespace tally::test
