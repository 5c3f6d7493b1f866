// The npm package, as a project sees it. `.ci/run package` copies this file and counters.wasm into an empty project,
// installs the package there, and runs it. It is no *.test.mjs, since the other tests of this folder run in place.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import { PocketIc, PocketIcServer } from "@dfinity/pic";
import { costOf, serverPath, tallyPath } from "tally";

const idlFactory = ({ IDL }) => IDL.Service({ for_update: IDL.Func([], [IDL.Nat64, IDL.Nat64], []) });
const run = (program, ...words) => spawnSync(program, words, { encoding: "utf8" });

test("@dfinity/pic runs on serverPath, and counts as tallyPath does", async (t) => {
  const server = await PocketIcServer.start({ binPath: serverPath });
  t.after(() => server.stop());
  const pic = await PocketIc.create(server.getUrl());
  const { actor } = await pic.setupCanister({ idlFactory, wasm: new Uint8Array(readFileSync("counters.wasm")) });

  // Counter 1 includes the lines that the canister printed, whose bytes only the server charges for.
  const [counter0] = await actor.for_update();
  const reply = run(tallyPath, "call", "counters.wasm", "for_update").stdout.replaceAll("_", "");
  assert.equal(counter0, BigInt(reply.match(/\d+/)[0]));
  await pic.tearDown();
});

test("a test asserts on what a call has cost", async (t) => {
  const server = await PocketIcServer.start({ binPath: serverPath });
  t.after(() => server.stop());
  const pic = await PocketIc.create(server.getUrl());
  const { actor, canisterId } = await pic.setupCanister({ idlFactory, wasm: "counters.wasm" });
  const balance = await pic.getCyclesBalance(canisterId);

  const cost = await costOf(pic, () => actor.for_update());
  // Three executions of the method, at 3,511,098 in all, and two nested calls of 164,600.
  assert.equal(cost.instructions, 3_840_298);
  assert.equal(cost.pageInstructions, 5 * 160_000);
  assert.equal(cost.cycles, balance - (await pic.getCyclesBalance(canisterId)));
  const last = cost.executions.at(-1);
  assert.deepEqual([last.entry, last.method, last.counter1], ["reply_callback", "for_update", 3_511_098]);
  assert.ok(cost.result[0] < last.counter0);

  const outer = await costOf(pic, () => costOf(pic, () => "nothing"));
  assert.deepEqual([outer.instructions, outer.cycles, outer.result.result], [0, 0n, "nothing"]);
  await assert.rejects(costOf(actor, Boolean), /takes a PocketIc/);
  await pic.tearDown();
  await assert.rejects(costOf(pic, Boolean), /needs a running instance/);
});

test("the package's tally gates a suite on the package's server", () => {
  const suite = `
    import { PocketIc, PocketIcServer } from "@dfinity/pic";
    const server = await PocketIcServer.start();
    await (await PocketIc.create(server.getUrl())).setupCanister({ idlFactory: ${idlFactory}, wasm: "counters.wasm" });
    await server.stop();`;
  const gated = run("npx", "--no", "--", "tally", "bench", "--persist", "--", "node", "--eval", suite);
  assert.match(gated.stdout, /counters\.\[install\]/, gated.stderr);
});

test("require gives what import does", async () => {
  const [required, imported] = [createRequire(import.meta.url)("tally"), await import("tally")];
  assert.equal(required.serverPath, serverPath);
  for (const name of Object.keys(required)) assert.equal(imported[name], required[name], name);
});

test("npx passes on the arguments, the output and the status", () => {
  const words = ["call", "counters.wasm", "no such method"];
  const [direct, launched] = [run(tallyPath, ...words), run("npx", "--no", "--", "tally", ...words)];
  assert.match(launched.stdout + launched.stderr, /no such method/);
  assert.notEqual(direct.status, 0);
  assert.equal(launched.status, direct.status);
});

test("a signal reaches the server itself, which ends in good order", async () => {
  const server = spawn("node_modules/.bin/tally-server", ["--hard-ttl", "60"]);
  const [announcement] = await once(server.stderr, "data");
  assert.match(announcement.toString(), /listening/);
  server.kill("SIGTERM");
  assert.deepEqual(await once(server, "exit"), [0, null]);
});

test("another system is refused by name", () => {
  const launched = run("setarch", "linux32", "node_modules/.bin/tally", "--version");
  assert.match(launched.stderr, /this system is Linux \w+\. tally runs on/);
  assert.equal(launched.status, 2);

  const onMac = 'Object.defineProperty(process, "platform", { value: "darwin" }); require("tally")';
  assert.match(run(process.execPath, "--eval", onMac).stderr, /this system is darwin-\w+\. tally runs on/);
});
