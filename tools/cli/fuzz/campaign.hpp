// The search for symptoms: rounds of runs, each followed by learning from those that did something new.
#pragma once

#include <span>

#include "tools/cli/fuzz/corpus.hpp"
#include "tools/cli/fuzz/findings.hpp"
#include "tools/cli/fuzz/leads.hpp"
#include "tools/cli/fuzz/mutation.hpp"
#include "tools/cli/search/deadline.hpp"

namespace tally::cli {

/// Within a round, the runs only read what is known, and each has its own random numbers. What they show is then taken
/// in the order of their numbers. So the result does not depend on the threads.
class Campaign {
 public:
  struct Totals {
    std::uint64_t runs = 0;
    std::uint64_t calls = 0;
    std::uint64_t instructions = 0;
    /// The runs that were given up, or ran out of instructions.
    std::uint64_t slow_runs = 0;
    std::uint64_t given_up_runs = 0;
  };
  struct CostliestCall {
    std::uint64_t instructions = 0;
    /// Null if the method has never answered.
    std::shared_ptr<const EncodedArguments> arguments{};
    /// How many calls came before it in its sequence.
    std::uint64_t earlier_calls = 0;
    /// The method's record when a sequence was last kept for its cost. The next must beat that by half.
    std::uint64_t kept_instructions = 0;
  };

  /// `on_kept` hears of each sequence that joins the corpus.
  Campaign(const Subject& subject, std::uint64_t seed, std::function<void(const Finding&)> on_finding,
           std::function<void(const Sequence&)> on_kept);

  /// Until the subject's number of runs, or the deadline. It calls `on_progress` often, on this thread. Throws
  /// Cancelled, after which the results so far are good.
  void search(const Deadline& deadline, const std::function<void()>& on_progress);

  [[nodiscard]] const Totals& totals() const { return totals_; }
  /// Whether most of its runs were given up, or it had time for none. It then says little that it has found nothing.
  [[nodiscard]] bool has_mostly_given_up() const { return 2 * totals_.given_up_runs >= totals_.runs; }
  [[nodiscard]] std::uint32_t segments() const { return coverage_.segments(); }
  [[nodiscard]] const Corpus& corpus() const { return corpus_; }
  [[nodiscard]] const Findings& findings() const { return findings_; }
  /// For each method that is fuzzed.
  [[nodiscard]] const std::vector<CostliestCall>& costliest() const { return costliest_; }

 private:
  struct Worker {
    Worker(const Subject& subject, const Patience& patience)
        : code(subject.artifact->module), player(subject, code.module(), &patience, subject.subnet_options.code) {}

    runtime::CountingCode code;
    Player player;
  };
  struct Run {
    /// Before the run, it is set only for a lead. After the run, it is set only if it is worth learning from.
    std::optional<Sequence> sequence{};
    Totals totals{};
    // The rest is set only if it is worth learning from.
    Playback playback{};
    /// Those that were not known when its round began.
    std::vector<runtime::Feature> features{};
    bool has_new_symptom = false;
  };

  void run_round(std::vector<Run>& runs, const std::function<void()>& on_progress);
  void try_run(Run& run, std::uint64_t number, Worker& worker) const;
  [[nodiscard]] bool is_costliest(const Move& move) const;
  [[nodiscard]] Caution caution() const;
  void take_in(Run& run);
  void play_and_learn(const Sequence& sequence);
  void learn_from(const Sequence& sequence, const Playback& playback, std::span<const runtime::Feature> features);
  bool note_costs(const Playback& playback);
  void keep(Sequence sequence);

  const Subject& subject_;
  std::uint64_t seed_;
  std::function<void(const Sequence&)> on_kept_;
  Findings findings_;
  Corpus corpus_;
  Leads leads_;
  runtime::Coverage coverage_;
  std::vector<CostliestCall> costliest_;
  /// The first belongs to the thread that calls `search`.
  std::deque<Worker> workers_;
  Deadline deadline_;
  std::uint64_t round_ = 0;
  Totals totals_;
  /// Whether a sequence that is kept is also stored: those that come from the folder are there already.
  bool stores_ = false;
};

}  // namespace tally::cli
