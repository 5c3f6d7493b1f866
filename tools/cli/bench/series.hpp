// A benchmark that runs again and again as the state grows, and when it will stop fitting.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "tally/record.hpp"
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
  /// Whether the cost rose by so little that the next page's charge would change the estimate much.
  bool is_rough = false;
  std::optional<std::uint64_t> first_rejected_turn{};
};

std::string growth_text(const Growth& growth);

/// The messages of one call.
struct Turn {
  /// Each execution has its own limit, but for the hooks of an installation, which are one here.
  using Execution = std::tuple<Principal, std::string, Entry>;
  /// Of the costliest, if an execution ran several times.
  struct Use {
    std::uint64_t amount = 0;
    std::uint64_t limit = 0;
    std::uint64_t page_instructions = 0;
  };

  void add(const MessageRecord& record);

  Use instructions;
  std::map<Execution, Use> executions;
  /// The size of a heap that is collected says little, so those are left out.
  std::map<std::pair<Principal, Entry>, Use> heaps;
  /// Such a call has not done all its work, and so says nothing of its cost.
  bool is_rejected = false;
};

class Series {
 public:
  void add(const Turn& turn);
  /// Empty if there has been only one turn.
  [[nodiscard]] std::optional<Growth> growth() const;

 private:
  template <typename Amounts>
  struct Limited {
    Amounts points;
    std::uint64_t limit = 0;
  };

  std::uint64_t turns_ = 0;
  std::optional<std::uint64_t> first_rejected_turn_;
  Instructions instructions_;
  std::map<Turn::Execution, Limited<Instructions>> executions_;
  std::map<std::pair<Principal, Entry>, Limited<Points>> heaps_;
};

}  // namespace tally::cli
