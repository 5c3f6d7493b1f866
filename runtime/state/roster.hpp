// A subnet's canisters, kept so that no work depends on how many there are.
//
// Only a canister that is awake may change, and finding one wakes it. One that falls asleep is entered in an agenda
// and in running totals. So a round, a sum or a snapshot looks only at the agenda and at those that have been awake.
#pragma once

#include <set>

#include "runtime/state/rent_roll.hpp"

namespace tally::runtime {

struct SavedCanister {
  CanisterState state;
  std::optional<ExecutionState::Image> image;
};

/// Why somebody may have to look at a canister that has not been called.
enum class Need : u8 {
  /// It has a timer, or a call or a stop that may time out.
  alarm,
  heartbeat,
  /// It is not on the rent roll.
  rent,
  /// It is serving a call, awaiting one or stopping.
  open_calls,
  /// It might refuse a user's call.
  admission,
};

class Roster {
 public:
  using Canisters = std::map<Principal, std::unique_ptr<Canister>>;
  using Awake = std::map<Principal, Canister*>;

  struct Image {
    SharedMap<Principal, std::shared_ptr<const SavedCanister>> canisters;
    RentRoll rent;
  };

  /// Null if there is none. The canister may be changed until the next `let_idle_sleep`.
  Canister* find(const Principal& id) {
    if (last_found_ != nullptr && last_found_->id == id) return last_found_;
    const auto found = canisters_.find(id);
    last_found_ = found != canisters_.end() ? &wake(*found->second) : nullptr;
    return last_found_;
  }
  Canister& add(std::unique_ptr<Canister> canister);
  /// It must be awake.
  void remove(const Canister& canister);

  // These wake nobody. A sleeping canister's account may lack its rent, which `account_of` adds.

  [[nodiscard]] const Canisters& all() const { return canisters_; }
  [[nodiscard]] const Canister* peek(const Principal& id) const;
  [[nodiscard]] Account account_of(const Canister& canister) const { return rent_.settled_account(canister); }
  /// Those that have the need by that time, in the order of their ids.
  [[nodiscard]] std::vector<const Canister*> with(Need need, u64 time = ~u64{0}) const;
  [[nodiscard]] std::optional<u64> earliest(Need need) const;
  [[nodiscard]] CyclesBurnt burnt() const;

  /// The sum of `part` over all canisters. Parts are remembered, so a kind of sum must always have the same function.
  enum class Sum : u8 { state_hash, fingerprint };
  [[nodiscard]] __uint128_t sum(Sum kind, const std::function<__uint128_t(Canister&)>& part);

  // No pointer to a canister may be used across these.

  /// Most messages are for the same few canisters as those before, so a few stay awake.
  void let_idle_sleep() {
    constexpr std::size_t kFew = 8;
    if (awake_.size() > kFew) let_all_sleep();
  }
  void let_all_sleep();
  /// Takes the rent that is due, and calls `on_bankruptcy` with each canister that cannot pay.
  void collect_rent(u64 time, const std::function<void(Canister&)>& on_bankruptcy);
  [[nodiscard]] Image save();

  /// `make` gives a canister without its execution state, and `program_for` the code that it is to run. With
  /// `renews_all`, that is asked even of the canisters that are as the image has them. A failure changes nothing.
  using ProgramFor = std::function<std::shared_ptr<const Program>(const std::shared_ptr<const Program>& saved)>;
  void restore(const Image& image, const std::function<std::unique_ptr<Canister>(const CanisterState&)>& make,
               const ProgramFor& program_for, bool renews_all);

 private:
  struct RunningSum {
    __uint128_t total = 0;
    std::map<Principal, __uint128_t> parts;
    /// The canisters whose parts may have changed, or gone.
    std::set<Principal> stale;
  };

  Canister& wake(Canister& canister);
  void enter(const Canister& sleeper);
  void strike(const Canister& sleeper);
  void note_change(const Principal& id);

  Canisters canisters_;
  Awake awake_;
  Canister* last_found_ = nullptr;

  /// These three are of the sleeping canisters.
  std::set<std::tuple<Need, u64, Principal>> agenda_;
  CyclesBurnt burnt_;
  RentRoll rent_;

  /// Each is empty until it is first asked for.
  std::array<std::optional<RunningSum>, 2> sums_;
  /// A canister is in one of these: as it was last saved or restored, or else among those that have been awake since.
  decltype(Image::canisters) saved_;
  std::set<Principal> unsaved_;
};

}  // namespace tally::runtime
