// The tables of a profile, for a terminal: a summary of one screen, or all of them in full.
#include <fmt/format.h>

#include <map>
#include <set>

#include "runtime/debug/names.hpp"
#include "runtime/profile/rows.hpp"
#include "runtime/profile/totals.hpp"
#include "runtime/profile/writers.hpp"
#include "vm/support/text_table.hpp"

namespace tally::profile {
namespace {

/// What a summary has of its first table, and of each of the others, unless it is told.
constexpr std::size_t kFirstRows = 5;
constexpr std::size_t kLaterRows = 3;

std::string difference(u64 before, u64 after) {
  if (before == after) return "0";
  return after > before ? '+' + with_separators(after - before) : '-' + with_separators(before - after);
}

std::string relative_difference(u64 before, u64 after) {
  if (before == after) return "";
  if (before == 0) return "new";
  return after == 0 ? "gone" : fmt::format("{:+.1f}%", percent(after, before) - 100);
}

std::string kibibytes(u64 bytes) { return bytes == 0 ? "" : with_separators(bytes / 1024) + " KiB"; }

/// A call with many executions must leave room for the user's own lines.
void join_entry_code(std::vector<LineCost>& lines) {
  const std::string file = file_of({.kind = Line::Kind::entry}, {});
  const auto entries = std::ranges::stable_partition(lines, [&](const LineCost& line) { return line.file != file; });
  if (entries.size() > 1) {
    LineCost all{.file = file, .function = fmt::format("of {} entry points", entries.size())};
    for (const LineCost& line : entries) {
      all.total = all.self += line.self;
      all.page_instructions += line.page_instructions;
    }
    lines.erase(entries.begin(), entries.end());
    lines.push_back(all);
  }
  std::ranges::stable_sort(lines, std::greater(), &LineCost::self);
}

/// Pages that one line paid for, in one memory.
struct PageGroup : PageCost {
  std::set<u64> pages{};
  /// Each with the number of the pages that hold it, in the order in which they came.
  std::vector<std::pair<std::string, u64>> holds{};

  void add(const MappedPage& page) {
    accessed += page.accessed;
    written += page.written;
    instructions += page.instructions;
    pages.insert(page.page);
    for (const std::string& held : page.holds) {
      auto found = std::ranges::find(holds, held, &std::pair<std::string, u64>::first);
      if (found == holds.end()) found = holds.insert(found, {held, 0});
      ++found->second;
    }
  }

  /// Such as "15-16", "17, 20" or "40 in 17-95".
  [[nodiscard]] std::string numbers() const {
    const u64 first = *pages.begin();
    const u64 last = *pages.rbegin();
    if (last - first >= pages.size() && pages.size() > 2) return fmt::format("{} in {}-{}", pages.size(), first, last);
    return pages.size() == 1 ? std::to_string(first)
                             : fmt::format("{}{}{}", first, last - first < pages.size() ? "-" : ", ", last);
  }

  /// The words, and then so many of the phrases: those that most pages have.
  [[nodiscard]] std::string contents(std::size_t most_phrases) const {
    std::vector<std::pair<std::string, u64>> sorted = holds;
    const auto phrases = std::ranges::stable_partition(
        sorted, [](const auto& held) { return held.first.find(' ') == std::string::npos; });
    std::ranges::stable_sort(phrases, std::greater(), &std::pair<std::string, u64>::second);
    sorted.resize(sorted.size() - phrases.size() + std::min(phrases.size(), most_phrases));
    std::string text;
    for (const auto& [held, count] : sorted) text += (text.empty() ? "" : ", ") + held;
    return text;
  }
};

class Tables {
 public:
  Tables(const Profile& profile, const Stacks& stacks, const TableWanted& wanted)
      : profile_(profile), stacks_(stacks), wanted_(wanted), whole_(stacks.instructions()) {}

  [[nodiscard]] std::string text() const {
    std::string text = heading();
    if (wanted_.is_full) {
      text += functions() + lines() + pages() + kept() + allocated() + growth() + comparison();
    } else if (wanted_.instructions_before) {
      text += comparison() + (stacks_.has_own_lines() ? lines() : own_functions());
    } else {
      text += (stacks_.has_own_lines() ? lines() : "") + own_functions() + pages() + kept() +
              (stacks_.allocated().empty() ? growth() : allocated());
    }
    std::string sentences;
    for (const Advice& advice : stacks_.advice()) {
      if (!wanted_.is_full && percent(advice.instructions, whole_) < 1) break;
      sentences += fmt::format("advice{}: {}\n", of_canisters(advice.canisters), advice.text);
      if (!wanted_.rows) break;
    }
    for (const std::string& note : profile_.notes()) sentences += "note: " + note + '\n';
    return sentences.empty() ? text : text + '\n' + sentences;
  }

