// A table of references, kept in the form that indirect calls want.
#pragma once

#include <optional>
#include <vector>

#include "vm/module/module.hpp"

namespace tally::vm {

class Instance;

class Table {
 public:
  /// A function of the table's owner, ready to call. Anything else (null, another instance's function, an externref)
  /// has a type that no call expects, and sends the caller to `Instance::resolve`.
  struct Entry {
    static constexpr u32 kOther = ~0U;

    const void* code = nullptr;
    u32 type = kOther;
    u32 function = 0;
  };

  /// `owner` is null for a table that the host made.
  Table(const TableType& type, Instance* owner);

  [[nodiscard]] const TableType& type() const { return type_; }
  [[nodiscard]] Instance* owner() const { return owner_; }
  [[nodiscard]] u64 size() const { return entries_.size(); }
  [[nodiscard]] bool contains(u64 index, u64 count) const { return count <= size() && index <= size() - count; }
  /// They move when the table grows.
  [[nodiscard]] const Entry* entries() const { return entries_.data(); }

  [[nodiscard]] Ref get(u64 index) const;
  void set(u64 index, Ref ref);
  /// Gives the old size, or nothing past the maximum or the limit.
  std::optional<u64> grow(u64 count, Ref ref);

 private:
  [[nodiscard]] Entry entry_for(Ref ref) const;

  TableType type_;
  Instance* owner_;
  std::vector<Entry> entries_;
};

}  // namespace tally::vm
