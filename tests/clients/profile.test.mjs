// A profile's files, in the programs that open them. `.ci/run clients` runs this.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { c, HOSTILE, LONG_NAME, memoryC, ROUTES, SECRET, TRAP_TEXT, wat } from "./profile-subjects.mjs";
import { launchChromium } from "./network.mjs";

const TALLY = resolve("build/tally");
const outside = mkdtempSync(join(tmpdir(), "tally-page-"));
const folder = join(outside, "project");
mkdirSync(folder);
const run = (program, ...words) => execFileSync(program, words, { encoding: "utf8", cwd: folder });
const write = (name, text) => writeFileSync(resolve(folder, name), text, "latin1");
const read = (name) => readFileSync(join(folder, name), "utf8");

/** Writes NAME.html, and gives the report. A trap is no failure here. */
function profile(name, ...words) {
  const options = { encoding: "utf8", cwd: folder };
  const { status, stdout, stderr } = spawnSync(TALLY, ["profile", ...words, "--json", "-o", `${name}.html`], options);
  assert.ok(status === 0 || status === 1, stderr);
  return JSON.parse(stdout);
}

function profileScript(name, ...lines) {
  write(`${name}.tally`, ["install a subject.wat", "install b subject.wat", ...lines].join("\n"));
  run(TALLY, "run", `${name}.tally`, "--profile", `${name}.html`);
}

write("subject.wat", wat());
const work = profile("work", "subject.wat", "work", "-o", "work.pb.gz");
profileScript("several", "call a work", "call a work", "call a work", "call b work", "call a deep");

const browser = await launchChromium();
after(async () => {
  await browser.close();
  rmSync(outside, { recursive: true });
});

/** Opens NAME.html for one test, which fails if the page has an error or asks for anything but itself. */
async function open(t, name, { address = "", ...options } = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
  const url = `file://${folder}/${name}.html`;
  const faults = [];
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => faults.push(error));
  page.on("console", (message) => faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url + address);
  return page;
}

const box = (page, name) => page.locator("#flame").getByText(name, { exact: true });
const row = (page, name) => page.locator("#table tbody tr", { has: page.getByText(name, { exact: true }) });
const sheet = (page, name) => page.locator("#sheets").getByText(name, { exact: true }).click();
const text = (page, selector) => page.locator(selector).innerText();
const texts = (page, selector) => page.locator(selector).allTextContents();
const rowNames = (page) => texts(page, "#table td.name span");
const number = (shown) => Number(shown.replace("−", "-").replaceAll(",", ""));
const figure = (page, holder, label) => text(page, `${holder} dt:text-is("${label}") + dd`);
const count = async (page, holder, label) => number((await figure(page, holder, label)).split(" ")[0]);

async function cell(page, name, heading) {
  const found = row(page, name).locator(`[data-heading="${heading}"]`);
  return number(await found.evaluate((element) => element.firstChild?.textContent ?? "0"));
}

/** The middle of the timeline's message with that label. */
async function messagePlace(page, label, position = 0) {
  const { x, y, width, height } = await page.locator("#timeline").getByText(label).nth(position).boundingBox();
  return [x + width / 2, y + height / 2];
}

async function assertInSight(locator, scroller) {
  const inner = await locator.boundingBox();
  const outer = await locator.page().locator(scroller).boundingBox();
  assert.ok(inner.y >= outer.y && inner.y + inner.height <= outer.y + outer.height, `${inner.y} is out of sight`);
}

test("go tool pprof reads the same total", () => {
  const top = run("go", "tool", "pprof", "-top", "work.pb.gz");
  assert.match(top, new RegExp(`of ${work.instructions} total`));
  assert.match(top, /spin/);
});

