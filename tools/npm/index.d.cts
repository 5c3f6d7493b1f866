/** The absolute path of `tally-server`, for `PocketIcServer.start({ binPath: serverPath })` or `POCKET_IC_BIN`. */
export const serverPath: string;

/** The absolute path of `tally`. */
export const tallyPath: string;

/** One run of a canister's code: a method up to its first `await`, a callback, a timer or a hook. */
export interface Execution {
  canister: string;
  caller: string;
  /** Such as "update", "query" or "reply_callback". */
  entry: string;
  method: string;
  /** The number of its call, and that of the call which made it, or 0. */
  callContext: number;
  parentCallContext: number;
  instructions: number;
  /** The part of `instructions` that paid for pages. */
  pageInstructions: number;
  /** The performance counters at its end. */
  counter0: number;
  counter1: number;
  /** The fees for it and for its messages. */
  cycles: bigint;
  trap: string | null;
}

export interface Cost<Result> {
  /** What the callback gave. */
  result: Result;
  /** The cost model, such as "ic-2026". */
  costs: string;
  /** The sums over all executions. */
  instructions: number;
  pageInstructions: number;
  /** All that the instance's canisters burnt, rent and management calls included. */
  cycles: bigint;
  /** The latest 10,000 at most, in order, and how many earlier ones are only in the sums. */
  executions: Execution[];
  omitted: number;
}

/** What the instance runs until the callback has settled. `pic` is a `PocketIc` of `@dfinity/pic`, on tally-server. */
export function costOf<Result>(pic: { tick(): unknown }, action: () => Result): Promise<Cost<Awaited<Result>>>;
