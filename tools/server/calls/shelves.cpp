#include "tools/server/calls/shelves.hpp"

#include <algorithm>
#include <utility>

#include "tally/replay.hpp"

namespace tally::server {

CallNumber Shelves::add(CallRow row) {
  row.number = ++latest_;
  file(places_.emplace_hint(places_.end(), latest_, Place{std::move(row)})->second);
  return latest_;
}

void Shelves::change(CallNumber number, const std::function<void(CallRow&)>& edit) {
  const auto found = places_.find(number);
  if (found == places_.end()) return;
  edit(found->second.row);
  file(found->second);
}

void Shelves::remove(CallNumber number) {
  auto removed = places_.extract(number);
  if (!removed) return;
  take_down(removed.mapped());
  ++version_;
  on_removal_(removed.mapped().row);
}

const CallRow* Shelves::find(CallNumber number) const {
  const auto found = places_.find(number);
  return found != places_.end() ? &found->second.row : nullptr;
}

void Shelves::for_each(const std::function<void(const CallRow&)>& visit) const {
  for (const auto& [number, place] : places_) visit(place.row);
}

Shelves::Shelf& Shelves::shelf_for(const CallRow& row) {
  return shelves_.at(row.is_open() ? 0 : 2 * static_cast<std::size_t>(row.group) + (row.has_failed() ? 2 : 1));
}

void Shelves::file(Place& place) {
  place.row.version = ++version_;
  Shelf& shelf = shelf_for(place.row);
  if (place.shelf != &shelf) {
    if (place.shelf != nullptr) take_down(place);
    place.shelf = &shelf;
    place.position = {version_, place.row.number};
    shelf.rows[place.row.methods[0].canister].insert(place.position);
    shelf.heavy.insert(place.position);
    ++shelf.size;
  }
  if (place.row.has_profile) {
    weigh(place);
  } else {
    take_weight_off(place);
  }
  make_room(shelf);
}

void Shelves::take_down(Place& place) {
  take_weight_off(place);
  const auto same_canister = place.shelf->rows.find(place.row.methods[0].canister);
  same_canister->second.erase(place.position);
  if (same_canister->second.empty()) place.shelf->rows.erase(same_canister);
  --place.shelf->size;
}

void Shelves::take_weight_off(Place& place) {
  place.shelf->heavy.erase(place.position);
  place.shelf->bytes -= std::exchange(place.bytes, 0);
  place.weighed_records = 0;
  place.weighed_payloads = 0;
}

void Shelves::weigh(Place& place) {
  const CallRow& row = place.row;
  const std::size_t payloads = (row.argument ? row.argument->size : 0) + (row.reply ? row.reply->size : 0);
  std::uint64_t bytes = payloads - std::exchange(place.weighed_payloads, payloads);
  for (; place.weighed_records < row.records.size(); ++place.weighed_records) {
    const MessageRecord& record = row.records[place.weighed_records];
    bytes += sizeof record + record.arg_bytes;
    if (!record.replay) continue;
    const LatestReplay earlier =
        std::exchange(place.shelf->latest_replays[record.canister], {record.replay, place.position});
    charge(*place.shelf, earlier, record.replay.get());
  }
  place.bytes += bytes;
  place.shelf->bytes += bytes;
}

void Shelves::charge(Shelf& shelf, const LatestReplay& earlier, const Replay* next) {
  const std::shared_ptr<const Replay> replay = earlier.replay.lock();
  if (!replay || !shelf.heavy.contains(earlier.row)) return;
  const std::uint64_t bytes = bytes_of_replay(*replay, next);
  places_.at(earlier.row.second).bytes += bytes;
  shelf.bytes += bytes;
}

/// A round makes few canisters, so a few looks for each keep up with it.
void Shelves::look_for_emptied(const std::function<bool(const Principal&)>& has_code) {
  constexpr std::size_t kLooks = 8;
  for (Shelf& shelf : shelves_) {
    auto& latest = shelf.latest_replays;
    for (std::size_t left = std::min(kLooks, latest.size()); left != 0; --left) {
      auto next = latest.upper_bound(shelf.last_looked_at);
      if (next == latest.end()) next = latest.begin();
      shelf.last_looked_at = next->first;
      if (shelf.heavy.contains(next->second.row) && has_code(next->first)) continue;
      charge(shelf, next->second, nullptr);
      latest.erase(next);
    }
    make_room(shelf);
  }
}

void Shelves::make_room(Shelf& shelf) {
  constexpr std::uint64_t kShelfBytes = 128 << 20;
  while (shelf.size > shelf.capacity) {
    const auto crowding = [](const auto& entry) {
      return std::pair(entry.second.size(), ~entry.second.begin()->first);
    };
    remove(std::ranges::max_element(shelf.rows, {}, crowding)->second.begin()->second);
  }
  while (shelf.bytes > kShelfBytes) {
    Place& oldest = places_.at(shelf.heavy.begin()->second);
    oldest.row.lighten();
    oldest.row.version = ++version_;
    take_weight_off(oldest);
  }
}

}  // namespace tally::server