test("the page zooms, searches, and shows a hostile name as text", async (t) => {
  const page = await open(t, "work");
  assert.equal(await count(page, "#totals", "Instructions"), work.instructions);
  await page.locator("#search").fill("script");
  assert.deepEqual(await texts(page, "#flame .match"), [HOSTILE]);
  assert.deepEqual(await rowNames(page), [HOSTILE]);

  const before = (await box(page, HOSTILE).boundingBox()).width;
  await box(page, HOSTILE).click();
  assert.ok((await box(page, HOSTILE).boundingBox()).width > 3 * before);
  assert.equal(await box(page, "left").count(), 0);
  assert.equal(await text(page, "#function-name"), HOSTILE);
  assert.equal(await page.locator("b").count(), 0);
  await page.locator("#filters button").click();
  assert.equal(await box(page, "left").count(), 1);
});

test("a message shows its own stacks, not those of all messages of its method", async (t) => {
  const page = await open(t, "several");
  await page.mouse.click(...(await messagePlace(page, "a.work", 0)));
  assert.equal(await box(page, "first_time").count(), 1);
  assert.equal(await cell(page, "add", "Calls"), 4);
  assert.equal(await count(page, "#frame-figures", "Total"), work.instructions);

  await page.mouse.click(...(await messagePlace(page, "a.work", 1)));
  assert.equal(await box(page, "first_time").count(), 0);
  assert.equal(await count(page, "#frame-figures", "Total"), await count(page, "#message-figures", "Instructions"));
  assert.match(await text(page, "#table-note"), /^Only message \d/);
});

test("a row of Methods narrows to all of its messages, by whichever route", async (t) => {
  write("routes.wat", ROUTES);
  profileScript("routes", "install r routes.wat", "call r leaf", "call r relay", "call a work");
  const page = await open(t, "routes");
  await sheet(page, "Methods");
  await row(page, "r.leaf").click();
  await sheet(page, "Functions");
  assert.equal(await cell(page, "in_leaf", "Calls"), 2);
  assert.equal(await row(page, "spin").count(), 0);
  assert.match(await text(page, "#table-note"), /^Only the messages of r\.leaf\./);
});

test("Back undoes a search, a zoom and a search one at a time", async (t) => {
  const page = await open(t, "work");
  await page.locator("#search").pressSequentially("ad");
  await box(page, "left").click();
  await page.locator("#search").pressSequentially("d!");
  await page.goBack();
  assert.deepEqual([await page.locator("#search").inputValue(), await text(page, "#filters")], ["ad", "Zoom: left"]);
  await page.goBack();
  assert.deepEqual([await page.locator("#search").inputValue(), await text(page, "#filters")], ["ad", ""]);
});

test("a row keeps the focus when Enter chooses it", async (t) => {
  const page = await open(t, "several");
  for (const name of ["Messages", "Canisters", "Methods"]) {
    await sheet(page, name);
    await page.locator("#table tbody tr").nth(1).focus();
    await page.keyboard.press("Enter");
    assert.equal(await page.locator("#table tbody tr[aria-current]:focus").count(), 1, name);
    await page.keyboard.press("Escape");
  }
});

test("the search box keeps its room on a phone", async (t) => {
  const page = await open(t, "several", { viewport: { width: 390, height: 800 } });
  await page.locator("#search").fill("add");
  await box(page, "a.work").click();
  assert.match(await text(page, "#matches"), /of the zoom/);
  assert.ok((await page.locator("#search").boundingBox()).width >= 200);
});

test("the table follows the zoom, and says so", async (t) => {
  const page = await open(t, "work");
  assert.equal(await cell(page, "add", "Calls"), 4);
  await box(page, "left").click();
  assert.deepEqual(await rowNames(page), ["spin", "add", "left"]);
  assert.equal(await cell(page, "add", "Calls"), 3);
  assert.equal(await cell(page, "left", "Total"), work.functions.find(({ name }) => name === "left").total);
  assert.match(await text(page, "#table-note"), /^Only the zoom to left\./);
});

