#include "tools/cli/fuzz/leads.hpp"

#include <fmt/core.h>

#include <set>

namespace tally::cli {

std::vector<Sequence> Leads::take(std::size_t most, std::uint64_t instructions_so_far, const Deadline& deadline,
                                  Random& random) {
  constexpr std::uint64_t kSearchedPerWatched = 160;
  constexpr std::uint64_t kInitialAllowance = 400'000'000;
  allowed_instructions_ = kInitialAllowance + instructions_so_far / kSearchedPerWatched;
  deadline_ = deadline;
  for (const SourceKind kind : {kNovel, kPlain}) {
    std::deque<const Sequence*>& sources = sources_[kind];
    while (leads_.size() < most && !sources.empty() && watched_instructions_ < allowed_instructions_) {
      const Sequence& source = *sources.front();
      sources.pop_front();
      watch(source, random);
      if (kind == kNovel) watch_variants(source, random);
    }
  }

  std::vector<Sequence> sequences;
  for (; sequences.size() < most && !leads_.empty(); leads_.pop_front()) {
    const Lead& lead = leads_.front();
    Sequence sequence = *lead.source;
    Action& action = sequence[lead.action];
    candid::Values values = action.arguments->values;
    for (const Hint& hint : lead.hints) values = hint.applied_to(std::move(values));
    action.arguments = subject_.encode(action.method, std::move(values));
    if (action.arguments) sequences.push_back(std::move(sequence));
  }
  return sequences;
}

/// A common value such as 0 cannot be told apart among the operands of comparisons, so this also watches the sequence
/// with distinct values in its arguments. That may lead the code elsewhere, so it is tried in several ways: for the
/// last call, for all calls, and for each of the last call's first values alone.
void Leads::watch_variants(const Sequence& source, Random& random) {
  constexpr std::uint32_t kSingleValues = 4;
  constexpr std::uint64_t kOverdraft = 100'000'000;
  const auto last_call = std::find_if(source.rbegin(), source.rend(), std::mem_fn(&Action::sends_call));
  if (last_call == source.rend()) return;
  const std::size_t last = source.rend() - last_call - 1;
  const std::uint64_t seed = random.next();
  std::set<Bytes> watched;
  const auto watch_variant = [&](std::size_t first, std::optional<std::uint32_t> only) {
    Sequence variant = source;
    Bytes changed;
    for (Action& action : std::span(variant).subspan(first)) {
      if (!action.sends_call()) continue;
      auto distinct = subject_.encode(action.method, with_distinct_values(action.arguments->values, seed, only));
      if (!distinct || distinct->bytes == action.arguments->bytes) continue;
      changed.insert(changed.end(), distinct->bytes.begin(), distinct->bytes.end());
      action.arguments = std::move(distinct);
    }
    if (changed.empty()) return;
    const bool is_new = watched.insert(changed).second;
    if (is_new && watched_instructions_ < allowed_instructions_ + kOverdraft) watch(variant, random);
  };
  watch_variant(last, std::nullopt);
  watch_variant(0, std::nullopt);
  for (std::uint32_t only = 0; only < kSingleValues; ++only) watch_variant(last, only);
}

/// Plays the sequence on code that notes comparisons, and makes a lead of each hint. It also makes leads of random
/// pairs of hints, since a compiler may test two conditions with one branch, which neither hint alone gets past.
void Leads::watch(const Sequence& sequence, Random& random) {
  constexpr std::size_t kPairsTried = 256;
  if (deadline_.has_passed()) return;
  if (!code_) {
    code_.emplace(subject_.artifact->module);
    player_.emplace(subject_, code_->module(), &patience_, subject_.subnet_options.code);
    player_->set_deadline(deadline_);
  }
  code_->forget();
  watched_instructions_ += player_->play(sequence).instructions;

  const auto source = std::make_shared<const Sequence>(sequence);
  for (std::size_t action = sequence.size(); action-- != 0;) {
    if (!sequence[action].sends_call()) continue;
    const std::vector<Hint> hints = fresh_hints(sequence[action], random);
    for (const Hint& hint : hints) leads_.push_back({source, action, {hint}});
    for (std::size_t pair = 0; pair < std::min(kPairsTried, 2 * hints.size() * hints.size()); ++pair) {
      const Hint& one = random.pick(hints);
      const Hint& other = random.pick(hints);
      if (one.part != other.part) leads_.push_back({source, action, {one, other}});
    }
  }
}

/// Most comparisons are those of decoders and allocators, and are the same in every run. So each gets only a few tries.
std::vector<Hint> Leads::fresh_hints(const Action& action, Random& random) {
  constexpr std::uint32_t kTriesOfSite = 64;
  constexpr std::uint32_t kTriesOfValue = 4;
  constexpr std::size_t kMostHints = 512;
  constexpr std::size_t kMostRemembered = 200'000;
  if (tries_.size() > kMostRemembered) tries_.clear();
  std::vector<Hint> all = code_->hints(action.arguments->values);
  // std::shuffle differs between standard libraries, and a seed must always give the same result.
  for (std::size_t left = all.size(); left > 1; --left) std::swap(all[left - 1], all[random.below(left)]);

  std::vector<Hint> fresh;
  std::set<std::string> taken;
  for (Hint& hint : all) {
    const std::uint64_t site = std::uint64_t{hint.site} << 32 | action.method << 8 | hint.part;
    if (tries_[site] == kTriesOfSite) continue;
    const std::string change = fmt::format("{} {}", hint.part, candid::to_text(hint.value));
    std::uint32_t& tries_of_value = tries_[site ^ runtime::fingerprint_of(change)[0]];
    ++tries_of_value;
    if (tries_of_value > kTriesOfValue || taken.contains(change)) continue;
    taken.insert(change);
    ++tries_[site];
    fresh.push_back(std::move(hint));
    if (fresh.size() == kMostHints) break;
  }
  return fresh;
}

}  // namespace tally::cli
