// Which rows are kept. Each sort of row has a shelf with limits of its own, so a fast timer pushes out only timers, and
// nothing but failures pushes out a failure. On a shelf, the canister with the most rows loses its oldest.
#pragma once

#include <map>
#include <set>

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
  /// Asks about the next few canisters that have replays. The last replay of one without code holds a whole heap.
  void look_for_emptied(const std::function<bool(const Principal&)>& has_code);

  /// Null if it has gone.
  [[nodiscard]] const CallRow* find(CallNumber number) const;
  /// By their numbers.
  void for_each(const std::function<void(const CallRow&)>& visit) const;
  /// It rises with every change.
  [[nodiscard]] std::uint64_t version() const { return version_; }

 private:
  /// When a row came onto its shelf, and its number. A slow call is thus young once it has ended.
  using Position = std::pair<std::uint64_t, CallNumber>;

  struct LatestReplay {
    std::weak_ptr<const Replay> replay;
    Position row;
  };
  struct Shelf {
    std::size_t capacity;
    std::size_t size = 0;
    /// By the canister that was called.
    std::map<Principal, std::set<Position>> rows{};
    /// Those that have not been lightened, and their weight.
    std::set<Position> heavy{};
    std::uint64_t bytes = 0;
    /// Replays share pages, so each weighs what its canister's next one on this shelf does not hold too. The latest
    /// weighs nothing yet, since it mostly shares its pages with the canister.
    std::map<Principal, LatestReplay> latest_replays{};
    Principal last_looked_at{};
  };
  struct Place {
    CallRow row;
    Shelf* shelf = nullptr;
    Position position{};
    std::uint64_t bytes = 0;
    /// How much of the row has been weighed on this shelf.
    std::size_t weighed_records = 0;
    std::size_t weighed_payloads = 0;
  };

  Shelf& shelf_for(const CallRow& row);
  /// Puts a row that is new or has changed where it now belongs.
  void file(Place& place);
  static void take_down(Place& place);
  static void take_weight_off(Place& place);
  void weigh(Place& place);
  void charge(Shelf& shelf, const LatestReplay& earlier, const Replay* next);
  void make_room(Shelf& shelf);

  std::function<void(const CallRow&)> on_removal_;
  std::map<CallNumber, Place> places_;
  CallNumber latest_ = 0;
  std::uint64_t version_ = 0;
  /// The calls that have not ended. Then for each group those that have succeeded, and those that have failed.
  std::array<Shelf, 7> shelves_{{{1'000}, {1'000}, {500}, {200}, {100}, {200}, {100}}};
};

}  // namespace tally::server
