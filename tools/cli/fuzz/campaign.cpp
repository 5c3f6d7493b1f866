#include "tools/cli/fuzz/campaign.hpp"

#include <algorithm>
#include <atomic>
#include <future>

#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/fuzz/shrinking.hpp"

namespace tally::cli {

Campaign::Campaign(const Subject& subject, std::uint64_t seed, std::function<void(const Finding&)> on_finding,
                   std::function<void(const Sequence&)> on_kept)
    : subject_(subject),
      seed_(seed),
      on_kept_(std::move(on_kept)),
      findings_(subject, std::move(on_finding), [this](const Playback& playback) { note_costs(playback); }),
      corpus_(subject),
      leads_(subject),
      costliest_(subject.fuzzed_methods) {}

void Campaign::search(const Deadline& deadline, const std::function<void()>& on_progress) {
  constexpr std::uint64_t kSmallestRound = 16;
  constexpr std::uint64_t kLargestRound = 512;
  constexpr std::uint64_t kEarlierRunsPerRunOfRound = 8;
  while (workers_.size() < subject_.options.threads) workers_.emplace_back(subject_, findings_.patience());
  deadline_ = deadline;
  for (Worker& worker : workers_) worker.player.set_deadline(deadline);
  play_and_learn({});
  for (const Sequence& sequence : corpus_.stored()) {
    if (deadline.has_passed()) return;
    play_and_learn(sequence);
    on_progress();
  }
  stores_ = true;

  Random random(seed_, ~std::uint64_t{0});
  const std::uint64_t most_runs = subject_.options.runs.value_or(~std::uint64_t{0});
  for (; totals_.runs < most_runs && !deadline.has_passed(); ++round_) {
    // At first nearly every run finds something that the next ones should build on, so rounds start small.
    const std::uint64_t size = std::clamp(totals_.runs / kEarlierRunsPerRunOfRound, kSmallestRound, kLargestRound);
    std::vector<Run> runs;
    const std::uint64_t count = std::min(size, most_runs - totals_.runs);
    for (Sequence& lead : leads_.take(count / 2, totals_.instructions, deadline, random))
      runs.push_back({std::move(lead)});
    runs.resize(count);
    run_round(runs, on_progress);
    for (Run& run : runs) take_in(run);
  }
  CtrlC::throw_if_pressed();
}

void Campaign::run_round(std::vector<Run>& runs, const std::function<void()>& on_progress) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&](Worker& worker, const std::function<void()>& after_each) {
    try {
      for (std::size_t i = next++; i < runs.size() && !deadline_.has_passed(); i = next++) {
        try_run(runs[i], totals_.runs + i, worker);
        after_each();
      }
    } catch (...) {
      next = runs.size();
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < workers_.size(); ++i) {
    others.push_back(std::async(std::launch::async, [&, i] {
      const AttachedThread attached;
      work(workers_[i], [] {});
    }));
  }
  work(workers_[0], [&] {
    CtrlC::throw_if_pressed();
    on_progress();
  });
  for (std::future<void>& other : others) other.get();
}

/// Plays a lead or a mutation, and keeps the sequence only if it shows a new symptom, new coverage or a costlier call.
void Campaign::try_run(Run& run, std::uint64_t number, Worker& worker) const {
  Random random(seed_, number);
  if (!run.sequence) run.sequence = mutated_entry(subject_, corpus_, findings_.slow_methods(), caution(), random);
  const Playback& playback = worker.player.play(*run.sequence);
  const bool is_slow = !playback.was_cut_off && std::ranges::any_of(playback.symptoms, &Symptom::is_slow);
  run.totals = {1, playback.calls, playback.instructions, is_slow ? 1U : 0U, playback.was_given_up ? 1U : 0U};
  run.has_new_symptom =
      std::ranges::any_of(playback.symptoms, [&](const Symptom& symptom) { return findings_.is_new(symptom, round_); });
  run.features = worker.code.take_new(coverage_);
  const bool is_costly = std::ranges::any_of(playback.moves, [&](const Move& move) { return is_costliest(move); });
  if (run.has_new_symptom || (!playback.was_given_up && (!run.features.empty() || is_costly))) {
    run.playback = playback;
  } else {
    run = {.totals = run.totals};
  }
}

