// Any bytes as a script. Statements are parsed and expanded but not run, since they name files.
#include "tests/fuzz/target.hpp"
#include "tools/cli/script/completion.hpp"
#include "tools/cli/script/duration.hpp"
#include "tools/cli/script/expansion.hpp"
#include "tools/cli/script/path.hpp"

namespace {

namespace cli = tally::cli;
using tally::candid::Value;

/// Expands each statement, and lists where they begin.
void visit(const cli::Script& script, const std::vector<cli::Statement>& statements, const cli::Variables& variables,
           std::vector<std::size_t>& offsets) {
  for (const cli::Statement& statement : statements) {
    offsets.push_back(statement.offset);
    const cli::Expansion expansion(statement.value, variables);
    expect(script.at(expansion.script_offset(expansion.text.size() / 2), "here").starts_with("fuzz:"),
           "a place without the script's name");
    for (const cli::Word& word : statement.words) cli::expand_word(word.text, variables);
    if (statement.verb == cli::Verb::advance) cli::parse_duration(statement.words.at(0).text);
    if (statement.verb == cli::Verb::let && statement.words.size() > 1) {
      const Value reply = Value::variant("Ok", Value::tuple({Value::some(Value::vec({Value::nat(1)}))}));
      static_cast<void>(cli::Path(statement.words[1].text).follow(reply));
    }
    visit(script, statement.body, variables, offsets);
  }
}

}  // namespace

void fuzz(tally::ByteView input) {
  const std::string_view text = tally::text_of(input);
  cli::Names names;
  names.set_canister("a", {});
  names.users["b"] = {};
  cli::Variables variables(names);
  variables.counters.push_back({"i", 7});
  variables.keep("x", Value::text(text.substr(0, 64)));
  variables.keep("n", Value::integer(-1'000));
  // A slash would make it list a folder of the fuzzer's choosing.
  const std::string_view typed = text.substr(0, text.find_first_of("\n/"));
  const cli::Completion completion = cli::complete(typed, names, variables);
  expect(typed.ends_with(completion.start), "a completion of something that was not typed");

  const cli::Expansion quoted({R"(("$x", $x))"}, variables);
  const Value kept = Value::text(text.substr(0, 64));
  expect(tally::candid::parse(quoted.text) == tally::candid::Values{kept, kept}, "a kept text that was read as syntax");

  cli::Script whole("fuzz", text);
  std::vector<std::size_t> offsets;
  visit(whole, whole.rest(), variables, offsets);

  // Each line is checked for a byte-order mark, so only without any do the two ways have the same text.
  if (text.find_first_of("\xef\xfe\xff") != std::string_view::npos) return;
  std::string_view unread = text;
  cli::Script by_line("fuzz", [&](bool /*continues*/) {
    const std::string line(unread.substr(0, std::min(unread.find('\n'), unread.size()) + 1));
    unread.remove_prefix(line.size());
    return line.empty() ? std::nullopt : std::optional(line);
  });
  std::vector<std::size_t> offsets_by_line;
  visit(by_line, by_line.rest(), variables, offsets_by_line);
  expect(offsets == offsets_by_line, "a script that reads differently line by line");
}
