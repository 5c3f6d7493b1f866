// What the reader has chosen to see. The address holds all of it, for Back, a reload and a link.
"use strict";

const WHOLE_VIEW = {
  metric: "",
  /** A node. */
  zoom: 0,
  /** The chosen function's frame, or 0. */
  frame: 0,
  search: "",
  fold: false,
  /** Messages are numbered from 1. The timeline shows those from `first` to `last`, or all if these are 0. */
  message: 0,
  first: 0,
  last: 0,
  /** A name. */
  canister: "",
  /** The frame of a method whose calls are shown alone, or 0. */
  method: 0,
  sheet: "",
  /** A column's heading, after a minus sign if the order is reversed. */
  sort: "",
  /** A file's label. Without one, the source follows the chosen function. */
  file: "",
  line: 0,
};
/** @typedef {typeof WHOLE_VIEW} View */

let view = WHOLE_VIEW;

/**
 * The address knows a frame by a hash of its name, and a node by one of its stack. It therefore still points to the
 * same code after the canister has been changed and profiled again.
 */
const KEYS = (() => {
  const taken = new Set();
  const frame = Uint32Array.from(profile.frames, ({ name }) => {
    let key = hashOf(name);
    while (taken.has(key)) key = (key + 1) >>> 0;
    taken.add(key);
    return key;
  });
  const zoom = new Uint32Array(nodeCount);
  for (let node = 1; node < nodeCount; node++) {
    const mixed = Math.imul(zoom[nodes.parent[node]] ^ frame[nodes.frame[node]], 0x9e3779b1);
    zoom[node] = mixed ^ (mixed >>> 15);
  }
  return { frame, zoom, method: frame };
})();

/** @param {View} shown */
function addressOf(shown) {
  const fields = new URLSearchParams();
  for (const [name, value] of Object.entries(shown)) {
    if (!value) continue;
    const isKeyed = name === "zoom" || name === "frame" || name === "method";
    fields.set(name, isKeyed ? KEYS[name][Number(value)].toString(36) : String(value));
  }
  return `#${fields}`;
}

/** Leaves out whatever this profile does not have. @param {string} address @returns {View} */
function viewAt(address) {
  const fields = new URLSearchParams(address.slice(1));
  /** @param {keyof View} name */
  const text = (name) => fields.get(name) ?? "";
  /** @type {(name: keyof View, highest: number) => number} */
  const number = (name, highest) =>
    /^\d+$/.test(text(name)) && Number(text(name)) <= highest ? Number(text(name)) : 0;
  /** @param {keyof typeof KEYS} name */
  const keyed = (name) => Math.max(0, KEYS[name].indexOf(Number.parseInt(text(name), 36)));
  const last = number("last", profile.events.length);
  const first = number("first", last);
  return {
    metric: text("metric"),
    zoom: keyed("zoom"),
    frame: keyed("frame"),
    search: text("search"),
    fold: fields.has("fold"),
    message: number("message", profile.events.length),
    first,
    last: first && last,
    canister: profile.canisters.includes(text("canister")) ? text("canister") : "",
    method: profile.frames[keyed("method")].kind === "call" ? keyed("method") : 0,
    sheet: text("sheet"),
    sort: text("sort"),
    file: text("file"),
    line: number("line", Number.MAX_SAFE_INTEGER),
  };
}

/** Changes the view, as a step that Back undoes or as part of the last one. @param {Partial<View>} changes */
function go(changes, isNewStep = true) {
  const before = addressOf(view);
  view = { ...view, ...changes };
  render();
  const address = addressOf(view);
  if (address !== before) history[isNewStep ? "pushState" : "replaceState"](null, "", address);
}

/** Another part may not have the chosen file at all, so the source follows its costs again. */
const WHOLE_PART = { message: 0, canister: "", method: 0, file: "", line: 0 };

/** @param {number} node */
const zoomTo = (node) => go({ zoom: node, frame: 0, file: "", line: 0 });
/** @param {number} frame */
const chooseFunction = (frame) => go({ frame, file: "", line: 0 });
/** @type {(message: number, isNewStep?: boolean) => void} */
const chooseMessage = (message, isNewStep) => go({ ...WHOLE_PART, message }, isNewStep);
/** @param {string} canister */
const chooseCanister = (canister) => go({ ...WHOLE_PART, canister, frame: 0 });
/** @param {number} method */
const chooseMethod = (method) => go({ ...WHOLE_PART, method, frame: 0 });
/** @type {(file: number, line: number) => void} */
function chooseLine(file, line) {
  go({ file: fileLabels[file], line });
  revealLine();
}

/** In a narrow window, the source is far beneath the tables. */
function revealLine() {
  const line = document.querySelector("#source-lines [aria-current]");
  const { top = 0, bottom = 0 } = line?.getBoundingClientRect() ?? {};
  if (top < 0 || bottom > innerHeight) scrollBy(0, top - innerHeight / 2);
}

/** @param {string} name */
const matchesSearch = (name) => name.toLowerCase().includes(view.search.trim().toLowerCase());
