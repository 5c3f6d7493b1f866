// A profile's files, in the programs that open them. `.ci/run clients` runs this.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import { chromium } from "playwright-core";

const HOSTILE = "</script><b>";
const run = (program, ...words) => execFileSync(program, words, { encoding: "utf8" });

writeFileSync(
  "build/hostile.wat",
  `(module (import "ic0" "msg_reply" (func $reply))
    (func $spin (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
    (func $${HOSTILE} (call $spin (i32.const 1000)))
    (func $other (call $spin (i32.const 3000)))
    (func (export "canister_update go") (call $${HOSTILE}) (call $other) (call $reply)))`,
);
const report = JSON.parse(
  run(
    "build/tally",
    "profile",
    "build/hostile.wat",
    "go",
    "--json",
    "-o",
    "build/hostile.html",
    "-o",
    "build/hostile.pb.gz",
  ),
);

test("the page zooms, searches, and shows a hostile name as text", async (t) => {
  const browser = await chromium.launch({
    executablePath: run("which", "chromium").trim(),
    args: ["--disable-background-networking"],
  });
  t.after(() => browser.close());
  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  await page.goto(`file://${resolve("build/hostile.html")}`);

  const box = page.locator("#flame").getByText(HOSTILE, { exact: true });
  const before = (await box.boundingBox()).width;
  await box.click();
  assert.ok((await box.boundingBox()).width > 3 * before);
  assert.equal(await page.locator("#flame").getByText("other").count(), 0);
  await page.locator("#reset").click();

  await page.locator("#search").fill("script");
  assert.deepEqual(await page.locator("#flame .match").allTextContents(), [HOSTILE]);
  assert.equal(await page.locator("#table tbody tr").count(), 1);
  assert.equal(await page.locator("b", { hasText: /^$/ }).count(), 0);
  assert.deepEqual(errors, []);
});

test("go tool pprof reads the same total", () => {
  const top = run("go", "tool", "pprof", "-top", "build/hostile.pb.gz");
  assert.match(top, new RegExp(`of ${report.instructions} total`));
  assert.match(top, /spin/);
});
