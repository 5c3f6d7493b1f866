// What a price list consists of. The named ones are in cost_model.cpp.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "tally/basics.hpp"
#include "vm/module/opcodes.hpp"
#include "vm/support/integers.hpp"

namespace tally::vm {

/// The page that `ic-2025` charges by.
inline constexpr u64 kSmallPageBytes = 4096;
inline constexpr u64 kPageBytes = 65536;

struct PriceOverride {
  Op op;
  u16 price;
};

/// Changes the fee of the host function of that name. What it leaves out stays as the host's own table has it.
struct FeeOverride {
  std::string_view function;
  std::optional<u32> base{};
  std::optional<u32> per_byte{};
};

/// Prices and fees are each a base with overrides. The virtual machine only carries the fees: the host charges them.
struct CostModel {
  std::string_view name;

  /// Whether the base price of an opcode is what the opcode table says. Otherwise it is 1, or 0 if the table says 0.
  bool table_prices = true;
  std::span<const PriceOverride> price_overrides{};
  u32 function_entry = 0;
  /// Added to each load and store of a 64-bit memory.
  u32 wide_access = 0;
  /// For each byte or element of a fill, copy or init: 0 or 1.
  u32 per_length = 0;

  /// Whether the base fee of a host function is what the host's table says. Otherwise it is nothing.
  bool host_fees = true;
  std::span<const FeeOverride> fee_overrides{};

  /// For each small page of the heap whose contents a message changed, in a 32-bit and in a 64-bit memory.
  u32 changed_small_page32 = 0;
  u32 changed_small_page64 = 0;
  /// For each small page of stable memory that a message writes.
  u32 stable_written_small_page = 0;
  /// For a message's first access to a page of either memory, and more for its first write.
  u32 first_access = 0;
  u32 first_write = 0;
  /// Whether a plain query pays for its writes when a composite query calls it. Called otherwise, it never does.
  bool query_callee_pays_for_writes = false;

  /// By opcode, with the overrides applied.
  [[nodiscard]] std::array<u16, kOpCount> prices() const;
  /// Whether loads need a barrier too.
  [[nodiscard]] constexpr bool charges_accesses() const { return first_access != 0; }
};

const CostModel& cost_model(Costs costs);

/// Points to a named model or to any other, which must then outlive all that is compiled with it.
class CostModelRef {
 public:
  CostModelRef(Costs costs) : model_(&cost_model(costs)) {}
  CostModelRef(const CostModel& model) : model_(&model) {}
  CostModelRef(const CostModel&&) = delete;

  const CostModel& operator*() const { return *model_; }
  const CostModel* operator->() const { return model_; }

 private:
  const CostModel* model_;
};

}  // namespace tally::vm
