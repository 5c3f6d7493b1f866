#include "runtime/debug/names.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>
#include <vector>

namespace tally::runtime {
namespace {

// clang-format off
constexpr auto kLibraryCrates = std::to_array<std::string_view>({
    "__rustc", "alloc", "anyhow", "binread", "binrw", "canbench_rs", "candid", "ciborium", "ciborium_ll", "compiler_builtins",
    "core", "dlmalloc", "hashbrown", "ic0", "ic_cdk", "ic_cdk_executor", "ic_cdk_timers", "ic_principal",
    "ic_stable_structures", "leb128", "motoko_rts", "num_bigint", "serde", "serde_bytes", "serde_cbor", "serde_core",
    "serde_json", "slotmap", "std"});
constexpr auto kStandardCrates = std::to_array<std::string_view>({"alloc", "core", "std"});
constexpr auto kLibraryFunctions = std::to_array<std::string_view>({
    "aligned_alloc", "calloc", "dlcalloc", "dlfree", "dlmalloc", "dlrealloc", "free", "malloc", "memcmp", "memcpy", "memmove",
    "memset", "posix_memalign", "realloc", "sbrk", "strcmp", "strlen"});
// clang-format on

bool is_in_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Drops each pair of angle brackets that holds type arguments. Of `<Type as Trait>` it keeps the type, and with
/// `keeps_traits` the rest too. Gives nothing if a bracket is never closed.
std::string without_arguments(std::string_view name, bool keeps_traits) {
  struct Bracket {
    std::string text;
    bool is_kept;
  };
  std::vector<Bracket> open{{"", true}};
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool is_arrow = at != 0 && name[at - 1] == '-';
    if (name[at] == '<') {
      open.push_back({"", open.back().text.empty()});
    } else if (name[at] == '>' && !is_arrow && open.size() > 1) {
      const Bracket closed = std::move(open.back());
      open.pop_back();
      if (closed.is_kept)
        open.back().text += keeps_traits ? closed.text : closed.text.substr(0, closed.text.find(" as "));
    } else {
      open.back().text += name[at];
    }
  }
  return open.size() == 1 ? open[0].text : "";
}

/// `<Vec<T> as Trait>::method` is theirs only if both the type and the trait are.
bool is_of_crates(std::string_view name, std::span<const std::string_view> crates) {
  const std::string whole = without_arguments(name, true);
  const std::string_view paths = std::string_view(whole).substr(0, whole.find('(', 1));
  const auto is_theirs = [&](std::string_view path) {
    path.remove_prefix(std::ranges::find_if(path, is_in_name) - path.begin());
    for (const std::string_view prefix : {"mut ", "dyn ", "const "}) {
      if (path.starts_with(prefix)) path.remove_prefix(prefix.size());
    }
    // A type that has no path is built in, or is a parameter.
    const std::size_t end = path.find("::");
    return end == std::string_view::npos || std::ranges::count(crates, path.substr(0, end)) != 0;
  };
  constexpr std::string_view kAs = " as ";
  const std::size_t as = paths.find(kAs);
  if (as != std::string_view::npos) return is_theirs(paths.substr(0, as)) && is_theirs(paths.substr(as + kAs.size()));
  return name.starts_with('<') ? is_theirs(name.substr(0, name.find('>'))) : is_theirs(paths);
}

}  // namespace

std::string short_name(std::string_view name) {
  if (name.find("::") == std::string_view::npos) return std::string(name);
  std::string path = without_arguments(name, false);
  const auto starts_parameters = [](char before, char c) { return is_in_name(before) && c == '('; };
  if (const auto last = std::ranges::adjacent_find(path, starts_parameters); last != path.end())
    path.erase(last + 1, path.end());
  std::vector<std::string_view> parts;
  for (std::string_view rest = path; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find("::"));
    if (!part.empty()) parts.push_back(part);
    rest.remove_prefix(std::min(rest.size(), part.size() + 2));
  }
  if (parts.empty()) return std::string(name);
  // A closure's name says nothing, so the function that it is in has to stay.
  const auto named = std::find_if(parts.rbegin(), parts.rend(), [](std::string_view part) { return part[0] != '{'; });
  const bool is_closure = named != parts.rbegin() && named != parts.rend();
  if (parts.size() == 1) return std::string(parts[0]);
  return std::string(is_closure ? *named : parts[parts.size() - 2]) + "::" + std::string(parts.back());
}

bool is_library_name(std::string_view name) {
  if (name.find("::") != std::string_view::npos) return is_of_crates(name, kLibraryCrates);
  return name.starts_with("__") || std::ranges::count(kLibraryFunctions, name) != 0;
}

bool is_standard_name(std::string_view name) {
  return name.find("::") != std::string_view::npos && is_of_crates(name, kStandardCrates);
}

bool is_cdk_wrapper(std::string_view name) {
  return name.substr(0, name.find('<')).find("::__canister_method_") != std::string_view::npos;
}

}  // namespace tally::runtime
