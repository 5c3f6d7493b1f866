// What the words and the value of a statement stand for when it runs.
#include <fmt/core.h>

#include "tools/cli/console/warning.hpp"
#include "tools/cli/script/runner.hpp"
#include "tools/cli/session/canisters.hpp"
#include "tools/cli/session/users.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {

std::string Runner::text_of(const Word& word) {
  error_offset_ = word.offset;
  return expand_word(word.text, memory.variables);
}

void Runner::with_value(const Word& value, const std::function<void(const Expansion&)>& use) {
  error_offset_ = value.offset;
  const Expansion expansion(value, memory.variables);
  try {
    use(expansion);
  } catch (const candid::TextError& error) {
    error_offset_ = expansion.script_offset(error.offset());
    const std::string_view rest = std::string_view(expansion.text).substr(error.offset());
    if (!rest.starts_with('$')) throw Error(std::string(error.reason()));
    throw Error(fmt::format("there is no canister, user, counter or kept value for {:.60}",
                            rest.substr(0, rest.find_first_of(" \t\n,;:)}"))));
  }
}

Bytes Runner::argument_of(const Statement& statement, const std::function<Bytes(const Expansion&)>& encode) {
  Bytes bytes;
  if (statement.format == ValueFormat::candid) {
    with_value(statement.value, [&](const Expansion& value) { bytes = encode(value); });
  } else {
    const std::string text = text_of(statement.value);
    bytes = statement.format == ValueFormat::hex ? from_hex(text) : Bytes(text.begin(), text.end());
  }
  error_offset_ = statement.offset;
  return bytes;
}

OnWarning Runner::warnings_in(const Expansion& value) const {
  return [this, &value](const candid::TextError& fault) {
    warn(script_.at(value.script_offset(fault.offset()), fault.reason()));
  };
}

/// The principal, if the whole word is a variable that holds one.
std::optional<Principal> Runner::principal_variable(const Word& word) const {
  const std::optional<Variable> variable = variable_named(word.text, memory.variables);
  const candid::Kind kind = variable ? variable->value->kind() : candid::Kind::null;
  if (!variable || (kind != candid::Kind::principal && kind != candid::Kind::service)) return std::nullopt;
  return variable->value->as_principal();
}

/// The word may be a canister's name with or without `$`, a variable that holds a principal, or a principal's text.
Runner::Target Runner::target(const Word& word) {
  std::string name = text_of(word);
  if (name == word.text && name.starts_with('$')) {
    name.erase(0, 1);
  } else if (const std::optional<Principal> id = principal_variable(word)) {
    return {*id, artifact_of(session_, *id)};
  }
  if (const NamedCanister* named = session_.names.canisters().find(name)) return {named->id, named->artifact};
  if (name == "anonymous") return {Principal::anonymous()};
  try {
    const Principal id = Principal::from_text(name);
    return {id, artifact_of(session_, id)};
  } catch (const Error&) {
    throw Error(fmt::format("'{}' is neither a principal nor the name of a canister", name));
  }
}

/// The name under which a statement installs or changes a canister, which may be new. The id of a canister that exists
/// means that canister, and becomes its name if it has none.
std::string Runner::canister_name(const Word& word) {
  std::string name = text_of(word);
  if (session_.names.canisters().contains(name)) return name;
  std::optional<Principal> id = principal_variable(word);
  if (id && !session_.subnet.find_canister(*id)) throw Error(fmt::format("there is no canister {}", id->text()));
  if (!id) id = existing_canister(session_.subnet, name);
  if (!id) {
    memory.variables.expect_not_kept(name);
    return name;
  }
  if (const std::string* known = session_.names.name_of(*id)) return *known;
  session_.name(id->text(), {*id, artifact_of(session_, *id)});
  return id->text();
}

Principal Runner::caller(const Word& word) {
  const std::string name = text_of(word);
  // A lone variable must hold a principal: a text that a canister chose does not make a user.
  const bool is_new_or_user = !word.text.starts_with('$') && !session_.names.canisters().contains(name);
  if (!is_new_or_user || !is_user_name(name)) {
    try {
      return target(word).id;
    } catch (const Error& error) {
      if (!is_new_or_user) throw;
      throw Error(fmt::format("{}. A user's name is letters, digits and underscores, such as alice", error.what()));
    }
  }
  memory.variables.expect_not_kept(name);
  return session_.user(name);
}

}  // namespace tally::cli
