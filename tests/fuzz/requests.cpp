// Any lines of "METHOD PATH BODY" as requests to a server with one instance. None may get a 5xx.
#include <sstream>

#include "tests/fuzz/target.hpp"
#include "tools/server/pocket_ic/service.hpp"

void fuzz(tally::ByteView input) {
  tally::server::Service service({.named_costs = tally::Costs::unit});
  service.handle("POST", "/instances", R"({"subnet_config_set": {"application": [{}]}})");
  std::istringstream lines{std::string(tally::text_of(input))};
  for (std::string method, path, body; std::getline(lines >> method >> path, body);) {
    // These would read and write wherever the fuzzer says.
    if (path.find("canister_snapshot_") != std::string::npos) continue;
    // A gateway would listen wherever it says.
    if (path.find("http_gateway") != std::string::npos || body.find("http_gateway") != std::string::npos) continue;
    if (body.find("_dir") != std::string::npos || body.find("FromPath") != std::string::npos) continue;
    const tally::server::Reply reply = service.handle(method, path, body);
    expect(reply.status < 500, reply.body);
  }
}
