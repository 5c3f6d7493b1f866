import Array "mo:core/Array";
import List "mo:core/List";

persistent actor {
  let scores = List.empty<Nat>();

  module Plain {
    public func add(n : Nat) : Nat { n + 1 };
  };

  module Squares {
    public func add(count : Nat) : Nat {
      var sum = 0;
      var i = 0;
      while (i < count) {
        sum += i * i % 7; // the costliest line
        i += 1;
      };
      sum;
    };
  };

  public func score(count : Nat) : async Nat {
    List.add(scores, Plain.add(count));
    if (count == 13) {
      List.clear(scores); // the idle line
    };
    Array.map<Nat, Nat>([count, 2], func(n) = Squares.add(n))[0]; // the anonymous function
  };

  public func spend(amount : Nat) : async Nat {
    let left : Nat = 7 - amount; // the trapping line
    left;
  };

  public func litter(rounds : Nat) : async () {
    var i = 0;
    while (i < rounds) {
      ignore Array.repeat<Nat>(i, 100_000); // the littering line
      i += 1;
    };
  };
};
