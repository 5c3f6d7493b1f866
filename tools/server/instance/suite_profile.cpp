#include "tools/server/instance/suite_profile.hpp"

#include <sstream>

#include "tools/server/log.hpp"

namespace tally::server {

void SuiteProfile::add(const MessageRecord& record, std::uint64_t instance) {
  const std::lock_guard lock(mutex_);
  profile_.add(record, instance);
}

void SuiteProfile::add_cycles(const CyclesBurnt& cycles) {
  const std::lock_guard lock(mutex_);
  profile_.add_cycles(cycles);
}

void SuiteProfile::save(const std::string& path) {
  const std::lock_guard lock(mutex_);
  profile_.save(path);
  for (const std::string& warning : profile_.warnings(profile_format(path))) {
    if (warnings_.insert(warning).second) log("warning", warning);
  }
}

std::string SuiteProfile::page() {
  const std::lock_guard lock(mutex_);
  std::ostringstream page;
  profile_.write(page, ProfileFormat::html);
  return std::move(page).str();
}

}  // namespace tally::server
