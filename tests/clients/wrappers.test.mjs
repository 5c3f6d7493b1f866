// tally bench and tally profile around suites that know nothing of tally. `.ci/run clients` runs this.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";

/** How often each gate is tried on either module. */
const TRIES = Number(process.env.TALLY_GATE_TRIES ?? 1);
const folder = mkdtempSync(join(tmpdir(), "tally-wrappers-"));
after(() => rmSync(folder, { recursive: true }));
copyFileSync("build/canisters/subject.wasm", join(folder, "subject.wasm"));

const { POCKET_IC_BIN, NODE_TEST_CONTEXT, ...inherited } = process.env;
const env = {
  ...inherited,
  COUNTERS_WASM: join(folder, "counters.wasm"),
  DO_NOT_TRACK: "1",
  ICP_CLI_DIST: "custom",
  ICP_HOME: join(folder, "home"),
  PATH: `${resolve("tests/clients/node_modules/@icp-sdk/icp-cli-linux-x64/bin")}:${process.env.PATH}`,
};
const tally = (...words) => spawnSync(resolve("build/tally"), words, { cwd: folder, env, encoding: "utf8" });

function buildCounters(rounds) {
  const input = readFileSync("examples/counters-wat/counters.wat", "utf8").replace("62500", rounds);
  execFileSync("wat2wasm", ["--debug-names", "-", "-o", env.COUNTERS_WASM], { input });
}

function expectGate(command, rows) {
  const bench = (status, ...flags) => {
    const ran = tally("bench", ...flags, "--", ...command);
    assert.equal(ran.status, status, ran.stdout + ran.stderr);
    return ran.stdout;
  };
  buildCounters(62_500);
  const table = bench(0, "--persist");
  for (const row of rows) assert.ok(table.includes(`  ${row}\n`), `${row} is not in ${table}`);
  assert.doesNotMatch(table, /canister with|proxy/);
  for (let tried = 0; tried < TRIES; tried++) {
    buildCounters(62_500);
    bench(0);
    buildCounters(66_000);
    assert.match(bench(1, "--format", "markdown"), /^\| Method [\s\S]*^- counters\.for\\_update: \+168,000 in work$/m);
  }
}

test("the gate holds on a JavaScript suite with parallel workers", () => {
  const sample = (file) => resolve("tests/clients/sample", file);
  const runner = ["node", "--test", "--test-concurrency=2", `--test-global-setup=${sample("setup.mjs")}`];
  const rows = ["counters.for_composite_query", "subject.[install]", "subject.[upgrade]", "subject.add", "subject.get"];
  expectGate([...runner, sample("counters.mjs"), sample("subject.mjs")], rows);
});

test("the gate holds on a Rust suite", () => {
  // Cargo takes its settings from the working folder.
  const suite = 'cd "$0" && cargo test --quiet --locked --manifest-path tests/clients/suite/Cargo.toml costs::';
  expectGate(["sh", "-c", suite, process.cwd()], ["counters.for_update", "subject.[upgrade]", "subject.add"]);
});

test("the gate holds on a script that uses icp, whose names its canisters have", () => {
  const canister = (name, path) => ({ name, build: { steps: [{ type: "pre-built", path }] } });
  const project = {
    canisters: [
      canister("counters", "counters.wasm"),
      canister("left", "subject.wasm"),
      canister("right", "subject.wasm"),
    ],
    networks: [{ name: "local", mode: "managed", gateway: { port: 0 } }],
  };
  writeFileSync(join(folder, "icp.yaml"), JSON.stringify(project));
  const script = `icp network start --background; icp deploy; icp canister call counters for_update '()'
    icp canister call left add '(7 : nat64)'; icp canister call right get '()' --query; icp network stop`;
  expectGate(["sh", "-ec", script], ["left.[install]", "left.add", "right.[install]", "right.get"]);
});

test("the manual's lines for Rust and Python are those that the tests run", () => {
  const manual = readFileSync("docs/suites.md", "utf8");
  for (const [language, file] of Object.entries({ rust: "suite/costs.rs", python: "test_pocket_ic.py" })) {
    const [, lines] = manual.match(new RegExp(`^\`\`\`${language}\\n([^\`]*)`, "m"));
    assert.ok(readFileSync(join("tests/clients", file), "utf8").includes(lines), file);
  }
});
