// The local network's start, the cost of a certified update, and its memory and idleness. It prints a measure a line.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { Agent, request } from "node:http";
import { createRequire } from "node:module";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually, launchChromium, Network } from "../../tests/clients/network.mjs";

// The agent's package is installed for the clients' tests.
const fromClients = createRequire(new URL("../../tests/clients/", import.meta.url));
const { Cbor, Certificate, lookupResultToBuffer } = fromClients("@icp-sdk/core/agent");
const { Ed25519KeyIdentity } = fromClients("@icp-sdk/core/identity");

const QUICK = process.argv.includes("--quick");
const CLIENTS = 16;
const STATE = "build/network-benchmark-state";
const module = execFileSync("wat2wasm", ["benchmarks/runtime/messages.wat", "--output=-"]);

const report = (measure, fields) => console.log(JSON.stringify({ measure, ...fields }));
const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
const ratios = (ours, theirs) => [ours.map((value, turn) => value / theirs[turn])];

async function millisecondsOf(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

/** Of the threads that the server has now. A worker ends only after ten idle seconds. */
function processorMilliseconds({ server }) {
  const threads = readdirSync(`/proc/${server.pid}/task`);
  const nanoseconds = (id) => Number(readFileSync(`/proc/${server.pid}/task/${id}/schedstat`, "utf8").split(" ")[0]);
  return threads.reduce((sum, id) => sum + nanoseconds(id), 0) / 1e6;
}

const megabytes = ({ server }) =>
  (Number(readFileSync(`/proc/${server.pid}/statm`, "utf8").split(" ")[1]) * 4096) / 1e6;

async function start() {
  const [ours, theirs] = [[], []];
  for (let turn = 0; turn < (QUICK ? 2 : 20); turn++) {
    let network;
    ours.push(
      await millisecondsOf(async () => {
        network = await Network.start();
      }),
    );
    await (await network.agent()).status();
    await network.stop();
    theirs.push(await millisecondsOf(() => execFileSync("node", ["-e", "0"])));
  }
  report("Until `--live` prints its address", { value: median(ours), unit: "ms" });
  report("The same / `node -e 0`", { turns: ratios(ours, theirs), at_most: 1 });
}

async function idleness(network) {
  const sockets = Array.from({ length: 100 }, () => connect(network.url.port, "127.0.0.1"));
  await Promise.all(sockets.map((socket) => once(socket, "connect")));
  await sleep(100);
  const before = processorMilliseconds(network);
  const waited = await millisecondsOf(() => sleep(QUICK ? 200 : 3000));
  const share = (processorMilliseconds(network) - before) / waited;
  for (const socket of sockets) socket.destroy();
  report("Share of a core with 100 idle connections", { value: 100 * share, unit: "%", at_most: 0.1 });
}

/** A live instance with no gateway, which therefore keeps nothing for a page. Agents reach it among PocketIC's routes. */
async function withoutGateway() {
  const portFile = "build/network-benchmark-port";
  rmSync(portFile, { force: true });
  const server = spawn("build/tally-server", ["--port-file", portFile], { stdio: "ignore" });
  await eventually(() => existsSync(portFile) && readFileSync(portFile, "utf8").endsWith("\n"));
  const network = new Network(server, new URL(`http://127.0.0.1:${readFileSync(portFile, "utf8").trim()}`));
  const subnet_config_set = { nns: {}, ii: {}, test_threshold_keys: {}, application: [{}] };
  const body = JSON.stringify({ subnet_config_set, initial_time: { AutoProgress: {} } });
  assert.ok((await fetch(`${network.url}instances`, { method: "POST", body })).ok);
  const redirected = (url, options) => fetch(`${url}`.replace("/api/", "/instances/0/api/"), options);
  network.agent = (options) => Network.prototype.agent.call(network, { ...options, fetch: redirected });
  return network;
}

/** Gives a function that makes some updates, and says what each took of the server and of the agent's verifying. */
async function updater(network, canisterId) {
  const agent = await network.agent({ identity: Ed25519KeyIdentity.generate() });
  const calls = QUICK ? 2 : 20;
  return async () => {
    const before = processorMilliseconds(network);
    let verifying = 0;
    for (let call = 0; call < calls; call++) {
      const { requestId, response } = await agent.call(canisterId, { methodName: "add", arg: new Uint8Array() });
      verifying += await millisecondsOf(async () => {
        const { certificate } = response.body;
        const verified = await Certificate.create({ certificate, rootKey: agent.rootKey, principal: { canisterId } });
        const status = lookupResultToBuffer(verified.lookup_path(["request_status", requestId, "status"]));
        assert.equal(Buffer.from(status).toString(), "replied");
      });
    }
    return [(processorMilliseconds(network) - before) / calls, verifying / calls];
  };
}

async function certifiedUpdates(network, canisterId) {
  const plain = await withoutGateway();
  const [update, updatePlain] = [await updater(network, canisterId), await updater(plain, await plain.deploy(module))];
  const [ours, theirs, unwatched] = [[], [], []];
  for (let turn = 0; turn < (QUICK ? 2 : 15); turn++) {
    [ours[turn], theirs[turn]] = await update();
    [unwatched[turn]] = await updatePlain();
  }
  await plain.stop();
  report("A certified update: the server's time", { value: median(ours), unit: "ms" });
  report("The same / the agent's time to verify it", { turns: ratios(ours, theirs), at_most: 1 });
  report("The same / on an instance that keeps nothing for a page", { turns: ratios(ours, unwatched), at_most: 1.25 });
}

/** Each client has a connection of its own, and sends one call after another. */
async function manyCalls(network, canisterId, count) {
  const path = `/api/v4/canister/${canisterId}/call`;
  const content = { request_type: "call", sender: Uint8Array.of(4), canister_id: canisterId.toUint8Array() };
  const client = async () => {
    const agent = new Agent({ keepAlive: true });
    for (let call = 0; call < count / CLIENTS; call++) {
      const nonce = crypto.getRandomValues(new Uint8Array(16));
      const ingress_expiry = BigInt(Date.now() + 300_000) * 1_000_000n;
      const sent = request({ host: "127.0.0.1", port: network.url.port, method: "POST", path, agent });
      sent.end(
        Cbor.encode({ content: { ...content, method_name: "add", arg: new Uint8Array(), nonce, ingress_expiry } }),
      );
      const [response] = await once(sent, "response");
      const { certificate } = Cbor.decode(new Uint8Array(await buffer(response)));
      assert.ok(Buffer.from(certificate).includes("replied"));
    }
    agent.destroy();
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
}

async function memory(network, canisterId) {
  const [first, rest] = QUICK ? [160, 640] : [20_000, 80_000];
  await manyCalls(network, canisterId, first);
  const before = megabytes(network);
  const milliseconds = await millisecondsOf(() => manyCalls(network, canisterId, rest));
  report("Certified updates from 16 clients", { value: (1000 * rest) / milliseconds, unit: "/s" });
  report("Memory after 100,000 of them", { value: megabytes(network), unit: "MB" });
  report("The same / after 20,000", { value: megabytes(network) / before, unit: "x", at_most: 1.1 });
}

/** Each update is on the disk before it is answered. The two networks take turns. */
async function withStateFolder() {
  rmSync(STATE, { recursive: true, force: true });
  const networks = [await Network.start(), await Network.start(["--state", STATE])];
  const ids = await Promise.all(networks.map((each) => each.deploy(module)));
  const count = QUICK ? 160 : 8000;
  const [without, saved] = [[], []];
  for (let turn = 0; turn < (QUICK ? 2 : 7); turn++) {
    without.push(await millisecondsOf(() => manyCalls(networks[0], ids[0], count)));
    saved.push(await millisecondsOf(() => manyCalls(networks[1], ids[1], count)));
  }
  await Promise.all(networks.map((each) => each.stop()));
  report("Updates a second from 16 clients, with a state folder / without", {
    turns: ratios(without, saved),
    at_least: 0.5,
  });
}

await start();
const network = await Network.start();
const canisterId = await network.deploy(module);
await idleness(network);
const browser = await launchChromium();
const page = await browser.newPage();
await page.goto(network.url.href);
await certifiedUpdates(network, canisterId);
await memory(network, canisterId);
assert.match(await page.innerText("#calls summary"), /\.add/);
await browser.close();
await network.stop();
await withStateFolder();
