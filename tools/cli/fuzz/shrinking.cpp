#include "tools/cli/fuzz/shrinking.hpp"

#include <algorithm>

namespace tally::cli {
namespace {

constexpr std::uint64_t kInstructionsForTrimming = 1'000'000'000;
constexpr std::uint64_t kInstructionsForShrinking = 8'000'000'000;
constexpr std::uint64_t kMostCandidates = 5'000;

/// Plays a candidate. Its first `unchanged` actions are those of the best sequence so far.
using Play = std::function<const Playback&(const Sequence& candidate, std::size_t unchanged)>;

Play from_start(Player& player) {
  return [&player](const Sequence& candidate, std::size_t /*unchanged*/) -> const Playback& {
    return player.play(candidate);
  };
}

/// Tries one small change after another, and keeps each under which the criterion still holds.
class Shrinker {
 public:
  Shrinker(Sequence start, Play play, Criterion holds, std::uint64_t instructions)
      : best(std::move(start)), play_(std::move(play)), holds_(std::move(holds)), instructions_left_(instructions) {}

  /// Tries to leave out each stretch of `length` actions. Two actions that undo each other can go only together.
  void leave_out(std::size_t length) {
    for (std::size_t end = best.size(); end >= length; --end) {
      if (end > best.size()) continue;
      Sequence shorter = best;
      const auto last = shorter.begin() + static_cast<std::ptrdiff_t>(end);
      shorter.erase(last - static_cast<std::ptrdiff_t>(length), last);
      adopt(std::move(shorter), end - length);
    }
  }

  /// If a call that makes something is left out, the next of its kind probably gets its id, and so on. Later calls
  /// then have to name those ids.
  void leave_out_makers(const Subject& subject) {
    std::vector<candid::Values> replies = replies_of_best(subject);
    for (std::size_t at = best.size(); at-- != 0;) {
      if (replies[at].empty()) continue;
      Sequence shorter = best;
      std::size_t previous = at;
      for (std::size_t next = at + 1; next < best.size(); ++next) {
        if (replies[next].empty() || best[next].method != best[at].method) continue;
        replace_ids(std::span(shorter).subspan(next + 1), replies[next], replies[previous], subject);
        previous = next;
      }
      shorter.erase(shorter.begin() + static_cast<std::ptrdiff_t>(at));
      if (previous != at && adopt(std::move(shorter))) replies = replies_of_best(subject);
    }
  }

  void simplify(const Subject& subject) {
    use_one_caller();
    for (std::size_t at = 0; at < best.size(); ++at) {
      const Action::Kind kind = best[at].kind;
      if (kind == Action::Kind::start) change(at, [](Action& action) { action.kind = Action::Kind::call; });
      if (best[at].caller != 0) change(at, [](Action& action) { action.caller = 0; });
      for (const std::uint32_t seconds : {0, 1, 60, 3'600, 86'400}) {
        if (kind == Action::Kind::advance && seconds < best[at].number)
          change(at, [&](Action& action) { action.number = seconds; });
      }
      while (best[at].sends_call() && simplify_arguments(at, subject)) continue;
    }
  }

  Sequence best;
  /// Set once there has been an improvement.
  std::optional<Playback> playback_of_best;
  std::uint64_t improvements = 0;

 private:
  bool adopt(Sequence candidate, std::size_t unchanged = 0) {
    if (runs_left_ == 0 || instructions_left_ == 0) return false;
    --runs_left_;
    const Playback& playback = play_(candidate, unchanged);
    instructions_left_ -= std::min(instructions_left_, playback.instructions);
    if (playback.was_cut_off) runs_left_ = 0;
    if (playback.was_cut_off || !holds_(playback)) return false;
    playback_of_best = playback;
    best = std::move(candidate);
    ++improvements;
    return true;
  }