 private:
  [[nodiscard]] std::size_t rows(bool is_first = false) const {
    return wanted_.rows.value_or(is_first ? kFirstRows : kLaterRows);
  }
  [[nodiscard]] std::string name(const std::string& function) const {
    return wanted_.is_full ? function : runtime::short_name(function);
  }
  [[nodiscard]] std::string of_canisters(const std::string& canisters) const {
    return stacks_.has_several_programs() ? " (" + canisters + ")" : "";
  }
  /// For a row that has a file, a line and a function.
  template <typename Row>
  [[nodiscard]] std::string place(const Row& row, bool names_function = true) const {
    if (row.file == file_of({.kind = Line::Kind::collection}, {})) return row.file;
    if (row.line != 0)
      return fmt::format("{}:{}{}", row.file, row.line, names_function ? " in " + name(row.function) : "");
    const bool goes_without_saying = row.file == file_of({.kind = Line::Kind::unknown}, {}) && !stacks_.has_own_lines();
    return goes_without_saying ? name(row.function) : fmt::format("{} {}", row.file, name(row.function));
  }
  template <typename Row>
  [[nodiscard]] std::string finish(const TextTable<Row>& table, const std::string& heading,
                                   const typename TextTable<Row>::Cell& cell) const {
    return table.text(heading, cell, wanted_.is_full);
  }

  [[nodiscard]] std::string heading() const {
    std::string text = fmt::format("{} instructions in {} message{}", with_separators(whole_),
                                   with_separators(stacks_.messages()), stacks_.messages() == 1 ? "" : "s");
    if (const std::optional<Cycles> cost = stacks_.cycles()) {
      text += *cost == 0 ? ", no cycles (queries are free)" : fmt::format(", {} cycles", with_separators(*cost));
    }
    for (u32 frame = 0; frame < stacks_.frames().size(); ++frame) {
      const std::string& call = stacks_.frames()[frame].name;
      const bool is_hook = call.ends_with(".canister_pre_upgrade") || call.ends_with(".canister_post_upgrade");
      if (is_hook && stacks_.frames()[frame].kind == Frame::Kind::call && stacks_.canisters().size() <= kLaterRows)
        text += fmt::format("\n{} took {}", call, with_separators(stacks_.frame_totals()[frame].total));
    }
    if (const u64 collection = stacks_.collection(); collection != 0)
      text += fmt::format("\ngarbage collection took {} of them ({:.1f}%)", with_separators(collection),
                          percent(collection, whole_));
    if (const std::optional<std::string> sentence = stacks_.nearest_limit()) text += '\n' + *sentence;
    return text + '\n';
  }

  [[nodiscard]] std::string function_table(const std::vector<FunctionCost>& all, std::size_t most,
                                           const std::string& title) const {
    TextTable table(all, most);
    table.number_and_share("self", &FunctionCost::self, whole_);
    table.number_if_any("pages", &FunctionCost::page_instructions);
    table.number_and_share("total", &FunctionCost::total, whole_);
    table.column("calls", [](const FunctionCost& row) -> std::string {
      if (row.inlined) return "inlined";
      return row.calls != 0 ? with_separators(row.calls) : "";
    });
    return finish(table, title, [&](const FunctionCost& row) {
      return name(row.name) + (row.canisters.empty() ? "" : of_canisters(row.canisters));
    });
  }

  [[nodiscard]] std::string functions() const { return function_table(functions_of(stacks_), rows(), "function"); }

  /// Without lines this is the first table, so it also needs the rows that make it sum to the total.
  [[nodiscard]] std::string own_functions() const {
    const bool is_first = !stacks_.has_own_lines();
    return function_table(own_functions_of(stacks_, is_first), rows(is_first), "function, with its library code");
  }

  [[nodiscard]] std::string lines() const {
    if (stacks_.files().empty()) return "";
    std::vector<LineCost> all = lines_of(stacks_);
    if (!wanted_.is_full) join_entry_code(all);
    TextTable table(all, rows(!wanted_.instructions_before));
    table.number_and_share("self", &LineCost::self, whole_);
    table.number_if_any("pages", &LineCost::page_instructions);
    table.number_and_share("total", &LineCost::total, whole_);
    return finish(table, "line", [&](const LineCost& row) { return place(row); });
  }

  /// A summary has a row for each line and memory. In full, each run of pages that hold the same has its own.
  [[nodiscard]] std::vector<PageGroup> page_groups() const {
    std::vector<PageGroup> groups;
    std::map<std::tuple<std::string, u32, std::string, std::string, bool>, std::pair<std::size_t, MappedPage>> latest;
    for (const MappedPage& page : page_map_of(stacks_)) {
      const auto [found, is_new] =
          latest.try_emplace({page.file, page.line, page.function, page.canisters, page.stable});
      auto& [group, before] = found->second;
      if (is_new || (wanted_.is_full && (page.page != before.page + 1 || page.holds != before.holds))) {
        group = groups.size();
        groups.push_back({{page.function, page.canisters, page.stable, 0, 0, 0, page.file, page.line}});
      }
      groups[group].add(page);
      before = page;
    }
    std::ranges::stable_sort(groups, std::greater(), &PageGroup::instructions);
    return groups;
  }

