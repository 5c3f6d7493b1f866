// Idle canisters pay their rent late, and must end up as if they had paid at every collection.
#include <random>

#include "tests/runtime/managed.hpp"

namespace tally::test {
namespace {

/// What one canister should have, if it paid each period's rent at once.
struct Tenant {
  void pay_until(u64 time) {
    constexpr u64 kSecondsInDay = 86'400;
    const u64 seconds = (time - paid_until) / kSecond;
    if (seconds < 10) return;
    paid_until = time;
    const Cycles rent = storage_per_day * seconds / kSecondsInDay + compute_per_day * seconds / kSecondsInDay;
    is_bankrupt |= rent > balance;
    balance = is_bankrupt ? 0 : balance - rent;
  }

  Principal id;
  Cycles balance;
  Cycles storage_per_day;
  Cycles compute_per_day;
  u64 paid_until;
  bool is_bankrupt = false;
};

Tenant new_tenant(Managed& managed, u64 cycles, u64 compute_percent) {
  managed.id = managed.create(cycles);
  const std::string settings = fmt::format("compute_allocation = opt {}; freezing_threshold = opt 0", compute_percent);
  REQUIRE(outcome_of(managed.set(settings)) == "replied");
  const Cycles compute_per_day = Cycles{compute_percent} * 10'000'000 * 86'400;
  const Cycles per_day = managed.status().field("idle_cycles_burned_per_day").as_nat64();
  return {managed.id, managed.balance(), per_day - compute_per_day, compute_per_day, managed.subnet.time()};
}

TEST_CASE("canisters that nobody looks at pay the same rent, and run out at the same time") {
  std::size_t bankruptcies = 0;
  for (u32 seed = 0; seed < 10; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    Managed managed;
    Subnet& subnet = managed.subnet;
    std::vector<Tenant> tenants;
    const auto check = [&](const Tenant& tenant) {
      REQUIRE(static_cast<u64>(subnet.find_canister(tenant.id)->cycles) == static_cast<u64>(tenant.balance));
    };
    for (int step = 0; step < 600; ++step) {
      const u64 choice = random() % 100;
      if (tenants.empty() || choice < 4) {
        tenants.push_back(new_tenant(managed, (1 + random() % 20) * kTrillion, random() % 3));
      } else if (choice < 12) {
        check(tenants[random() % tenants.size()]);
      } else if (choice == 12) {
        Tenant& tenant = tenants[random() % tenants.size()];
        if (tenant.is_bankrupt) continue;
        tenant.balance += kTrillion;
        subnet.add_cycles(tenant.id, kTrillion);
      } else if (choice == 13 && tenants.size() > 1) {
        managed.id = tenants.back().id;
        if (tenants.back().is_bankrupt) continue;
        subnet.add_cycles(managed.id, kTrillion);
        REQUIRE(outcome_of(managed.manage("stop_canister")) == "replied");
        REQUIRE(outcome_of(managed.manage("delete_canister")) == "replied");
        tenants.pop_back();
      } else if (choice == 14) {
        subnet.restore(subnet.snapshot());
      } else {
        const u64 longest = (choice < 20 ? 100'000 : 15) * kSecond;
        subnet.advance(random() % longest);
        for (Tenant& tenant : tenants) tenant.pay_until(subnet.time());
      }
    }
    // The total must hold the late rent even before any of the canisters is looked at.
    const CyclesBurnt burnt = subnet.cycles_burnt();
    std::ranges::for_each(tenants, check);
    CHECK((subnet.cycles_burnt().total() == burnt.total()));
    bankruptcies += std::ranges::count(tenants, true, &Tenant::is_bankrupt);
  }
  CHECK(bankruptcies > 20);
}

}  // namespace
}  // namespace tally::test
