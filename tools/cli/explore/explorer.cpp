// The search follows one order to its end, always taking the first choice, and notes the others as branches. Branches
// that leave the usual order least often go first, since most bugs need only one or two surprises.
//
// Two things keep it small. A state that has been seen is not followed again. And while the script waits for one
// canister, only that canister's group takes steps: the others' can as well come later. The groups are learnt on the
// way, so if two turn out to be one after the search has relied on them, it starts again.
#include "tools/cli/explore/explorer.hpp"

#include <unistd.h>

#include <cassert>
#include <deque>
#include <fstream>
#include <unordered_set>

#include "tools/cli/explore/groups.hpp"

namespace tally::cli {
namespace {

/// After a failure, this many more states are searched for a shorter one.
constexpr std::uint64_t kStatesForShortening = 2'000;
/// A state is saved if it takes longer than this to reach it again from the last saved one.
constexpr double kSecondsWorthSaving = 0.0003;
constexpr std::size_t kStatesBetweenMemoryChecks = 64;

std::uint64_t resident_bytes() {
  std::uint64_t mapped = 0;
  std::uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

class Explorer {
 public:
  Explorer(Interleaving& interleaving, const ExplorerOptions& options)
      : interleaving_(interleaving), options_(options) {}

  Exploration explore() {
    try {
      interleaving_.begin();
    } catch (const Failure&) {
      return {.failing_order = Order()};
    }
    resident_at_start_ = resident_bytes();
    start_ = save();
    start_over();
    for (std::optional<Branch> branch = next_branch(); branch && !must_stop(); branch = next_branch()) {
      try {
        follow_branch(*branch);
      } catch (const Failure&) {
        note_failure();
      } catch (const Cancelled&) {
        if (!options_.deadline.has_passed()) throw;
        found_.end = Exploration::End::out_of_time;
      } catch (const Error&) {
        note_failure();
      }
    }
    if (found_.failing_order) found_.end = Exploration::End::finished;
    found_.states = seen_.size();
    return found_;
  }

 private:
  static constexpr std::uint64_t kNoTurn = ~std::uint64_t{0};

  /// A point at which an order takes another choice than the first. `earlier` is the index of the turn before it, so
  /// orders that begin alike share their earlier turns.
  struct Turn {
    std::uint64_t earlier;
    std::uint64_t position;
    std::size_t choice;
  };
  /// A saved state from which branches are reached again.
  using Base = Interleaving::Saved;
  /// An order whose last turn has not been tried, and a state on the way there.
  struct Branch {
    std::uint64_t turn;
    std::shared_ptr<const Base> base;
  };
  struct FirstWord {
    std::size_t operator()(const runtime::Fingerprint& fingerprint) const noexcept { return fingerprint[0]; }
  };

  /// A base lives until its last branch has been followed.
  std::shared_ptr<const Base> save() {
    const auto discard = [this](const Base* base) {
      delete base;
      --live_bases_;
    };
    ++live_bases_;
    return {new Base(interleaving_.save()), discard};
  }

  void start_over() {
    seen_.clear();
    turns_.clear();
    branches_ = {{kNoTurn, start_}};
    later_branches_.clear();
    has_relied_on_groups_ = false;
  }

  std::optional<Branch> next_branch() {
    if (branches_.empty()) branches_.swap(later_branches_);
    if (branches_.empty()) return std::nullopt;
    Branch branch = std::move(branches_.front());
    branches_.pop_front();
    return branch;
  }

  bool must_stop() {
    if (options_.deadline.has_passed()) found_.end = Exploration::End::out_of_time;
    return found_.end != Exploration::End::finished || seen_.size() >= most_states_;
  }

  /// Saved states only save time, so they get half of the memory.
  void check_memory() {
    const std::uint64_t resident = resident_bytes();
    const std::uint64_t growth = resident - std::min(resident, resident_at_start_);
    if (growth > options_.memory_bytes / 2) most_bases_ = std::min(most_bases_, live_bases_);
    if (growth > options_.memory_bytes) found_.end = Exploration::End::out_of_memory;
  }

  [[nodiscard]] Order order_to(std::uint64_t turn) const {
    Order order;
    for (; turn != kNoTurn; turn = turns_[turn].earlier) order.choices[turns_[turn].position] = turns_[turn].choice;
    return order;
  }

  std::uint64_t add_turn(std::size_t choice) {
    turns_.push_back({turn_, interleaving_.position(), choice});
    return turns_.size() - 1;
  }

  void note_failure() {
    if (interleaving_.position() >= shortest_failure_) return;
    shortest_failure_ = interleaving_.position();
    found_.failing_order = order_to(turn_);
    most_states_ = std::min(most_states_, seen_.size() + kStatesForShortening);
  }

  /// Learns from the traffic, and gives whether the search so far may have missed a failure.
  bool refutes_groups(const runtime::Traffic& traffic) {
    const bool has_joined = groups_.learn(traffic);
    return has_joined && has_relied_on_groups_ && !found_.failing_order;
  }

  /// The positions of the choices to try. While the script waits for a canister whose group has a message to run, only
  /// that group's steps are among them.
  std::vector<std::size_t> worthwhile_choices() {
    const std::vector<Interleaving::Choice>& choices = interleaving_.choices();
    std::vector<std::size_t> all;
    std::vector<std::size_t> of_group;
    for (std::size_t i = 0; i < choices.size(); ++i) {
      if (choices[i] && choices[i]->is_fault() && !options_.with_faults) continue;
      all.push_back(i);
      assert((choices[i] || !interleaving_.awaited()) && "a script that waits is no choice");
      if (interleaving_.awaited() && groups_.are_together(choices[i]->canister, *interleaving_.awaited()))
        of_group.push_back(i);
    }
    if (of_group.empty() || choices[of_group[0]]->is_fault()) return all;
    has_relied_on_groups_ |= of_group.size() < all.size();
    return of_group;
  }

  /// Restores the branch's base, and repeats its order up to its last turn. From there it always takes the first
  /// choice, and queues the others as new branches. It stops at the end, at a state that has been seen, or once the
  /// order is too long to beat the shortest failure.
  void follow_branch(const Branch& branch) {
    turn_ = branch.turn;
    std::shared_ptr<const Base> base = branch.base;
    if (turn_ != kNoTurn && turns_[turn_].position + 1 >= shortest_failure_) return;
    interleaving_.restore(*base);
    Deadline worth_saving(kSecondsWorthSaving);
    const Order order = order_to(turn_);
    while (turn_ != kNoTurn && interleaving_.position() <= turns_[turn_].position)
      interleaving_.take(order.choice_at(interleaving_.position()));

    while (!interleaving_.choices().empty()) {
      if (must_stop() || interleaving_.position() + 1 >= shortest_failure_) return;
      if (refutes_groups(interleaving_.stepper().traffic())) return start_over();
      const std::vector<std::size_t> choices = worthwhile_choices();
      if (choices.size() > 1) {
        if (!seen_.insert(interleaving_.fingerprint()).second) return;
        const bool saves = worth_saving.has_passed() && live_bases_ < most_bases_;
        if (saves) {
          base = save();
          worth_saving = Deadline(kSecondsWorthSaving);
        }
        for (const std::size_t other : std::span(choices).subspan(1))
          later_branches_.push_back({add_turn(other), base});
        if (saves || seen_.size() % kStatesBetweenMemoryChecks == 0) check_memory();
        if (options_.on_progress) options_.on_progress(seen_.size());
      }
      if (choices[0] != 0) turn_ = add_turn(choices[0]);
      interleaving_.take(choices[0]);
    }
    // Steps that were put off until after the end have not shown whom they would call.
    if (!interleaving_.stepper().steps().empty() && refutes_groups({.calls = {}, .reaches_all = true}))
      return start_over();
    if (options_.on_end) options_.on_end();
  }

  Interleaving& interleaving_;
  const ExplorerOptions& options_;
  /// It comes before all that holds a base, and so outlives it.
  std::size_t live_bases_ = 0;
  Exploration found_;
  Groups groups_;
  bool has_relied_on_groups_ = false;

  std::unordered_set<runtime::Fingerprint, FirstWord> seen_;
  std::deque<Turn> turns_;
  /// The last turn of the order that is running.
  std::uint64_t turn_ = kNoTurn;
  /// Each of `later_branches_` leaves the usual order once more often than those of `branches_`.
  std::deque<Branch> branches_;
  std::deque<Branch> later_branches_;

  std::size_t most_bases_ = std::numeric_limits<std::size_t>::max();
  std::shared_ptr<const Base> start_;
  std::uint64_t resident_at_start_ = 0;

  /// The number of choices that the shortest failing order takes.
  std::uint64_t shortest_failure_ = ~std::uint64_t{0};
  std::uint64_t most_states_ = ~std::uint64_t{0};
};

}  // namespace

Exploration explore(Interleaving& interleaving, const ExplorerOptions& options) {
  return Explorer(interleaving, options).explore();
}

}  // namespace tally::cli
