// The HTTP gateway, in Chromium, with a canister that the makers' library certifies. `.ci/run clients` runs this.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { buildSync } from "esbuild";
import { canisterModule, Network, launchChromium } from "./network.mjs";

const network = await Network.start();
const browser = await launchChromium();
after(() => Promise.all([browser.close(), network.stop()]));

const siteInterface = ({ IDL }) => IDL.Service({ put: IDL.Func([IDL.Text, IDL.Text, IDL.Vec(IDL.Nat8)], [], []) });

async function deploySite(files) {
  const id = await network.deploy(canisterModule("site"));
  const actor = await network.actor(siteInterface, id);
  for (const [path, [type, text]] of Object.entries(files)) await actor.put(path, type, Buffer.from(text));
  return id;
}

const backend = await network.deploy(canisterModule("subject"));
const program = `
  import { Actor, HttpAgent } from "@icp-sdk/core/agent";
  import { subjectInterface } from "./subject.mjs";
  const agent = await HttpAgent.create({ host: location.origin, shouldFetchRootKey: true });
  const actor = Actor.createActor(subjectInterface, { agent, canisterId: "${backend}" });
  document.querySelector("button").onclick = async () => {
    await actor.add(5n);
    document.querySelector("output").textContent = await actor.get();
  };
  document.querySelector("button").disabled = false;`;
const stdin = { contents: program, resolveDir: import.meta.dirname };
const script = buildSync({ stdin, bundle: true, format: "esm", write: false }).outputFiles[0].text;
// The makers' library serves a file of over 2,000,000 bytes in ranges.
const LARGE = "0123456789".repeat(205_000);
const site = await deploySite({
  "index.html": [
    "text/html",
    '<button disabled>Add</button><output></output><script type="module" src="/app.js"></script>',
  ],
  "app.js": ["text/javascript", script],
  "streamed.txt": ["text/plain", "in four parts"],
  "a@b/c.txt": ["text/plain", "encoded"],
  "large.txt": ["text/plain", LARGE],
});
const origin = (id, raw = "") => `http://${id}.${raw}localhost:${network.url.port}`;

async function open(t, url) {
  const page = await browser.newPage();
  t.after(() => page.close());
  page.setDefaultTimeout(20_000);
  await page.goto(url);
  return page;
}

/** Gives the status and the text, or "blocked" if the browser keeps the response from the page. */
const fetchIn = (page, url, options = {}) =>
  page.evaluate(
    ([url, options]) =>
      fetch(url, options).then(
        async (response) => `${response.status} ${await response.text()}`,
        () => "blocked",
      ),
    [url, options],
  );

test("a certified page loads, and calls a backend", async (t) => {
  const page = await open(t, origin(site));
  await page.click("button");
  await page.waitForSelector("output:not(:empty)");
  assert.equal(await page.textContent("output"), "5");
});

test("fallbacks, redirects, streams, ranges and encoded paths verify", async (t) => {
  const page = await open(t, `${origin(site)}/old`);
  assert.equal(page.url(), `${origin(site)}/index.html`);
  assert.match(await fetchIn(page, "/some/route/"), /^200 <button/);
  assert.equal(await fetchIn(page, "/streamed.txt"), "200 in four parts");
  assert.equal(await fetchIn(page, "/a%40b/c.txt"), "200 encoded");
  assert.ok((await fetchIn(page, "/large.txt")) === `200 ${LARGE}`);
  assert.equal(await fetchIn(page, "/?upgrade", { method: "POST", body: "hi" }), "200 visit 1: POST hi");
});

test("a wrongly certified response is refused, except on the raw host", async (t) => {
  const page = await open(t, origin(site));
  const causes = {
    body: /not those that are certified/,
    status: /not those that are certified/,
    header: /not those that are certified/,
    fallback: /more specific/,
    nothing: /no IC-Certificate header/,
  };
  for (const [what, cause] of Object.entries(causes)) {
    const answer = await fetchIn(page, `/app.js?forge=${what}`);
    assert.match(answer, /^503 Response verification failed/);
    assert.match(answer, cause);
  }
  assert.match(await fetchIn(page, "/app.js", { method: "POST" }), /^503 .*for this request/);
  const raw = await open(t, `${origin(site, "raw.")}/index.html?forge=body`);
  assert.match(await raw.textContent("body"), /forged/);
});

test("a canister's page reads another canister's, as on the network, and not the gateway's", async (t) => {
  const other = await deploySite({ "index.html": ["text/html", "<p>another"] });
  const page = await open(t, `${network.url}?canisterId=${other}`);
  assert.equal(new URL(page.url()).origin, origin(other));
  for (const url of [network.url.href, `${network.url}profile`]) {
    assert.equal(await fetchIn(page, url), "blocked");
  }
  for (const url of [origin(site), `${network.url}?canisterId=${site}`]) {
    assert.match(await fetchIn(page, url), /^200 /);
    // This header makes the browser ask first, and the canister knows nothing of that.
    assert.match(await fetchIn(page, url, { headers: { "X-Requested-With": "test" } }), /^200 /);
  }
  assert.match(await fetchIn(page, `${network.url}api/v2/status`), /^200 /);
});