test("the address holds the view, for Back, a reload and a copy", async (t) => {
  const page = await open(t, "several");
  const shown = async (page) => [
    await texts(page, "#filters button, #flame div, #table td"),
    await page.locator("#search").inputValue(),
  ];
  const whole = await shown(page);
  await box(page, "left").first().click();
  const zoomed = await shown(page);
  await page.locator("#search").pressSequentially("add");
  const searched = await shown(page);
  assert.notDeepEqual(zoomed, whole);
  assert.notDeepEqual(searched, zoomed);

  assert.deepEqual(await shown(await open(t, "several", { address: new URL(page.url()).hash })), searched);
  await page.reload();
  assert.deepEqual(await shown(page), searched);
  await page.goBack();
  assert.deepEqual(await shown(page), zoomed);
  await page.goBack();
  assert.deepEqual(await shown(page), whole);

  await page.goto(`${page.url().split("#")[0]}#zoom=zz&frame=-1&message=99&first=9&last=2&canister=c&sheet=%&metric=x`);
  assert.deepEqual(await shown(page), whole);
});

test("traps are listed whole with their backtraces, also past the timeline's end", async (t) => {
  profileScript("traps", "repeat 2100", "call a nothing", "end", "repeat 2", "call b fail", "expect reject", "end");
  const page = await open(t, "traps");
  assert.match(await text(page, "#timeline-note"), /The first 2,000 of 2,10\d/);
  assert.match(await text(page, "#trap-list summary"), /b\.fail update, 2 times, first in message 2,10\d/);
  assert.ok((await text(page, "#trap-list pre")).includes(TRAP_TEXT));
  assert.deepEqual((await texts(page, "#trap-list li")).slice(0, 2), ["give_up", "attempt"]);
  assert.equal(await page.locator("img").count(), 0);
});

test("two canisters of one module have a share each, and a filter", async (t) => {
  const page = await open(t, "several");
  assert.equal(await row(page, "add").locator("td.text").innerText(), "a 75.0%, b 25.0%");
  assert.equal(await cell(page, "add", "Calls"), 16);
  await page.locator("#canisters").selectOption("b");
  assert.equal(await cell(page, "add", "Calls"), 4);
  assert.equal(await box(page, "a.work").count(), 0);
  assert.equal(await count(page, "#frame-figures", "Total"), work.instructions);

  await sheet(page, "Canisters");
  assert.equal(await cell(page, "b", "Instructions"), work.instructions);
  assert.equal(
    await cell(page, "a", "Instructions"),
    (await count(page, "#totals", "Instructions")) - work.instructions,
  );
});

test("a narrow window keeps names readable and cells within their card", async (t) => {
  const page = await open(t, "several");
  await row(page, "Handle::insert_recursing").click();
  assert.equal(await text(page, "#function-name"), LONG_NAME);
  for (const width of [768, 360]) {
    await page.setViewportSize({ width, height: 800 });
    await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
    const name = await row(page, "Handle::insert_recursing").locator(".name").boundingBox();
    assert.ok(name.width >= 200 && name.height < 30, `a name has ${name.width} by ${name.height} of ${width}`);
    const beyond = await page.evaluate(() =>
      [...document.querySelectorAll("section :is(td, th, button, input, select, dd, h2, #flame div)")]
        .filter((part) => part.getBoundingClientRect().right > part.closest("section").getBoundingClientRect().right)
        .map((part) => part.outerHTML),
    );
    assert.deepEqual(beyond, []);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
  }
});

test("a drag zooms the timeline in, and a double click zooms it out and changes nothing else", async (t) => {
  const page = await open(t, "several");
  const all = await texts(page, "#timeline .label");
  await page.mouse.move(...(await messagePlace(page, "a.work", 1)));
  await page.mouse.down();
  await page.mouse.move(...(await messagePlace(page, "b.work")));
  await page.mouse.up();
  assert.deepEqual(await texts(page, "#timeline .label"), ["a.work", "a.work", "b.work"]);

  const place = await page.locator("#timeline").boundingBox();
  await page.mouse.click(...(await messagePlace(page, "b.work")));
  assert.deepEqual(await page.locator("#timeline").boundingBox(), place);
  await page.keyboard.press("Escape");
  await page.goBack();
  await page.goBack();
  await page.mouse.dblclick(...(await messagePlace(page, "b.work")));
  assert.deepEqual(await texts(page, "#timeline .label"), all);
  assert.equal(new URL(page.url()).hash, "");
});

