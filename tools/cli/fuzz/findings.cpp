#include "tools/cli/fuzz/findings.hpp"

#include <fmt/core.h>

#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/console/report.hpp"
#include "tools/cli/fuzz/script_text.hpp"
#include "tools/cli/fuzz/shrinking.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {

bool Findings::is_new(const Symptom& symptom, std::uint64_t round) const {
  if (known_.contains(symptom.key) || known_.contains(symptom.alias)) return false;
  const auto trials = trials_.find(symptom.key);
  return trials == trials_.end() || trials->second.next_round <= round;
}

void Findings::examine(const Played& played, Player& player, std::uint64_t round, const Deadline& deadline) {
  for (const Symptom& symptom : played.playback.symptoms) {
    if (!is_new(symptom, round) || (symptom.kind == Symptom::Kind::too_long && played.playback.was_cut_off)) continue;
    const Criterion shows_symptom = [&](const Playback& playback) { return playback.find(symptom.key) != nullptr; };
    if (symptom.is_slow()) slow_methods_.insert(symptom.method);

    if (symptom.kind != Symptom::Kind::too_long) {
      const Played shrunk = shrunk_sequence(played, subject_, player, shows_symptom);
      add(*shrunk.playback.find(symptom.key), shrunk.sequence, shrunk.playback);
    } else if (!deadline.has_passed()) {
      // Smaller values would make it end sooner, and so say nothing about the limit.
      try_suspect(symptom, trimmed_sequence(played.sequence, player, shows_symptom), round, deadline);
    }
  }
}

/// Plays the sequence on a patient player. If its executions end by themselves, their methods get twice that work in
/// later runs. A trial may take seconds, so the rounds between trials double.
void Findings::try_suspect(const Symptom& symptom, const Sequence& sequence, std::uint64_t round,
                           const Deadline& deadline) {
  constexpr std::uint32_t kMostTrials = 8;
  constexpr std::uint64_t kMostPatience = 1'000'000'000;
  Trials& trials = trials_[symptom.key];
  trials.next_round = 2 * round + 1;
  ++trials.count;
  if (trials.count == kMostTrials) known_.insert(symptom.key);

  Player patient(subject_, std::nullopt, nullptr, subject_.subnet_options.code);
  patient.set_deadline(deadline);
  Patience longest;
  patient.subnet().hooks().on_message = [&](const MessageRecord& record) {
    std::uint64_t& work = longest[record.method];
    work = std::max(work, record.instructions - record.page_instructions);
    if (record.trap && record.trap->error == ErrorCode::canister_instruction_limit_exceeded) known_.insert(symptom.key);
  };
  const double began = deadline.elapsed_seconds();
  const Playback& playback = patient.play(sequence);
  CtrlC::throw_if_pressed();
  on_playback_(playback);

  for (const Symptom& shown : playback.symptoms) {
    if (shown.kind != Symptom::Kind::too_long) {
      if (is_new(shown, round)) add(shown, sequence, playback);
    } else if (!playback.was_cut_off || deadline.is_mostly(deadline.elapsed_seconds() - began)) {
      // A trial that began late has shown too little.
      const Subnet::Totals& spent = playback.spent_on_last_move;
      Symptom unfinished = shown;
      unfinished.kind = Symptom::Kind::unfinished;
      unfinished.message =
          fmt::format("{} does not end: it was still running after {} instructions in {}", shown.method,
                      with_separators(spent.instructions), counted(spent.messages, "message"));
      known_.insert(symptom.key);
      add(unfinished, sequence, playback);
    }
  }
  if (playback.was_given_up) return;
  for (const auto& [method, work] : longest) {
    if (work < kMostPatience) patience_[method] = std::max(patience_[method], 2 * work);
  }
}

void Findings::add(const Symptom& symptom, const Sequence& sequence, const Playback& playback) {
  known_.insert(symptom.key);
  if (!symptom.alias.empty()) known_.insert(symptom.alias);
  all_.push_back({symptom, sequence, failing_statements(subject_, playback, symptom)});
  on_finding_(all_.back());
}

}  // namespace tally::cli
