// From the symptoms that runs show to findings: each once, shrunk, and with a script that fails.
#pragma once

#include <functional>
#include <set>

#include "tools/cli/fuzz/player.hpp"

namespace tally::cli {

struct Finding {
  Symptom symptom;
  Sequence sequence;
  /// They follow the subject's preamble.
  std::string statements;
};

/// A run gives up on an execution long before the limit, which takes seconds to reach. Only now and then does one such
/// suspect run to its end. It is then either a finding, or a reason for more patience with its method. One that does
/// not end even so is a finding too.
class Findings {
 public:
  /// `on_playback` sees a suspect's playback if it has come to an end.
  Findings(const Subject& subject, std::function<void(const Finding&)> on_finding,
           std::function<void(const Playback&)> on_playback)
      : subject_(subject), on_finding_(std::move(on_finding)), on_playback_(std::move(on_playback)) {}

  /// Whether `examine` would do anything about it in this round of runs.
  [[nodiscard]] bool is_new(const Symptom& symptom, std::uint64_t round) const;
  /// Takes each symptom of the playback. A suspect is tried only before the deadline.
  void examine(const Played& played, Player& player, std::uint64_t round, const Deadline& deadline);

  [[nodiscard]] const std::vector<Finding>& all() const { return all_; }
  [[nodiscard]] const Patience& patience() const { return patience_; }
  /// The methods in which a run has been given up, or has run out of instructions.
  [[nodiscard]] const std::set<std::string>& slow_methods() const { return slow_methods_; }

 private:
  /// How often one suspect has run to its end, and the first round in which it may do so again.
  struct Trials {
    std::uint32_t count = 0;
    std::uint64_t next_round = 0;
  };

  void try_suspect(const Symptom& symptom, const Sequence& sequence, std::uint64_t round, const Deadline& deadline);
  void add(const Symptom& symptom, const Sequence& sequence, const Playback& playback);

  const Subject& subject_;
  std::function<void(const Finding&)> on_finding_;
  std::function<void(const Playback&)> on_playback_;
  std::vector<Finding> all_;
  /// The keys and aliases of the symptoms that need no further look.
  std::set<std::string> known_;
  std::map<std::string, Trials> trials_;
  Patience patience_;
  std::set<std::string> slow_methods_;
};

}  // namespace tally::cli
