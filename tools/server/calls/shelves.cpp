#include "tools/server/calls/shelves.hpp"

#include "tally/replay.hpp"

namespace tally::server {
namespace {

constexpr std::uint64_t kShelfBytes = 128 << 20;

}  // namespace

CallNumber Shelves::add(CallRow row) {
  row.number = ++latest_;
  Place& place = places_.emplace_hint(places_.end(), latest_, Place{std::move(row)})->second;
  put_up(place);
  make_room(*place.shelf);
  return latest_;
}

void Shelves::change(CallNumber number, const std::function<void(CallRow&)>& edit) {
  const auto found = places_.find(number);
  if (found == places_.end()) return;
  Place& place = found->second;
  edit(place.row);
  take_down(place);
  put_up(place);
  make_room(*place.shelf);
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
  return row.is_open() ? open_ : ended_[static_cast<std::size_t>(row.group)][row.has_failed() ? 1 : 0];
}

void Shelves::take_down(Place& place) {
  place.shelf->rows.erase(place.row.number);
  place.shelf->heavy.erase(place.row.number);
  place.shelf->bytes -= std::exchange(place.bytes, 0);
}

void Shelves::put_up(Place& place) {
  Shelf& shelf = shelf_for(place.row);
  if (std::exchange(place.shelf, &shelf) != &shelf) place.weighed = place.record_bytes = place.heaviest_record = 0;
  place.row.version = ++version_;
  shelf.rows.insert(place.row.number);
  if (!place.row.has_profile) return;
  weigh(place);
  shelf.heavy.insert(place.row.number);
  shelf.bytes += place.bytes;
}

void Shelves::weigh(Place& place) {
  const CallRow& row = place.row;
  auto& latest = place.shelf->latest_replays;
  if (latest.size() > 2 * place.shelf->capacity && place.weighed == 0)
    std::erase_if(latest, [](const auto& entry) { return entry.second.expired(); });
  for (; place.weighed < row.records.size(); ++place.weighed) {
    const MessageRecord& record = row.records[place.weighed];
    std::uint64_t bytes = sizeof record;
    if (record.replay)
      bytes += bytes_of_replay(*record.replay, std::exchange(latest[record.canister], record.replay).lock().get());
    place.record_bytes += bytes;
    place.heaviest_record = std::max(place.heaviest_record, bytes);
  }
  place.bytes = place.record_bytes + (row.argument ? row.argument->size : 0) + (row.reply ? row.reply->size : 0);
}

/// The newest row may be heavier than its shelf allows by one record, since a canister's first has its whole heap.
void Shelves::make_room(Shelf& shelf) {
  while (shelf.rows.size() > shelf.capacity) remove(*shelf.rows.begin());
  while (shelf.bytes > kShelfBytes) {
    Place& oldest = places_.at(*shelf.heavy.begin());
    if (shelf.heavy.size() == 1 && oldest.bytes - oldest.heaviest_record <= kShelfBytes) return;
    oldest.row.lighten();
    take_down(oldest);
    put_up(oldest);
  }
}

}  // namespace tally::server
