#include "tools/cli/explore/story.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/console/report.hpp"

namespace tally::cli {
namespace {

using runtime::Step;
using runtime::StepDetails;

class Teller {
 public:
  Teller(const Script& script, Interleaving& interleaving, Session& session)
      : script_(script), interleaving_(interleaving), session_(session), hooks_(session.subnet.hooks()) {
    interleaving_.listener = {[this](const Statement& statement) { add_statement(statement); },
                              [this](const Outcome& outcome) { add_reply(outcome); }};
    session.subnet.hooks().on_message = [this](const MessageRecord& record) { add_trap(record); };
  }
  Teller(const Teller&) = delete;
  Teller& operator=(const Teller&) = delete;
  ~Teller() {
    interleaving_.listener = {};
    session_.subnet.hooks() = hooks_;
  }

  void add_choice(const Interleaving::Choice& choice) {
    const auto is_ordinary = [](const Interleaving::Choice& each) { return !each || !each->is_fault(); };
    has_surprise_ |= !is_ordinary(choice) || std::ranges::count_if(interleaving_.choices(), is_ordinary) > 1;
    if (!choice) return;
    const StepDetails details = interleaving_.stepper().describe(*choice);
    story.lines.push_back("    " + sentence(*choice, details) + cause(details));
  }

  Story story;

 private:
  /// The story is cut into stretches at each statement that acts while nothing is in flight. A finished stretch that
  /// had no fault and only one order explains nothing, so its lines are dropped.
  void add_statement(const Statement& statement) {
    const Verb verb = statement.verb;
    const bool only_looks = verb == Verb::expect || verb == Verb::expect_no_trap || forgives_reject(verb) ||
                            verb == Verb::let || verb == Verb::await;
    if (!only_looks && session_.subnet.queued_messages() == 0 && session_.names.started.empty()) {
      if (!has_surprise_) story.lines.resize(stretch_start_);
      has_surprise_ = false;
      stretch_start_ = story.lines.size();
    }
    statement_line_ = story.lines.size();
    story.lines.push_back(
        fmt::format("line {}: {:.100}", script_.line_number(statement.offset), script_.line_from(statement.offset)));
  }

  void add_reply(const Outcome& outcome) {
    const std::string answer = fmt::format("{:.100}", on_one_line(answer_text(outcome)));
    if (statement_line_ + 1 == story.lines.size()) {
      story.lines.back() += "  -> " + answer;
    } else {
      story.lines.push_back("    the answer is " + answer);
    }
  }

  static std::string answer_text(const Outcome& outcome) try {
    const Response& response = outcome.response;
    if (response.reject) return "a reject: " + response.reject->message;
    return candid::to_text(outcome.artifact ? outcome.artifact->decode_reply(outcome.method, response.reply)
                                            : candid::decode(response.reply));
  } catch (const Error&) {
    return counted(outcome.response.reply.size(), "byte");
  }

  void add_trap(const MessageRecord& record) {
    if (record.trap) story.lines.push_back(fmt::format("      {:.200}", on_one_line(record.trap->message)));
  }

  [[nodiscard]] std::string sentence(const Step& step, const StepDetails& details) const {
    const std::string canister = session_.name_of_canister(step.canister);
    const std::string method = fmt::format("{}.{}", canister, details.method);
    const std::string peer = details.peer ? session_.name_of_canister(*details.peer) : "";
    if (step.kind == Step::Kind::timer) return fmt::format("the timer of {} fires", canister);
    if (step.kind == Step::Kind::expire)
      return fmt::format("FAULT: {} resumes, as its call to {} times out", method, peer);
    if (step.kind == Step::Kind::reject) {
      return fmt::format("FAULT: the network {} the call from {} to {}", details.is_unawaited ? "drops" : "rejects",
                         peer, method);
    }
    if (details.message == StepDetails::Message::task) return method + " runs";
    if (details.message == StepDetails::Message::call) {
      if (!details.peer) return method + " begins";
      return fmt::format("{} begins, called by {}{}", method, peer,
                         details.is_unawaited ? ", which no longer waits" : "");
    }
    if (details.is_unawaited) return fmt::format("{} ignores a response that has come too late", canister);
    const bool is_reply = details.message == StepDetails::Message::reply;
    return fmt::format("{} resumes with a {} from {}", method, is_reply ? "reply" : "reject", peer);
  }

  [[nodiscard]] std::string cause(const StepDetails& details) const {
    for (const auto& [label, call] : session_.names.started) {
      if (call.ticket == details.cause) return fmt::format("  [{}]", label);
    }
    return "";
  }

  const Script& script_;
  Interleaving& interleaving_;
  Session& session_;
  Hooks hooks_;
  std::size_t stretch_start_ = 0;
  std::size_t statement_line_ = 0;
  /// Whether the stretch has had a fault, or more than one order.
  bool has_surprise_ = false;
};

}  // namespace

Story tell(const Order& order, const Script& script, Interleaving& interleaving, Session& session) {
  Teller teller(script, interleaving, session);
  try {
    follow(order, interleaving, [&](const Interleaving::Choice& choice) { teller.add_choice(choice); });
  } catch (const Failure& failure) {
    teller.story.failure = failure.message;
    return std::move(teller.story);
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    teller.story.failure = error.what();
    teller.story.is_error = true;
    return std::move(teller.story);
  }
  throw Error("an order that failed has passed when it ran again; has a file changed meanwhile?");
}

}  // namespace tally::cli
