#include "tools/cli/search/replay_command.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./:").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : printable(word)) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

}  // namespace

std::string replay_command(const std::string& script, const Options& options) {
  std::string command = "tally run " + shell_word(script);
  if (!options.state.empty()) command += " --state " + shell_word(options.state);
  if (options.names_costs) command += fmt::format(" --costs {}", name_of(options.costs));
  if (options.limit) command += fmt::format(" --limit {}", *options.limit);
  if (options.names_counter_1)
    command += options.counter_1 == Counter1::call_graph ? " --counter-1 call-graph" : " --counter-1 call-context";
  if (options.caller != Principal::anonymous())
    command += " --caller " + (options.caller_name.empty() ? options.caller.text() : options.caller_name);
  return command;
}

}  // namespace tally::cli
