#include "tools/server/instance/live_mode.hpp"

#include <algorithm>

#include "tools/server/base/log.hpp"
#include "tools/server/base/workers.hpp"
#include "tools/server/http/fetch.hpp"
#include "tools/server/instance/instance.hpp"

namespace tally::server {
namespace {

/// It paces heartbeats, and timers that are always due, as PocketIC does.
constexpr std::chrono::milliseconds kBetweenIdleRounds{100};
constexpr std::chrono::seconds kPauseAfterFailure{1};
constexpr std::chrono::seconds kPatienceForThread{30};
/// The wall's clock may be set, so a long sleep is taken in parts.
constexpr std::uint64_t kLongestSleep = 60'000'000'000;
/// After this many rounds in one turn, other requests get theirs.
constexpr int kHurriedRounds = 10;
constexpr std::size_t kMostOutcalls = 64;

/// The outcall may have timed out or been mocked meanwhile, and the instance may be gone.
void deliver(const std::weak_ptr<Instance>& caller, std::uint64_t id, const HttpAnswer& answer) try {
  const std::shared_ptr<Instance> instance = caller.lock();
  if (!instance) return;
  instance->perform([&] {
    const std::vector<HttpRequest> pending = instance->subnet().pending_http_requests();
    if (std::ranges::count(pending, id, &HttpRequest::id) != 0) instance->subnet().answer_http_request(id, answer);
  });
} catch (const Cancelled&) {
  return;
} catch (const std::exception& error) {
  log("error", error.what());
}

}  // namespace

std::uint64_t wall_time() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void LiveMode::start(std::chrono::milliseconds delay) {
  if (is_on_) throw Error("Auto progress mode has already been enabled.");
  is_on_ = true;
  delay_ = delay;
  lead_ = 0;
  follow_wall();
  Subnet& subnet = instance_.subnet();
  subnet.hooks().on_http_request = [this](const HttpRequest& outcall) { return make_outcall(outcall); };
  for (const HttpRequest& outcall : subnet.pending_http_requests()) {
    if (outcall.id < first_unmade_outcall_) continue;
    if (const std::optional<HttpAnswer> failure = make_outcall(outcall))
      subnet.answer_http_request(outcall.id, *failure);
  }
}

void LiveMode::stop() {
  is_on_ = false;
  instance_.subnet().hooks().on_http_request = nullptr;
  alarm_.set(std::nullopt);
}

void LiveMode::note_lead(std::uint64_t wall) {
  const std::uint64_t now = instance_.clock().now();
  lead_ = std::max(lead_, now - std::min(now, wall));
}

void LiveMode::follow_wall() {
  if (!is_on_) return;
  const std::uint64_t wall = wall_time();
  note_lead(wall);
  instance_.clock().set_certified_time(time_after(wall, lead_));
}

void LiveMode::hurry(const std::function<bool()>& is_done) {
  if (!is_on_ || delay_.count() != 0) return;
  for (int round = 0; round < kHurriedRounds && instance_.subnet().queued_messages() != 0 && !is_done(); ++round) {
    follow_wall();
    instance_.clock().tick();
  }
}

void LiveMode::plan_next_round() {
  if (!is_on_) return;
  note_lead(wall_time());
  // A call to an idle instance is delayed like any other.
  const bool has_messages = instance_.subnet().queued_messages() != 0;
  if (has_messages && !had_messages_) not_before_ = std::max(not_before_, Clock::now() + delay_);
  had_messages_ = has_messages;
  alarm_.set(next_round());
}

/// As soon as the delay allows if a message is queued, or else when something next falls due. Empty if nothing will.
std::optional<LiveMode::Clock::time_point> LiveMode::next_round() const {
  if (instance_.subnet().queued_messages() != 0) return not_before_;
  const std::optional<std::uint64_t> due = instance_.subnet().next_due_time();
  if (!due) return std::nullopt;
  const std::uint64_t wall = wall_time();
  const std::uint64_t now = std::max(instance_.clock().now(), time_after(wall, lead_));
  const std::chrono::nanoseconds sleep(std::min(*due - std::min(*due, now), kLongestSleep));
  return std::max({Clock::now() + sleep, not_before_, not_idly_before_});
}

void LiveMode::run_planned_round() try {
  instance_.perform([this] {
    Subnet& subnet = instance_.subnet();
    // A request may have done the work while this waited for its turn.
    const std::optional<std::uint64_t> due = subnet.next_due_time();
    if (!is_on_ || !due || *due > instance_.clock().now() || Clock::now() < not_before_) return;
    if (subnet.queued_messages() == 0) {
      if (Clock::now() < not_idly_before_) return;
      not_idly_before_ = Clock::now() + kBetweenIdleRounds;
    }
    // If the round throws, this pause stays, and keeps it from failing again and again at full speed.
    not_before_ = Clock::now() + kPauseAfterFailure;
    instance_.clock().tick();
    not_before_ = Clock::now() + delay_;
  });
} catch (const Cancelled&) {
  return;
} catch (const std::exception& error) {
  log("error", error.what());
}

std::optional<HttpAnswer> LiveMode::make_outcall(const HttpRequest& outcall) {
  if (!reaches_network_) {
    return HttpFailure{.message =
                           "tally-server makes real outcalls only with --allow-outcalls, or "
                           "TALLY_ALLOW_OUTCALLS=1 in its environment"};
  }
  first_unmade_outcall_ = std::max(first_unmade_outcall_, outcall.id + 1);
  const auto job = [caller = instance_.weak_from_this(), outcall, deadline = Clock::now() + kPatienceForThread] {
    const HttpFailure crowded{.message = "too many other outcalls were ahead of this one"};
    if (!caller.expired()) deliver(caller, outcall.id, Clock::now() < deadline ? fetch(outcall) : crowded);
  };
  if (run_on_worker({"outcalls", kMostOutcalls}, job)) return std::nullopt;
  return HttpFailure{.message = "the system will not give tally-server a thread for this outcall"};
}

}  // namespace tally::server
