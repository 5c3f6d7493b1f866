// The public face of a profile.
#include "tally/profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "runtime/profile/recording.hpp"
#include "runtime/profile/writers.hpp"
#include "vm/support/file.hpp"

namespace tally {

struct profile::State {
  State(std::string_view title, ProfileOptions given) : options(std::move(given)), recording(title) {}

  /// These two are made when a report first needs them, and kept until the recording changes.
  const Stacks& stacks() {
    if (!known_stacks) known_stacks.emplace(recording, Stacks::Wanted{});
    return *known_stacks;
  }
  const Tracefile& tracefile() {
    if (!known_tracefile) known_tracefile = tracefile_of(recording, options);
    return *known_tracefile;
  }
  Recording& changed_recording() {
    known_stacks.reset();
    known_tracefile.reset();
    return recording;
  }

  /// Inlined functions take their cost out of the functions around them, so they are left out unless both sides have
  /// them all. A module may have debug information for its standard library alone.
  bool compares_by_function() {
    if (!baseline || (stacks().files().empty() && baseline->stacks().files().empty())) return false;
    return !stacks().has_own_lines() || !baseline->stacks().has_own_lines();
  }

  /// Calls `use` with stacks of this profile and of its baseline that can be compared.
  template <typename Use>
  void compare(Use use) {
    if (compares_by_function()) {
      use(Stacks(recording, {.lines = false}), Stacks(baseline->recording, {.lines = false}));
    } else {
      use(stacks(), baseline->stacks());
    }
  }

  void write_page(std::ostream& out) {
    const bool uses_lines = !compares_by_function();
    std::optional<Stacks> before;
    if (baseline) before.emplace(baseline->recording, Stacks::Wanted{.lines = uses_lines});
    write_html(out, Stacks(recording, {.lines = uses_lines, .details = true}), options, before ? &*before : nullptr);
  }

