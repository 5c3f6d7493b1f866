#include "tools/server/profile/suite_profile.hpp"

#include <sstream>

#include "tools/server/base/log.hpp"

namespace tally::server {

SuiteProfile::SuiteProfile(std::string title, WantedProfile wanted)
    : title_(std::move(title)), wanted_(std::move(wanted)), own_(title_, wanted_.options) {}

void SuiteProfile::join_run() try {
  const std::lock_guard lock(mutex_);
  if (wanted_.is_shared) run_.emplace(wanted_.path);
} catch (const std::exception& error) {
  log("warning", std::string("TALLY_PROFILE: ") + error.what());
}

void SuiteProfile::add(const MessageRecord& record, std::uint64_t instance, std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (!name.empty()) own_.name_canister(record.canister, name);
  own_.add(record, instance);
}

void SuiteProfile::add_cycles(const CyclesBurnt& cycles) {
  const std::lock_guard lock(mutex_);
  own_.add_cycles(cycles);
}

Profile SuiteProfile::joined(ByteView saved, const ProfileOptions& options) const {
  Profile all(title_, options);
  if (!saved.empty()) all.add_packed(saved);
  all.add_packed(own_.pack());
  return all;
}

void SuiteProfile::write(const Profile& profile) {
  profile.save(wanted_.path);
  for (const std::string& warning : profile.warnings(profile_format(wanted_.path))) {
    if (warnings_.insert(warning).second) log("warning", warning);
  }
}

void SuiteProfile::save() {
  const std::lock_guard lock(mutex_);
  if (!wanted_.is_shared) return write(own_);
  if (!run_) run_.emplace(wanted_.path);
  // The Rust client's server outlives its suite, and must not then write over the profile of the next run.
  if (has_saved_ && own_.messages() == 0) return;
  run_->update([&](ByteView saved) {
    const Profile all = joined(saved, wanted_.options);
    write(all);
    return all.pack();
  });
  own_ = Profile(title_, wanted_.options);
  has_saved_ = true;
}

void SuiteProfile::finish() {
  save();
  const std::lock_guard lock(mutex_);
  if (run_) run_->leave();
}

std::string SuiteProfile::page(bool with_source) {
  const std::lock_guard lock(mutex_);
  ProfileOptions options = wanted_.options;
  options.embed_source &= with_source;
  std::ostringstream page;
  joined(run_ ? run_->record() : Bytes(), options).write(page, ProfileFormat::html);
  return std::move(page).str();
}

}  // namespace tally::server
