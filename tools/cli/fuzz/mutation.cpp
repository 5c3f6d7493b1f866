#include "tools/cli/fuzz/mutation.hpp"

#include <algorithm>
#include <cassert>

namespace tally::cli {
namespace {

class Mutator {
 public:
  Mutator(const Subject& subject, const Corpus& corpus, Random& random)
      : subject_(subject), corpus_(corpus), random_(random), entry_(corpus.pick(random)), sequence_(entry_.sequence) {}

  /// Bugs in a canister's state take several calls about the same things, which reach no new code until the last.
  void add_related_calls() {
    is_focused_ = true;
    for (std::uint64_t calls = 1 + random_.below(8); calls != 0; --calls) {
      if (sequence_.empty() || !random_.one_in(6)) {
        insert({new_call()});
      } else {
        mutate();
      }
    }
  }

  void mutate() {
    // Each change with its share of all.
    static constexpr std::array<std::pair<void (Mutator::*)(), std::uint64_t>, 9> kChanges{{
        {&Mutator::add_call, 12},
        {&Mutator::change_a_call, 7},
        {&Mutator::repeat, 2},
        {&Mutator::overlap, 3},
        {&Mutator::splice, 2},
        {&Mutator::add_event, 2},
        {&Mutator::change_a_caller, 2},
        {&Mutator::remove_one, 1},
        {&Mutator::swap_two, 1},
    }};
    constexpr std::uint64_t kAllShares = 32;
    std::uint64_t choice = sequence_.empty() ? 0 : random_.below(kAllShares);
    for (const auto& [change, share] : kChanges) {
      if (choice < share) return (this->*change)();
      choice -= share;
    }
    assert(false && "the shares add up");
  }

  Sequence take() { return std::move(sequence_); }

 private:
  void add_call() { insert({new_call()}); }
  void add_event() { insert({new_event()}); }
  void change_a_call() { change_arguments(random_.pick(sequence_)); }
  void change_a_caller() { random_.pick(sequence_).caller = random_.below(subject_.callers.size()); }
  void remove_one() { sequence_.erase(sequence_.begin() + random_position(sequence_.size() - 1)); }
  void swap_two() {
    Action& one = random_.pick(sequence_);
    std::swap(one, random_.pick(sequence_));
  }

  /// A random position from 0 to `last`.
  std::ptrdiff_t random_position(std::size_t last) { return static_cast<std::ptrdiff_t>(random_.below(last + 1)); }
  [[nodiscard]] Sources sources() const {
    return {random_, std::span(pools_).first(is_focused_ ? pools_.size() - 1 : pools_.size()), is_focused_};
  }

  /// Mostly inserts at the end, since by then the entry's calls have given the replies that new arguments draw on.
  void insert(const Sequence& actions) {
    const auto is_unmade = [](const Action& action) { return action.sends_call() && !action.arguments; };
    if (sequence_.size() + actions.size() > kLongestSequence || std::ranges::any_of(actions, is_unmade)) return;
    const auto at = random_.one_in(3) ? sequence_.begin() + random_position(sequence_.size()) : sequence_.end();
    sequence_.insert(at, actions.begin(), actions.end());
  }

  std::shared_ptr<const EncodedArguments> encode(std::uint32_t method, candid::Values values) {
    for (const candid::Value& value : values) fresh_.add(value);
    return subject_.encode(method, std::move(values));
  }

  std::uint32_t new_method() {
    // Methods that have worked on one state before probably belong together.
    if (is_focused_ && random_.one_in(2)) {
      const Sequence& related = corpus_.pick_deep(random_).sequence;
      const Action* action = related.empty() ? nullptr : &random_.pick(related);
      if (action != nullptr && action->sends_call()) return action->method;
    }
    const std::uint32_t method = random_.below(subject_.fuzzed_methods);
    // A query changes nothing for later calls, so updates get a second chance.
    return subject_.methods[method].is_query ? random_.below(subject_.fuzzed_methods) : method;
  }

  Action new_call() {
    const std::uint32_t method = new_method();
    const bool keeps_caller = !sequence_.empty() && !random_.one_in(is_focused_ ? 6 : 2);
    const std::uint32_t caller = keeps_caller ? random_.pick(sequence_).caller : random_.below(subject_.callers.size());
    return {.method = method,
            .caller = caller,
            .arguments = encode(method, subject_.methods[method].parameters.make(sources()))};
  }

