#include "tools/cli/explore/order.hpp"

#include <fmt/core.h>

#include <charconv>

#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

constexpr std::size_t kChecksumDigits = 6;

/// Appends what the statements do, for a token's checksum. Modules are left out, so that a build with debug information
/// can take a module's place.
void add_actions(std::span<const Statement> statements, std::string& text) {
  for (const Statement& statement : statements) {
    const Verb verb = statement.verb;
    if (verb == Verb::expect || forgives_reject(verb) || verb == Verb::folder) continue;
    text += fmt::format("{}(", static_cast<int>(verb));
    for (const Word& word : std::span(statement.words).first(installs(verb) ? 1 : statement.words.size()))
      text += word.text + ' ';
    add_actions(statement.body, text);
    text += ')';
  }
}

/// Takes the separator and a number off the front, or else nothing.
std::optional<std::uint64_t> take_number(std::string_view& text, char separator) {
  if (!text.starts_with(separator)) return std::nullopt;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin() + 1, text.end(), number);
  if (error != std::errc{}) return std::nullopt;
  text = {end, text.end()};
  return number;
}

[[noreturn]] void refuse_misfit(std::uint64_t position) {
  throw Error(fmt::format(
      "--order: the order does not fit from its step {} on. The canisters send other messages than when it was found",
      position + 1));
}

}  // namespace

Order Order::from_token(std::string_view token, std::span<const Statement> statements) {
  Order order;
  bool is_sound = token.size() >= kChecksumDigits;
  for (std::string_view rest = token.substr(is_sound ? kChecksumDigits : 0); is_sound && !rest.empty();) {
    const std::optional<std::uint64_t> position = take_number(rest, '-');
    const std::optional<std::uint64_t> choice = take_number(rest, '.');
    is_sound = position && choice;
    if (is_sound) order.choices[*position] = *choice;
  }
  if (!is_sound)
    throw Error(fmt::format("--order: '{:.60}' is not a token that tally explore prints", printable(token)));
  if (order.token(statements) != token)
    throw Error("--order: the token is mistyped, or is of a script that does something else. Explore this one again");
  return order;
}

std::string Order::token(std::span<const Statement> statements) const {
  std::string entries;
  for (const auto& [position, choice] : choices) entries += fmt::format("-{}.{}", position, choice);
  std::string checked = entries;
  add_actions(statements, checked);
  return fmt::format("{:016x}", runtime::fingerprint_of(checked)[0]).substr(0, kChecksumDigits) + entries;
}

void follow(const Order& order, Interleaving& interleaving,
            const std::function<void(const Interleaving::Choice&)>& before) {
  interleaving.begin();
  while (!interleaving.choices().empty()) {
    const std::size_t choice = order.choice_at(interleaving.position());
    if (choice >= interleaving.choices().size()) refuse_misfit(interleaving.position());
    if (before) before(interleaving.choices()[choice]);
    interleaving.take(choice);
  }
  if (order.choices.lower_bound(interleaving.position()) != order.choices.end()) refuse_misfit(interleaving.position());
}

}  // namespace tally::cli
