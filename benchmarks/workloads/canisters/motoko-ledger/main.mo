// A token ledger on Motoko's core library: ordered maps, unbounded integers, text, sorting and Candid.
import Array "mo:core/Array";
import List "mo:core/List";
import Map "mo:core/Map";
import Nat "mo:core/Nat";
import Nat32 "mo:core/Nat32";
import Nat64 "mo:core/Nat64";
import Text "mo:core/Text";

persistent actor {
  type Transfer = { from : Text; to : Text; amount : Nat };

  transient let grant = 10 ** 21;
  transient var random : Nat64 = 1;

  func below(bound : Nat64) : Nat {
    random := random *% 6364136223846793005 +% 1;
    Nat64.toNat((random >> 33) % bound);
  };

  func account() : Text = "account-" # Nat.toText(below(1000));

  public func run(rounds : Nat32) : async Nat64 {
    let balances = Map.empty<Text, Nat>();
    func balance(owner : Text) : Nat = switch (Map.get(balances, Text.compare, owner)) {
      case (?amount) amount;
      case null grant;
    };

    var sum : Nat64 = 0;
    for (_ in Nat32.range(0, rounds)) {
      let block = List.empty<Transfer>();
      for (_ in Nat.range(0, 200)) {
        let (from, to) = (account(), account());
        let amount = balance(from) / (2 + below(50));
        Map.add(balances, Text.compare, from, balance(from) - amount : Nat);
        Map.add(balances, Text.compare, to, balance(to) + amount);
        List.add(block, { from; to; amount });
      };
      let sorted = Array.sort<Transfer>(List.toArray(block), func(a, b) = Nat.compare(a.amount, b.amount));
      let ?stored : ?[Transfer] = from_candid (to_candid (sorted)) else return 0;
      for (transfer in stored.values()) sum := sum *% 31 +% Nat64.fromIntWrap(transfer.amount);
    };
    sum;
  };
};
