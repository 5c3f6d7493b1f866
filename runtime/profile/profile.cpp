// The public face of a profile, and its table for the terminal.
#include "tally/profile.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/profile/totals.hpp"
#include "runtime/profile/writers.hpp"
#include "tally/file.hpp"
#include "tally/text.hpp"

namespace tally {
namespace {

std::string share(std::uint64_t part, std::uint64_t whole) {
  return fmt::format("{:.1f}%", profile::percent(part, whole));
}

std::string growth(std::uint64_t bytes) { return bytes == 0 ? "" : with_separators(bytes / 1024) + " KiB"; }

/// Aligned to the right. One without a cell that says anything is left out.
void append_column(std::vector<std::string>& lines, const std::vector<std::string>& cells) {
  if (std::all_of(cells.begin() + 1, cells.end(), [](const std::string& cell) { return cell.empty(); })) return;
  const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
  for (std::size_t row = 0; row < lines.size(); ++row) lines[row] += fmt::format("{:>{}}  ", cells[row], width);
}

std::string function_rows(const std::vector<FunctionCost>& functions, std::uint64_t instructions, bool name_canisters) {
  std::vector<std::string> lines(functions.size() + 1);
  const auto column = [&](const char* heading, auto cell) {
    std::vector<std::string> cells{heading};
    for (const FunctionCost& function : functions) cells.push_back(cell(function));
    append_column(lines, cells);
  };
  column("self", [](const FunctionCost& f) { return with_separators(f.self); });
  column("", [&](const FunctionCost& f) { return share(f.self, instructions); });
  column("total", [](const FunctionCost& f) { return with_separators(f.total); });
  column("", [&](const FunctionCost& f) { return share(f.total, instructions); });
  column("calls", [](const FunctionCost& f) { return with_separators(f.calls); });
  column("heap", [](const FunctionCost& f) { return growth(f.heap_growth_bytes); });
  column("stable", [](const FunctionCost& f) { return growth(f.stable_growth_bytes); });

  std::string text = lines[0] + "function\n";
  for (std::size_t row = 0; row < functions.size(); ++row) {
    const FunctionCost& function = functions[row];
    text += lines[row + 1] + function.name + (name_canisters ? " (" + function.canisters + ")\n" : "\n");
  }
  return text;
}

}  // namespace

ProfileFormat profile_format(const std::string& path) {
  if (path.ends_with(".html")) return ProfileFormat::html;
  if (path.ends_with(".svg")) return ProfileFormat::svg;
  if (path.ends_with(".folded")) return ProfileFormat::folded;
  if (path.ends_with(".pb.gz")) return ProfileFormat::pprof;
  throw Error(fmt::format("{}: a profile's name must end in .html, .svg, .folded or .pb.gz", path));
}

Profile::Profile(std::string_view title) : stacks_(std::make_unique<profile::Stacks>(title)) {}
Profile::~Profile() = default;
Profile::Profile(Profile&& other) noexcept = default;
Profile& Profile::operator=(Profile&& other) noexcept = default;

void Profile::name_canister(const Principal& canister, std::string_view name) {
  stacks_->name_canister(canister, name);
}

void Profile::add(const MessageRecord& record, std::uint64_t source) { stacks_->add(record, source); }

std::uint64_t Profile::messages() const { return stacks_->messages(); }
std::uint64_t Profile::instructions() const { return stacks_->instructions(); }
void Profile::add_cycles(const CyclesBurnt& cycles) { stacks_->add_cycles(cycles); }

std::optional<Cycles> Profile::cycles() const { return stacks_->cycles(); }

std::vector<FunctionCost> Profile::functions() const {
  const profile::Totals totals(*stacks_);
  std::vector<FunctionCost> functions;
  for (std::size_t position = 0; position < totals.frames.size(); ++position) {
    const profile::Frame& frame = stacks_->frames()[position];
    const profile::FrameTotals& sums = totals.frames[position];
    if (!frame.is_code()) continue;
    functions.push_back({frame.name, stacks_->programs()[frame.program].label(), sums.self, sums.total, sums.calls,
                         sums.heap_growth, sums.stable_growth});
  }
  std::ranges::stable_sort(functions, std::greater{}, &FunctionCost::self);
  return functions;
}

std::string Profile::table(std::size_t rows) const {
  std::string text = fmt::format("{} instructions in {} message{}", with_separators(instructions()),
                                 with_separators(messages()), messages() == 1 ? "" : "s");
  if (const std::optional<Cycles> cost = cycles()) {
    text += *cost == 0 ? ", no cycles (queries are free)"
                       : fmt::format(", {}{} cycles", stacks_->burnt() ? "" : "about ", with_separators(*cost));
  }
  text += '\n';

  std::vector<FunctionCost> top = functions();
  const std::size_t left_out = top.size() - std::min(top.size(), rows);
  top.resize(top.size() - left_out);
  if (top.empty()) return text;
  text += '\n' + function_rows(top, instructions(), stacks_->programs().size() > 1);
  if (left_out != 0) text += fmt::format("and {} more\n", with_separators(left_out));
  return text;
}

void Profile::write(std::ostream& out, ProfileFormat format) const {
  switch (format) {
    case ProfileFormat::html: return profile::write_html(out, *stacks_, {}, nullptr);
    case ProfileFormat::svg: return profile::write_svg(out, *stacks_);
    case ProfileFormat::folded: return profile::write_folded(out, *stacks_);
    case ProfileFormat::pprof: return profile::write_pprof(out, *stacks_);
  }
}

void Profile::save(const std::string& path) const {
  write_file(path, [this, format = profile_format(path)](std::ostream& out) { write(out, format); });
}

}  // namespace tally
