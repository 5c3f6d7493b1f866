// tally-server, through the unmodified @dfinity/pic. `.ci/run clients` runs this.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { after, afterEach, before, beforeEach, test } from "node:test";
import { PocketIc, PocketIcServer } from "@dfinity/pic";
import { Actor, HttpAgent } from "@icp-sdk/core/agent";
import { canisterModule, eventually, todaysCount } from "./network.mjs";
import { subjectInterface } from "./subject.mjs";

const wasm = canisterModule("subject");
const idlFactory = subjectInterface;

let server;
let pic;
let actor;
let canisterId;
before(async () => {
  server = await PocketIcServer.start();
});
after(() => server.stop());
beforeEach(async () => {
  pic = await PocketIc.create(server.getUrl());
  ({ actor, canisterId } = await pic.setupCanister({ idlFactory, wasm }));
});
afterEach(() => pic.tearDown());

test("with nothing set, it counts by today's prices", async () => {
  assert.equal(await actor.instructions(), todaysCount());
});

test("a canister calls another that was installed in chunks", async () => {
  const customSectionOf3MiB = [Uint8Array.of(0, 0x80, 0x80, 0xc0, 0x01), new Uint8Array(3 << 20)];
  const large = await pic.setupCanister({
    idlFactory,
    wasm: new Uint8Array(Buffer.concat([wasm, ...customSectionOf3MiB])),
  });
  assert.equal(await actor.add_to(large.canisterId, 5n), 5n);
  assert.deepEqual([await actor.get(), await large.actor.get()], [0n, 5n]);
});

test("a trap is a reject that keeps nothing", async () => {
  await assert.rejects(actor.fail(), /on purpose/);
  assert.equal(await actor.get(), 0n);
});

test("stable memory survives an upgrade, and can be replaced", async () => {
  await actor.add(7n);
  await pic.upgradeCanister({ canisterId, wasm });
  assert.deepEqual([await actor.get(), (await pic.getStableMemory(canisterId))[0]], [7n, 7]);
  await pic.setStableMemory(canisterId, Uint8Array.of(9));
  await pic.upgradeCanister({ canisterId, wasm });
  assert.equal(await actor.get(), 9n);
});

test("a timer fires when its time has come", async () => {
  await actor.add_later(10n);
  for (const expected of [0n, 100n]) {
    await pic.advanceTime(6000);
    await pic.tick();
    assert.equal(await actor.get(), expected);
  }
});

test("an outcall gets its mock", async () => {
  const awaitFetch = await pic.createDeferredActor(idlFactory, canisterId).fetch("https://example.test/a");
  await pic.tick(2);
  const [{ url, requestId, subnetId }] = await pic.getPendingHttpsOutcalls();
  assert.equal(url, "https://example.test/a");
  const response = { type: "success", statusCode: 200, headers: [], body: new TextEncoder().encode("hello") };
  await pic.mockPendingHttpsOutcall({ requestId, subnetId, response });
  assert.equal(await awaitFetch(), "200 hello");
});

test("cycles stay exact, and status and topology can be read", async () => {
  const before = await pic.getCyclesBalance(canisterId);
  assert.ok(before < 10n ** 18n, "the installation was paid for");
  assert.equal(await pic.addCycles(canisterId, 2n ** 100n + 1n), before + 2n ** 100n + 1n);
  assert.deepEqual((await pic.canisterStatus({ canisterId })).status, { running: null });
  const [subnet] = await pic.getApplicationSubnets();
  assert.equal((await pic.getCanisterSubnetId(canisterId)).toText(), subnet.id.toText());
  assert.equal((await pic.getPubKey(subnet.id)).length, 133);
});

test("makeLive lets an agent call, and timers run by themselves", async () => {
  const port = await pic.makeLive();
  const agent = await HttpAgent.create({ host: `http://127.0.0.1:${port}`, shouldFetchRootKey: true });
  const live = Actor.createActor(idlFactory, { agent, canisterId });
  assert.equal(await live.add(2n), 2n);
  await live.add_later(0n);
  await eventually(async () => (await live.get()) === 102n);
  await pic.stopLive();
  await assert.rejects(fetch(`http://127.0.0.1:${port}/api/v2/status`));
});

/** The server reads TALLY_PROFILE as it starts, and has written the file when it has stopped. */
async function restart(profile) {
  await pic.tearDown();
  await server.stop();
  rmSync(profile, { force: true });
  process.env.TALLY_PROFILE = profile;
  server = await PocketIcServer.start();
  pic = await PocketIc.create(server.getUrl());
}

test("the server restarts, and leaves a profile of what it ran", async () => {
  const profile = "build/suite-profile.html";
  for (const path of [profile, ""]) {
    await restart(path);
    assert.equal(await (await pic.setupCanister({ idlFactory, wasm })).actor.add(1n), 1n);
  }
  assert.match(readFileSync(profile, "utf8"), /-cai\.add"/);
  assert.match(readFileSync(profile, "utf8"), /"neverRan":\[.*add_later/);
});

test("a suite gets coverage of a canister that has debug information", async () => {
  await restart("build/suite.lcov");
  const primes = await pic.setupCanister({
    idlFactory: ({ IDL }) => IDL.Service({ count: IDL.Func([IDL.Nat32], [IDL.Nat32], ["query"]) }),
    wasm: new Uint8Array(readFileSync("build/canisters/primes-c-debug.wasm")),
  });
  assert.equal(await primes.actor.count(100), 25);
  await restart("");
  const coverage = readFileSync("build/suite.lcov", "utf8");
  assert.match(coverage, /^FNDA:100,is_prime$/m);
  assert.match(coverage, /^FNDA:0,mean_gap$/m);
});