  [[nodiscard]] std::string pages() const {
    const std::vector<PageGroup> groups = page_groups();
    TextTable table(groups, rows());
    table.number_and_share("page charges", &PageGroup::instructions, whole_);
    if (wanted_.is_full) {
      table.number("accessed", &PageGroup::accessed);
      table.number("written", &PageGroup::written);
    }
    table.column("pages", &PageGroup::numbers, true);
    table.column(
        "paid by", [&](const PageGroup& row) { return place(row, wanted_.is_full) + of_canisters(row.canisters); },
        true);
    return finish(table, "holding",
                  [&](const PageGroup& row) { return row.contents(wanted_.is_full ? row.holds.size() : 1); });
  }

  [[nodiscard]] std::string kept() const {
    const std::vector<KeptMemory> all = memory_rows(stacks_, stacks_.kept());
    TextTable table(all, rows());
    table.number("bytes kept", &KeptMemory::bytes);
    table.number("blocks", &KeptMemory::blocks);
    return finish(table, "allocated by",
                  [&](const KeptMemory& row) { return place(row) + of_canisters(row.canisters); });
  }

  [[nodiscard]] std::string allocated() const {
    const std::vector<KeptMemory> all = memory_rows(stacks_, stacks_.allocated());
    TextTable table(all, rows());
    table.number("bytes allocated", &KeptMemory::bytes);
    return finish(table, "by", [&](const KeptMemory& row) { return place(row) + of_canisters(row.canisters); });
  }

  /// Whoever asks for more room need not be who fills it, so the heap's growth is shown only for want of kept memory.
  [[nodiscard]] std::string growth() const {
    std::vector<FunctionCost> growers;
    for (u32 position = 0; position < stacks_.frames().size(); ++position) {
      const Frame& frame = stacks_.frames()[position];
      const FrameTotals& sums = stacks_.frame_totals()[position];
      if (!frame.is_code()) continue;
      const u64 heap = stacks_.knows_kept(frame.program) ? 0 : sums.heap_growth;
      const u64 stable = wanted_.is_full ? sums.stable_growth : 0;
      if (heap + stable == 0) continue;
      growers.push_back({frame.name, stacks_.programs()[frame.program].label(), 0, 0, 0, heap, stable});
    }
    std::ranges::stable_sort(growers, std::greater(),
                             [](const FunctionCost& row) { return row.heap_growth_bytes + row.stable_growth_bytes; });
    TextTable table(growers, rows());
    table.column("heap", [](const FunctionCost& row) { return kibibytes(row.heap_growth_bytes); });
    table.column("stable", [](const FunctionCost& row) { return kibibytes(row.stable_growth_bytes); });
    return finish(table, "asked for more pages, which others may fill",
                  [&](const FunctionCost& row) { return name(row.name) + of_canisters(row.canisters); });
  }

  [[nodiscard]] std::string change_table(const std::vector<FunctionChange>& changes, const std::string& title) const {
    TextTable table(changes, rows(true));
    table.column("self", [](const FunctionChange& row) { return difference(row.self_before, row.self); });
    table.column("", [](const FunctionChange& row) { return relative_difference(row.self_before, row.self); });
    table.column("pages", [](const FunctionChange& row) {
      return row.page_instructions != row.page_instructions_before
                 ? difference(row.page_instructions_before, row.page_instructions)
                 : "";
    });
    table.number("before", &FunctionChange::self_before);
    table.number("now", &FunctionChange::self);
    table.column("total", [](const FunctionChange& row) { return difference(row.total_before, row.total); });
    return finish(table, title, [&](const FunctionChange& row) { return name(row.name); });
  }

  [[nodiscard]] std::string comparison() const {
    if (!wanted_.instructions_before) return "";
    const u64 before = *wanted_.instructions_before;
    std::string text =
        fmt::format("{}the baseline took {} instructions: ", wanted_.is_full ? "\n" : "", with_separators(before));
    text += before == whole_
                ? "no change\n"
                : fmt::format("{} ({})\n", difference(before, whole_), relative_difference(before, whole_));
    if (const u64 collection = stacks_.collection(); collection != wanted_.collection_before) {
      text += fmt::format("of that, {} is garbage collection, which runs only now and then; without it: {}\n",
                          difference(wanted_.collection_before, collection),
                          difference(before - wanted_.collection_before, whole_ - collection));
    }
    std::vector<FunctionChange> grown;
    std::vector<FunctionChange> shrunk;
    for (const FunctionChange& change : wanted_.changes) {
      if (change.self > change.self_before) grown.push_back(change);
      if (change.self < change.self_before) shrunk.push_back(change);
    }
    return text + change_table(grown, "grew") + change_table(shrunk, "shrank");
  }

  const Profile& profile_;
  const Stacks& stacks_;
  const TableWanted& wanted_;
  u64 whole_;
};

}  // namespace

std::string tables(const Profile& profile, const Stacks& stacks, const TableWanted& wanted) {
  return Tables(profile, stacks, wanted).text();
}

}  // namespace tally::profile
