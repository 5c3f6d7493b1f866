// Who writes the server's profile, and who may read it or name a path. `.ci/run clients` runs this.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { PocketIcServer } from "@dfinity/pic";
import { canisterModule, Network } from "./network.mjs";

const folder = mkdtempSync(join(tmpdir(), "tally-suite-"));
after(() => rmSync(folder, { recursive: true }));

/** Runs a suite in which `use(method)` starts a server of its own, calls that method once, and stops the server. */
function runSuite(profile, body) {
  const suite = `
    import { canisterModule, Network } from "./tests/clients/network.mjs";
    import { subjectInterface } from "./tests/clients/subject.mjs";
    async function use(method, ...args) {
      const network = await Network.start();
      const subject = await network.actor(subjectInterface, await network.deploy(canisterModule("subject")));
      await subject[method](...args);
      await network.stop();
    }
    ${body}`;
  execFileSync("node", ["--input-type=module", "--eval", suite], { env: { ...process.env, TALLY_PROFILE: profile } });
  const methods = readFileSync(profile, "utf8").match(/(?<=-cai\.)(add|get|instructions)\b/g);
  return [...new Set(methods)].sort();
}

test("the servers of one run share a profile, side by side or in turn, and the next run starts afresh", () => {
  const profile = join(folder, "suite.folded");
  const all = 'await Promise.all([use("add", 1n), use("get")]); await use("instructions");';
  assert.deepEqual(runSuite(profile, all), ["add", "get", "instructions"]);
  assert.deepEqual(runSuite(profile, 'await use("get");'), ["get"]);
});

function curl(args, user) {
  const command = ["curl", "--silent", "--noproxy", "*", ...args];
  if (user === undefined) return execFileSync(command[0], command.slice(1), { encoding: "utf8" });
  const become = process.getuid() === 0 ? "runuser" : "sudo";
  return execFileSync(become, ["-u", user, "--", ...command], { encoding: "utf8" });
}

test("/profile gives source only to the server's user on its machine", async (t) => {
  const network = await Network.start([], { TALLY_PROFILE: join(folder, "network.html") });
  t.after(() => network.stop());
  const primes = ({ IDL }) => IDL.Service({ count: IDL.Func([IDL.Nat32], [IDL.Nat32], ["query"]) });
  await (await network.actor(primes, await network.deploy(canisterModule("primes-c-debug")))).count(100);
  const hasSource = (args, user) => {
    const page = curl([...args, `http://127.0.0.1:${network.url.port}/profile`], user);
    assert.match(page, /is_prime/);
    return page.includes("number % divisor");
  };
  assert.equal(hasSource([]), true);
  assert.equal(hasSource(["--header", "Host: 192.0.2.1"]), false);
  assert.equal(hasSource(["--header", "X-Forwarded-For: 192.0.2.1"]), false);
  assert.equal(hasSource([], "nobody"), false);
});

test("another user cannot make the server write a folder", async (t) => {
  const server = await PocketIcServer.start();
  t.after(() => server.stop());
  const request = { subnet_config_set: { application: [{}] }, state_dir: join(folder, "state") };
  const create = ["--json", JSON.stringify(request), `${server.getUrl()}/instances`];
  assert.match(curl(create, "nobody"), /only the user who runs tally-server may name a folder/);
  assert.ok(!readdirSync(folder).includes("state"));
  assert.match(curl(create), /Created/);
  assert.ok(readdirSync(folder).includes("state"));
});
