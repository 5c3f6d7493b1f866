// The network's page, in Chromium. `.ci/run clients` runs this. With SCREENSHOTS=FOLDER it leaves pictures there.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { Ed25519KeyIdentity } from "@icp-sdk/core/identity";
import { canisterModule, eventually, Network, launchChromium } from "./network.mjs";
import { subjectInterface } from "./subject.mjs";

const MARKUP = "<img src=x onerror=alert(1)>";
// Its timer fires in every round. `spin` runs until it reaches the limit.
const BUSY = `(module
  (import "ic0" "global_timer_set" (func $timer (param i64) (result i64))) (import "ic0" "trap" (func $trap (param i32 i32)))
  (import "ic0" "debug_print" (func $print (param i32 i32))) (memory 1) (data (i32.const 0) "${MARKUP}")
  (func (export "canister_init") (export "canister_global_timer") (drop (call $timer (i64.const 1))))
  (func (export "canister_update spin") (loop (br 0)))
  (func (export "canister_update ${MARKUP.replaceAll(" ", "/")}")
    (call $print (i32.const 0) (i32.const ${MARKUP.length})) (call $trap (i32.const 0) (i32.const ${MARKUP.length}))))`;

const network = await Network.start();
const browser = await launchChromium();
after(() => Promise.all([browser.close(), network.stop()]));

const [shop, ledger] = [
  await network.deploy(canisterModule("subject")),
  await network.deploy(canisterModule("subject")),
];
const busyModule = execFileSync("wat2wasm", ["-", "--output=-"], { input: BUSY });
const busy = await network.deploy(busyModule);
const alice = Ed25519KeyIdentity.generate();
const actor = await network.actor(subjectInterface, shop, { identity: alice });
const agent = await network.agent();
const send = (id, methodName) => agent.call(id, { methodName, arg: new Uint8Array() });
const number = (text) => Number(text.replaceAll(",", ""));

async function open(t, options = {}, { url } = network) {
  const context = await browser.newContext(options);
  const page = await context.newPage();
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => request.url().startsWith(url.href) || complaints.push(request.url()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(complaints, []);
  });
  context.setDefaultTimeout(20_000);
  await page.goto(url.href);
  await page.waitForSelector("#canisters tbody tr");
  return page;
}

const rowsOf = (page, text = "") => page.locator("#calls > details", { hasText: text });

async function openRow(page, text) {
  const row = rowsOf(page, text).first();
  await row.locator("summary").click();
  await row.locator(".opened").waitFor();
  return row;
}

test("a call appears by itself, opens into its executions, and leads to its own profile", async (t) => {
  const page = await open(t);
  await actor.add_to(ledger, 41n);
  const row = await openRow(page, ".add_to");
  const text = await row.innerText();
  for (const part of [
    `${alice.getPrincipal()}`,
    `(principal "${ledger}", 41 : nat64)`,
    "(41 : nat64)",
    "the count is 41",
  ])
    assert.ok(text.includes(part), `${part} is not in ${text}`);

  const trace = await row
    .locator(".trace tbody tr:not(.remarks)")
    .evaluateAll((all) => all.map(({ cells }) => [...cells].map((cell) => cell.textContent)));
  assert.deepEqual(
    trace.map(([what]) => what.replace(/ \S+\./, " ")),
    ["update add_to", "update add", "reply_callback of add_to"],
  );
  const column = (at) => trace.map((cells) => number(cells[at]));
  const sum = (at) => column(at).reduce((total, each) => total + each);
  assert.equal(column(2)[2], column(1)[0] + column(1)[2]);
  assert.equal(number(await row.locator(".instructions").innerText()), sum(1));
  assert.equal(number(await row.locator(".cycles").innerText()), sum(4));

  const [profile] = await Promise.all([
    page.context().waitForEvent("page"),
    row.getByText("Profile this call").click(),
  ]);
  await profile.waitForSelector("#flame > *");
  assert.ok((await profile.innerText("#totals")).includes(sum(1).toLocaleString("en-US")));
  assert.match(await profile.innerText("#flame"), /add_to/);
});

