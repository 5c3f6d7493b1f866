#include "tools/cli/project/keys.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/project/files.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

using candid::Value;

Value read_visibility(const Element& entry) {
  if (entry.is_map() && entry["allowed_viewers"]) {
    candid::Values viewers;
    for (const Element& viewer : entry["allowed_viewers"].items())
      viewers.push_back(Value::principal(viewer.principal()));
    return Value::variant("allowed_viewers", Value::vec(std::move(viewers)));
  }
  const std::string who = entry.is_map() ? "" : entry.text();
  if (who != "controllers" && who != "public")
    entry.fail(entry.key() + " must be controllers or public, or have the key allowed_viewers");
  return Value::variant(who.c_str());
}

}  // namespace

void read_settings(const Element& settings, std::span<const AmountKey> amounts,
                   std::initializer_list<std::string_view> visibilities, std::vector<std::string_view> others,
                   Located& place) {
  for (const auto& [name, measure] : amounts) {
    others.push_back(name);
    if (const Element amount = settings[name])
      place.settings.push_back({amount.key(), Value::nat(read_amount(amount, measure)), amount.key_place()});
  }
  for (const std::string_view name : visibilities) {
    others.push_back(name);
    if (const Element visibility = settings[name])
      place.settings.push_back({visibility.key(), read_visibility(visibility), visibility.key_place()});
  }
  warn_of_unknown_keys(settings, others, place);
}

std::string ignored(const Element& entry, std::string_view consequence) {
  return fmt::format("{}: {} is ignored: {}", entry.key_place(), entry.key(), consequence);
}

void warn_of_unknown_keys(const Element& map, const std::vector<std::string_view>& known, Located& place,
                          Unknown which) {
  for (const Element& member : map.members()) {
    if (std::ranges::find(known, member.key()) != known.end()) continue;
    if (const std::optional<std::string_view> meant = nearest_name(member.key(), known)) {
      place.warnings.push_back(ignored(member, fmt::format("did you mean {}?", *meant)));
    } else if (which == Unknown::all) {
      place.warnings.push_back(ignored(member, "tally knows no such key here"));
    }
  }
}

std::string first_file(const std::filesystem::path& folder, std::initializer_list<std::filesystem::path> names) {
  for (const std::filesystem::path& name : names) {
    if (is_file(folder / name)) return folder / name;
  }
  return "";
}

}  // namespace tally::cli
