// Any bytes as a script. Statements are parsed and expanded but not run, since they name files.
#include "tests/fuzz/target.hpp"
#include "tools/cli/duration.hpp"
#include "tools/cli/script/expansion.hpp"

void fuzz(tally::ByteView input) {
  namespace cli = tally::cli;
  const cli::Script script("fuzz", tally::text_of(input));
  for (const cli::Statement& statement : script.statements) {
    const cli::Expansion expansion(statement.value, [](const std::string& name) {
      return name.size() < 3 ? std::optional<std::string>("aaaaa-aa") : std::nullopt;
    });
    expect(script.at(expansion.script_offset(expansion.text.size() / 2), "here").starts_with("fuzz:"),
           "a place without the script's name");
    if (statement.verb == cli::Verb::advance) cli::parse_duration(statement.words.at(0).text);
  }
}
