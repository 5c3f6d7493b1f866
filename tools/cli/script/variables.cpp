#include "tools/cli/script/variables.hpp"

#include <fmt/core.h>

namespace tally::cli {
namespace {

Variable make(Variable::Kind kind, candid::Value value) {
  return {kind, std::make_shared<const candid::Value>(std::move(value))};
}

std::string_view noun_for(Variable::Kind kind) {
  switch (kind) {
    case Variable::Kind::canister: return "canister";
    case Variable::Kind::user: return "user";
    case Variable::Kind::counter: return "counter";
    case Variable::Kind::kept: break;
  }
  return "kept value";
}

}  // namespace

std::optional<Variable> Variables::find(const std::string& name) const {
  for (auto counter = counters.rbegin(); counter != counters.rend(); ++counter) {
    if (counter->name == name) return make(Variable::Kind::counter, candid::Value::nat(counter->value));
  }
  if (const auto kept = kept_.find(name); kept != kept_.end()) return Variable{Variable::Kind::kept, kept->second};
  if (const Principal* user = names_->users.find(name))
    return make(Variable::Kind::user, candid::Value::principal(*user));
  if (const NamedCanister* canister = names_->canisters().find(name))
    return make(Variable::Kind::canister, candid::Value::principal(canister->id));
  return std::nullopt;
}

std::vector<std::string> Variables::all_names() const {
  std::vector<std::string> all;
  all.reserve(kept_.size() + names_->users.size() + names_->canisters().size());
  for (const auto& [name, value] : kept_) all.push_back(name);
  for (const auto& [name, user] : names_->users) all.push_back(name);
  for (const auto& [name, canister] : names_->canisters()) all.push_back(name);
  return all;
}

void Variables::keep(const std::string& name, candid::Value value) {
  if (const std::optional<Variable> taken = find(name); taken && taken->kind != Variable::Kind::kept) {
    throw Error(fmt::format("there is a {} '{}' already", noun_for(taken->kind), name));
  }
  kept_[name] = std::make_shared<const candid::Value>(std::move(value));
}

void Variables::expect_not_kept(const std::string& name) const {
  if (kept_.contains(name)) throw Error(fmt::format("'{0}' is the name of a kept value; write ${0} to use it", name));
}

}  // namespace tally::cli
