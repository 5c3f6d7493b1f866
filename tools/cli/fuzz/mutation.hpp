// New sequences from old ones.
#pragma once

#include <set>

#include "tools/cli/fuzz/corpus.hpp"

namespace tally::cli {

/// How to treat the methods that have been slow.
enum class Caution : std::uint8_t { none, small_numbers, few_calls };

/// An entry of the corpus with a few changes.
Sequence mutated_entry(const Subject& subject, const Corpus& corpus, const std::set<std::string>& slow_methods,
                       Caution caution, Random& random);

}  // namespace tally::cli
