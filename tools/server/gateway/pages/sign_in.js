// The stand-in for Internet Identity. It speaks both protocols of the auth clients: JSON-RPC by ICRC-29 and ICRC-34,
// and the messages `authorize-*` that came before. The server holds the keys.

/** @typedef {{ origin: string, derivationOrigin?: string, key: string, lifetime?: string, targets?: string[] }} Wish */
/** @typedef {{ principal: string, publicKey: string, signature: string, expiration: string }} Grant */

const NAMED_USERS = ["alice", "bob", "carol"];
const ACTION_ABORTED = 3001;
const GENERIC_ERROR = 1000;
const NOT_SUPPORTED = 2000;

class Cancelled extends Error {}

const element = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const toBase64 = (/** @type {ArrayBuffer} */ bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes)));
const fromBase64 = (/** @type {string} */ text) => Uint8Array.from(atob(text), (each) => each.charCodeAt(0));

/** @returns {Promise<Grant>} */
async function askServer(/** @type {object} */ request) {
  const response = await fetch("/delegation", { method: "POST", body: JSON.stringify(request) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** A site may take another's principals only if that one lists it, as under Internet Identity. */
async function siteOf(/** @type {Wish} */ { origin, derivationOrigin }) {
  if (!derivationOrigin || new URL(derivationOrigin).origin === origin) return origin;
  const list = new URL("/.well-known/ii-alternative-origins", derivationOrigin);
  const listed = await fetch(list, { redirect: "error" })
    .then((response) => response.json())
    .catch(() => null);
  if (Array.isArray(listed?.alternativeOrigins) && listed.alternativeOrigins.includes(origin)) return list.origin;
  throw new Error(`${list} does not list ${origin} among its alternativeOrigins`);
}

/** @returns {Promise<string>} */
async function chooseUser(/** @type {string} */ site) {
  const known = await Promise.all(NAMED_USERS.map((user) => askServer({ user, site })));
  element("#status").textContent = `Sign in to ${site} as:`;
  element("main").hidden = false;
  return new Promise((resolve, reject) => {
    const buttons = NAMED_USERS.map((user, position) => {
      const button = Object.assign(document.createElement("button"), { onclick: () => resolve(user) });
      button.append(user, Object.assign(document.createElement("code"), { textContent: known[position].principal }));
      return button;
    });
    element("#users").replaceChildren(...buttons);
    buttons[0].focus();
    element("form").onsubmit = (event) => {
      event.preventDefault();
      resolve(/** @type {HTMLInputElement} */ (element("#name")).value.trim());
    };
    element("#cancel").onclick = () => reject(new Cancelled("UserInterrupt"));
  });
}

async function grant(/** @type {Wish} */ wish) {
  try {
    const site = await siteOf(wish);
    const { key, lifetime, targets } = wish;
    const granted = await askServer({ user: await chooseUser(site), site, key, lifetime, targets });
    element("#status").textContent = `Signed in as ${granted.principal}.`;
    return granted;
  } catch (error) {
    element("#status").textContent = `Not signed in. ${error instanceof Cancelled ? "" : error}`;
    throw error;
  } finally {
    element("main").hidden = true;
  }
}

/** Gives the `result` or the `error` of a JSON-RPC response. */
async function answerRequest(/** @type {MessageEvent} */ { origin, data: { method, params } }) {
  if (method === "icrc29_status") return { result: "ready" };
  if (method === "icrc25_supported_standards") {
    const url = "https://github.com/dfinity/wg-identity-authentication";
    return { result: { supportedStandards: ["ICRC-25", "ICRC-29", "ICRC-34"].map((name) => ({ name, url })) } };
  }
  if (method === "icrc25_permissions" || method === "icrc25_request_permissions")
    return { result: { scopes: [{ scope: { method: "icrc34_delegation" }, state: "granted" }] } };
  if (method !== "icrc34_delegation")
    return { error: { code: NOT_SUPPORTED, message: `tally's stand-in for Internet Identity has no ${method}` } };
  try {
    const { publicKey: key, maxTimeToLive: lifetime, targets, icrc95DerivationOrigin: derivationOrigin } = params;
    const { publicKey, signature, expiration } = await grant({ origin, derivationOrigin, key, lifetime, targets });
    const delegation = { pubkey: key, expiration, targets };
    return { result: { publicKey, signerDelegation: [{ delegation, signature }] } };
  } catch (error) {
    return { error: { code: error instanceof Cancelled ? ACTION_ABORTED : GENERIC_ERROR, message: `${error}` } };
  }
}

async function answerOlderClient(/** @type {MessageEvent} */ { origin, data }) {
  try {
    const key = toBase64(data.sessionPublicKey);
    const lifetime = data.maxTimeToLive?.toString();
    const granted = await grant({ origin, derivationOrigin: data.derivationOrigin, key, lifetime });
    const delegation = { pubkey: fromBase64(key), expiration: BigInt(granted.expiration) };
    return {
      kind: "authorize-client-success",
      delegations: [{ delegation, signature: fromBase64(granted.signature) }],
      userPublicKey: fromBase64(granted.publicKey),
      authnMethod: "passkey",
    };
  } catch (error) {
    return { kind: "authorize-client-failure", text: /** @type {Error} */ (error).message };
  }
}

addEventListener("message", async (event) => {
  if (event.source !== opener || event.origin === "null") return;
  if (event.data?.jsonrpc === "2.0" && event.data.id !== undefined) {
    opener.postMessage({ jsonrpc: "2.0", id: event.data.id, ...(await answerRequest(event)) }, event.origin);
  } else if (event.data?.kind === "authorize-client") {
    opener.postMessage(await answerOlderClient(event), event.origin);
  }
});
if (location.hash === "#authorize") opener?.postMessage({ kind: "authorize-ready" }, "*");
