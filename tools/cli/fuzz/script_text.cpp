#include "tools/cli/fuzz/script_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "tools/cli/project/files.hpp"
#include "tools/cli/script/duration.hpp"
#include "tools/cli/script/expansion.hpp"
#include "tools/cli/session/users.hpp"

namespace tally::cli {
namespace {

bool replace_each(std::string& text, std::string_view part, std::string_view replacement) {
  bool has_any = false;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + replacement.size())) {
    text.replace(at, part.size(), replacement);
    has_any = true;
  }
  return has_any;
}

std::string duration_text(std::uint32_t seconds) {
  for (const auto& [unit, length] : {std::pair{'d', 86'400U}, {'h', 3'600U}, {'m', 60U}}) {
    if (seconds != 0 && seconds % length == 0) return fmt::format("{}{}", seconds / length, unit);
  }
  return fmt::format("{}s", seconds);
}

class StatementWriter {
 public:
  StatementWriter(const Subject& subject, std::string caller)
      : subject_(subject), name_(script_word(subject.name)), caller_(std::move(caller)) {}

  void add(const Move& move) {
    const Action& action = move.action;
    switch (action.kind) {
      case Action::Kind::call: return add_call("call", action);
      case Action::Kind::start: return add_call("start " + label(move), action);
      case Action::Kind::await: text += fmt::format("await {}\n", label(move)); return;
      case Action::Kind::advance: text += fmt::format("advance {}\n", duration_text(action.number)); return;
      case Action::Kind::upgrade: {
        const std::string values = subject_.init.values.empty() ? " ()" : values_text(subject_.init.values);
        become(subject_.callers[0].word);
        text += fmt::format("upgrade {}{}\n", name_, values);
      }
    }
  }

  std::string text;

 private:
  /// The setup or the saved state may have left labels in use.
  [[nodiscard]] std::string label(const Move& move) const {
    std::string name = fmt::format("call{}", move.label);
    while (subject_.names.started.contains(name)) name += '_';
    return name;
  }

  void add_call(std::string_view verb, const Action& action) {
    const std::string values = values_text(action.arguments->values);
    become(subject_.callers[action.caller].word);
    text += fmt::format("{} {} {}{}\n", verb, name_, script_word(subject_.methods[action.method].name), values);
  }

  void become(const std::string& caller) {
    if (caller != caller_) text += fmt::format("caller {}\n", caller);
    caller_ = caller;
    users_.insert(caller);
  }

  /// Writes a user's principal as `$name`. A script knows such a name only once that user has been the caller.
  std::string values_text(const candid::Values& values) {
    if (values.empty()) return "";
    std::string written = script_values(values);
    for (const auto& [id, word] : subject_.callers) {
      const bool is_named =
          is_user_name(word) && replace_each(written, fmt::format("principal \"{}\"", id.text()), "$" + word);
      if (is_named && !users_.contains(word)) become(word);
    }
    return " " + written;
  }

  const Subject& subject_;
  std::string name_;
  std::string caller_;
  std::set<std::string> users_;
};

bool is_rejected(const Move& move) { return move.response && move.response->reject; }

/// As much of the trap's beginning as a script's word can hold without escapes.
std::string trap_word(const Symptom& symptom) {
  constexpr std::size_t kLongest = 120;
  std::string text = fmt::format("{}: {}", symptom.method, symptom.trap).substr(0, kLongest);
  text.erase(std::ranges::find_if(text, [](char c) { return c < ' ' || c > '~' || c == '$'; }), text.end());
  return script_word(text);
}

StatementWriter write_passing(const Subject& subject, std::span<const Move> moves, const std::string& caller) {
  StatementWriter writer(subject, caller);
  for (const Move& move : moves) {
    writer.add(move);
    if (is_rejected(move)) writer.text += "expect reject\n";
  }
  return writer;
}

template <typename Item>
std::uint32_t position_of(const std::vector<Item>& items, const std::string& name, std::string Item::*member,
                          std::string_view what) {
  const auto found = std::ranges::find(items, name, member);
  if (found == items.end()) throw Error(fmt::format("there is no {} '{}'", what, name));
  return found - items.begin();
}

class StatementReader {
 public:
  explicit StatementReader(const Subject& subject) : subject_(subject), variables_(subject.names) {}

