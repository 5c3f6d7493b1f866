// A token ledger, with its balances on the heap and its blocks in stable memory. benchmarks/driver/ledger.py is its model.
import { call, IDL, msgCaller, type Principal, query, StableBTreeMap, time, update } from "azle";

type Opt<Value> = [] | [Value];
const OptBlob = IDL.Opt(IDL.Vec(IDL.Nat8));

type Account = { owner: Principal; subaccount: Opt<Uint8Array> };
const Account = IDL.Record({ owner: IDL.Principal, subaccount: OptBlob });

type Grant = { to: Account; amount: bigint };
const Grant = IDL.Record({ to: Account, amount: IDL.Nat });

type Transfer = Grant & { from_subaccount: Opt<Uint8Array>; fee: Opt<bigint>; memo: Opt<Uint8Array> };
const Transfer = IDL.Record({
  from_subaccount: OptBlob,
  to: Account,
  amount: IDL.Nat,
  fee: IDL.Opt(IDL.Nat),
  memo: OptBlob,
});

type TransferError = { BadFee: { expected_fee: bigint } } | { InsufficientFunds: { balance: bigint } };
const TransferError = IDL.Variant({
  BadFee: IDL.Record({ expected_fee: IDL.Nat }),
  InsufficientFunds: IDL.Record({ balance: IDL.Nat }),
});

type Block = { from: Account; to: Account; amount: bigint; memo: Opt<Uint8Array>; timestamp: bigint };
const Block = IDL.Record({ from: Account, to: Account, amount: IDL.Nat, memo: OptBlob, timestamp: IDL.Nat64 });

const FEE = 10_000n;

// A Map compares objects by identity, so an account's key is a string.
function keyOf({ owner, subaccount }: Account): string {
  return `${owner.toHex()}.${subaccount[0]?.join() ?? ""}`;
}

export default class {
  balances = new Map<string, bigint>();
  // Azle has no stable log, so the blocks are in a stable map, by their indices.
  blocks = new StableBTreeMap<bigint, Block>(0);
  blockCount = 0n;

  credit(account: Account, amount: bigint): void {
    const key = keyOf(account);
    this.balances.set(key, (this.balances.get(key) ?? 0n) + amount);
  }

  // Replies with the number of accounts.
  @update([IDL.Vec(Grant)], IDL.Nat)
  mint(grants: Grant[]): bigint {
    for (const { to, amount } of grants) this.credit(to, amount);
    return BigInt(this.balances.size);
  }

  @update([Transfer], IDL.Variant({ Ok: IDL.Nat, Err: TransferError }))
  transfer({ from_subaccount, to, amount, fee, memo }: Transfer): { Ok: bigint } | { Err: TransferError } {
    if ((fee[0] ?? FEE) !== FEE) return { Err: { BadFee: { expected_fee: FEE } } };
    const from = { owner: msgCaller(), subaccount: from_subaccount };
    const key = keyOf(from);
    const balance = this.balances.get(key) ?? 0n;
    if (balance < amount + FEE) return { Err: { InsufficientFunds: { balance } } };
    this.balances.set(key, balance - amount - FEE);
    this.credit(to, amount);
    const index = this.blockCount++;
    this.blocks.insert(index, { from, to, amount, memo, timestamp: time() });
    return { Ok: index };
  }

  @query([Account], IDL.Nat)
  balance_of(account: Account): bigint {
    return this.balances.get(keyOf(account)) ?? 0n;
  }

  @query([IDL.Nat64], IDL.Opt(Block))
  block_at(index: bigint): Opt<Block> {
    const block = this.blocks.get(index);
    return block === undefined ? [] : [block];
  }

  // Replaces an account's balance here with the one that another ledger has for it.
  @update([IDL.Principal, Account], IDL.Record({ before: IDL.Nat, after: IDL.Nat }))
  async refresh(ledger: Principal, account: Account): Promise<{ before: bigint; after: bigint }> {
    const after = await call<[Account], bigint>(ledger, "balance_of", {
      paramIdlTypes: [Account],
      returnIdlType: IDL.Nat,
      args: [account],
    });
    const key = keyOf(account);
    const before = this.balances.get(key) ?? 0n;
    this.balances.set(key, after);
    return { before, after };
  }
}
