// The calls that a suite has made, as its servers' journals have them.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tally/cycles.hpp"

namespace tally::cli {

/// One call context over all its executions, or one installation.
struct SuiteCall {
  std::uint64_t instructions = 0;
  Cycles cycles = 0;
  std::uint64_t heap_growth_bytes = 0;
  std::uint64_t stable_growth_bytes = 0;
};

/// All the canisters that `icp` gave one name, or else all that ran one module.
struct SuiteCanister {
  /// Empty unless it has one from `icp`.
  std::string given_name;
  /// Of its module: the SHA-256 in hexadecimal, the size when unzipped, the name in it and its methods.
  std::string hash;
  std::uint64_t module_bytes = 0;
  std::string module_name;
  std::set<std::string> exports;
  /// By method, which is safe to print.
  std::map<std::string, std::vector<SuiteCall>> calls{};
};

struct SuiteCalls {
  /// By the label that the servers know them by.
  std::map<std::string, SuiteCanister> canisters;
  /// The models that counted.
  std::set<Costs> costs;

  /// Throws Error.
  void add_journal(const std::filesystem::path& path);
};

}  // namespace tally::cli
