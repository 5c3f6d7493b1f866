// HTTPS outcalls: their limits, fees, transforms and consensus.
#include "tally/management.hpp"
#include "tests/runtime/managed.hpp"

namespace tally::test {
namespace {

TEST_CASE_FIXTURE(Managed, "an outcall is paid for, waits for its mock, is transformed, and holds up a stop") {
  const Principal proxy = deploy_proxy();
  const auto outcall = [&](const std::string& more, u64 cycles = 1'000'000'000) {
    return through(proxy,
                   request("http_request",
                           R"(url = "https://a.test/b"; method = variant { post }; body = opt blob "in";
      headers = vec { record { name = "k"; value = "v" } }; max_response_bytes = opt 20; )" +
                               more,
                           {}),
                   cycles);
  };
  CHECK_HAS(outcome_of(subnet.update(outcall("", 1))), "cycles are required");
  const Ticket call = subnet.submit(outcall(""));
  subnet.run();
  const Ticket stop = subnet.submit(request("stop_canister", "", {{"canister_id", Value::principal(proxy)}}));
  CHECK(!subnet.await(stop));
  const HttpRequest pending = subnet.pending_http_requests().at(0);
  CHECK((pending.method == "POST" && pending.url == "https://a.test/b" && pending.headers.at(0).value == "v" &&
         text_of(pending.body) == "in"));
  subnet.answer_http_request(pending.id, HttpResponse{404, {}, {'o'}});
  CHECK(reply(*subnet.await(call)).field("status").as_nat64() == 404);
  CHECK(!subnet.await(stop)->reject);

