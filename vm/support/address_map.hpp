// A hash table by address, for what changes at every call of a canister's allocator.
#pragma once

#include <algorithm>
#include <cassert>
#include <optional>
#include <utility>
#include <vector>

#include "vm/support/integers.hpp"

namespace tally::vm {

/// Its slots lie side by side, so a change allocates nothing. No key is 0, which marks a free slot.
template <typename Value>
class AddressMap {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }

  /// The address must be new.
  void insert(u64 address, const Value& value) {
    if (2 * (size_ + 1) > slots_.size()) grow();
    Slot& slot = slots_[position_of(address)];
    assert(address != 0 && slot.address == 0);
    slot = {address, value};
    ++size_;
  }

  [[nodiscard]] const Value* find(u64 address) const {
    if (size_ == 0) return nullptr;
    const Slot& slot = slots_[position_of(address)];
    return slot.address != 0 ? &slot.value : nullptr;
  }

  std::optional<Value> take(u64 address) {
    if (size_ == 0) return std::nullopt;
    std::size_t hole = position_of(address);
    if (slots_[hole].address == 0) return std::nullopt;
    const Value taken = slots_[hole].value;
    // A search stops at a free slot, so each entry whose search would pass the hole moves into it.
    for (std::size_t at = (hole + 1) & mask(); slots_[at].address != 0; at = (at + 1) & mask()) {
      if (((at - home_of(slots_[at].address)) & mask()) < ((at - hole) & mask())) continue;
      slots_[hole] = slots_[at];
      hole = at;
    }
    slots_[hole].address = 0;
    --size_;
    return taken;
  }

  /// Calls `visit(address, value)`, in no particular order.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (const Slot& slot : slots_) {
      if (slot.address != 0) visit(slot.address, slot.value);
    }
  }

 private:
  struct Slot {
    u64 address = 0;
    Value value{};
  };

  [[nodiscard]] std::size_t mask() const { return slots_.size() - 1; }
  /// It takes the product's middle bits. With its top ones, the order of one table would crowd another's first slots.
  [[nodiscard]] std::size_t home_of(u64 address) const { return (address * 0x9e37'79b9'7f4a'7c15 >> 32) & mask(); }
  /// Of the slot that has the address, or else of the free one where it belongs.
  [[nodiscard]] std::size_t position_of(u64 address) const {
    std::size_t at = home_of(address);
    while (slots_[at].address != 0 && slots_[at].address != address) at = (at + 1) & mask();
    return at;
  }
  void grow() {
    constexpr std::size_t kFewestSlots = 16;
    const auto old = std::exchange(slots_, std::vector<Slot>(std::max(kFewestSlots, 2 * slots_.size())));
    for (const Slot& slot : old) {
      if (slot.address != 0) slots_[position_of(slot.address)] = slot;
    }
  }

  std::vector<Slot> slots_;
  std::size_t size_ = 0;
};

}  // namespace tally::vm
