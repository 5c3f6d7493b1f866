// What the first release offered to programs: its flags, statements, exit statuses, routes and JSON keys.
// tests/tools/released/interfaces.json records how that release itself answered. One key is left out, because it
// was wrong: a submitted call's effective principal named a canister, where PocketIC names the subnet. The recorded
// requests show that the old form is still accepted.
#include <regex>
#include <set>
#include <sstream>

#include "tests/tools/running_server.hpp"

namespace tally::test {
namespace {

using nlohmann::json;

json released(const char* part) {
  return json::parse(read_text(source_path("tests/tools/released/interfaces.json")))[part];
}

/// Checks for each of the record's keys, such as "/messages/*/instructions number", in some line of the text.
void check_keys(const json& record, const std::string& text) {
  if (record["keys"].empty()) return;
  const std::regex index("/[0-9]+(?=/|$)");
  std::set<std::string> keys;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const json flat = json::parse(line).flatten();
    for (const auto& [pointer, value] : flat.items())
      keys.insert(std::regex_replace(pointer, index, "/*") + " " + value.type_name());
  }
  for (const json& key : record["keys"]) CHECK_MESSAGE(keys.contains(key), key.dump());
}

TEST_CASE("each flag of the first release is still offered") {
  const json commands = released("flags");
  for (const auto& [command, flags] : commands.items()) {
    const std::string help = run_shell(shell_quoted(build_path("")) + command + " --help").output;
    for (const json& flag : flags)
      CHECK_MESSAGE(std::regex_search(help, std::regex("[ ,]" + flag.get<std::string>() + "[ ,\n]")), command, " ",
                    flag.dump());
  }
}

TEST_CASE("commands of the first release end as they did, and print each key that they did") {
  for (const json& command : released("commands")) {
    if (!can_run(command["arguments"])) continue;
    Workspace workspace;
    std::filesystem::copy(source_path("tests/tools/released"), workspace.path());
    const Ran ran = workspace.tally(command["arguments"]);
    INFO(command["arguments"].dump(), ran.err);
    CHECK(ran.status == command["status"].get<int>());
    check_keys(command, ran.out);
  }
}

TEST_CASE("routes of the first release answer as they did, with each key that they had") {
  // The requests name the ids that the first release's default gave out.
  const Running server("--ttl 60", "TALLY_POCKET_IC_VERSION=13.0.0");
  for (const json& recorded : released("requests")) {
    httplib::Request request;
    request.method = recorded["method"];
    request.path = recorded["path"];
    request.body = recorded["body"];
    request.set_header("Content-Type", "application/json");
    const httplib::Result result = server.client->send(request);
    REQUIRE(result);
    INFO(request.path, ": ", result->body);
    CHECK(result->status == recorded["status"].get<int>());
    check_keys(recorded, result->body);
  }
}

}  // namespace
}  // namespace tally::test
