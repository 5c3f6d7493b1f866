// The public face of a profile.
#include "tally/profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "runtime/profile/recording.hpp"
#include "runtime/profile/rows.hpp"
#include "runtime/profile/writers.hpp"
#include "vm/support/common_names.hpp"
#include "vm/support/file.hpp"

namespace tally {

struct profile::State {
  State(std::string_view title, ProfileOptions given) : options(std::move(given)), recording(title) {}

  [[nodiscard]] Stacks::Wanted wanted(bool lines = true, bool details = false) const {
    return {lines, options.innermost_lines, details, options.source_root};
  }

  /// These two are made when a report first needs them, and kept until the recording changes.
  const Stacks& stacks() {
    if (!known_stacks) known_stacks.emplace(recording, wanted());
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

  std::vector<FunctionChange> changes(bool folds) {
    if (!baseline) return {};
    if (!compares_by_function()) return changes_of(stacks(), baseline->stacks(), folds);
    return changes_of(Stacks(recording, wanted(false)), Stacks(baseline->recording, wanted(false)), folds);
  }

  std::string table(const Profile& profile, bool is_full, std::optional<std::size_t> rows) {
    const std::optional<u64> before = baseline ? std::optional(baseline->recording.instructions) : std::nullopt;
    return tables(profile, stacks(),
                  {is_full, rows, before, changes(!is_full), baseline ? baseline->stacks().collection() : 0});
  }

  void write_page(std::ostream& out) {
    const bool uses_lines = !compares_by_function();
    Stacks now(recording, wanted(uses_lines, true));
    if (!baseline) return write_html(out, now, options, nullptr);
    Stacks before(baseline->recording, wanted(uses_lines));
    const auto names_in = [](const Stacks& side) {
      std::set<std::string> names;
      for (const Frame& frame : side.frames()) names.insert(frame.name);
      return names;
    };
    const CommonNames common = common_names(names_in(before), names_in(now));
    before.rename(common.before);
    now.rename(common.now);
    write_html(out, now, options, &before);
  }

  ProfileOptions options;
  Recording recording;
  std::optional<Stacks> known_stacks;
  std::optional<Tracefile> known_tracefile;
  std::unique_ptr<State> baseline;
};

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

void Profile::add(const MessageRecord& record, std::uint64_t source, const Profile& whole) {
  state_->changed_recording().add(record, source, &whole.state_->recording);
}

void Profile::follow(const MessageRecord& record, std::uint64_t source) {
  state_->changed_recording().follow(record, source);
}

Bytes Profile::pack() const { return state_->recording.pack(); }

void Profile::add_packed(ByteView packed) { add_packed(packed, {}); }

void Profile::add_packed(ByteView packed, const std::map<std::string, std::string>& new_names) {
  state_->changed_recording().add_packed(packed, new_names);
}

void Profile::add_cycles(const CyclesBurnt& cycles) { state_->changed_recording().add_cycles(cycles); }
void Profile::set_baseline(Profile baseline) { state_->baseline = std::move(baseline.state_); }

std::uint64_t Profile::messages() const { return state_->recording.messages; }
std::uint64_t Profile::instructions() const { return state_->recording.instructions; }
std::optional<Cycles> Profile::cycles() const { return state_->recording.cycles(); }

std::vector<FunctionCost> Profile::functions() const { return functions_of(state_->stacks()); }
std::vector<MethodShare> Profile::functions_by_method() const {
  return method_shares_of(profile::Stacks(state_->recording, state_->wanted(false)));
}
std::vector<LineCost> Profile::lines() const { return lines_of(state_->stacks()); }
std::vector<PageCost> Profile::pages() const { return pages_of(state_->stacks()); }
std::vector<MappedPage> Profile::page_map() const { return page_map_of(state_->stacks()); }
std::vector<KeptMemory> Profile::retained() const { return memory_rows(state_->stacks(), state_->stacks().kept()); }
std::vector<KeptMemory> Profile::allocated() const {
  return memory_rows(state_->stacks(), state_->stacks().allocated());
}
std::uint64_t Profile::collection_instructions() const { return state_->stacks().collection(); }
std::vector<Advice> Profile::advice() const { return state_->stacks().advice(); }
std::vector<FunctionChange> Profile::changes() const { return state_->changes(false); }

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

std::string Profile::summary(std::optional<std::size_t> rows) const { return state_->table(*this, false, rows); }
std::string Profile::table(std::size_t rows) const { return state_->table(*this, true, rows); }

void Profile::write(std::ostream& out, ProfileFormat format) const {
  switch (format) {
    case ProfileFormat::html: return state_->write_page(out);
    case ProfileFormat::svg: return profile::write_svg(out, state_->stacks());
    case ProfileFormat::folded: return profile::write_folded(out, state_->stacks());
    case ProfileFormat::pprof: return profile::write_pprof(out, state_->recording, state_->options.source_root);
    case ProfileFormat::lcov: out << state_->tracefile().text;
  }
}

void Profile::save(const std::string& path) const {
  write_file(path, [this, format = profile_format(path)](std::ostream& out) { write(out, format); });
}

}  // namespace tally
