// What the readers of dfx.json and icp.yaml share: settings, and warnings about keys.
#pragma once

#include <span>

#include "tools/cli/project/amounts.hpp"
#include "tools/cli/project/locate.hpp"

namespace tally::cli {

struct AmountKey {
  std::string_view name;
  Measure measure;
};

/// Reads the amounts and the visibilities from a canister's settings. Warns of any other key that is not in `others`.
void read_settings(const Element& settings, std::span<const AmountKey> amounts,
                   std::initializer_list<std::string_view> visibilities, std::vector<std::string_view> others,
                   Located& place);

/// "PLACE: KEY is ignored: CONSEQUENCE"
std::string ignored(const Element& entry, std::string_view consequence);
inline constexpr std::string_view kInstalledAlone = "only this canister is installed; a script can install the others";
inline constexpr std::string_view kApplicationSubnet = "the canister runs on one application subnet";
inline constexpr std::string_view kNoServices = "tally starts none of the network's own canisters";

/// Which of the keys that are not known get a warning.
enum class Unknown : bool { all, misspelt };
void warn_of_unknown_keys(const Element& map, const std::vector<std::string_view>& known, Located& place,
                          Unknown which = Unknown::all);

/// Of the names, relative to `folder`, the first that is a file; empty if none is.
std::string first_file(const std::filesystem::path& folder, std::initializer_list<std::filesystem::path> names);

}  // namespace tally::cli