test("a search and a zoom scroll a deep stack into sight, and only matches within the zoom count", async (t) => {
  const page = await open(t, "several");
  const current = page.locator("#flame .cursor");
  await page.locator("#search").fill("needle");
  assert.match(await text(page, "#matches"), /^1 of 2 matches/);
  assert.equal(await box(page, "level120").count(), 1);
  await assertInSight(current, "#flame-scroller");
  await page.locator("#search").press("Enter");
  assert.match(await text(page, "#matches"), /^2 of 2 matches/);
  assert.equal(await box(page, "shallow").count(), 1);
  await assertInSight(current, "#flame-scroller");

  await page.locator("#next-match").click();
  await box(page, "level118").click();
  assert.match(await text(page, "#matches"), /^1 match, [\d.]+% of the zoom/);
  await page.locator("#search").fill("");
  await page.reload();
  await assertInSight(box(page, "level118"), "#flame-scroller");
  await assertInSight(box(page, "needle"), "#flame-scroller");
});

test("a row chooses that function alone, with its callers and callees", async (t) => {
  const page = await open(t, "work");
  await row(page, "add").click();
  assert.deepEqual(await texts(page, "#flame .match"), ["add", "add"]);
  assert.equal(await box(page, "B_add").count(), 1);
  assert.deepEqual(await texts(page, "#callers :is(.name span, button > small)"), ["left", "75.0%", "right", "25.0%"]);
  assert.deepEqual(await texts(page, "#callees .name span"), ["spin"]);
  await page.locator("#callers").getByText("right").click();
  assert.deepEqual(await texts(page, "#callees .name span"), ["B_add", "add"]);
});

test("the keyboard reaches a message, a frame and a row", async (t) => {
  const page = await open(t, "several");
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const tabTo = async (selector) => {
    for (let tabs = 0; (await page.locator(`${selector}:focus`).count()) === 0; tabs++) {
      assert.ok(tabs < 30, `Tab does not reach ${selector}`);
      await press("Tab");
    }
  };
  await tabTo("#timeline");
  await press("End", "ArrowLeft");
  assert.match(await text(page, "#message-figures strong"), /b\.work$/);

  await tabTo("#flame-scroller");
  await press("ArrowDown", "ArrowDown", "ArrowDown");
  assert.equal(await text(page, "#frame-figures strong"), "left");
  await press("ArrowRight", "Enter");
  assert.match(await text(page, "#filters"), /Zoom: right/);

  await tabTo("#table tr");
  await press("ArrowDown", "Enter");
  assert.equal(await text(page, "#function-name"), (await rowNames(page))[1]);
});

test("a finger gets the figures of a message, a frame and a row", async (t) => {
  const page = await open(t, "several", { hasTouch: true, isMobile: true, viewport: { width: 768, height: 1024 } });
  await page.touchscreen.tap(...(await messagePlace(page, "b.work")));
  assert.equal(await count(page, "#message-figures", "Instructions"), work.instructions);
  await box(page, "left").tap();
  assert.equal(await count(page, "#frame-figures", "Total"), work.functions.find(({ name }) => name === "left").total);
  await row(page, "add").tap();
  assert.equal(await count(page, "#function-figures", "Calls"), 3);
});

test("a message's tip explains its counter 0, and has its whole trap", async (t) => {
  profile("late", "subject.wat", "touch", "--costs", "ic-2025");
  const page = await open(t, "late");
  await page.mouse.move(...(await messagePlace(page, "touch")));
  const [late, reason] = (await figure(page, "#tip", "Heap pages")).split(", ");
  assert.equal(reason, "charged after the end");
  assert.ok(number(late) > 0);
  assert.equal((await count(page, "#tip", "Counter 0")) + number(late), await count(page, "#tip", "Instructions"));

  profile("trap", "subject.wat", "fail");
  const trapped = await open(t, "trap");
  await trapped.mouse.move(...(await messagePlace(trapped, "fail")));
  assert.ok((await figure(trapped, "#tip", "Trap")).includes(TRAP_TEXT));
});

