#include "tools/cli/script/completion.hpp"

#include <algorithm>
#include <sstream>

#include "tools/cli/script/syntax.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words split(std::string_view text) {
  std::istringstream stream{std::string(text)};
  Words words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

template <typename Map>
Words keys_of(const Map& map) {
  Words keys;
  keys.reserve(map.size());
  for (const auto& [key, value] : map) keys.push_back(key);
  return keys;
}

Words methods_of(const std::string& canister, const Names& names) {
  const NamedCanister* named = names.canisters().find(canister.substr(canister.starts_with('$') ? 1 : 0));
  if (named == nullptr || !named->artifact) return {};
  Words methods;
  for (const Method& method : named->artifact->module.info().methods) methods.push_back(method.name);
  return methods;
}

Words files_at(const std::string& start) {
  const std::string folder = start.substr(0, start.rfind('/') + 1);
  Words files;
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code ignored;
    files.push_back(folder + entry->path().filename().string() + (entry->is_directory(ignored) ? "/" : ""));
  }
  return files;
}

/// A statement's usage says what each of its words is.
Words candidates(const Words& before, const std::string& start, const Names& names) {
  const std::span<const Form> forms = statement_forms();
  if (before.empty()) {
    Words verbs;
    for (const Form& form : forms) verbs.emplace_back(form.name);
    return verbs;
  }
  const auto form = std::ranges::find(forms, before[0], &Form::name);
  if (form == forms.end()) return {};
  if (form->verb == Verb::bench || form->verb == Verb::profile) {
    const std::size_t prefix = form->verb == Verb::bench ? 2 : 1;
    if (before.size() < prefix) return {};
    Words rest(before.begin() + static_cast<std::ptrdiff_t>(prefix), before.end());
    const auto inner = rest.empty() ? forms.end() : std::ranges::find(forms, rest[0], &Form::name);
    if (inner == forms.end() || !installs(inner->verb)) rest.emplace(rest.begin(), "call");
    return candidates(rest, start, names);
  }
  if (before.size() > form->most_words) return {};
  const std::string role = split(form->usage).at(before.size() - 1);
  const bool name_is_new = form->verb == Verb::create || form->verb == Verb::let;
  if (role == "CANISTER" || (role == "NAME" && !name_is_new)) return keys_of(names.canisters());
  if (role == "METHOD") return methods_of(before.back(), names);
  if (role == "[MODULE]" || role == "FILE") return files_at(start);
  if (form->verb == Verb::await) return keys_of(names.started);
  if (form->verb == Verb::expect) return {"reject", "anything", "no trap"};
  if (form->verb != Verb::caller) return {};
  Words callers = keys_of(names.users);
  callers.emplace_back("anonymous");
  return callers;
}

}  // namespace

Completion complete(std::string_view line, const Names& names, const Variables& variables) {
  const std::size_t begin = line.find_last_of(" \t(\"{;,=") + 1;
  Completion completion{std::string(line.substr(begin)), {}};
  Words& words = completion.words;
  if (completion.start.starts_with('$')) {
    for (const std::string& name : variables.all_names()) words.push_back("$" + name);
  } else if (line.find_first_of("(\"#") == std::string_view::npos) {
    words = candidates(split(line.substr(0, begin)), completion.start, names);
  }
  // A module chooses its methods' names, so one that would not be a single harmless word is left out.
  std::erase_if(words, [&](const std::string& word) {
    return !word.starts_with(completion.start) || printable(word) != word ||
           word.find_first_of(" (\"#") != std::string::npos;
  });
  std::ranges::sort(words);
  return completion;
}

}  // namespace tally::cli
