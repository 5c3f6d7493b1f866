// Sequences that the comparisons of earlier ones suggest. If the code compares a part of an argument with some value, a
// lead is the same sequence with that value in the part's place.
#pragma once

#include <deque>
#include <unordered_map>

#include "tools/cli/fuzz/player.hpp"
#include "tools/cli/fuzz/values/hints.hpp"

namespace tally::cli {

class Leads {
 public:
  explicit Leads(const Subject& subject) : subject_(subject) {}

  /// The sequence must outlast this object. A novel one is watched before the others.
  void add_source(const Sequence& sequence, bool is_novel) {
    sources_[is_novel ? kNovel : kPlain].push_back(&sequence);
  }
  /// Gives up to `most` leads. Watching comparisons is slow, so it gets only a small share of the instructions so far.
  std::vector<Sequence> take(std::size_t most, std::uint64_t instructions_so_far, const Deadline& deadline,
                             Random& random);

 private:
  enum SourceKind : std::uint8_t { kNovel, kPlain };

  struct Lead {
    std::shared_ptr<const Sequence> source;
    std::size_t action;
    std::vector<Hint> hints;
  };

  void watch_variants(const Sequence& source, Random& random);
  void watch(const Sequence& sequence, Random& random);
  std::vector<Hint> fresh_hints(const Action& action, Random& random);

  const Subject& subject_;
  /// It stays empty, so each execution gets one slice: code that notes comparisons is too slow for more.
  Patience patience_;
  Deadline deadline_;
  std::uint64_t allowed_instructions_ = 0;
  /// These two are made when they are first needed.
  std::optional<ComparingCode> code_;
  std::optional<Player> player_;
  std::uint64_t watched_instructions_ = 0;

  /// The sequences that have not been watched yet, by SourceKind.
  std::array<std::deque<const Sequence*>, 2> sources_;
  std::deque<Lead> leads_;
  /// How often a comparison has suggested something for one part of a method's arguments; and the same for each value.
  std::unordered_map<std::uint64_t, std::uint32_t> tries_;
};

}  // namespace tally::cli
