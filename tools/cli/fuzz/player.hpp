// Runs sequences from the subject's start, each action just as its statement runs in a script.
#pragma once

#include <functional>
#include <map>

#include "runtime/search/stepper.hpp"
#include "tools/cli/fuzz/subject.hpp"
#include "tools/cli/search/deadline.hpp"
#include "tools/cli/session/operation.hpp"

namespace tally::cli {

/// An action as it was carried out. A check of an invariant is a call.
struct Move {
  Action action;
  /// Pairs a `start` with its `await`. It counts from 1, and is 0 for any other action.
  std::uint32_t label = 0;
  std::optional<Response> response{};

  /// Empty unless it is a call, or an `await`, that was replied to as the interface says.
  [[nodiscard]] candid::Values reply(const Subject& subject) const;
};

struct Symptom {
  enum class Kind : std::uint8_t {
    invariant,
    trap,
    out_of_instructions,
    /// An execution, or a move with all its messages, ran for longer than the player would wait. The sequence was
    /// given up.
    too_long,
    /// It was too long even for a player that waits as long as it can.
    unfinished,
  };

  [[nodiscard]] bool is_slow() const { return kind != Kind::invariant && kind != Kind::trap; }

  Kind kind;
  /// The same for two symptoms that are one finding.
  std::string key;
  std::string method;
  std::string message;
  /// The move that showed it.
  std::size_t move = 0;
  /// The trap's message, in the replica's words. It is empty for other symptoms.
  std::string trap{};
  /// A second key: one helper that traps with one text is one finding, whoever calls it.
  std::string alias{};
};

struct Playback {
  [[nodiscard]] const Symptom* find(std::string_view key) const;

  std::vector<Move> moves;
  std::vector<Symptom> symptoms;
  bool was_given_up = false;
  /// Whether that was because of the deadline or Ctrl-C, and so says little about the sequence.
  bool was_cut_off = false;
  /// What the move that was given up had run by then.
  Subnet::Totals spent_on_last_move{};
  /// Without the checks of invariants.
  std::uint64_t calls = 0;
  std::uint64_t instructions = 0;
};

/// A sequence with its playback, so that what it has shown is kept when there is no time to play it again.
struct Played {
  Sequence sequence;
  Playback playback;
};

/// By method, the work that an execution may do before it is given up, where that is more than usual. Work is the
/// instructions without the page charges, which take next to no time.
using Patience = std::map<std::string, std::uint64_t, std::less<>>;

class Player {
 public:
  struct UnawaitedCall {
    Ticket ticket;
    Move start;
  };
  /// The start of a playback, or the point after one of its actions.
  struct Position {
    Snapshot subnet;
    std::size_t actions = 0;
    std::size_t moves = 0;
    std::size_t symptoms = 0;
    std::uint64_t calls = 0;
    std::uint64_t instructions = 0;
    std::vector<UnawaitedCall> open{};
    std::uint32_t labels = 0;
  };

  /// `code` is a compilation of the subject's module to run in its place. Without `patience`, an execution may run to
  /// its limit, and a move gets far more work and messages.
  Player(const Subject& subject, const std::optional<Module>& code, const Patience* patience,
         const CodeOptions& options);
  Player(const Player&) = delete;
  Player& operator=(const Player&) = delete;

  /// The playback lasts until the next sequence is played. It is cut off soon after the deadline, or at Ctrl-C.
  /// Throws Error if tally itself fails.
  const Playback& play(const Sequence& sequence) { return play_from(start_, sequence); }
  /// The same for a sequence whose first actions led to `from`, as did those of every sequence that was played since.
  /// `on_position` hears of each later position, until the sequence is given up or has become costly.
  const Playback& play_from(const Position& from, const Sequence& sequence,
                            const std::function<void(Position)>& on_position = nullptr);
  [[nodiscard]] const Position& start() const { return start_; }
  void set_deadline(const Deadline& deadline) { deadline_ = deadline; }
  Subnet& subnet() { return subnet_; }

 private:
  bool must_stop();
  bool may_go_on(const Progress& progress);
  Move& begin_move(Move move);
  void perform(const Action& action);
  Operation finished(Operation operation);
  [[nodiscard]] Call call_of(const Action& action) const;
  void call(const Action& action);
  void await(std::size_t position);
  void await_all();
  void upgrade(const Action& action);
  void check_invariants();
  void note_trap(const MessageRecord& record);
  void add_trap(const MessageRecord& record);
  void add_symptom(Symptom symptom);

  const Subject& subject_;
  const Patience* patience_;
  Module code_;
  Subnet subnet_;
  runtime::Stepper stepper_{subnet_};
  Position start_;
  std::shared_ptr<const EncodedArguments> no_arguments_;

  Playback playback_;
  std::vector<UnawaitedCall> open_;
  std::uint32_t labels_ = 0;
  bool is_checking_ = false;
  Deadline deadline_;
  /// The subnet's totals when the latest move began.
  Subnet::Totals before_move_;
};

}  // namespace tally::cli
