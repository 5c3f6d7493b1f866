// Tests of the module `counters.wasm` in the working folder.
import assert from "node:assert/strict";
import { test } from "node:test";
import { PocketIc } from "@dfinity/pic";

const idlFactory = ({ IDL }) =>
  IDL.Service({
    for_update: IDL.Func([], [IDL.Nat64, IDL.Nat64], []),
    for_composite_query: IDL.Func([], [IDL.Nat64, IDL.Nat64], ["composite_query"]),
  });

for (const method of ["for_update", "for_composite_query"]) {
  test(`counter 1 outgrows counter 0 in ${method}`, async (t) => {
    const pic = await PocketIc.create(process.env.PIC_URL);
    t.after(() => pic.tearDown());
    const { actor } = await pic.setupCanister({ idlFactory, wasm: "counters.wasm" });
    for (let call = 0; call < 5; call++) {
      const [first, second] = await actor[method]();
      assert.ok(second > first);
    }
  });
}
