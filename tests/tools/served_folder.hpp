// A state folder that a real server has open, and clients that call its canisters in either protocol.
#pragma once

#include "runtime/certification/certifier.hpp"
#include "tally/state_folder.hpp"
#include "tests/tools/running_server.hpp"
#include "tests/tools/server_client.hpp"

namespace tally::test {

enum class Protocol : std::uint8_t { pocket_ic, agent };

/// The folder's state, as any program would find it.
inline Subnet subnet_in(const std::string& folder) {
  StateFolder state(folder, StateFolder::Access::read);
  Subnet subnet(state.options());
  state.load(subnet);
  return subnet;
}

/// An agent gets a local network, and PocketIC's routes a test instance.
class ServedFolder : public Running {
 public:
  ServedFolder(Protocol wanted, const std::string& folder, const std::string& prefix = "")
      : Running(wanted == Protocol::agent ? "--live --state " + shell_quoted(folder) : "--ttl 600", prefix),
        protocol(wanted),
        folder_(folder) {
    // Its clients write to connections that it has dropped.
    std::signal(SIGPIPE, SIG_IGN);
    if (protocol == Protocol::agent) return;
    const Json request{{"subnet_config_set", Json::object()}, {"state_dir", folder}};
    REQUIRE(client->Post("/instances", request.dump(), "application/json")->status == 200);
  }

  /// Returns once the folder is free.
  void end_with(int signal) {
    REQUIRE(kill(process, signal) == 0);
    REQUIRE(
        eventually([&] { return error_of([&] { StateFolder(folder_, StateFolder::Access::write); }) == "no error"; }));
    std::filesystem::remove(path("port"));
  }

  const Protocol protocol;

 private:
  std::string folder_;
};

/// One connection.
class Caller {
 public:
  struct Answer {
    /// That of HTTP; 0 if the connection failed.
    int status = 0;
    /// Empty unless the canister replied.
    std::optional<Bytes> reply{};
    std::string body{};
  };

  explicit Caller(const ServedFolder& server) : protocol_(server.protocol), client_("127.0.0.1", server.port) {
    client_.set_keep_alive(true);
    client_.set_tcp_nodelay(true);
    client_.set_read_timeout(120);
  }

  static std::uint64_t usual_expiry() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() + 290 * kSecond;
  }
  /// For an agent, the same call with the same expiry is the same request.
  Answer update(const Call& call, std::uint64_t expiry = usual_expiry()) {
    return protocol_ == Protocol::agent ? as_agent(call, expiry) : through_routes(call);
  }

 private:
  Answer post(const std::string& path, const std::string& body) {
    const httplib::Result result =
        client_.Post(path, body, protocol_ == Protocol::agent ? "application/cbor" : "application/json");
    return result ? Answer{result->status, {}, result->body} : Answer();
  }

  Answer through_routes(const Call& call) {
    Answer answer = post("/instances/0/update/submit_ingress_message", Client::request(call, "None").dump());
    if (answer.status != 200 || !Json::parse(answer.body).contains("Ok")) return answer;
    answer = post("/instances/0/update/await_ingress_message", Json::parse(answer.body)["Ok"].dump());
    if (answer.status == 200 && Json::parse(answer.body).contains("Ok"))
      answer.reply = server::bytes_member(Json::parse(answer.body), "Ok");
    return answer;
  }

  Answer as_agent(const Call& call, std::uint64_t expiry) {
    using runtime::Cbor;
    const Cbor content = Cbor::map({{"request_type", Cbor::text("call")},
                                    {"sender", Cbor::bytes(call.sender.bytes())},
                                    {"ingress_expiry", Cbor::number(expiry)},
                                    {"canister_id", Cbor::bytes(call.canister.bytes())},
                                    {"method_name", Cbor::text(call.method)},
                                    {"arg", Cbor::bytes(call.arg)}});
    Answer answer = post(fmt::format("/api/v4/canister/{}/call", call.canister.text()),
                         std::string(text_of(Cbor::map({{"content", content}}).encode())));
    if (answer.status != 200) return answer;
    const Cbor certificate = Cbor::decode(Cbor::decode(bytes_of(answer.body))["certificate"].as_bytes());
    const auto tree = runtime::HashTree::from_cbor(certificate["tree"]);
    for (const ByteView reply : tree.values_below({"request_status", content.hash(), "reply"}))
      answer.reply.emplace(reply.begin(), reply.end());
    return answer;
  }

  Protocol protocol_;
  httplib::Client client_;
};

}  // namespace tally::test
