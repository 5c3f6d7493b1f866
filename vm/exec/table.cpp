#include "vm/exec/table.hpp"

#include <algorithm>

#include "vm/exec/instance.hpp"

namespace tally::vm {

Table::Table(const TableType& type, Instance* owner) : type_(type), owner_(owner), entries_(type.limits.minimum) {}

Table::Entry Table::entry_for(Ref ref) const {
  const Callee callee = Instance::dereference(ref);
  if (type_.element != ValType::funcref || ref == kNullRef || callee.instance != owner_) {
    return {.code = reinterpret_cast<const void*>(ref)};
  }
  return {owner_->code().entry(callee.function), owner_->module().functions[callee.function].type, callee.function};
}

Ref Table::get(u64 index) const {
  const Entry& entry = entries_[index];
  return entry.type == Entry::kOther ? reinterpret_cast<Ref>(entry.code) : owner_->reference(entry.function);
}

void Table::set(u64 index, Ref ref) { entries_[index] = entry_for(ref); }

std::optional<u64> Table::grow(u64 count, Ref ref) {
  u64 in_use = size();
  for (u32 i = 0; owner_ != nullptr && i < owner_->module().tables.size(); ++i) {
    const Table& sibling = owner_->table(i);
    if (&sibling != this && sibling.owner_ == owner_) in_use += sibling.size();
  }
  const u64 old_size = size();
  if (count > limits::kTableEntries - in_use || count > type_.limits.maximum.value_or(~u64{0}) - old_size)
    return std::nullopt;
  entries_.resize(old_size + count, entry_for(ref));
  return old_size;
}

}  // namespace tally::vm
