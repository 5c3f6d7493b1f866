// The outcalls of the newest `ic-cdk-management-canister`, with nothing set. `.ci/run clients` runs this.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { canisterModule, Network } from "./network.mjs";
import { subjectInterface } from "./subject.mjs";

const ALL_FOUR = ["hello", "hello", "hello", "hello"];

test("all four kinds succeed on the command line, for a small part of what the old pricing takes", () => {
  const input = `install c build/canisters/subject.wasm
    http https://example.test/* 200 hello
    call c fetch_each_way ("https://example.test/a")`;
  const call = JSON.parse(execFileSync("build/tally", ["run", "--json"], { input }));
  assert.deepEqual(call.reply.match(/hello/g), ALL_FOUR);
  assert.ok(call.cycles_by_cause.outcalls > 100e6 && call.cycles_by_cause.outcalls < 200e6, call.cycles_by_cause);
});

test("all four kinds succeed on the local network", async (t) => {
  const site = createServer((_request, response) => response.end("hello")).listen(0, "127.0.0.1");
  await once(site, "listening");
  const network = await Network.start(["--allow-outcalls"]);
  t.after(() => Promise.all([network.stop(), site.close()]));
  const subject = await network.actor(subjectInterface, await network.deploy(canisterModule("subject")));
  assert.deepEqual(await subject.fetch_each_way(`http://127.0.0.1:${site.address().port}/`), ALL_FOUR);
});
