// Six programs on Motoko's core library. NAME_setup builds a state of `size` items, and NAME runs rounds on it.
import Array "mo:core/Array";
import Char "mo:core/Char";
import Iter "mo:core/Iter";
import List "mo:core/List";
import Map "mo:core/Map";
import Nat "mo:core/Nat";
import Nat32 "mo:core/Nat32";
import Nat64 "mo:core/Nat64";
import PureMap "mo:core/pure/Map";
import Text "mo:core/Text";
import VarArray "mo:core/VarArray";

persistent actor {
  transient var random : Nat64 = 1;
  transient var sum : Nat64 = 0;

  func below(bound : Nat) : Nat {
    random := random *% 6364136223846793005 +% 1;
    Nat64.toNat(random >> 35) % bound;
  };

  func check(value : Int) { sum := sum *% 1_000_003 +% Nat64.fromIntWrap(value) };

  func repeat(rounds : Nat32, round : () -> ()) : Nat64 {
    for (_ in Nat32.range(0, rounds)) round();
    sum;
  };

  func table<Item>(size : Nat32, item : () -> Item) : [var Item] {
    VarArray.tabulate<Item>(Nat32.toNat(size), func(_) = item());
  };

  transient let vocabulary = [
    "the", "of", "and", "to", "in", "with", "Every", "canister", "message", "Subnet", "ledger", "balance",
    "transfer", "proposal", "vote", "signature", "upgrade", "cycles", "accepted", "never", "Zürich", "governance",
  ];

  func word() : Text = vocabulary[below(vocabulary.size())];

  // A token ledger: a B-tree from names to unbounded integers. A round makes a transfer and logs it.

  type Transfer = { from : Text; to : Text; amount : Nat };
  transient let balances = Map.empty<Text, Nat>();
  transient let transfers = List.empty<Transfer>();

  func account(number : Nat) : Text = "account-" # Nat.toText(number);

  func balance(owner : Text) : Nat = switch (Map.get(balances, Text.compare, owner)) {
    case (?amount) amount;
    case null 0;
  };

  public func ledger_setup(size : Nat32) : async Nat64 {
    for (number in Nat.range(0, Nat32.toNat(size))) Map.add(balances, Text.compare, account(number), 10 ** 21);
    Nat64.fromNat(Map.size(balances));
  };

  func transfer() {
    let from = account(below(Map.size(balances)));
    let to = account(below(Map.size(balances)));
    let amount = balance(from) / (2 + below(50));
    Map.add(balances, Text.compare, from, balance(from) - amount : Nat);
    Map.add(balances, Text.compare, to, balance(to) + amount);
    List.add(transfers, { from; to; amount });
    check(amount);
  };

  public func ledger(rounds : Nat32) : async Nat64 { repeat(rounds, transfer) };

  // Sessions in an immutable red-black tree. A round renews or ends one, and so leaves garbage for the collector.

  type Session = { user : Nat; visits : Nat };
  transient var sessions = PureMap.empty<Nat, Session>();
  transient var sessionIds = 0;

  public func map_setup(size : Nat32) : async Nat64 {
    sessionIds := Nat32.toNat(size);
    for (id in Nat.range(0, sessionIds)) {
      sessions := PureMap.add(sessions, Nat.compare, id, { user = below(1_000_000); visits = 0 });
    };
    random;
  };

  func visit() {
    let id = below(sessionIds);
    sessions := switch (PureMap.get(sessions, Nat.compare, id)) {
      case null PureMap.add(sessions, Nat.compare, id, { user = below(1_000_000); visits = 0 });
      case (?session) {
        check(session.user + session.visits);
        if (below(4) == 0) PureMap.remove(sessions, Nat.compare, id) else {
          PureMap.add(sessions, Nat.compare, id, { session with visits = session.visits + 1 });
        };
      };
    };
  };

  public func map(rounds : Nat32) : async Nat64 { repeat(rounds, visit) };

  // Leagues of players. A round gives one league's players new scores, and ranks them.

  type Player = { name : Text; var score : Nat };
  transient var leagues : [var [Player]] = [var];

  public func sort_setup(size : Nat32) : async Nat64 {
    leagues := table<[Player]>(size, func() = Array.tabulate<Player>(1000, func(_) = { name = word(); var score = 0 }));
    random;
  };

  func rank() {
    let league = below(leagues.size());
    for (player in leagues[league].values()) player.score := player.score / 2 + below(2000);
    leagues[league] := Array.sort<Player>(
      leagues[league],
      func(a, b) = if (a.score == b.score) Text.compare(a.name, b.name) else Nat.compare(b.score, a.score),
    );
    for (player in leagues[league].values().take(10)) check(player.score + player.name.size());
  };

  public func sort(rounds : Nat32) : async Nat64 { repeat(rounds, rank) };

  // A forum. A round edits one post, counts its words, and stores it again as UTF-8.

  transient var posts : [var Blob] = [var];

  func post() : Blob = Text.encodeUtf8(Text.join(Iter.map<Nat, Text>(Nat.range(0, 40), func(_) = word()), " "));

  public func text_setup(size : Nat32) : async Nat64 {
    posts := table<Blob>(size, post);
    random;
  };

  func edit() {
    let number = below(posts.size());
    let ?old = Text.decodeUtf8(posts[number]) else return assert false;
    let edited = Text.replace(old, #text(word() # " " # word()), word() # " " # word());
    let counts = Map.empty<Text, Nat>();
    for (token in Text.tokens(Text.toLower(edited), #predicate(Char.isWhitespace))) {
      let count = switch (Map.get(counts, Text.compare, token)) { case (?count) count; case null 0 };
      Map.add(counts, Text.compare, token, count + 1);
    };
    var summary = "";
    for ((token, count) in Map.entries(counts)) summary #= token # "=" # Nat.toText(count) # ";";
    for (character in summary.chars()) sum := sum *% 31 +% Nat32.toNat64(Char.toNat32(character));
    posts[number] := Text.encodeUtf8(edited);
  };

  public func text(rounds : Nat32) : async Nat64 { repeat(rounds, edit) };

  // An archive of proposals as Candid. A round decodes one block, replaces a proposal, and encodes it again.

  type Proposal = {
    id : Nat64;
    title : Text;
    action : { #motion; #pay : { to : Text; amount : Nat }; #configure : [(Text, Int)] };
    deadline : ?Nat;
    votes : [Nat32];
  };
  transient var blocks : [var Blob] = [var];

  func proposal() : Proposal = {
    id = random;
    title = word() # " " # word() # " " # word();
    action = switch (below(3)) {
      case 0 #motion;
      case 1 #pay { to = account(below(1000)); amount = below(1_000_000) * 10 ** 8 };
      case _ #configure([(word(), below(100) - 50), (word(), below(100_000))]);
    };
    deadline = if (below(2) == 0) null else ?below(100_000_000);
    votes = Array.tabulate<Nat32>(below(16), func(_) = Nat32.fromNat(below(1000)));
  };

  public func candid_setup(size : Nat32) : async Nat64 {
    blocks := table<Blob>(size, func() = to_candid (Array.tabulate<Proposal>(32, func(_) = proposal())));
    random;
  };

  func amend() {
    let number = below(blocks.size());
    let ?stored : ?[Proposal] = from_candid (blocks[number]) else return assert false;
    let replaced = below(stored.size());
    blocks[number] := to_candid (Array.tabulate<Proposal>(stored.size(), func(i) = if (i == replaced) proposal() else stored[i]));
    check(blocks[number].size() + stored[replaced].votes.size());
  };

  public func candid(rounds : Nat32) : async Nat64 { repeat(rounds, amend) };

  // Liquidity pools on unbounded integers. A round makes a swap, compounds interest, and takes a square root.

  type Pool = { var base : Nat; var quote : Nat };
  transient var pools : [var Pool] = [var];
  transient let one = 10 ** 27;

  public func bigint_setup(size : Nat32) : async Nat64 {
    pools := table<Pool>(size, func() = { var base = one * (1 + below(9999)); var quote = one * (1 + below(9999)) });
    random;
  };

  func squareRoot(square : Nat, guess : Nat) : Nat {
    let better = (guess + square / guess) / 2;
    if (better >= guess) guess else squareRoot(square, better);
  };

  func swap() {
    let pool = pools[below(pools.size())];
    let paid = pool.base / (100 + below(900));
    pool.quote -= pool.quote * paid * 997 / (pool.base * 1000 + paid * 997);
    pool.base += paid;
    let days = 1 + below(30);
    pool.quote := pool.quote * (one + one / 10_000) ** days / one ** days;
    check(squareRoot(pool.base * pool.quote, pool.base + pool.quote));
  };

  public func bigint(rounds : Nat32) : async Nat64 { repeat(rounds, swap) };
};
