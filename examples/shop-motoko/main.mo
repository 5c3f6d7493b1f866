// The shop of ../shop-rust, with the same four planted bugs. Installed with `(opt true)` it has none.
import Map "mo:core/Map";
import Nat "mo:core/Nat";
import Nat32 "mo:core/Nat32";
import Principal "mo:core/Principal";
import Runtime "mo:core/Runtime";

persistent actor class Shop(mended : ?Bool) = self {
  type Order = { count : Nat; var isCancelled : Bool };

  let isMended = mended == ?true;
  let firstStock = 50;
  let voucher : Nat64 = 0x5eed_cafe_f00d_2026;

  var credit = 100;
  var paidOut = 0;
  var locked = false;
  var stock = firstStock;
  var shipped = 0;
  var ordersMade = 0;
  let orders = Map.empty<Nat, Order>();

  // Stands in for a ledger: what matters is that the shop must await it.
  public shared ({ caller }) func pay(amount : Nat) : async () {
    if (caller != Principal.fromActor(self)) Runtime.trap("only the shop itself may pay");
    paidOut += amount;
  };

  func tryToPay(amount : Nat) : async* Bool {
    try { await self.pay(amount); true } catch (_) { false };
  };

  // Pays out the customer's credit. The lock keeps a second withdrawal out meanwhile.
  public func withdraw() : async Bool {
    if (locked) return false;
    locked := true;
    let isPaid = await* tryToPay(credit);
    if (isPaid) credit := 0;
    // The second bug: a payment that fails leaves the lock taken.
    if (isPaid or isMended) locked := false;
    isPaid;
  };

  // Pays out the credit too, after an empty payment has shown that the ledger is there.
  public func close_account() : async Bool {
    if (not (await* tryToPay(0))) return false;
    // The first bug: it ignores the lock, so it may pay what a withdrawal is paying already.
    if (isMended and locked) return false;
    let amount = credit;
    credit := 0;
    await* tryToPay(amount);
  };

  // What a voucher would be worth for so many loyalty points.
  public query func voucher_value(code : Nat64, points : Nat32) : async Nat32 {
    if (code != voucher) return 0;
    // The third bug: the product may overflow.
    if (isMended and points > Nat32.maxValue / 1_000) Nat32.maxValue else points * 1_000;
  };

  // Sets items aside, and gives the order's id.
  public func order(count : Nat) : async ?Nat {
    if (count == 0 or count > stock) return null;
    stock -= count;
    ordersMade += 1;
    let id = ordersMade * 7_919_003;
    Map.add(orders, Nat.compare, id, { count; var isCancelled = false });
    ?id;
  };

  public func cancel(id : Nat) : async () {
    let ?found = Map.get(orders, Nat.compare, id) else return;
    if (not found.isCancelled) stock += found.count;
    found.isCancelled := true;
  };

  public func ship(id : Nat) : async () {
    let ?found = Map.take(orders, Nat.compare, id) else return;
    // The fourth bug: it ships an order that was cancelled, whose items are back in stock.
    if (not (isMended and found.isCancelled)) shipped += found.count;
  };

  public query func paid() : async Nat { paidOut };

  public query func is_locked() : async Bool { locked };

  public query func stock_adds_up() : async Bool {
    var items = stock + shipped;
    for (found in Map.values(orders)) if (not found.isCancelled) items += found.count;
    items == firstStock;
  };
};
