// One order of a script's messages, and the token that names it.
#pragma once

#include "tools/cli/explore/interleaving.hpp"

namespace tally::cli {

struct Order {
  /// Throws Error if it is no token, or one of another script.
  static Order from_token(std::string_view token, std::span<const Statement> statements);
  /// A checksum, and then "-POSITION.CHOICE" for each entry. The checksum covers what the statements do and not what
  /// they expect, so the token outlasts a change of comments, of an `expect`, or from `call` to `profile`.
  [[nodiscard]] std::string token(std::span<const Statement> statements) const;

  [[nodiscard]] std::size_t choice_at(std::uint64_t position) const {
    const auto found = choices.find(position);
    return found != choices.end() ? found->second : 0;
  }

  /// By position, the choices that are not the first.
  std::map<std::uint64_t, std::size_t> choices;
};

/// Runs a script that has not begun to its end. `before` hears of each choice. Throws as Runner::run does, and Error if
/// the order does not fit.
void follow(const Order& order, Interleaving& interleaving,
            const std::function<void(const Interleaving::Choice&)>& before = {});

}  // namespace tally::cli