/** The labels of the flame graph whose contrast is under 4.5, by WCAG's formula. */
function faintLabels() {
  const luminance = (colour) => {
    const [red, green, blue] = colour.match(/[\d.]+/g).map((part) => part / 255);
    const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
    return 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue);
  };
  const isFaint = (label) => {
    const { color, backgroundColor, opacity } = getComputedStyle(label);
    const [dark, light] = [luminance(color), luminance(backgroundColor)].sort((a, b) => a - b);
    return opacity !== "1" || backgroundColor.startsWith("rgba") || (light + 0.05) / (dark + 0.05) < 4.5;
  };
  return [...document.querySelectorAll("#flame div")].filter(isFaint).map((label) => label.textContent);
}

test("labels keep a contrast of 4.5, dimmed or not, light or dark", async (t) => {
  const page = await open(t, "several");
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    assert.deepEqual(await page.evaluate(faintLabels), []);
    await box(page, "right").first().click();
    await page.locator("#search").fill("B_add");
    assert.ok((await texts(page, "#flame .dimmed")).length > 4);
    assert.deepEqual(await page.evaluate(faintLabels), []);
    await page.keyboard.press("Escape");
  }
});

test("the page says which functions first touched how many pages", async (t) => {
  profile("touch", "subject.wat", "touch");
  const page = await open(t, "touch");
  await sheet(page, "Pages");
  assert.deepEqual(await rowNames(page), ["writer", "reader"]);
  assert.equal(await cell(page, "reader", "First accessed"), 2);
  assert.equal(await cell(page, "reader", "First written"), 0);
  assert.equal(await cell(page, "writer", "First written"), 3);
});

test("the page says when stacks were joined", async (t) => {
  profile("recurse", "subject.wat", "recurse");
  const page = await open(t, "recurse");
  assert.match(await text(page, "#notes"), /join/);
  assert.equal(await cell(page, "down", "Calls"), 5001);
});

test("against an old module, the page shows what grew, shrank, came and went", async (t) => {
  write("new.wat", wat(true));
  const { instructions } = profile("against", "new.wat", "work", "--against", "subject.wat");
  const page = await open(t, "against");
  assert.equal(await count(page, "#frame-figures", "Before"), work.instructions);
  assert.equal(await count(page, "#frame-figures", "Change"), instructions - work.instructions);
  assert.equal(
    (await cell(page, "spin", "Self")) + (await cell(page, "B_add", "Self")),
    instructions - work.instructions,
  );
  assert.equal(await cell(page, "old", "Total"), -(await cell(page, "new", "Total")));
  assert.equal(await row(page, "first_time").count(), 0);

  await row(page, "old").click();
  assert.equal(await figure(page, "#function-figures", "Total"), "gone");
  const old = work.functions.find(({ name }) => name === "old");
  assert.equal(await count(page, "#function-figures", "Total before"), old.total);
  assert.deepEqual(await texts(page, "#callees .name span"), ["spin"]);
  await page.keyboard.press("Escape");
  await sheet(page, "Functions");
  await page.locator("#metrics").getByText("Before").click();
  assert.equal(await cell(page, "old", "Total"), old.total);
  assert.equal(await row(page, "new").count(), 0);
  await page.locator("#metrics").getByText("Change").click();

  const redness = async (label) => {
    const found = page.locator("#flame").getByText(label).first();
    const [red, , blue] = (await found.evaluate((label) => getComputedStyle(label).backgroundColor)).match(/\d+/g);
    return red - blue;
  };
  assert.ok((await redness(/^left\s+\+\d/)) > 40);
  assert.ok((await redness(/^new\s+new$/)) > 40);
  assert.ok((await redness(/^B_add\s+−\d/)) < -40);
  assert.ok((await redness(/^old\s+gone$/)) < -40);
  assert.deepEqual(await page.evaluate(faintLabels), []);
});

