// The profile's data, and what all parts of the page share. Names reach the page only as text nodes.
"use strict";

/**
 * @typedef {{name: string, kind: number, program: number, self: number, total: number, calls: number, heap: number,
 *   stable: number}} Frame
 * @typedef {{label: string, functions: number, neverRan: string[]}} Program
 * @typedef {{context: number, node: number, depth: number, entry: string, instructions: number, counter0: number,
 *   counter1: number, trap: string}} Execution
 */

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * `nodes` holds the numbers of FIELD for each node in turn. The root is the first, and parents precede children.
 * @type {{messages: number, cycles: number | null, isEstimate: boolean,
 *   programs: Program[], frames: Frame[], nodes: number[],
 *   events: Execution[]}}
 */
const profile = JSON.parse(byId("profile").textContent ?? "");

const KINDS = ["root", "call", "callback", "function", "system", "pages"];
const FIELD = { parent: 0, frame: 1, calls: 2, instructions: 3, heap: 4, stable: 5 };
const FIELDS = Object.keys(FIELD).length;
const nodeCount = profile.nodes.length / FIELDS;

/** @type {(node: number, field: number) => number} */
const read = (node, field) => profile.nodes[node * FIELDS + field];
/** @param {number} node */
const frameOf = (node) => profile.frames[read(node, FIELD.frame)];

/** For each node, the sum of a field over it and all beneath it. @param {number} field */
function subtreeSums(field) {
  const sums = new Float64Array(nodeCount);
  for (let node = nodeCount - 1; node > 0; node--) {
    sums[node] += read(node, field);
    sums[read(node, FIELD.parent)] += sums[node];
  }
  return sums;
}

/** @param {number} count */
const formatCount = (count) => count.toLocaleString("en-US");
/** @param {number} count */
const formatShort = (count) => count.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
/** @param {number} bytes */
const formatBytes = (bytes) =>
  bytes < 2 ** 20 ? `${formatCount(bytes / 1024)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
/** @type {(part: number, whole: number) => string} */
const formatShare = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;

/** @typedef {{label: string, field: number, sums: Float64Array, format: (amount: number) => string}} Metric */
/** @type {Metric[]} */
const METRICS = [
  { label: "Instructions", field: FIELD.instructions, format: formatCount },
  { label: "Heap growth", field: FIELD.heap, format: formatBytes },
  { label: "Stable growth", field: FIELD.stable, format: formatBytes },
]
  .map((metric) => ({ ...metric, sums: subtreeSums(metric.field) }))
  .filter((metric, position) => position === 0 || metric.sums[0] > 0);
const allInstructions = METRICS[0].sums[0];

/** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * Fills a holder with buttons of which one is pressed, at first the first.
 * @template {{label: string}} Choice
 * @param {HTMLElement} holder @param {Choice[]} choices @param {(choice: Choice) => void} onChoice
 */
function makeTabs(holder, choices, onChoice) {
  for (const choice of choices) {
    const button = element("button", "", choice.label);
    button.ariaPressed = String(choice === choices[0]);
    button.onclick = () => {
      for (const other of holder.children) other.ariaPressed = String(other === button);
      onChoice(choice);
    };
    holder.append(button);
  }
}

/** @type {(event: MouseEvent, title: string, rows: string[][]) => void} */
function showTip(event, title, rows) {
  const tip = byId("tip");
  const lines = rows.map(([label, value]) => element("div", "", element("span", "", label), value));
  tip.replaceChildren(element("strong", "", title), ...lines);
  tip.style.left = "0";
  tip.hidden = false;
  const fitsBelow = event.clientY + 18 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${fitsBelow ? event.clientY + 18 : event.clientY - tip.offsetHeight - 8}px`;
}

function hideTip() {
  byId("tip").hidden = true;
}
