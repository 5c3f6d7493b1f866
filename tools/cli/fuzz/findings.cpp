#include "tools/cli/fuzz/findings.hpp"

#include "tally/text.hpp"
#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/console/report.hpp"
#include "tools/cli/fuzz/script_text.hpp"
#include "tools/cli/fuzz/shrinking.hpp"

namespace tally::cli {

bool Findings::is_new(const Flaw& flaw, std::uint64_t round) const {
  if (known_.contains(flaw.key) || known_.contains(flaw.alias)) return false;
  const auto trials = trials_.find(flaw.key);
  return trials == trials_.end() || trials->second.next_round <= round;
}

void Findings::examine(const Played& played, Player& player, std::uint64_t round, const Deadline& deadline) {
  for (const Flaw& flaw : played.playback.flaws) {
    if (!is_new(flaw, round) || (flaw.kind == Flaw::Kind::too_long && played.playback.was_cut_off)) continue;
    const Criterion shows_flaw = [&](const Playback& playback) { return playback.find(flaw.key) != nullptr; };
    if (flaw.is_slow()) slow_methods_.insert(flaw.method);

    if (flaw.kind != Flaw::Kind::too_long) {
      const Played shrunk = shrunk_sequence(played, subject_, player, shows_flaw);
      add(*shrunk.playback.find(flaw.key), shrunk.sequence, shrunk.playback);
    } else if (!deadline.has_passed()) {
      // Smaller values would make it end sooner, and so say nothing about the limit.
      try_suspect(flaw, trimmed_sequence(played.sequence, player, shows_flaw), round, deadline);
    }
  }
}

/// Plays the sequence on a patient player. If its executions end by themselves, their methods get twice that work in
/// later runs. A trial may take seconds, so the rounds between trials double.
void Findings::try_suspect(const Flaw& flaw, const Sequence& sequence, std::uint64_t round, const Deadline& deadline) {
  constexpr std::uint32_t kMostTrials = 8;
  constexpr std::uint64_t kMostPatience = 1'000'000'000;
  Trials& trials = trials_[flaw.key];
  trials.next_round = 2 * round + 1;
  ++trials.count;
  if (trials.count == kMostTrials) known_.insert(flaw.key);

  Player patient(subject_, std::nullopt, nullptr, subject_.subnet_options.code);
  patient.set_deadline(deadline);
  Patience longest;
  patient.subnet().hooks().on_message = [&](const MessageRecord& record) {
    std::uint64_t& work = longest[record.method];
    work = std::max(work, record.instructions - record.page_instructions);
    if (record.trap && record.trap->error == ErrorCode::canister_instruction_limit_exceeded) known_.insert(flaw.key);
  };
  const double began = deadline.elapsed_seconds();
  const Playback& playback = patient.play(sequence);
  CtrlC::throw_if_pressed();
  on_playback_(playback);

  for (const Flaw& shown : playback.flaws) {
    if (shown.kind != Flaw::Kind::too_long) {
      if (is_new(shown, round)) add(shown, sequence, playback);
    } else if (!playback.was_cut_off || deadline.is_mostly(deadline.elapsed_seconds() - began)) {
      // A trial that began late has shown too little.
      const Subnet::Totals& spent = playback.spent_on_last_move;
      Flaw unfinished = shown;
      unfinished.kind = Flaw::Kind::unfinished;
      unfinished.message =
          fmt::format("{} does not end: it was still running after {} instructions in {}", shown.method,
                      with_separators(spent.instructions), counted(spent.messages, "message"));
      known_.insert(flaw.key);
      add(unfinished, sequence, playback);
    }
  }
  if (playback.was_given_up) return;
  for (const auto& [method, work] : longest) {
    if (work < kMostPatience) patience_[method] = std::max(patience_[method], 2 * work);
  }
}

void Findings::add(const Flaw& flaw, const Sequence& sequence, const Playback& playback) {
  known_.insert(flaw.key);
  if (!flaw.alias.empty()) known_.insert(flaw.alias);
  all_.push_back({flaw, sequence, failing_statements(subject_, playback, flaw)});
  on_finding_(all_.back());
}

}  // namespace tally::cli
