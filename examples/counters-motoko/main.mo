// Both performance counters across two awaits, as an update and as a composite query.
import Debug "mo:core/Debug";
import { performanceCounter } "mo:core/InternetComputer";
import Nat64 "mo:core/Nat64";

persistent actor Counters {
  transient var result : Nat64 = 0;

  func work() {
    var state : Nat64 = 0;
    var round : Nat32 = 0;
    while (round < 60_000) {
      state := state *% 6364136223846793005 +% 1;
      round +%= 1;
    };
    result := state;
  };

  func report(at : Text) : (Nat64, Nat64) {
    let (counter0, counter1) = (performanceCounter(0), performanceCounter(1));
    Debug.print(at # ": counter 0 = " # Nat64.toText(counter0) # ", counter 1 = " # Nat64.toText(counter1));
    (counter0, counter1);
  };

  public func for_update() : async (Nat64, Nat64) {
    work();
    ignore report("before");
    await nested_update();
    work();
    ignore report("after");
    await nested_update();
    work();
    report("after");
  };

  public composite query func for_composite_query() : async (Nat64, Nat64) {
    work();
    ignore report("before");
    await Counters.nested_query();
    work();
    ignore report("after");
    await Counters.nested_query();
    work();
    report("after");
  };

  public func nested_update() : async () { ignore report("inside") };

  public query func nested_query() : async () { ignore report("inside") };
};
