// One run of a user's command, with tally as its PocketIC and its network.
#pragma once

#include <filesystem>
#include <vector>

#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/console/options.hpp"

namespace tally::cli {

class SuiteRun {
 public:
  /// Runs the command, and then ends the servers that it has left running. They count by `costs`, or else as they would
  /// by themselves. Throws Error.
  SuiteRun(const Options& options, std::optional<Costs> costs);

  /// As `run_child` gives it.
  [[nodiscard]] int status() const { return status_; }
  /// One for each server that has run a canister.
  [[nodiscard]] std::vector<std::filesystem::path> journals() const;

 private:
  struct TemporaryFolder {
    TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

    std::filesystem::path path;
  };

  void end_servers() const;

  /// From the command's end until the folder is gone.
  std::optional<HeldSignals> held_;
  TemporaryFolder folder_;
  int status_ = 0;
};

}  // namespace tally::cli