test("a trap has its text and its backtrace, a refusal its cause, and a canister's text stays text", async (t) => {
  const page = await open(t);
  await assert.rejects(actor.fail());
  assert.match(await (await openRow(page, ".fail")).innerText(), /trapped.*on purpose.*at subject::fail/s);

  const sign = async () => new Uint8Array(64);
  const forger = Object.assign(Ed25519KeyIdentity.generate(), { sign });
  await assert.rejects((await network.actor(subjectInterface, shop, { identity: forger })).instructions());
  assert.match(await (await openRow(page, ".instructions")).innerText(), /refused.*signature/is);

  await send(busy, MARKUP.replaceAll(" ", "/"));
  assert.ok((await (await openRow(page, "onerror")).locator(".prints").innerText()).includes(MARKUP));
  assert.equal(await page.locator("img").count(), 0);
});

test("after 500 calls beside a fast timer, the filters and the keyboard find the failures, at any width", async (t) => {
  const page = await open(t, { viewport: { width: 1280, height: 900 } });
  await Promise.all(Array.from({ length: 500 }, () => send(ledger, "instructions")));
  await actor.add_to(ledger, 1n);
  await assert.rejects(actor.fail());
  await eventually(async () => (await rowsOf(page).first().innerText()).includes(".fail"));
  assert.equal(await rowsOf(page, "canister_global_timer").count(), 0);
  await page.click("#more");
  await page.click("#more");
  assert.equal(await rowsOf(page, ".instructions").filter({ hasText: "replied" }).count(), 500);

  await page.keyboard.press("/");
  await page.keyboard.type("ADD");
  assert.equal(await rowsOf(page).count(), 2);
  await page.fill("#by-method", "");
  await page.selectOption("#by-outcome", "failed");
  assert.equal(await rowsOf(page).count(), 4);
  await page.selectOption("#by-canister", `${busy}`);
  assert.equal(await rowsOf(page).count(), 1);
  await page.selectOption("#by-outcome", "");
  await page.check("#timers");
  assert.ok((await rowsOf(page, "canister_global_timer").count()) > 1);
  await page.uncheck("#timers");
  await page.selectOption("#by-canister", "");

  await page.focus("#helpers");
  for (const key of ["Tab", "Enter", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await eventually(async () => (await page.locator(".trace").count()) === 2);
  // New calls leave the reader's place and focus alone.
  const place = () => page.evaluate(() => Math.round(document.activeElement.getBoundingClientRect().top));
  const before = await place();
  await actor.get();
  await rowsOf(page, ".get").waitFor({ state: "attached" });
  assert.equal(await place(), before);
  await page.click("#newer");
  await page.waitForSelector("#newer", { state: "hidden" });

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  for (const [width, colorScheme] of [
    [1280, "light"],
    [720, "dark"],
    [360, "light"],
  ]) {
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ colorScheme });
    assert.equal((await background()) === light, colorScheme === "light");
    const rights = await page.$$eval("[data-heading]", (all) => all.map((each) => each.getBoundingClientRect().right));
    assert.ok(Math.max(...rights) <= width, `a figure is off a screen of ${width} pixels`);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/network-${width}.png` });
  }
});

test("while a long call runs, the page loads, and shows that call and those that wait for it", async (t) => {
  const own = await Network.start();
  const id = await own.deploy(busyModule);
  const page = await open(t, {}, own);
  const sender = await own.agent();
  const sendUnanswered = (methodName) => sender.call(id, { methodName, arg: new Uint8Array() }).catch(() => {});
  sendUnanswered("spin");
  await page.locator("#activity", { hasText: /Running update .*spin: [\d,]+ instructions/ }).waitFor();
  sendUnanswered("behind");
  await page.reload();
  await rowsOf(page, /behind.*waiting/).waitFor();
  assert.match(await rowsOf(page, ".spin").innerText(), /running/);
  await own.stop();
  await page.locator("#activity", { hasText: "does not answer" }).waitFor();
});
