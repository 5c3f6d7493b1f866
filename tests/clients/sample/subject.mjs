// Tests of the module `subject.wasm` in the working folder.
import assert from "node:assert/strict";
import { test } from "node:test";
import { PocketIc } from "@dfinity/pic";
import { subjectInterface } from "../subject.mjs";

const wasm = "subject.wasm";

for (const amount of [1n, 1000n, 1n << 60n]) {
  test(`${amount} survives an upgrade`, async (t) => {
    const pic = await PocketIc.create(process.env.PIC_URL);
    t.after(() => pic.tearDown());
    const { actor, canisterId } = await pic.setupCanister({ idlFactory: subjectInterface, wasm });
    await actor.add_to(canisterId, amount);
    await pic.upgradeCanister({ canisterId, wasm });
    assert.equal(await actor.get(), amount);
  });
}
