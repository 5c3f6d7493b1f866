// Which rows are kept. Each sort of row has a shelf with limits of its own, so a fast timer pushes out only timers, and
// nothing but failures pushes out a failure.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "tools/server/calls/call_row.hpp"

namespace tally::server {

class Shelves {
 public:
  /// `on_removal` hears of each row that goes.
  explicit Shelves(std::function<void(const CallRow&)> on_removal) : on_removal_(std::move(on_removal)) {}

  /// Gives the row its number.
  CallNumber add(CallRow row);
  /// These two do nothing if the row has gone. Any change may remove or lighten other rows.
  void change(CallNumber number, const std::function<void(CallRow&)>& edit);
  void remove(CallNumber number);

  /// Null if it has gone.
  [[nodiscard]] const CallRow* find(CallNumber number) const;
  /// Oldest first.
  void for_each(const std::function<void(const CallRow&)>& visit) const;
  /// It rises with every change.
  [[nodiscard]] std::uint64_t version() const { return version_; }

 private:
  struct Shelf {
    std::size_t capacity;
    std::set<CallNumber> rows{};
    /// Those that have not been lightened, and their weight.
    std::set<CallNumber> heavy{};
    std::uint64_t bytes = 0;
    /// Replays share pages, so each weighs what it adds to its canister's previous one on this shelf.
    std::unordered_map<Principal, std::weak_ptr<const Replay>> latest_replays{};
  };
  struct Place {
    CallRow row;
    Shelf* shelf = nullptr;
    std::uint64_t bytes = 0;
    /// How many records have been weighed on this shelf, their sum, and the heaviest of them.
    std::size_t weighed = 0;
    std::uint64_t record_bytes = 0;
    std::uint64_t heaviest_record = 0;
  };

  Shelf& shelf_for(const CallRow& row);
  static void take_down(Place& place);
  void put_up(Place& place);
  static void weigh(Place& place);
  void make_room(Shelf& shelf);

  std::function<void(const CallRow&)> on_removal_;
  std::map<CallNumber, Place> places_;
  CallNumber latest_ = 0;
  std::uint64_t version_ = 0;
  Shelf open_{1'000};
  /// By group, and then by whether they have failed.
  Shelf ended_[3][2] = {{{1'000}, {500}}, {{200}, {100}}, {{200}, {100}}};
};

}  // namespace tally::server
