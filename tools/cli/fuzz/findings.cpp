#include "tools/cli/fuzz/findings.hpp"

#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/fuzz/script_text.hpp"
#include "tools/cli/fuzz/shrinking.hpp"

namespace tally::cli {

bool Findings::is_new(const Flaw& flaw, std::uint64_t round) const {
  if (known_.contains(flaw.key) || known_.contains(flaw.alias)) return false;
  const auto trials = trials_.find(flaw.key);
  return trials == trials_.end() || trials->second.next_round <= round;
}

void Findings::examine(const Flaw& flaw, const Sequence& sequence, Player& player, std::uint64_t round, bool has_time) {
  if (!is_new(flaw, round)) return;
  const Criterion shows_flaw = [&](const Playback& playback) { return playback.find(flaw.key) != nullptr; };
  if (flaw.is_slow()) slow_methods_.insert(flaw.method);
  if (flaw.kind == Flaw::Kind::many_messages) {
    known_.insert(flaw.key);
  } else if (flaw.kind == Flaw::Kind::long_execution) {
    // Smaller values would make it end sooner, and so say nothing about the limit.
    if (has_time) try_suspect(flaw, trimmed_sequence(sequence, player, shows_flaw), round);
  } else {
    const Sequence shrunk = shrunk_sequence(sequence, subject_, player, shows_flaw);
    const Playback& playback = player.play_whole(shrunk);
    if (const Flaw* again = playback.find(flaw.key)) add(*again, shrunk, playback);
  }
}

/// Plays the sequence with no bound but the subnet's own limits. If the method ends by itself, later runs get twice the
/// instructions that it took. A trial may take seconds, so the rounds between trials double.
void Findings::try_suspect(const Flaw& flaw, const Sequence& sequence, std::uint64_t round) {
  constexpr std::uint32_t kMostTrials = 8;
  constexpr std::uint64_t kMostPatience = 1'000'000'000;
  Trials& trials = trials_[flaw.key];
  trials.next_round = 2 * round + 1;
  ++trials.count;
  if (trials.count == kMostTrials) known_.insert(flaw.key);

  Player patient(subject_, std::nullopt, nullptr, subject_.subnet_options.code);
  std::uint64_t longest = 0;
  patient.subnet().hooks().on_message = [&](const MessageRecord& record) {
    if (record.method != flaw.method) return;
    longest = std::max(longest, record.instructions);
    if (record.trap && record.trap->error == ErrorCode::canister_instruction_limit_exceeded) known_.insert(flaw.key);
  };
  const Playback* playback = nullptr;
  CtrlC::watch(patient.subnet(), [&] { playback = &patient.play_whole(sequence); });
  on_playback_(*playback);
  for (const Flaw& shown : playback->flaws) {
    const bool is_finding = shown.kind != Flaw::Kind::long_execution && shown.kind != Flaw::Kind::many_messages;
    if (is_finding && is_new(shown, round)) add(shown, sequence, *playback);
  }
  if (longest < kMostPatience) patience_[flaw.method] = std::max(patience_[flaw.method], 2 * longest);
}

void Findings::add(const Flaw& flaw, const Sequence& sequence, const Playback& playback) {
  known_.insert(flaw.key);
  if (!flaw.alias.empty()) known_.insert(flaw.alias);
  all_.push_back({flaw, sequence, failing_statements(subject_, playback, flaw)});
  on_finding_(all_.back());
}

}  // namespace tally::cli
