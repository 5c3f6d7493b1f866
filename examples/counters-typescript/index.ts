// Both performance counters across two awaits, as an update and as a composite query.
import { call, canisterSelf, IDL, performanceCounter, query, update } from "azle";

type Counters = [bigint, bigint];
const Counters = IDL.Tuple(IDL.Nat64, IDL.Nat64);

// Enough to outweigh the million instructions that Azle itself spends on a call.
function work(): number {
  let state = 0;
  for (let round = 0; round < 30_000; round++) state = (state * 31 + 1) % 1_000_003;
  return state;
}

function report(label: string): Counters {
  const [counter0, counter1] = [performanceCounter(0), performanceCounter(1)];
  console.log(`${label}: counter 0 = ${counter0}, counter 1 = ${counter1}`);
  return [counter0, counter1];
}

async function workAcrossAwaits(nestedMethod: string): Promise<Counters> {
  work();
  let counters = report("before");
  for (let awaits = 0; awaits < 2; awaits++) {
    await call(canisterSelf(), nestedMethod);
    work();
    counters = report("after");
  }
  return counters;
}

export default class {
  @update([], Counters)
  for_update(): Promise<Counters> {
    return workAcrossAwaits("nested_update");
  }

  @query([], Counters, { composite: true })
  for_composite_query(): Promise<Counters> {
    return workAcrossAwaits("nested_query");
  }

  @update([])
  nested_update(): void {
    report("inside");
  }

  @query([])
  nested_query(): void {
    report("inside");
  }
}