  Action new_event() {
    static constexpr std::array<std::uint32_t, 8> kSeconds{1,      10,         60,          3'600,
                                                           86'400, 8 * 86'400, 32 * 86'400, kLongestAdvanceSeconds};
    if (subject_.options.with_upgrades && random_.one_in(2)) return {.kind = Action::Kind::upgrade};
    if (random_.one_in(4)) return {.kind = Action::Kind::await, .number = static_cast<std::uint32_t>(random_.below(4))};
    return {.kind = Action::Kind::advance, .number = random_.pick(kSeconds)};
  }

  void change_arguments(Action& action) {
    if (!action.sends_call() || action.arguments->values.empty()) return;
    const Parameters& parameters = subject_.methods[action.method].parameters;
    auto changed = encode(action.method, parameters.mutate(action.arguments->values, sources()));
    if (changed) action.arguments = std::move(changed);
  }

  void repeat() {
    const Action action = random_.pick(sequence_);
    Sequence copies(random_.one_in(4) ? 1 + random_.below(12) : 1, action);
    const bool varies = random_.one_in(2);
    for (Action& copy : copies) {
      if (varies) change_arguments(copy);
    }
    insert(copies);
  }

  /// Puts an update in flight together with another call, which is often the same one again.
  void overlap() {
    const std::ptrdiff_t at = random_position(sequence_.size() - 1);
    const auto start = [this](Action& action) {
      if (action.sends_call() && !subject_.methods[action.method].is_query) action.kind = Action::Kind::start;
    };
    start(sequence_[at]);
    if (sequence_[at].kind != Action::Kind::start || sequence_.size() >= kLongestSequence || random_.one_in(4)) return;
    Action other = random_.one_in(2) ? sequence_[at] : new_call();
    start(other);
    if (other.arguments) sequence_.insert(sequence_.begin() + at + random_position(1), std::move(other));
  }

  void splice() {
    const Sequence& other = corpus_.pick(random_).sequence;
    const std::ptrdiff_t first = random_.one_in(2) ? 0 : random_position(other.size());
    insert({other.begin() + first, other.end()});
  }

  const Subject& subject_;
  const Corpus& corpus_;
  Random& random_;
  const Corpus::Entry& entry_;
  /// The values that have been made for this sequence.
  Pool fresh_;
  /// Where arguments take known values from. The entry's pool is listed twice to give it more weight. A focused
  /// sequence does without the last pool.
  std::array<const Pool*, 5> pools_{&entry_.pool, &entry_.pool, &fresh_, &subject_.principals, &corpus_.pool()};
  /// Whether new calls keep to the values, callers and methods that the sequence has used.
  bool is_focused_ = false;
  Sequence sequence_;
};

Sequence any_mutation(const Subject& subject, const Corpus& corpus, Random& random) {
  Mutator mutator(subject, corpus, random);
  if (random.one_in(3)) {
    mutator.add_related_calls();
  } else {
    for (std::uint64_t changes = 1 + random.below(random.one_in(4) ? 8 : 3); changes != 0; --changes) mutator.mutate();
  }
  return mutator.take();
}

}  // namespace

Sequence mutated_entry(const Subject& subject, const Corpus& corpus, const std::set<std::string>& slow_methods,
                       Caution caution, Random& random) {
  constexpr std::uint32_t kTries = 4;
  if (caution == Caution::few_calls && random.one_in(32)) caution = Caution::small_numbers;
  const auto is_risky = [&](const Action& action) {
    if (!action.sends_call() || !slow_methods.contains(subject.methods[action.method].name)) return false;
    return caution == Caution::few_calls || has_large_number(action.arguments->values);
  };
  Sequence sequence;
  for (std::uint32_t tries = 0; tries < kTries && std::ranges::none_of(sequence, &Action::sends_call); ++tries) {
    sequence = any_mutation(subject, corpus, random);
    if (caution != Caution::none) std::erase_if(sequence, is_risky);
  }
  return sequence;
}

}  // namespace tally::cli
