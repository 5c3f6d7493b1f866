// The stand-in for Internet Identity, in Chromium, under today's auth client and the one before its change of protocol.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { buildSync } from "esbuild";
import { canisterModule, Network, launchChromium } from "./network.mjs";

const network = await Network.start();
const backend = await network.deploy(canisterModule("subject"));
const browser = await launchChromium();

/** Its button signs in with the options in the address, and shows whom the backend then takes the caller for. */
const program = `
  import { AuthClient as Today } from "@icp-sdk/auth/client";
  import { AuthClient as Previous } from "previous-auth/client";
  import { Actor, HttpAgent } from "@icp-sdk/core/agent";
  import { Principal } from "@icp-sdk/core/principal";
  import { subjectInterface } from "./subject.mjs";
  const { client, target, ...options } = Object.fromEntries(new URLSearchParams(location.search));
  options.identityProvider ??= "http://id.ai.localhost:${network.url.port}/authorize";
  const auth = client === "today" ? new Today(options) : await Previous.create();
  const signIn = () => client === "today"
    ? auth.signIn({ targets: target && [Principal.fromText(target)] })
    : new Promise((onSuccess, onError) => auth.login({ ...options, onSuccess, onError }));
  async function whoami() {
    await signIn();
    const identity = await auth.getIdentity();
    const agent = await HttpAgent.create({ host: "${network.url}", identity, shouldFetchRootKey: true, retryTimes: 0 });
    const actor = Actor.createActor(subjectInterface, { agent, canisterId: "${backend}" });
    await actor.add(1n);
    return actor.whoami();
  }
  const button = document.querySelector("button");
  const show = (outcome) => document.querySelector("output").textContent = outcome;
  button.onclick = () => whoami().then(show, (error) => show("failed: " + error));
  button.disabled = false;`;
const stdin = { contents: program, resolveDir: import.meta.dirname };
const script = buildSync({ stdin, bundle: true, format: "esm", write: false }).outputFiles[0].text;

const site = (name) => `http://${name}.localhost:${developmentServer.address().port}`;
const developmentServer = createServer(({ url }, response) => {
  const [type, body] = {
    "/app.js": ["text/javascript", script],
    "/.well-known/ii-alternative-origins": [
      "application/json",
      JSON.stringify({ alternativeOrigins: [site("alias")] }),
    ],
  }[url] ?? ["text/html", '<button disabled>Go</button><output></output><script type="module" src="/app.js"></script>'];
  response.writeHead(200, { "content-type": type, "access-control-allow-origin": "*" }).end(body);
}).listen(0, "127.0.0.1");
await once(developmentServer, "listening");
after(() => Promise.all([browser.close(), network.stop(), developmentServer.close()]));

/** `choose` acts on the sign-in page. Gives what the site then shows. */
async function signIn(name, options, choose) {
  const page = await browser.newPage();
  try {
    page.setDefaultTimeout(20_000);
    await page.goto(`${site(name)}/?${new URLSearchParams(options)}`);
    const [popup] = await Promise.all([page.waitForEvent("popup"), page.click("button")]);
    // The site may close the window before a click on it has been confirmed.
    await choose(popup).catch((error) =>
      assert.ok(popup.isClosed() && !(error instanceof assert.AssertionError), error),
    );
    return await page.locator("output:not(:empty)").textContent();
  } finally {
    await page.close();
  }
}
const as = (user) => (popup) => popup.click(`#users button:has-text("${user}")`);

test("both clients sign in, with one principal for each user and site", async () => {
  let shown;
  const alice = await signIn("shop", { client: "today" }, async (popup) => {
    shown = await popup.textContent("#users code");
    assert.match(await popup.textContent("body"), /not Internet Identity/);
    await popup.keyboard.press("Enter");
  });
  assert.equal(alice, shown);
  const identityProvider = `http://rdmx6-jaaaa-aaaaa-aaadq-cai.localhost:${network.url.port}`;
  assert.equal(await signIn("shop", { client: "previous", identityProvider }, as("alice")), alice);

  const typed = async (popup) => {
    await popup.fill("#name", "<b>dave");
    await popup.press("#name", "Enter");
  };
  const others = [
    await signIn("shop", { client: "today" }, typed),
    await signIn("bank", { client: "today" }, as("alice")),
  ];
  for (const other of others) assert.match(other, /^[a-z2-7-]{63}$/);
  assert.equal(new Set([alice, ...others]).size, 3);

  const derivationOrigin = site("shop");
  assert.equal(await signIn("alias", { client: "today", derivationOrigin }, as("alice")), alice);
  assert.match(await signIn("bank", { client: "previous", derivationOrigin }, async () => {}), /does not list/);
});

test("a delegation holds only for its targets, and a user may cancel", async () => {
  assert.match(await signIn("shop", { client: "today", target: `${backend}` }, as("bob")), /^[a-z2-7-]{63}$/);
  assert.match(await signIn("shop", { client: "today", target: "aaaaa-aa" }, as("bob")), /^failed: .*target/s);
  for (const client of ["today", "previous"]) {
    assert.match(await signIn("shop", { client }, (popup) => popup.click("#cancel")), /^failed: .*UserInterrupt/);
  }
});
