// The price lists, as data.
#pragma once

#include <array>
#include <string_view>

#include "tally/basics.hpp"
#include "vm/integers.hpp"

namespace tally::vm {

/// The page that `ic-2025` charges by.
inline constexpr u64 kSmallPageBytes = 4096;
inline constexpr u64 kPageBytes = 65536;

struct CostModel {
  std::string_view name;
  /// Whether opcodes cost what the opcode table says. Otherwise each that it prices at all costs 1.
  bool table_prices = true;
  u32 function_entry = 0;
  /// Added to each load and store of a 64-bit memory.
  u32 wide_access = 0;
  /// For each byte or element of a fill, copy or init.
  u32 per_length = 0;
  /// Whether host functions charge their fees.
  bool host_fees = true;
  /// For each small page of the heap whose contents a message changed, in a 32-bit and in a 64-bit memory.
  u32 changed_small_page32 = 0;
  u32 changed_small_page64 = 0;
  /// For each small page of stable memory that a message writes.
  u32 stable_written_small_page = 0;
  /// For a message's first access to a page of either memory, and more for its first write.
  u32 first_access = 0;
  u32 first_write = 0;

  /// Whether loads need a barrier too.
  [[nodiscard]] constexpr bool charges_accesses() const { return first_access != 0; }
};

/// In the order of `Costs`.
inline constexpr std::array<CostModel, 3> kCostModels{{
    {.name = "ic-2025",
     .function_entry = 1,
     .wide_access = 1,
     .per_length = 1,
     .changed_small_page32 = 1000,
     .changed_small_page64 = 4000,
     .stable_written_small_page = 1000},
    {.name = "ic-2026",
     .function_entry = 1,
     .wide_access = 1,
     .per_length = 1,
     .first_access = 80'000,
     .first_write = 80'000},
    {.name = "unit", .table_prices = false, .host_fees = false},
}};

constexpr const CostModel& cost_model(Costs costs) { return kCostModels.at(static_cast<std::size_t>(costs)); }

}  // namespace tally::vm