  /// A reply for each action, which is empty for all but plain calls.
  std::vector<candid::Values> replies_of_best(const Subject& subject) {
    std::vector<candid::Values> replies(best.size());
    const std::vector<Move>& moves = play_(best, 0).moves;
    auto move = moves.begin();
    for (std::size_t at = 0; at < best.size(); ++at) {
      if (best[at].kind != Action::Kind::call) continue;
      move = std::find_if(move, moves.end(), [&](const Move& each) {
        return each.action.kind == Action::Kind::call && each.action.arguments == best[at].arguments;
      });
      if (move == moves.end()) break;
      replies[at] = move->reply(subject);
      ++move;
    }
    return replies;
  }

  static void replace_ids(std::span<Action> actions, const candid::Values& old_reply, const candid::Values& new_reply,
                          const Subject& subject) {
    for (Action& action : actions) {
      if (!action.sends_call()) continue;
      auto arguments = subject.encode(action.method, with_ids_replaced(action.arguments->values, old_reply, new_reply));
      if (arguments) action.arguments = std::move(arguments);
    }
  }

  bool change(std::size_t at, const std::function<void(Action&)>& edit) {
    Sequence candidate = best;
    edit(candidate[at]);
    return adopt(std::move(candidate));
  }

  void use_one_caller() {
    if (std::ranges::count(best, 0U, &Action::caller) == std::ssize(best)) return;
    Sequence candidate = best;
    for (Action& action : candidate) action.caller = 0;
    adopt(std::move(candidate));
  }

  bool simplify_arguments(std::size_t at, const Subject& subject) {
    const std::uint32_t method = best[at].method;
    for (candid::Values& values : subject.methods[method].parameters.simpler(best[at].arguments->values)) {
      const auto arguments = subject.encode(method, std::move(values));
      if (arguments && change(at, [&](Action& action) { action.arguments = arguments; })) return true;
    }
    return false;
  }

  Play play_;
  Criterion holds_;
  std::uint64_t instructions_left_;
  std::uint64_t runs_left_ = kMostCandidates;
};

Sequence after_one_pass(Sequence sequence, Play play, Criterion holds) {
  Shrinker shrinker(std::move(sequence), std::move(play), std::move(holds), kInstructionsForTrimming);
  shrinker.leave_out(1);
  return std::move(shrinker.best);
}

}  // namespace

Sequence trimmed_sequence(Sequence sequence, Player& player, const Criterion& holds) {
  return after_one_pass(std::move(sequence), from_start(player), holds);
}

/// Actions are left out from the last to the first, so each candidate begins as the first one does. That one is played
/// whole, and leaves the positions from which the others go on.
Sequence trimmed_sequence(Sequence sequence, Player& player, runtime::CountingCode& code,
                          std::span<const runtime::Feature> features) {
  struct Prefix {
    Player::Position position;
    std::vector<std::uint8_t> counts;
  };
  std::vector<Prefix> prefixes;
  const auto note = [&](Player::Position position) {
    prefixes.push_back({std::move(position), code.counts_of(features)});
  };
  const auto play = [&](const Sequence& candidate, std::size_t unchanged) -> const Playback& {
    if (prefixes.empty()) {
      note(player.start());
      return player.play_from(player.start(), candidate, note);
    }
    while (prefixes.back().position.actions > unchanged) prefixes.pop_back();
    code.set_counts(features, prefixes.back().counts);
    return player.play_from(prefixes.back().position, candidate);
  };
  const auto holds = [&](const Playback& playback) { return code.has_reached(features) && !playback.was_given_up; };
  return after_one_pass(std::move(sequence), play, holds);
}

Played shrunk_sequence(Played start, const Subject& subject, Player& player, const Criterion& holds) {
  Shrinker shrinker(std::move(start.sequence), from_start(player), holds, kInstructionsForShrinking);
  for (std::uint64_t before = ~std::uint64_t{0}; before != shrinker.improvements;) {
    before = shrinker.improvements;
    for (const std::size_t length : {1, 2, 3}) shrinker.leave_out(length);
    shrinker.leave_out_makers(subject);
    shrinker.simplify(subject);
  }
  return {std::move(shrinker.best), std::move(shrinker.playback_of_best).value_or(std::move(start.playback))};
}

}  // namespace tally::cli