// The module claims to have lines in files that are no part of the project's source.
const UNRELATED = [join(outside, "other.c"), "../other.c", "link.c", "notes.txt", ".hidden/key.c"];
mkdirSync(join(folder, ".hidden"));
for (const path of ["../other.c", "notes.txt", ".hidden/key.c"]) write(path, SECRET);
symlinkSync("../other.c", join(folder, "link.c"));
write("main.c", c(UNRELATED));
run("clang-16", "--target=wasm32", "-O1", "-gdwarf-4", "-w", "-c", "main.c");
run("clang-16", "--target=wasm32", "-nostdlib", "-Wl,--no-entry", "main.o", "-o", "lines.wasm");
const { lines } = profile("lines", "lines.wasm", "go");

const lineNumber = (comment) =>
  read("main.c")
    .split("\n")
    .findIndex((line) => line.includes(comment)) + 1;
const sourceLine = (page, comment) => page.locator("#source-lines .line", { hasText: comment });
const chosenLine = (page) => text(page, "#source-lines [aria-current] code");

test("the source shows each line's cost, and is linked with the frames and the table", async (t) => {
  const page = await open(t, "lines");
  assert.match(await chosenLine(page), /the hot line/);
  const hot = lines.find(({ file, line }) => file === "main.c" && line === lineNumber("the hot line"));
  assert.equal(number(await sourceLine(page, "the hot line").locator(".self").innerText()), hot.self);

  await box(page, "cool").click();
  assert.match(await chosenLine(page), /the cool line/);
  await assertInSight(sourceLine(page, "the cool line"), "#source-scroller");
  assert.equal(await sourceLine(page, "the idle line").locator(".total").innerText(), "never ran");
  assert.equal(await sourceLine(page, "the cool line").getByText("never ran").count(), 0);

  await page.keyboard.press("Escape");
  await sheet(page, "Lines");
  await row(page, `main.c:${lineNumber("the cool line")}`).click();
  assert.match(await chosenLine(page), /the cool line/);
  await sourceLine(page, "the cool line").locator(".gutter").click();
  assert.deepEqual(await texts(page, "#flame .match"), ["cool"]);
});

const [oldMemory, memory] = [false, true].map((isNew) => {
  write("memory.c", memoryC(isNew));
  const module = isNew ? "memory.wasm" : "old-memory.wasm";
  run("clang-16", "--target=wasm32", "-g", "-w", "-nostdlib", "-Wl,--no-entry", "memory.c", "-o", module);
  return profile("memory", module, "go");
});
const isOnScreen = async (page) => {
  const { y } = await page.locator("#source-lines [aria-current]").boundingBox();
  return y >= 0 && y < page.viewportSize().height;
};

test("a line that is opened from a page's charge carries that charge", async (t) => {
  const page = await open(t, "memory");
  await sheet(page, "Pages");
  const names = await rowNames(page);
  assert.ok(names.length > 2);
  for (const name of names) {
    await row(page, name).click();
    const charges = memory.lines.find(({ file, line }) => name === `${file}:${line}`).page_instructions;
    assert.equal(await cell(page, name, "Charges"), charges);
    assert.equal(number(await text(page, "#source-lines [aria-current] .paged")), charges);
  }
  await sheet(page, "Functions");
  await row(page, "[heap pages]").click();
  assert.match(await chosenLine(page), /the hungry line/);
  assert.equal(await cell(page, "go", "Self"), memory.functions.find(({ name }) => name === "go").self);
});

test("the map draws the pages with what they hold, and kept memory has its lines", async (t) => {
  const page = await open(t, "memory");
  const hungry = page.locator(".run", { has: page.getByText(/^Pages 3–6/) });
  assert.equal(await hungry.locator(".cells i").count(), 4);
  assert.match(await hungry.locator(".holds").innerText(), /^data, static table/);
  const charges = (await texts(page, ".run data")).reduce((sum, shown) => sum + number(shown), 0);
  assert.equal(charges, memory.messages[0].page_instructions);
  await hungry.locator("button").click();
  assert.match(await chosenLine(page), /the hungry line/);
  assert.ok(await isOnScreen(page));

  await sheet(page, "Kept");
  const [leak] = await rowNames(page);
  assert.equal(await cell(page, leak, "Bytes"), 48);
  await row(page, leak).click();
  assert.match(await chosenLine(page), /the leaking line/);
});

