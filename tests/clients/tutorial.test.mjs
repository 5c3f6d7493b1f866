// Runs the tutorial's commands in an icp project, and compares their output with the page. `.ci/run clients` runs this.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";

const folder = mkdtempSync(join(tmpdir(), "tally-tutorial-"));
const icpFolder = join(import.meta.dirname, "node_modules/@icp-sdk/icp-cli-linux-x64/bin");
const env = {
  ...process.env,
  PATH: [resolve("build"), icpFolder, join(folder, "bin"), process.env.PATH].join(":"),
  // With these two icp sends no telemetry and looks for no update.
  DO_NOT_TRACK: "1",
  ICP_CLI_DIST: "custom",
  ICP_HOME: join(folder, "home"),
};
// Node.js gives bash a socket as its input, on which it may read ~/.bashrc and find another cargo.
const run = (commands, cwd = folder) =>
  spawnSync("bash", ["--norc", "-ec", `exec 2>&1\n${commands}`], { cwd, env, encoding: "utf8" });
after(() => rmSync(folder, { recursive: true }));

function writeProject() {
  cpSync("examples/guestbook/src", join(folder, "src"), { recursive: true });
  cpSync("examples/guestbook/service.did", join(folder, "backend.did"));
  // With the examples' versions and their build folder, no dependency is compiled again.
  cpSync("examples/Cargo.lock", join(folder, "Cargo.lock"));
  symlinkSync(resolve("build/cargo"), join(folder, "target"));
  const manifest = readFileSync("examples/guestbook/Cargo.toml", "utf8");
  const header = '[package]\nname = "backend"\nedition = "2024"\n\n';
  writeFileSync(join(folder, "Cargo.toml"), header + manifest.slice(manifest.indexOf("[lib]")));

  // A recipe would need the internet, so these steps do as the one for Rust: compile, and add the interface.
  const addInterface = `
    const { readFileSync, writeFileSync } = require("node:fs");
    const section = Buffer.concat([Buffer.from("\\x19icp:public candid:service"), readFileSync("backend.did")]);
    const start = Buffer.from([0, 0x80 | (section.length % 128), section.length >> 7]);
    const code = readFileSync("target/wasm32-unknown-unknown/release/backend.wasm");
    writeFileSync(process.env.ICP_WASM_OUTPUT_PATH, Buffer.concat([code, start, section]));`;
  writeFileSync(join(folder, "interface.cjs"), addInterface);
  const commands = ["cargo build --release --target wasm32-unknown-unknown", "node interface.cjs"];
  writeManifest(folder, commands);
}

function writeManifest(place, commands) {
  const project = { canisters: [{ name: "backend", build: { steps: [{ type: "script", commands }] } }] };
  writeFileSync(join(place, "icp.yaml"), JSON.stringify(project));
}

/** Neither moc nor mops can be installed here, so the compiler from npm, with its one package, stands in for both. */
function writeMotokoProject() {
  const place = join(folder, "motoko");
  const compile = `node ${resolve("examples/motoko.mjs")} src/main.mo backend 64`;
  cpSync("tests/examples/board/main.mo", join(place, "src/main.mo"));
  writeManifest(place, [compile, 'mv backend.wasm "$ICP_WASM_OUTPUT_PATH"']);
  mkdirSync(join(folder, "bin"));
  writeFileSync(join(folder, "bin/moc"), `#!/bin/sh\n${compile} "$1"\n`, { mode: 0o755 });
  writeFileSync(join(folder, "bin/mops"), "#!/bin/sh\n", { mode: 0o755 });
  return place;
}

function writeTypeScriptProject() {
  const place = join(folder, "typescript");
  cpSync("tests/examples/cart/index.ts", join(place, "src/index.ts"));
  cpSync("examples/package.json", join(place, "package.json"));
  symlinkSync(resolve("examples/node_modules"), join(place, "node_modules"));
  writeFileSync(join(place, "tsconfig.json"), "{}");
  writeFileSync(join(place, "dfx.json"), '{"canisters": {"backend": {"type": "azle", "main": "src/index.ts"}}}');
  const build = `CANISTER_CANDID_PATH=.azle/backend/backend.did npm exec --offline azle build backend`;
  writeFileSync(join(folder, "bin/dfx"), `#!/bin/sh\n${build}\n`, { mode: 0o755 });
  return place;
}

// Counts move a little with the paths that the compiler puts into a module.
const withoutNumbers = (line) =>
  line
    .replace(/\d[\d,.]*/g, "N")
    .replace(/ +/g, " ")
    .trim();

const tutorial = readFileSync("docs/tutorial.md", "utf8");
const [opening, inMotoko, inTypeScript, check] = tutorial.split(/^(?:### In Motoko|### In TypeScript|## Fail CI .*)$/m);
const inRust = opening + check;

/** Gives the last commands. */
function follow(part, place) {
  const blocks = [...part.matchAll(/^```(\w*)\n(.*?)^```$/gms)];
  let printed = [];
  let lastCommands;
  for (const [, language, text] of blocks) {
    if (language === "sh") {
      const { status, stdout } = run(text, place);
      assert.equal(status, 0, text + stdout);
      printed = stdout.split("\n").map(withoutNumbers);
      lastCommands = text;
    } else if (language === "") {
      const missing = text.split("\n").filter((line) => line !== "..." && !printed.includes(withoutNumbers(line)));
      assert.deepEqual(missing, [], printed.join("\n"));
    }
  }
  assert.ok(lastCommands);
  return lastCommands;
}

test("actionlint accepts the tutorial's job for GitHub Actions", () => {
  const [, workflow] = tutorial.match(/^```yaml\n(.*?)^```$/ms);
  const { error, status, stdout, stderr } = spawnSync("actionlint", ["-"], { input: workflow, encoding: "utf8" });
  assert.ifError(error);
  assert.equal(status, 0, stdout + stderr);
});

test("the tutorial leads to the code of a Motoko and of a TypeScript project", () => {
  follow(inMotoko, writeMotokoProject());
  follow(inTypeScript, writeTypeScriptProject());
});

test("the tutorial's commands print what it shows, and its check fails on a slower canister", () => {
  writeProject();
  const lastCommands = follow(inRust, folder);
  const source = join(folder, "src/lib.rs");
  writeFileSync(source, readFileSync(source, "utf8").replace('cfg!(feature = "linear-search")', "true"));
  const { status, stdout } = run(lastCommands);
  assert.equal(status, 1, stdout);
  assert.match(stdout, /regressed/);
  assert.match(stdout, /has_signed|memcmp/);
});