void Campaign::take_in(Run& run) {
  totals_.runs += run.totals.runs;
  totals_.calls += run.totals.calls;
  totals_.instructions += run.totals.instructions;
  totals_.slow_runs += run.totals.slow_runs;
  totals_.given_up_runs += run.totals.given_up_runs;
  if (!run.sequence) return;
  if (run.has_new_symptom) findings_.examine({*run.sequence, run.playback}, workers_[0].player, round_, deadline_);
  if (deadline_.has_passed()) return;
  CtrlC::throw_if_pressed();
  // The examination may have given a method more patience, and then the sequence gets further.
  if (run.has_new_symptom) return play_and_learn(*run.sequence);
  // Earlier runs of its round may have found the same.
  std::erase_if(run.features, [this](runtime::Feature feature) { return coverage_.has(feature); });
  learn_from(*run.sequence, run.playback, run.features);
}

/// A slow run takes as long as hundreds of others, so the mutator avoids slow methods more as their share rises.
Caution Campaign::caution() const {
  constexpr std::uint64_t kRunsPerHarmlessSlowRun = 256;
  constexpr std::uint64_t kRunsPerBearableSlowRun = 128;
  if (totals_.slow_runs * kRunsPerHarmlessSlowRun <= totals_.runs) return Caution::none;
  return totals_.slow_runs * kRunsPerBearableSlowRun <= totals_.runs ? Caution::small_numbers : Caution::few_calls;
}

bool Campaign::is_costliest(const Move& move) const {
  const Action& action = move.action;
  if (!move.response || action.kind == Action::Kind::upgrade || action.method >= subject_.fuzzed_methods) return false;
  const CostliestCall& known = costliest_[action.method];
  return !known.arguments || move.response->instructions > known.instructions;
}

/// Updates the costliest calls, and gives whether one has cost so much more than before that it is worth building on.
bool Campaign::note_costs(const Playback& playback) {
  bool is_leap = false;
  std::uint64_t calls = 0;
  for (const Move& move : playback.moves) {
    const bool is_call = move.action.sends_call() && move.action.method < subject_.fuzzed_methods;
    if (is_call) ++calls;
    if (playback.was_given_up || !is_costliest(move)) continue;
    CostliestCall& known = costliest_[move.action.method];
    known = {move.response->instructions, move.action.arguments, calls - 1, known.kept_instructions};
    if (known.instructions <= known.kept_instructions + known.kept_instructions / 2) continue;
    is_leap |= known.kept_instructions != 0;
    known.kept_instructions = known.instructions;
  }
  return is_leap;
}

void Campaign::play_and_learn(const Sequence& sequence) {
  CtrlC::throw_if_pressed();
  Worker& worker = workers_[0];
  // Other sequences may have been played since coverage was last taken. Theirs must not count for this one.
  worker.code.take_new(coverage_);
  const Playback playback = worker.player.play(sequence);
  learn_from(sequence, playback, worker.code.take_new(coverage_));
}

/// The sequence's symptoms go to the findings. It joins the corpus whole if it is costly, or else trimmed to what
/// reaches its new features.
void Campaign::learn_from(const Sequence& sequence, const Playback& playback,
                          std::span<const runtime::Feature> features) {
  runtime::CountingCode& code = workers_[0].code;
  Player& player = workers_[0].player;
  const bool is_costly = note_costs(playback);
  if (!playback.symptoms.empty()) findings_.examine({sequence, playback}, player, round_, deadline_);
  code.take_new(coverage_);
  if (deadline_.has_passed() || playback.was_given_up) return;

  if (is_costly) {
    keep(sequence);
  } else if (!features.empty()) {
    Sequence trimmed = trimmed_sequence(sequence, player, code, features);
    code.take_new(coverage_);
    keep(std::move(trimmed));
  }
}

void Campaign::keep(Sequence sequence) {
  // Large canisters reach new counts for a long time, and each entry takes some kilobytes.
  constexpr std::size_t kMostPlainEntries = 10'000;
  const Playback& playback = workers_[0].player.play(sequence);
  const std::uint32_t segments = coverage_.segments();
  for (const runtime::Feature feature : workers_[0].code.take_new(coverage_)) coverage_.add(feature);
  const bool is_novel = coverage_.segments() > segments;
  if (sequence.empty() || playback.was_cut_off || (!is_novel && corpus_.entries().size() >= kMostPlainEntries)) return;
  on_kept_(sequence);
  if (stores_) corpus_.store(playback);
  leads_.add_source(corpus_.add(std::move(sequence), playback, is_novel).sequence, is_novel);
}

}  // namespace tally::cli
