// A test's instance with a gateway, and a canister on it.
#pragma once

#include "tests/tools/running_server.hpp"
#include "tests/tools/server_client.hpp"

namespace tally::test {

class Gateway : public Client {
 public:
  Gateway()
      : Client(server::Role::test_instance, {{"http_gateway_config", {{"domains", {"Example.test", "192.0.2.7"}}}}}) {}

  httplib::Response get(const std::string& host, const std::string& path = "/", httplib::Headers headers = {}) {
    headers.emplace("Host", host);
    const httplib::Result result =
        httplib::Client("127.0.0.1", created["http_gateway_info"]["port"]).Get(path, headers);
    REQUIRE_MESSAGE(result, httplib::to_string(result.error()));
    return *result;
  }
  httplib::Response preflight(const std::string& origin) {
    const httplib::Headers headers{{"Host", canister.text() + ".raw.localhost"}, {"Origin", origin}};
    return httplib::Client("127.0.0.1", created["http_gateway_info"]["port"]).Options("/", headers).value();
  }
  /// From the raw host of a canister that has become such a site.
  httplib::Response serve(const std::string& site) {
    install(canister, site, "reinstall");
    return get(canister.text() + ".raw.localhost");
  }

  Principal canister = create();
};

}  // namespace tally::test
