// A token ledger, with its balances on the heap and its blocks in stable memory. benchmarks/driver/ledger.py is its model.
import Blob "mo:core/Blob";
import Map "mo:core/Map";
import Nat64 "mo:core/Nat64";
import Option "mo:core/Option";
import Order "mo:core/Order";
import Principal "mo:core/Principal";
import Region "mo:core/Region";
import Runtime "mo:core/Runtime";
import Time "mo:core/Time";

persistent actor {
  type Account = { owner : Principal; subaccount : ?Blob };
  type Grant = { to : Account; amount : Nat };
  type Transfer = { from_subaccount : ?Blob; to : Account; amount : Nat; fee : ?Nat; memo : ?Blob };
  type TransferError = { #BadFee : { expected_fee : Nat }; #InsufficientFunds : { balance : Nat } };
  type Block = { from : Account; to : Account; amount : Nat; memo : ?Blob; timestamp : Nat64 };
  type Ledger = actor { balance_of : shared query Account -> async Nat };

  transient let fee = 10_000;
  let balances = Map.empty<Account, Nat>();

  // The blocks lie one after another in `blocks`, and `ends` has the offset at which each of them ends.
  let blocks = Region.new();
  let ends = Region.new();
  var blockCount : Nat64 = 0;

  func compare(a : Account, b : Account) : Order.Order {
    switch (Principal.compare(a.owner, b.owner)) {
      case (#equal) Option.compare(a.subaccount, b.subaccount, Blob.compare);
      case order order;
    };
  };

  func balanceOf(account : Account) : Nat = Option.get(Map.get(balances, compare, account), 0);

  func credit(account : Account, amount : Nat) = Map.add(balances, compare, account, balanceOf(account) + amount);

  func reserve(region : Region.Region, bytes : Nat64) {
    while (Region.size(region) * 65_536 < bytes) {
      if (Region.grow(region, 1) == Nat64.maxValue) Runtime.trap("stable memory is full");
    };
  };

  func startOf(index : Nat64) : Nat64 = if (index == 0) 0 else Region.loadNat64(ends, 8 * (index - 1));

  func append(block : Block) : Nat {
    let bytes = to_candid (block);
    let index = blockCount;
    let start = startOf(index);
    let end = start + Nat64.fromNat(bytes.size());
    reserve(blocks, end);
    reserve(ends, 8 * (index + 1));
    Region.storeBlob(blocks, start, bytes);
    Region.storeNat64(ends, 8 * index, end);
    blockCount += 1;
    Nat64.toNat(index);
  };

  // Replies with the number of accounts.
  public func mint(grants : [Grant]) : async Nat {
    for ({ to; amount } in grants.values()) credit(to, amount);
    Map.size(balances);
  };

  public shared ({ caller }) func transfer(request : Transfer) : async { #Ok : Nat; #Err : TransferError } {
    let { to; amount; memo } = request;
    if (Option.get(request.fee, fee) != fee) return #Err(#BadFee { expected_fee = fee });
    let from = { owner = caller; subaccount = request.from_subaccount };
    let balance = balanceOf(from);
    if (balance < amount + fee) return #Err(#InsufficientFunds { balance });
    Map.add(balances, compare, from, balance - amount - fee : Nat);
    credit(to, amount);
    #Ok(append({ from; to; amount; memo; timestamp = Nat64.fromIntWrap(Time.now()) }));
  };

  public query func balance_of(account : Account) : async Nat { balanceOf(account) };

  public query func block_at(index : Nat64) : async ?Block {
    if (index >= blockCount) return null;
    let start = startOf(index);
    from_candid (Region.loadBlob(blocks, start, Nat64.toNat(startOf(index + 1) - start)));
  };

  // Replaces an account's balance here with the one that another ledger has for it.
  public func refresh(ledger : Principal, account : Account) : async { before : Nat; after : Nat } {
    let other : Ledger = actor (Principal.toText(ledger));
    let after = await other.balance_of(account);
    { before = Option.get(Map.swap(balances, compare, account, after), 0); after };
  };
};
