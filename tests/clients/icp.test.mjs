// tally-server as the network launcher of the unmodified `icp`. `.ci/run clients` runs this.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { todaysCount } from "./network.mjs";

const ICP = join(import.meta.dirname, "node_modules/@icp-sdk/icp-cli-linux-x64/bin/icp");
const folder = mkdtempSync(join(tmpdir(), "tally-icp-"));
const env = {
  ...process.env,
  // With these two it sends no telemetry and looks for no update.
  DO_NOT_TRACK: "1",
  ICP_CLI_DIST: "custom",
  ICP_HOME: join(folder, "home"),
  ICP_CLI_NETWORK_LAUNCHER_PATH: resolve("build/tally-server"),
  TALLY_PROFILE: join(folder, "profile.folded"),
};
const attempt = (...words) => spawnSync(ICP, words, { cwd: folder, env, encoding: "utf8", timeout: 120_000 });

function icp(...words) {
  const { status, stdout, stderr, error } = attempt(...words);
  assert.equal(status, 0, `icp ${words.join(" ")}: ${error ?? stderr}`);
  return stdout.trim();
}

function writeProject(networkSettings = "") {
  const canister = (name, module) =>
    `  - { name: ${name}, build: { steps: [{ type: pre-built, path: ${module}.wasm }] } }`;
  const network = `  - { name: local, mode: managed, gateway: { port: 0 }, ${networkSettings} }`;
  const lines = ["canisters:", canister("counter", "subject"), canister("front", "site"), "networks:", network];
  writeFileSync(join(folder, "icp.yaml"), lines.join("\n"));
}

for (const name of ["subject", "site"]) copyFileSync(`build/canisters/${name}.wasm`, join(folder, `${name}.wasm`));
after(() => {
  attempt("network", "stop");
  rmSync(folder, { recursive: true });
});

test("icp starts the network, deploys, calls, upgrades, reads logs and status, and stops it", async () => {
  writeProject();
  icp("identity", "new", "alice", "--storage", "plaintext");
  icp("identity", "default", "alice");
  icp("network", "start", "--background");
  icp("deploy");

  assert.equal(icp("canister", "call", "counter", "instructions", "()").replace(/: nat64|\D/g, ""), `${todaysCount()}`);
  assert.equal(icp("canister", "call", "counter", "add", "(7 : nat64)"), "(7 : nat64)");
  icp("deploy", "counter", "--mode", "upgrade");
  assert.equal(icp("canister", "call", "counter", "get", "()", "--query"), "(7 : nat64)");
  assert.match(icp("canister", "logs", "counter"), /the count is 7/);
  const status = () => JSON.parse(icp("canister", "status", "counter", "--json"));
  assert.deepEqual(status().settings.controllers, [icp("identity", "principal")]);

  const cycles = () => BigInt(status().cycles.replaceAll("_", ""));
  const before = cycles();
  icp("canister", "top-up", "counter", "--amount", "1t");
  assert.ok(cycles() - before > 990_000_000_000n);
  icp("token", "transfer", "1.5", "2vxsx-fae");
  assert.match(icp("token", "balance"), /999998\.4999/);

  icp("canister", "call", "front", "put", '("index.html", "text/plain", blob "by its name")');
  const { port } = new URL(JSON.parse(icp("network", "status", "--json")).api_url);
  const response = await new Promise((done) =>
    get({ host: "127.0.0.1", port, headers: { host: "front.local.localhost" } }, done),
  );
  assert.equal(await text(response), "by its name");

  const page = (path) => fetch(`http://127.0.0.1:${port}/_/tally/${path}`).then((reply) => reply.text());
  const { canisters, candidUi } = JSON.parse(await page("canisters"));
  const named = (isHelper) =>
    canisters.filter((each) => each.name && each.isHelper === isHelper).map(({ name }) => name);
  assert.deepEqual(named(false).sort(), ["counter", "front"]);
  assert.deepEqual(named(true).sort(), ["Candid UI", "icp's proxy"]);
  assert.equal(canisters.find(({ id }) => id === candidUi).name, "Candid UI");
  const calls = JSON.parse(await page("calls-since/0")).changed.filter(({ group }) => group === "calls");
  assert.doesNotMatch(JSON.stringify(calls), /Candid UI|icp's proxy|canister_status/);
  // It tries `http_request` on each canister that it deploys, and expects that to fail.
  assert.ok(!calls.some(({ hasFailed }) => hasFailed));
  const add = calls.find(({ methods }) => methods[0][2] === "add");
  assert.match(await page(`profile/${add.number}`), /"counter\.add"/);

  icp("network", "stop");
  const profile = readFileSync(env.TALLY_PROFILE, "utf8");
  assert.match(profile, /\bcounter\.add;/);
  assert.doesNotMatch(profile, /-cai\.|Candid UI/);
});

test("with `ii: true`, icp starts, mints, approves, creates with ICP, and deletes a canister for its cycles", (t) => {
  writeProject("ii: true");
  icp("network", "start", "--background");
  t.after(() => icp("network", "stop"));
  const amount = (...words) => BigInt(icp(...words, "--quiet").replace(/\D/g, ""));
  const [tokens, cycles] = [() => amount("token", "balance"), () => amount("cycles", "balance")];

  const hadTokens = tokens();
  let hadCycles = cycles();
  icp("cycles", "mint", "--icp", "2");
  assert.equal(hadTokens - tokens(), 200_010_000n);
  assert.equal(cycles() - hadCycles, 7_040_000_000_000n - 100_000_000n);
  hadCycles = cycles();
  icp("cycles", "mint", "--cycles", "1t");
  assert.ok(cycles() - hadCycles >= 1_000_000_000_000n);

  icp("token", "approve", "1.25", "2vxsx-fae");
  assert.match(icp("token", "allowance", "2vxsx-fae"), /1\.25/);

  icp("canister", "create", "counter", "--with-icp", "1");
  icp("deploy", "counter");
  assert.equal(icp("canister", "call", "counter", "add", "(7 : nat64)"), "(7 : nat64)");
  const id = JSON.parse(icp("canister", "status", "counter", "--json")).id;
  hadCycles = cycles();
  icp("canister", "stop", "counter");
  icp("canister", "delete", "counter");
  assert.ok(cycles() - hadCycles > 2_500_000_000_000n);
  assert.match(attempt("canister", "status", id).stderr, /not found|does not exist/i);
});

test("tally runs the module that icp has built last", () => {
  const hash = () =>
    JSON.parse(spawnSync(resolve("build/tally"), ["inspect", "counter", "--json"], { cwd: folder }).stdout).sha256;
  writeProject();
  for (const name of ["site", "subject"]) {
    copyFileSync(`build/canisters/${name}.wasm`, join(folder, "subject.wasm"));
    icp("build");
    assert.equal(
      hash(),
      createHash("sha256")
        .update(readFileSync(join(folder, "subject.wasm")))
        .digest("hex"),
    );
  }
});

test("the NNS is refused, with advice", () => {
  writeProject("nns: true");
  const { status, stderr } = attempt("network", "start");
  assert.notEqual(status, 0);
  assert.match(stderr, /Install your own copy/);
});
