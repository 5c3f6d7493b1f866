#include "runtime/state/history.hpp"

#include "runtime/state/limits.hpp"

namespace tally::runtime {
namespace {

/// What a change adds to a canister's memory usage. The numbers are the sizes of a replica's own structures.
u64 size_of(const Change& change) {
  constexpr u64 kChangeBytes = 192;
  constexpr u64 kControllerBytes = 30;
  u64 controllers = 0;
  if (const auto* creation = std::get_if<Change::Creation>(&change.details)) controllers = creation->controllers.size();
  if (const auto* next = std::get_if<Change::ControllersChange>(&change.details))
    controllers = next->controllers.size();
  return kChangeBytes + kControllerBytes * controllers;
}

}  // namespace

std::optional<u64> History::creation_time() const {
  if (recent_.empty() || !std::holds_alternative<Change::Creation>(recent_.front().details)) return std::nullopt;
  return recent_.front().time;
}

std::optional<u64> History::installation_time() const {
  for (auto latest = recent_.rbegin(); latest != recent_.rend(); ++latest) {
    if (std::holds_alternative<Change::CodeDeployment>(latest->details) ||
        std::holds_alternative<Change::LoadSnapshot>(latest->details))
      return latest->time;
  }
  return std::nullopt;
}

void History::add(Change change) {
  if (recent_.size() == limits::kRecentChanges) {
    bytes_ -= size_of(recent_.front());
    recent_.erase(recent_.begin());
  }
  recent_.push_back(std::move(change));
  bytes_ += size_of(recent_.back());
  ++total_;
}

void History::forget_recent() {
  recent_.clear();
  bytes_ = 0;
}

}  // namespace tally::runtime
