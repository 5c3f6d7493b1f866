#include "tools/cli/fuzz/corpus.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/console/report.hpp"
#include "tools/cli/console/warning.hpp"
#include "tools/cli/fuzz/script_text.hpp"
#include "vm/support/file.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kEntryExtension = ".tally";

}  // namespace

Corpus::Corpus(const Subject& subject) : subject_(subject), entries_(1), novel_{&entries_.front()} {
  const std::string& folder = subject.options.corpus;
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) throw Error(fmt::format("--corpus: cannot make the folder {}: {}", folder, error.message()));
}

std::vector<Sequence> Corpus::stored() const {
  const std::string& folder = subject_.options.corpus;
  if (folder.empty()) return {};
  std::vector<std::string> paths;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (file.path().extension() == kEntryExtension && file.is_regular_file()) paths.push_back(file.path());
  }
  std::ranges::sort(paths);
  std::vector<Sequence> sequences;
  std::string first_fault;
  for (const std::string& path : paths) {
    try {
      sequences.push_back(read_sequence(subject_, path));
    } catch (const Error& error) {
      if (first_fault.empty()) first_fault = error.what();
    }
  }
  if (!first_fault.empty())
    warn(fmt::format("{} of the corpus cannot be used, such as {}", counted(paths.size() - sequences.size(), "file"),
                     first_fault));
  // Short ones go first, so that they are the ones that are kept.
  std::ranges::stable_sort(sequences, {}, [](const Sequence& sequence) { return sequence.size(); });
  return sequences;
}

const Corpus::Entry& Corpus::add(Sequence sequence, const Playback& playback, bool is_novel) {
  Entry& entry = entries_.emplace_back(Entry{std::move(sequence), {}, playback.instructions});
  const auto remember = [&](const candid::Values& values) {
    for (const candid::Value& value : values) {
      entry.pool.add(value);
      if (is_novel) pool_.add(value);
    }
  };
  for (const Move& move : playback.moves) {
    if (move.action.sends_call()) remember(move.action.arguments->values);
    remember(move.reply(subject_));
  }
  if (is_novel) novel_.push_back(&entry);
  if (is_novel && entry.sequence.size() > 1) deep_.push_back(&entry);
  return entry;
}

void Corpus::store(const Playback& playback) const {
  if (subject_.options.corpus.empty()) return;
  const std::string text = passing_statements(subject_, playback.moves);
  const std::string name = fmt::format("{:016x}{}", runtime::fingerprint_of(text)[0], kEntryExtension);
  write_file(fs::path(subject_.options.corpus) / name, text);
}

const Corpus::Entry& Corpus::pick_deep(Random& random) const {
  return deep_.empty() ? entries_.front() : *random.pick(deep_);
}

const Corpus::Entry& Corpus::pick(Random& random) const {
  const auto any = [&]() -> const Entry& {
    if (random.one_in(4)) return random.pick(entries_);
    if (!deep_.empty() && random.one_in(2)) return pick_deep(random);
    // The greater of two draws favours recent entries.
    const std::uint64_t one = random.below(novel_.size());
    return *novel_[std::max(one, random.below(novel_.size()))];
  };
  // Depth is worth some time, so an entry loses only to one that is much quicker.
  constexpr std::uint64_t kSlower = 8;
  const Entry& first = any();
  const Entry& second = any();
  return second.instructions != 0 && first.instructions / kSlower > second.instructions ? second : first;
}

}  // namespace tally::cli