  ProfileOptions options;
  Recording recording;
  std::optional<Stacks> known_stacks;
  std::optional<Tracefile> known_tracefile;
  std::unique_ptr<State> baseline;
};

namespace {

using profile::Frame;
using profile::Line;
using profile::Stacks;

std::vector<FunctionCost> functions_of(const Stacks& stacks) {
  std::vector<FunctionCost> functions;
  for (std::size_t position = 0; position < stacks.frames().size(); ++position) {
    const Frame& frame = stacks.frames()[position];
    const profile::FrameTotals& sums = stacks.frame_totals()[position];
    const bool is_inlined = frame.kind == Frame::Kind::inlined;
    if (!frame.is_code() || (is_inlined && sums.total == 0)) continue;
    functions.push_back({frame.name, stacks.programs()[frame.program].label(), sums.self, sums.total, sums.calls,
                         sums.heap_growth, sums.stable_growth, is_inlined});
  }
  std::ranges::stable_sort(functions, std::greater{}, &FunctionCost::self);
  return functions;
}

std::string file_of(const Stacks& stacks, const Line& line) {
  switch (line.kind) {
    case Line::Kind::source: return stacks.files()[line.file].label;
    case Line::Kind::fees: return "[System API fees]";
    case Line::Kind::pages: return "[page charges]";
    case Line::Kind::unknown: break;
  }
  return "[no line]";
}

}  // namespace

ProfileFormat profile_format(const std::string& path) {
  if (path.ends_with(".html")) return ProfileFormat::html;
  if (path.ends_with(".svg")) return ProfileFormat::svg;
  if (path.ends_with(".folded")) return ProfileFormat::folded;
  if (path.ends_with(".pb.gz")) return ProfileFormat::pprof;
  if (path.ends_with(".lcov")) return ProfileFormat::lcov;
  throw Error(fmt::format("{}: a profile's name must end in .html, .svg, .folded, .pb.gz or .lcov", path));
}

Profile::Profile(std::string_view title) : Profile(title, {}) {}
Profile::Profile(std::string_view title, ProfileOptions options)
    : state_(std::make_unique<profile::State>(title, std::move(options))) {}
Profile::~Profile() = default;
Profile::Profile(Profile&& other) noexcept = default;
Profile& Profile::operator=(Profile&& other) noexcept = default;

void Profile::name_canister(const Principal& canister, std::string_view name) {
  state_->changed_recording().name_canister(canister, name);
}

void Profile::add(const MessageRecord& record, std::uint64_t source) {
  state_->changed_recording().add(record, source);
}
Bytes Profile::pack() const { return state_->recording.pack(); }

void Profile::add_packed(ByteView packed) { state_->changed_recording().add_packed(packed); }

void Profile::add_cycles(const CyclesBurnt& cycles) { state_->changed_recording().add_cycles(cycles); }
void Profile::set_baseline(Profile baseline) { state_->baseline = std::move(baseline.state_); }

std::uint64_t Profile::messages() const { return state_->recording.messages; }
std::uint64_t Profile::instructions() const { return state_->recording.instructions; }
std::optional<Cycles> Profile::cycles() const { return state_->recording.cycles(); }

std::vector<FunctionCost> Profile::functions() const { return functions_of(state_->stacks()); }

std::vector<LineCost> Profile::lines() const {
  const Stacks& stacks = state_->stacks();
  std::vector<LineCost> lines;
  for (const Line& line : stacks.lines()) {
    const std::uint64_t self = state_->options.innermost_lines ? line.self : line.charged;
    if (self == 0) continue;
    const bool is_source = line.kind == Line::Kind::source;
    lines.push_back({.file = file_of(stacks, line),
                     .line = line.number,
                     .function = is_source ? stacks.frames()[line.frame].name : "",
                     .self = self,
                     .total = is_source ? line.total : self});
  }
  std::ranges::stable_sort(lines, std::greater{}, &LineCost::self);
  return lines;
}

std::vector<PageCost> Profile::pages() const {
  const Stacks& stacks = state_->stacks();
  std::vector<PageCost> pages;
  std::map<std::pair<u32, u32>, std::size_t> rows;
  for (const profile::Node& node : stacks.nodes()) {
    const Frame& memory = stacks.frames()[node.frame];
    if (memory.kind != Frame::Kind::pages) continue;
    const u32 user = stacks.user_of_pages(node);
    const auto [found, is_new] = rows.try_emplace({user, node.frame}, pages.size());
    if (is_new) {
      const profile::Program& program = stacks.programs()[memory.program];
      pages.push_back({.function = stacks.frames()[user].name,
                       .canisters = program.label(),
                       .stable = memory.name == program.module.value().function_name(CallNode::kStablePages)});
    }
    PageCost& row = pages[found->second];
    row.accessed += node.pages_accessed;
    row.written += node.pages_written;
    row.instructions += node.instructions;
  }
  std::ranges::stable_sort(pages, std::greater{}, &PageCost::instructions);
  return pages;
}

std::vector<FunctionChange> Profile::changes() const {
  if (!state_->baseline) return {};
  std::map<std::string, FunctionChange> by_name;
  state_->compare([&](const Stacks& now, const Stacks& before) {
    for (const FunctionCost& function : functions_of(before)) {
      by_name[function.name].self_before += function.self;
      by_name[function.name].total_before += function.total;
    }
    for (const FunctionCost& function : functions_of(now)) {
      by_name[function.name].self += function.self;
      by_name[function.name].total += function.total;
    }
  });
  std::vector<FunctionChange> changes;
  for (auto& [name, change] : by_name) {
    change.name = name;
    if (change.self != change.self_before || change.total != change.total_before) changes.push_back(change);
  }
  std::ranges::stable_sort(changes, std::greater{}, [](const FunctionChange& change) {
    return std::max(change.self, change.self_before) - std::min(change.self, change.self_before);
  });
  return changes;
}

std::vector<std::string> Profile::notes() const {
  std::vector<std::string> notes = state_->stacks().notes();
  if (state_->compares_by_function()) {
    notes.emplace_back(
        "the comparison leaves out inlined functions, since a side has no debug information for your code");
  }
  return notes;
}

std::vector<std::string> Profile::warnings(std::optional<ProfileFormat> format) const {
  std::vector<std::string> warnings =
      format == ProfileFormat::lcov ? state_->tracefile().warnings : state_->stacks().warnings();
  if (state_->baseline && format && format != ProfileFormat::html) {
    warnings.emplace_back("only a page (.html) shows a comparison; other files hold the new side alone");
  }
  return warnings;
}

std::string Profile::table(std::size_t rows) const {
  return profile::tables(*this, state_->stacks(),
                         state_->baseline ? std::optional(state_->baseline->recording.instructions) : std::nullopt,
                         rows);
}

void Profile::write(std::ostream& out, ProfileFormat format) const {
  switch (format) {
    case ProfileFormat::html: return state_->write_page(out);
    case ProfileFormat::svg: return profile::write_svg(out, state_->stacks());
    case ProfileFormat::folded: return profile::write_folded(out, state_->stacks());
    case ProfileFormat::pprof: return profile::write_pprof(out, state_->recording);
    case ProfileFormat::lcov: out << state_->tracefile().text;
  }
}

void Profile::save(const std::string& path) const {
  write_file(path, [this, format = profile_format(path)](std::ostream& out) { write(out, format); });
}

}  // namespace tally