test("a search says what it hides of a table", async (t) => {
  const page = await open(t, "memory");
  await page.locator("#search").fill("hungry");
  for (const name of ["Lines", "Pages"]) {
    await sheet(page, name);
    assert.match(await text(page, "#table-note"), /^The search for “hungry” leaves 1 of \d+ rows\./);
  }
});

test("in a comparison, the top saving opens the line that changed", async (t) => {
  const { instructions } = profile("saving", "memory.wasm", "go", "--against", "old-memory.wasm");
  assert.ok(instructions < oldMemory.instructions);
  const page = await open(t, "saving");
  await page.locator("#table tbody tr").first().click();
  assert.match(await chosenLine(page), /the changed line/);
  await row(page, "waste").click();
  assert.equal(await page.locator("#source-lines [aria-current]").count(), 0);
});

test("another canister brings its own file and pages, and a message its own lines", async (t) => {
  profileScript("two", "install m memory.wasm", "install l lines.wasm", "call m go", "call l go", "call m go");
  const page = await open(t, "two");
  await row(page, `main.c:${lineNumber("the cool line")}`).click();
  await page.locator("#canisters").selectOption("m");
  assert.match(await chosenLine(page), /the busy line/);
  await sheet(page, "Pages");
  assert.deepEqual(new Set(await texts(page, "#table [data-heading=Canister]")), new Set(["m"]));

  await page.locator("#timeline").scrollIntoViewIfNeeded();
  await page.mouse.click(...(await messagePlace(page, "m.go")));
  assert.equal(number(await sourceLine(page, "the busy line").locator(".self").innerText()), memory.lines[0].self);
});

test("a line is on the screen after a link or a tap", async (t) => {
  const phone = { hasTouch: true, isMobile: true, viewport: { width: 390, height: 800 } };
  const address = `#file=main.c&line=${lineNumber("the cool line")}`;
  for (const options of [{}, phone]) assert.ok(await isOnScreen(await open(t, "lines", { address, ...options })));
  const page = await open(t, "lines", phone);
  await row(page, `main.c:${lineNumber("the cool line")}`).tap();
  assert.ok(await isOnScreen(page));
});

test("go tool pprof reads the lines", () => {
  profile("pprof", "lines.wasm", "go", "-o", "lines.pb.gz");
  const hot = lines.find(({ file, line }) => file === "main.c" && line === lineNumber("the hot line"));
  const top = run("go", "tool", "pprof", "-top", "-lines", "lines.pb.gz");
  assert.match(top, new RegExp(`^ *${hot.self - hot.page_instructions} .* hot .*main\\.c:${hot.line}$`, "m"));
});

test("a backtrace leads to the line that trapped", async (t) => {
  profile("crash", "lines.wasm", "crash");
  const page = await open(t, "crash", { address: "#file=main.c&line=1" });
  await page
    .locator("#trap-list")
    .getByText(`main.c:${lineNumber("the trapping line")}`)
    .click();
  assert.match(await chosenLine(page), /the trapping line/);
});

test("source stays text, and the page says that it holds it", async (t) => {
  const page = await open(t, "lines");
  assert.equal(await page.locator("#source-lines code").first().textContent(), read("main.c").split("\n")[0]);
  assert.equal(await page.locator("b, img").count(), 0);
  assert.match(await text(page, "#notes"), /holds your source code: main\.c\./);
});

test("a path inside a module gets no unrelated file into the page", () => {
  for (const name of ["other.c", "link.c", "notes.txt", "key.c"]) assert.ok(read("lines.html").includes(name), name);
  assert.ok(read("lines.html").includes("the hot line"));
  assert.ok(!read("lines.html").includes(SECRET));
});

test("--no-source leaves the source out, and keeps the lines' costs", async (t) => {
  profile("bare", "lines.wasm", "go", "--no-source");
  assert.ok(!read("bare.html").includes("the hot line"));
  const page = await open(t, "bare");
  assert.equal(await page.getByText("holds your source").count(), 0);
  assert.equal(number(await text(page, "#source-lines [aria-current] .number")), lineNumber("the hot line"));
});
