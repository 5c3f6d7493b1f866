// A benchmark that runs again and again as the state grows, and when it will stop fitting.
#pragma once

#include <map>
#include <string>

#include "tally/subnet.hpp"
#include "tools/cli/bench/trend.hpp"

namespace tally::cli {

/// An estimate. A figure is empty if the points fit no curve, and a turn also if the curve never gets there.
struct Growth {
  std::uint64_t turns = 0;
  Shape shape = Shape::unknown;
  /// What the next turn adds to the instructions.
  std::optional<double> per_turn{};
  /// How many turns, from the first, stay within the instruction limit, and how many within the heap's.
  std::optional<std::uint64_t> turns_to_limit{};
  std::optional<std::uint64_t> turns_to_full_heap{};
};

std::string growth_text(const Growth& growth);

/// The messages of one call.
struct Turn {
  /// Each execution has its own limit, but for the hooks of an installation, which are one here.
  using Execution = std::tuple<Principal, std::string, Entry>;
  /// Of the costliest, if an execution ran several times.
  struct Use {
    std::uint64_t instructions = 0;
    std::uint64_t limit = 0;
  };

  void add(const MessageRecord& record);

  std::uint64_t instructions = 0;
  std::map<Execution, Use> uses;
  /// A call that was rejected has not done all its work, and so says nothing of its cost.
  bool is_whole = true;
};

class Series {
 public:
  /// The subnet is as the turn has left it.
  void add(const Turn& turn, const Subnet& subnet);
  /// Empty if there has been only one turn.
  [[nodiscard]] std::optional<Growth> growth() const;

 private:
  struct Limited {
    Points points;
    std::uint64_t limit = 0;
  };

  std::uint64_t turns_ = 0;
  Points instructions_;
  std::map<Turn::Execution, Limited> executions_;
  std::map<Principal, Limited> heaps_;
};

}  // namespace tally::cli
