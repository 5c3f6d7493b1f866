#include "vm/support/common_names.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace tally {
namespace {

/// The names of one plain name: by their place without its numbers, and then for each side in the order of those.
using Namesakes = std::map<std::string, std::array<std::vector<std::string>, 2>>;

void add(std::map<std::string, Namesakes>& all, const std::string& name, std::size_t side) {
  const std::size_t open = name.rfind(" (");
  std::string place = open != std::string::npos && name.ends_with(')') ? name.substr(open + 2) : "";
  const bool is_place =
      place.starts_with("func ") || place.starts_with("line ") || place.find(".mo") != std::string::npos;
  // This is the compiler's own name for what is now `anonymous (main.mo:7:3)`.
  const std::string plain = is_place ? name.substr(0, open) : name.starts_with("@anon-func-") ? "anonymous" : name;
  if (!is_place) place.clear();
  place.erase(place.find_last_not_of("0123456789:)") + 1);
  all[plain][place][side].push_back(name);
}

/// Each run of digits counts as a number.
bool comes_before(std::string_view one, std::string_view other) {
  const auto [here, there] = std::ranges::mismatch(one, other);
  const auto digits = [](auto at, auto end) {
    return std::find_if(at, end, [](char c) { return c < '0' || c > '9'; }) - at;
  };
  return std::pair(digits(here, one.end()), one) < std::pair(digits(there, other.end()), other);
}

}  // namespace

CommonNames common_names(const std::set<std::string>& before, const std::set<std::string>& now) {
  CommonNames common;
  std::map<std::string, Namesakes> all;
  for (const std::string& name : before) add(all, common.before[name] = name, 0);
  for (const std::string& name : now) add(all, common.now[name] = name, 1);
  for (auto& [plain, namesakes] : all) {
    const auto has = [&places = namesakes](bool earlier, bool later) {
      return std::ranges::any_of(places, [=](const auto& place) {
        return place.second[0].empty() != earlier && place.second[1].empty() != later;
      });
    };
    const bool joins = !has(true, true) && has(true, false) && has(false, true);
    for (auto& [place, sides] : namesakes) {
      for (std::vector<std::string>& names : sides) std::ranges::sort(names, comes_before);
      for (std::size_t i = 0; i < sides[0].size(); ++i) {
        if (joins || sides[0].size() == sides[1].size()) common.before[sides[0][i]] = joins ? plain : sides[1][i];
      }
      for (const std::string& name : sides[1]) common.now[name] = joins ? plain : name;
    }
  }
  return common;
}

}  // namespace tally