  void add(const Statement& statement) {
    const std::vector<Word>& words = statement.words;
    if (statement.format != ValueFormat::candid) throw Error("a fuzzer's arguments are Candid");
    switch (statement.verb) {
      case Verb::expect_reject: return;
      case Verb::caller:
        caller_ = position_of(subject_.callers, words[0].text, &Subject::Caller::word, "caller");
        return;
      case Verb::call: return add_call(Action::Kind::call, statement);
      case Verb::start:
        // An `await` refers to the call by its position among these.
        open_.push_back(words[0].text);
        return add_call(Action::Kind::start, statement);
      case Verb::await: return add_await(words[0].text);
      case Verb::advance: {
        const std::uint64_t seconds = parse_duration(words[0].text) / kNanosecondsPerSecond;
        if (seconds > kLongestAdvanceSeconds) throw Error("a fuzzer advances by a year at most");
        return sequence.push_back({.kind = Action::Kind::advance, .number = static_cast<std::uint32_t>(seconds)});
      }
      case Verb::upgrade:
        if (subject_.options.with_upgrades) sequence.push_back({.kind = Action::Kind::upgrade});
        return;
      default: throw Error("a fuzzer does not write this statement");
    }
  }

  Sequence sequence;

 private:
  void add_call(Action::Kind kind, const Statement& statement) {
    const std::uint32_t method =
        position_of(subject_.methods, statement.words.back().text, &Subject::Method::name, "method");
    if (method >= subject_.fuzzed_methods) return;
    const Expansion expansion(statement.value, variables_);
    auto arguments =
        subject_.encode(method, candid::parse(expansion.text, subject_.methods[method].parameters.types()));
    if (!arguments)
      throw Error(fmt::format("the arguments are too large: a fuzzer's have at most {} bytes", kMostArgumentBytes));
    sequence.push_back({.kind = kind, .method = method, .caller = caller_, .arguments = std::move(arguments)});
  }

  void add_await(const std::string& label) {
    const auto open = std::ranges::find(open_, label);
    if (open == open_.end()) throw Error(fmt::format("there is no call '{}'", label));
    sequence.push_back({.kind = Action::Kind::await, .number = static_cast<std::uint32_t>(open - open_.begin())});
    open_.erase(open);
  }

  const Subject& subject_;
  Variables variables_;
  std::uint32_t caller_ = 0;
  std::vector<std::string> open_;
};

}  // namespace

std::string script_word(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.' || c == '/';
  };
  const bool needs_no_quotes = !word.empty() && word[0] != '-' && std::ranges::all_of(word, is_plain);
  return needs_no_quotes ? word : candid::to_text(candid::Value::text(word));
}

std::string script_values(const candid::Values& values) {
  std::string text = candid::to_text(values);
  // Candid has this character only inside quotes.
  replace_each(text, "$", "\\24");
  return text;
}

std::string passing_statements(const Subject& subject, std::span<const Move> moves) {
  return write_passing(subject, moves, "").text;
}

std::string failing_statements(const Subject& subject, const Playback& playback, const Symptom& symptom) {
  StatementWriter writer =
      write_passing(subject, std::span(playback.moves).first(symptom.move), subject.preamble_caller);
  const Move& last = playback.moves[symptom.move];
  writer.add(last);
  if (symptom.kind == Symptom::Kind::unfinished) return writer.text;
  if (symptom.kind != Symptom::Kind::invariant) {
    if (is_rejected(last) && last.response->reject->message.find(symptom.trap) != std::string::npos) return writer.text;
    if (is_rejected(last)) writer.text += "expect anything\n";
    writer.text += fmt::format("expect no trap {}\n", trap_word(symptom));
  } else if (!subject.methods[last.action.method].results.empty()) {
    writer.text += "expect (true)\n";
  }
  return writer.text;
}

Sequence read_sequence(const Subject& subject, const std::string& path) {
  Script script(path, read_text(path));
  StatementReader reader(subject);
  for (const Statement& statement : script.rest()) {
    try {
      reader.add(statement);
    } catch (const Error& error) {
      script.fail(statement.offset, error.what());
    }
  }
  // Each call that is open at a sequence's end is written with its `await`.
  constexpr std::size_t kMostActions = 2 * kLongestSequence + 1;
  if (reader.sequence.size() > kMostActions)
    throw Error(fmt::format("{}: it has too many statements: the limit is {} actions", path, kMostActions));
  return reader.sequence;
}

}  // namespace tally::cli
