// The sequences that have done something new, from which all later ones are made.
#pragma once

#include <deque>

#include "tools/cli/fuzz/player.hpp"

namespace tally::cli {

class Corpus {
 public:
  struct Entry {
    Sequence sequence;
    /// Its arguments and replies.
    Pool pool;
    std::uint64_t instructions = 0;
  };

  /// It starts with the empty sequence. Throws Error if --corpus names something that cannot be a folder.
  explicit Corpus(const Subject& subject);

  /// The sequences in the folder. It warns of those that do not fit the subject, and leaves them there.
  [[nodiscard]] std::vector<Sequence> stored() const;
  /// `is_novel` says that it has reached a new segment, and not only a new count.
  const Entry& add(Sequence sequence, const Playback& playback, bool is_novel);
  void store(const Playback& playback) const;

  /// A random entry. It favours those that are novel, deep, recent or quick.
  [[nodiscard]] const Entry& pick(Random& random) const;
  /// A deep entry is one that has needed several actions to reach a new segment. Without any, it gives the empty one.
  [[nodiscard]] const Entry& pick_deep(Random& random) const;
  [[nodiscard]] const std::deque<Entry>& entries() const { return entries_; }
  /// Some values of all the novel entries.
  [[nodiscard]] const Pool& pool() const { return pool_; }

 private:
  const Subject& subject_;
  std::deque<Entry> entries_;
  std::vector<const Entry*> novel_;
  std::vector<const Entry*> deep_;
  Pool pool_;
};

}  // namespace tally::cli
