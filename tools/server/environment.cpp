#include "tools/server/environment.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <regex>

#include "tools/server/base/log.hpp"
#include "tools/support/profile_flags.hpp"
#include "tools/support/suite_folder.hpp"

namespace tally::server {
namespace {

std::string variable(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

PocketIcVersion version_in(const std::string& version) {
  constexpr std::size_t kLongestVersion = 100;
  const std::regex form(R"((\d{1,9})\.(\d{1,9})\.\d+([-+][-+.0-9A-Za-z]+)?)");
  std::smatch parts;
  if (version.size() > kLongestVersion || !std::regex_match(version, parts, form)) {
    throw Error(fmt::format("TALLY_POCKET_IC_VERSION: '{:.100}' is not a version such as 16.1.0", version));
  }
  return {static_cast<std::uint32_t>(std::stoul(parts[1])), static_cast<std::uint32_t>(std::stoul(parts[2]))};
}

std::optional<Costs> named_costs() {
  const std::string name = variable("TALLY_COSTS", "");
  if (name.empty()) return std::nullopt;
  try {
    return costs_named(name);
  } catch (const Error& error) {
    throw Error(fmt::format("TALLY_COSTS: {}", error.what()));
  }
}

std::vector<RealCanister> named_real_canisters() try {
  const std::string folder = variable("TALLY_SYSTEM_CANISTERS", "");
  return folder.empty() ? std::vector<RealCanister>() : read_real_canisters(folder);
} catch (const Error& error) {
  throw Error(fmt::format("TALLY_SYSTEM_CANISTERS: {}", error.what()));
}

bool is_set(const char* name) {
  const std::string value = variable(name, "0");
  if (value != "0" && value != "1") throw Error(fmt::format("{}: '{:.100}' is neither 0 nor 1", name, value));
  return value == "1";
}

}  // namespace

std::string reported_version() {
  constexpr PocketIcVersion kNewest;
  return variable("TALLY_POCKET_IC_VERSION", fmt::format("{}.{}.0", kNewest.major, kNewest.minor));
}

ServerOptions options_from_environment() {
  const std::string version = variable("TALLY_POCKET_IC_VERSION", "");
  const std::filesystem::path suite = variable(support::kSuiteVariable, "");
  return {.named_version = version.empty() ? std::nullopt : std::optional(version_in(version)),
          .named_costs = named_costs(),
          .reaches_network = is_set("TALLY_ALLOW_OUTCALLS"),
          .real_canisters = named_real_canisters(),
          .suite_folder = suite,
          .suite_wants_lines = !suite.empty() && std::filesystem::exists(suite / support::kWantsLinesFile)};
}

WantedProfile wanted_profile() {
  const std::string pattern = variable("TALLY_PROFILE", "");
  WantedProfile wanted{std::regex_replace(pattern, std::regex("%p"), std::to_string(getpid()))};
  wanted.is_shared = wanted.path == pattern;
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
