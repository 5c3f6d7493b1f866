// Offers the messages that may run next, and runs those that a policy chooses.
//
// Any number of chosen messages run as if one thread took them one after another. Canisters run side by side and touch
// only themselves, and what they sent is queued in the order of the choice. So no result depends on the workers.
#pragma once

#include "runtime/execution/driver.hpp"
#include "runtime/scheduling/workers.hpp"

namespace tally::runtime {

class Scheduler {
 public:
  explicit Scheduler(Driver& driver) : driver_(driver), subnet_(driver.subnet()), workers_(driver.world(), subnet_) {}

  /// The places in the queue of the messages that the specification allows to run next. Only requests from one canister
  /// to another must keep their order, and a low-memory hook goes before its canister's other calls. The first message
  /// is always among them.
  [[nodiscard]] std::vector<std::size_t> runnable() const;
  /// Runs the message at one of the places that `runnable` gives.
  void step(std::size_t position);
  /// Runs a task or a response that is not in the queue.
  void step(Message&& message);

  // `run_wave` and `run_wave_of` give false if they found nothing to run. What the messages send stays queued.

  /// Runs a wave: all that is queued, oldest first.
  bool run_wave();
  /// Runs the queued messages that are wanted, oldest first. Between two canisters, all requests or none must be.
  template <typename Wanted>
  bool run_wave_of(Wanted wanted) {
    driver_.world().throw_if_cancelled();
    subnet_.queue().take_if(wanted, chosen_);
    return run_chosen();
  }
  /// Runs waves until nothing is queued.
  void run_all() {
    while (run_wave()) continue;
  }

 private:
  bool run_chosen();
  void put_back(std::size_t first_unrun);
  void run_batch(std::span<Message> messages);
  void address(Parcel& parcel);

  Driver& driver_;
  SubnetState& subnet_;
  std::vector<Message> chosen_;
  /// The chosen messages that must wait for their canister's low-memory hook, and so go back to the queue.
  std::vector<Message> deferred_;
  std::vector<Parcel> parcels_;
  Workers workers_;
};

}  // namespace tally::runtime
