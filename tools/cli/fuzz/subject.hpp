// The canister that is fuzzed, the state that each run starts from, and what may be done to it.
#pragma once

#include "tools/cli/console/options.hpp"
#include "tools/cli/fuzz/sequence.hpp"
#include "tools/cli/fuzz/values/arguments.hpp"
#include "tools/cli/script/mocks.hpp"
#include "tools/cli/session/names.hpp"

namespace tally::cli {

inline constexpr std::size_t kMostArgumentBytes = 16 << 10;

/// It never changes, so threads share it.
struct Subject {
  struct Method {
    std::string name;
    bool is_query;
    Parameters parameters;
    candid::Types results;
  };
  struct Caller {
    Principal id;
    /// For the statement `caller`.
    std::string word;
  };

  /// Runs the setup and installs the module. Throws Error for anything that would make the search pointless.
  explicit Subject(const Options& asked);

  /// Null if the values are too large or too deep for a call.
  [[nodiscard]] std::shared_ptr<const EncodedArguments> encode(std::uint32_t method, candid::Values values) const;

  Options options;
  SubnetOptions subnet_options;
  Snapshot start;
  HttpMocks mocks;
  Names names;

  std::string name;
  Principal id;
  std::shared_ptr<const Artifact> artifact;
  /// The invariants come after those that are fuzzed.
  std::vector<Method> methods;
  std::uint32_t fuzzed_methods = 0;
  /// The first has installed the canister.
  std::vector<Caller> callers;
  /// The callers and the canisters, as values.
  Pool principals;
  /// What an upgrade is given.
  EncodedArguments init;

  /// The statements that lead to `start`, for a script in the folder of the findings.
  std::string preamble;
  /// Who is the caller after them.
  std::string preamble_caller;
};

}  // namespace tally::cli
