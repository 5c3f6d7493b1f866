// What the server says of the network, and the names that the page gives to principals.
// Cycles come as text, since they may not fit a number.

/**
 * @typedef {object} Call
 * @property {number} number
 * @property {number} time In milliseconds since 1970.
 * @property {"update" | "query" | "task"} kind
 * @property {"calls" | "timers" | "helpers"} group
 * @property {"waiting" | "running" | "replied" | "rejected" | "trapped" | "refused" | "ran"} outcome
 * @property {boolean} isPartial
 * @property {boolean} hasFailed
 * @property {string} caller
 * @property {[id: string, name: string, method: string][]} methods The first is the one that was called.
 * @property {number} executions
 * @property {number} traps
 * @property {number} instructions
 * @property {string} cycles
 * @property {string} cause
 * @property {boolean} hasProfile
 *
 * @typedef {object} Changes
 * @property {string} log It is another after a restart.
 * @property {number} version
 * @property {Call[]} changed
 * @property {[first: number, last: number][]} kept Runs of numbers. Empty if the version is the one that was asked about.
 * @property {{canister: string, entry: string, method: string, instructions: number} | null} running
 *
 * @typedef {object} Execution
 * @property {number} depth
 * @property {string} canister
 * @property {string} method
 * @property {string} entry
 * @property {number} counter0
 * @property {number} counter1
 * @property {number} pages
 * @property {string} cycles
 * @property {string} shareOfLimit
 * @property {string} attached
 * @property {string} refunded
 * @property {string} givenReject
 * @property {string[]} prints
 * @property {string} trap
 * @property {string} backtrace
 *
 * @typedef {{text: string, note: string}} Payload
 *
 * @typedef {object} CallDetails
 * @property {boolean} showsData
 * @property {Execution[]} executions
 * @property {number} omitted
 * @property {string} errorCode
 * @property {string} error
 * @property {Payload | null} argument
 * @property {Payload | null} reply
 *
 * @typedef {object} Canister
 * @property {string} id
 * @property {string} name
 * @property {boolean} isHelper
 * @property {string} status
 * @property {boolean} hasSite
 * @property {number} heap
 * @property {number} stable
 * @property {string} cycles
 *
 * @typedef {object} Canisters
 * @property {Canister[]} canisters
 * @property {number} omitted
 * @property {string | null} candidUi
 * @property {string} authority
 * @property {string} costs
 * @property {boolean} hasProfile
 */

const OWN_PREFIX = "/_/tally/";
const MANAGEMENT = "aaaaa-aa";
const WELL_KNOWN = new Map([
  [MANAGEMENT, "management"],
  ["2vxsx-fae", "anonymous"],
  ["ryjl3-tyaaa-aaaaa-aaaba-cai", "ICP ledger"],
  ["um5iw-rqaaa-aaaaq-qaaba-cai", "cycles ledger"],
  ["rkp4c-7iaaa-aaaaa-aaaca-cai", "cycles minting"],
  ["rdmx6-jaaaa-aaaaa-aaadq-cai", "Internet Identity"],
  ["uqzsh-gqaaa-aaaaq-qaada-cai", "Internet Identity's pages"],
]);

/** @type {Map<string, string>} */
const names = new Map();
/** It rises when a name is learnt, since earlier rows then need it too. */
let namesVersion = 0;

/** @type {(id: string, name: string) => void} */
function learnName(id, name) {
  if (name === "" || names.get(id) === name) return;
  names.set(id, name);
  namesVersion++;
}

/** @param {string} id */
const nameOf = (id) => names.get(id) ?? WELL_KNOWN.get(id) ?? id.slice(0, 5);
/** @param {string} id */
const fullNameOf = (id) => (names.has(id) || WELL_KNOWN.has(id) ? `${nameOf(id)} (${id})` : id);

/** Throws the server's own words if it refuses. @param {string} path */
async function ask(path) {
  const response = await fetch(OWN_PREFIX + path);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** On a narrow page it shows its heading. @type {(tag: string, className: string, heading: string, text: string) => HTMLElement} */
function figure(tag, className, heading, text) {
  const made = element(tag, className, text);
  made.dataset.heading = heading;
  return made;
}

/** @type {(text: string, address: string) => HTMLElement} */
const linkTo = (text, address) => Object.assign(element("a", "", text), { href: address, target: "_blank" });