  manage("start_canister", "", {{"canister_id", Value::principal(proxy)}});
  CHECK_HAS(outcome_of(subnet.update(outcall(""))), "waits for an answer to the HTTPS outcall POST https://a.test/b");
  subnet.hooks().on_http_request = [](const HttpRequest&) { return HttpResponse{200, {}, Bytes(20)}; };
  CHECK(text_of(
            subnet
                .update(outcall(fmt::format(
                    R"(transform = opt record {{ function = func "{}".transform; context = blob "" }})", proxy.text())))
                .reply) == "transformed");
  subnet.hooks().on_http_request = [](const HttpRequest&) { return HttpResponse{200, {}, Bytes(21)}; };
  CHECK_HAS(outcome_of(subnet.update(outcall(""))), "1 Http body exceeds");
}

TEST_CASE_FIXTURE(Managed, "an outcall's URL, headers and sizes have limits") {
  const Principal proxy = deploy_proxy();
  subnet.hooks().on_http_request = [](const HttpRequest&) { return HttpResponse{}; };
  const auto outcall = [&](std::size_t url, std::size_t headers, std::size_t response) {
    const std::string fields =
        fmt::format(R"(url = "{}"; method = variant {{ get }}; headers = vec {{ {} }}; max_response_bytes = opt {})",
                    std::string(url, 'u'), repeated(R"(record { name = ""; value = "" };)", headers), response);
    return outcome_of(subnet.update(through(proxy, request("http_request", fields, {}), 30'000'000'000)));
  };
  CHECK(outcall(8192, 64, 2'000'000) == "replied");
  CHECK_HAS(outcall(8193, 0, 0), "url size 8193 exceeds 8192");
  CHECK_HAS(outcall(1, 65, 0), "headers 65 exceeds 64");
  CHECK_HAS(outcall(1, 0, 2'000'001), "[0..2000000], got 2000001");
}

TEST_CASE_FIXTURE(Managed, "headers have limits both ways, and only some methods may be replicated") {
  const Principal proxy = deploy_proxy();
  HttpResponse response;
  std::optional<HttpRequest> seen;
  subnet.hooks().on_http_request = [&](const HttpRequest& request) {
    seen = request;
    return response;
  };
  const auto outcall = [&](const std::string& method, const std::vector<std::size_t>& sizes,
                           const std::string& more = "") {
    std::string headers;
    for (const std::size_t size : sizes)
      headers += fmt::format(R"(record {{ name = ""; value = "{}" }};)", std::string(size, 'v'));
    const std::string fields =
        fmt::format(R"(url = ""; method = variant {{ {} }}; headers = vec {{ {} }}; {})", method, headers, more);
    return outcome_of(subnet.update(through(proxy, request("http_request", fields, {}), 30'000'000'000)));
  };
  std::vector<std::size_t> sizes(6, 8192);
  CHECK(outcall("get", sizes) == "replied");
  CHECK_HAS(outcall("get", {8193}), "header value 8193 exceeds 8192");
  sizes.push_back(1);
  CHECK_HAS(outcall("get", sizes), "49153 exceeds 49152");
  for (const char* method : {"put", "delete", "patch"}) {
    CHECK_HAS(outcall(method, {}), "only allowed for non-replicated");
    CHECK(outcall(method, {}, "is_replicated = opt false") == "replied");
    CHECK(seen->replication == HttpRequest::Replication::none);
  }
  response.headers.push_back({"name", std::string(8193, 'v')});
  CHECK_HAS(outcall("get", {}), "1 number of bytes to represent some http header value 8193");
}

TEST_CASE("an outcall needs nine of thirteen nodes to agree, and a flexible one hands over their answers") {
  Managed managed;
  const Principal proxy = managed.deploy_proxy();
  const auto outcall = [&](const char* method, const std::string& more, const std::vector<HttpAnswer>& answers) {
    const std::string fields = R"(url = ""; method = variant { get }; headers = vec {}; )" + more;
    const Ticket call =
        managed.subnet.submit(Network::through(proxy, Managed::request(method, fields, {}), 30'000'000'000));
    managed.subnet.run();
    managed.subnet.answer_http_request_by_node(managed.subnet.pending_http_requests().back().id, answers);
    return managed.subnet.await(call);
  };
  std::vector<HttpAnswer> answers(13, HttpResponse{200, {}, {}});
  std::fill_n(answers.begin(), 4, HttpResponse{500, {}, {}});
  CHECK(Managed::reply(*outcall("http_request", "", answers)).field("status").as_nat64() == 200);
  answers[4] = HttpFailure{};
  CHECK_HAS(outcome_of(*outcall("http_request", "", answers)), "2 No consensus could be reached");

  const std::string two_of_three =
      "replication = opt record { total_requests = 3; min_responses = 2; max_responses = 2 }";
  const HttpResponse small{201, {}, {1}};
  const HttpResponse large{202, {}, {1, 2}};
  const Value gathered = Managed::reply(*outcall("flexible_http_request", two_of_three, {large, small, large}));
  REQUIRE(gathered.field("ok").items().size() == 2);
  CHECK(gathered.field("ok").items()[0].field("status").as_nat64() == 201);
  CHECK_HAS(Managed::reply(*outcall("flexible_http_request", two_of_three, {HttpFailure{}, HttpFailure{}}))
                .field("err")
                .field("message")
                .as_text(),
            "Too many rejects");
  CHECK(!outcall("flexible_http_request", two_of_three, {small}));
}

TEST_CASE("a pay-as-you-go outcall costs what its nodes have used, and needs beta features only in an older PocketIC") {
  const HttpResponse hello{200, {}, Bytes(5)};
  const u64 encoded =
      candid::encode(
          {Value::record(
              {{"status", Value::nat(200)}, {"body", Value::blob(hello.body)}, {"headers", Value::vec({})}})},
          management_interface().types("(http_response)"))
          .size();
  const auto outcall = [&](const SubnetOptions& options, const char* method, const std::string& more, u64 attached) {
    Managed managed(options);
    const Principal proxy = managed.deploy_proxy();
    const std::string fields = R"(url = "0123456789"; method = variant { get }; headers = vec {}; )" + more;
    const Ticket call = managed.subnet.submit(Network::through(proxy, Managed::request(method, fields, {}), attached));
    managed.subnet.hooks().on_http_request = [&](const HttpRequest&) { return HttpResponse(hello); };
    const std::string outcome = outcome_of(managed.subnet.await(call).value());
    return outcome == "replied" ? fmt::format("{}", managed.subnet.cycles_burnt()[CyclesCause::outcalls]) : outcome;
  };
  constexpr u64 kNodes = 13;
  constexpr u64 kRequest = 1'000'000 + 50 * 10;
  constexpr u64 kDownload = 50 * 5;
  constexpr u64 kDeliveredByte = kNodes * (600 + 10 * kNodes);
  constexpr u64 kResponse = 100'000 + 2'000 * kNodes;
  constexpr u64 kReplicatedBase = kNodes * (kRequest + (140'000 + 800 * kNodes) * kNodes);
  const u64 gossip = 50 * kNodes * encoded;
  const std::string version_2 = "pricing_version = opt 2";

  const std::string replicated = std::to_string(kReplicatedBase + kNodes * kDownload + kDeliveredByte * encoded);
  CHECK(outcall({}, "http_request", version_2, 100'000'000) == replicated);
  CHECK(outcall({}, "http_request", version_2 + "; is_replicated = opt false", 100'000'000) ==
        std::to_string(kNodes * (kRequest + 90'000 * kNodes + kResponse) + kDownload + gossip +
                       kDeliveredByte * encoded));
  CHECK(outcall({}, "flexible_http_request",
                "replication = opt record { total_requests = 5; min_responses = 2; max_responses = 3 }", 100'000'000) ==
        std::to_string(kNodes * (kRequest + 90'000 * kNodes + 2 * kResponse) + 5 * (kDownload + gossip) +
                       3 * kDeliveredByte * (181 + encoded) + kNodes * kResponse));
  CHECK_HAS(outcall({}, "http_request", version_2, kReplicatedBase + 1), "2 Out of cycles:");

  CHECK_HAS(outcall({.pocket_ic_version = 16}, "http_request", version_2, 100'000'000), "cycles are required");
  CHECK(outcall({.pocket_ic_version = 16, .beta_features = true}, "http_request", version_2, 100'000'000) ==
        replicated);
}

TEST_CASE_FIXTURE(Managed, "a management call is answered even if a hook throws or the host has no memory") {
  const Principal proxy = deploy_proxy();
  const Call outcall = through(
      proxy, request("http_request", R"(url = ""; method = variant { get }; headers = vec {})", {}), 30'000'000'000);
  subnet.hooks().on_http_request = [](const HttpRequest&) -> HttpAnswer { throw std::bad_alloc(); };
  CHECK_HAS(outcome_of(subnet.update(outcall)), "out of memory");
  subnet.hooks().on_http_request = [](const HttpRequest&) -> HttpAnswer { throw Error("no mock"); };
  CHECK(outcome_of(subnet.update(outcall)) == "5 The host failed: no mock");
  subnet.hooks().on_http_request = [](const HttpRequest&) -> HttpAnswer { throw std::logic_error("bug"); };
  const Ticket ticket = subnet.submit(outcall);
  CHECK_THROWS_AS(subnet.run(), std::logic_error);
  CHECK_HAS(outcome_of(subnet.await(ticket).value()), "The host failed");

  // The same while the answer is being transformed, which must leave nothing pending.
  subnet.hooks().on_http_request = [](const HttpRequest&) { return HttpResponse{}; };
  subnet.hooks().on_message = [](const MessageRecord& record) {
    if (record.entry == Entry::transform) throw Error("no transform");
  };
  const std::string transformed = fmt::format(R"(url = ""; method = variant {{ get }}; headers = vec {{}};
    transform = opt record {{ function = func "{}".transform; context = blob "" }})",
                                              proxy.text());
  CHECK_HAS(outcome_of(subnet.update(through(proxy, request("http_request", transformed, {}), 30'000'000'000))),
            "no transform");
  CHECK(subnet.pending_http_requests().empty());

  subnet.hooks().choose_host = [](Host&, const Progress&) -> std::unique_ptr<Host> { throw 1; };
  CHECK_HAS(outcome(id, "add"), "The host failed");
}

}  // namespace
}  // namespace tally::test
