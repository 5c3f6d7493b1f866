#include "tools/server/environment.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <regex>

#include "tools/server/log.hpp"
#include "tools/support/profile_flags.hpp"

namespace tally::server {
namespace {

std::string variable(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

std::uint32_t major_of(const std::string& version) {
  constexpr std::size_t kLongestVersion = 100;
  const std::regex form(R"((\d{1,9})\.\d+\.\d+([-+][-+.0-9A-Za-z]+)?)");
  std::smatch parts;
  if (version.size() > kLongestVersion || !std::regex_match(version, parts, form)) {
    throw Error(fmt::format("TALLY_POCKET_IC_VERSION: '{:.100}' is not a version such as 16.1.0", version));
  }
  return std::stoul(parts[1]);
}

/// TALLY_COSTS, or else the model that PocketIC of this version counts by.
Costs chosen_costs(std::uint32_t major) {
  constexpr std::uint32_t kFirstWith2026Prices = 16;
  const std::string name = variable("TALLY_COSTS", "");
  if (name.empty()) return major >= kFirstWith2026Prices ? Costs::ic_2026 : Costs::ic_2025;
  try {
    return costs_named(name);
  } catch (const Error& error) {
    throw Error(fmt::format("TALLY_COSTS: {}", error.what()));
  }
}

bool is_set(const char* name) {
  const std::string value = variable(name, "0");
  if (value != "0" && value != "1") throw Error(fmt::format("{}: '{:.100}' is neither 0 nor 1", name, value));
  return value == "1";
}

}  // namespace

Environment::Environment(std::uint32_t default_version)
    : version(variable("TALLY_POCKET_IC_VERSION", fmt::format("{}.0.0", default_version))),
      major_version(major_of(version)),
      costs(chosen_costs(major_version)),
      allows_outcalls(is_set("TALLY_ALLOW_OUTCALLS")) {}

WantedProfile wanted_profile() {
  WantedProfile wanted{std::regex_replace(variable("TALLY_PROFILE", ""), std::regex("%p"), std::to_string(getpid()))};
  const std::string flags = variable("TALLY_PROFILE_FLAGS", "");
  CLI::App parser;
  parser.set_help_flag();
  support::add_profile_flags(parser, wanted.by_function, wanted.options);
  try {
    parser.parse(flags);
  } catch (const CLI::ParseError& error) {
    throw Error(fmt::format("TALLY_PROFILE_FLAGS: {}", error.what()));
  }
  if (!wanted.path.empty()) {
    support::check_profile_flags(wanted.path, wanted.by_function);
  } else if (!flags.empty()) {
    log("warning", "TALLY_PROFILE_FLAGS has no effect without TALLY_PROFILE");
  }
  return wanted;
}

}  // namespace tally::server
