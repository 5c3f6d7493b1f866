// The part of the profile that the view covers, and its sums by node, by frame and by line.
"use strict";

/**
 * A box of `both` is as wide as the larger of its two sizes, so that code which is gone shows beside code which is new.
 * @typedef {Amount | "both"} Measure
 * @typedef {{key: Measure, label: string, format?: (amount: number) => string}} Metric
 */

/** @type {Metric[]} */
const METRICS = [
  { key: "both", label: "Change" },
  { key: "before", label: "Before" },
  { key: "instructions", label: profile.baseline === null ? "Instructions" : "After" },
  { key: "accessed", label: "Pages accessed", format: formatCount },
  { key: "written", label: "Pages written", format: formatCount },
  { key: "heap", label: "Heap growth", format: formatBytes },
  { key: "stable", label: "Stable growth", format: formatBytes },
];

/** @template Key, Value @param {(key: Key) => Value} compute @returns {(key: Key) => Value} */
function remembered(compute) {
  const known = new Map();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key);
  };
}

/** The amounts of one message, of one canister, or of everything. */
class Part {
  /** @param {number} message @param {string} canister */
  constructor(message, canister) {
    this.event = message ? profile.events[message - 1] : null;
    this.canister = profile.canisters.indexOf(canister);
    /** If this is false for a message, its stacks were not kept, and those of its whole call stand in for them. */
    this.hasOwnStacks = this.event !== null && (this.event.stacks.length > 0 || this.event.instructions === 0);
    this.isCompared = profile.baseline !== null && this.event === null;
  }

  /** @param {number} node */
  covers(node) {
    if (this.event) return callOf[node] === this.event.node;
    return this.canister < 0 || canisterOf(node) === this.canister;
  }

  /** Each node's amount, without its children's. @type {(measure: Measure) => Float64Array} */
  own = remembered((measure) => {
    const own = new Float64Array(nodeCount);
    if (measure === "both") {
      const [before, after] = [this.own("before"), this.own("instructions")];
      return this.isCompared ? own.map((_, node) => Math.max(before[node], after[node])) : own;
    }
    if (this.event && this.hasOwnStacks) {
      const { stacks } = this.event;
      if (measure !== "calls" && measure !== "instructions") return own;
      for (let i = 0; i < stacks.length; i += 3) own[stacks[i]] += stacks[i + (measure === "calls" ? 1 : 2)];
    } else if (measure !== "before" || this.isCompared) {
      const all = nodes[measure];
      for (let node = 0; node < all.length; node++) own[node] = this.covers(node) ? all[node] : 0;
    }
    return own;
  });

  /** Each node's amount, with those of all beneath it. @type {(measure: Measure) => Float64Array} */
  sums = remembered((measure) => {
    const sums = this.own(measure).slice();
    for (let node = nodeCount - 1; node > 0; node--) sums[nodes.parent[node]] += sums[node];
    return sums;
  });

  /** @param {Measure} measure */
  has(measure) {
    if (measure === "both") return this.isCompared;
    return measure === "instructions" || (nodes[measure].length > 0 && this.sums(measure)[0] > 0);
  }

  /** The metric of that key if there is any of it here, or else the first. @param {string} key */
  metric(key) {
    const offered = METRICS.filter((metric) => this.has(metric.key));
    return offered.find((metric) => metric.key === key) ?? offered[0];
  }
}

const wholeProfile = new Part(0, "");

/** The stacks of a part that lie beneath the zoom. */
class Scope {
  /** @param {Part} part @param {number} zoom */
  constructor(part, zoom) {
    this.part = part;
    this.zoom = zoom;
    this.isWhole = part === wholeProfile && zoom === 0;
    this.instructions = part.sums("instructions")[zoom];
  }

  /** Each frame's own amount. A call's covers its functions and callbacks. @type {(amount: Amount) => Float64Array} */
  self = remembered((amount) => {
    const self = new Float64Array(profile.frames.length);
    if (!this.part.has(amount)) return self;
    const own = this.part.own(amount);
    for (let node = this.zoom; node < subtreeEnd[this.zoom]; node++) {
      self[nodes.frame[node]] += own[node];
      if (amount !== "calls" && callOf[node] !== node) self[nodes.frame[callOf[node]]] += own[node];
    }
    return self;
  });

  /** Each frame's amount with all that it calls. @type {(amount: "instructions" | "before") => Float64Array} */
  total = remembered((amount) => {
    if (this.isWhole) return Float64Array.from(profile.frames, (frame) => frame[amount]);
    return this.sumOnce(amount, profile.frames.length, (node) => nodes.frame[node]);
  });

  /**
   * Sums the nodes of each group with all beneath them. A node beneath another of its group is already counted.
   * @param {Amount} amount @param {number} groups @param {(node: number) => number} groupOf gives -1 for none.
   */
  sumOnce(amount, groups, groupOf) {
    const sums = this.part.sums(amount);
    const totals = new Float64Array(groups);
    const countedUpTo = new Uint32Array(groups);
    for (let node = this.zoom; node < subtreeEnd[this.zoom]; node++) {
      const group = groupOf(node);
      if (group < 0 || node < countedUpTo[group]) continue;
      totals[group] += sums[node];
      countedUpTo[group] = subtreeEnd[node];
    }
    return totals;
  }

  /**
   * Sums the nodes of each group, without those beneath them.
   * @param {Amount} amount @param {number} groups @param {(node: number) => number} groupOf
   */
  sumOwn(amount, groups, groupOf) {
    const own = this.part.own(amount);
    const totals = new Float64Array(groups);
    for (let node = this.zoom; node < subtreeEnd[this.zoom]; node++) {
      const group = own[node] === 0 ? -1 : groupOf(node);
      if (group >= 0) totals[group] += own[node];
    }
    return totals;
  }

  /**
   * Each line's instructions in the wanted nodes. Lines are not kept by message.
   * @param {(node: number) => boolean} [isWanted]
   */
  lineCosts(isWanted = () => true) {
    const { node, line, instructions } = profile.nodeLines;
    if (node.length === 0) return Float64Array.from(profile.lines, ({ self }) => self);
    const costs = new Float64Array(profile.lines.length);
    for (let i = 0; i < node.length; i++) {
      if (isWithin(node[i], this.zoom) && this.part.covers(node[i]) && isWanted(node[i]))
        costs[line[i]] += instructions[i];
    }
    return costs;
  }

  /** Such as "Only message 3, and the zoom to parse. ", or nothing for the whole profile. */
  describe(message = `message ${formatCount(view.message)}`) {
    const places = [];
    if (this.part.event) places.push(this.part.hasOwnStacks ? message : this.#allOfCall());
    else if (this.part.canister >= 0) places.push(profile.canisters[this.part.canister]);
    if (this.zoom) places.push(`the zoom to ${shortName(frameOf(this.zoom).name)}`);
    return places.length === 0 ? "" : `Only ${places.join(", and ")}. `;
  }

  /** The same for `lineCosts`. */
  describeLines() {
    if (profile.nodeLines.node.length > 0) return this.describe(this.#allOfCall());
    return this.isWhole ? "" : "The whole profile: it has too many stacks to keep the lines of each. ";
  }

  #allOfCall() {
    return `all messages of ${frameOf(this.part.event?.node ?? 0).name}`;
  }
}

let scope = new Scope(wholeProfile, 0);

const isPartStale = changeDetector();

function updateScope() {
  let { part } = scope;
  if (isPartStale(view.message, view.canister)) {
    part = view.message || view.canister ? new Part(view.message, view.message ? "" : view.canister) : wholeProfile;
  }
  // A zoom to a stack that this part does not have falls back to the nearest that it has.
  const sums = part.sums(part.metric(view.metric).key);
  let { zoom } = view;
  while (zoom !== 0 && sums[zoom] === 0) zoom = nodes.parent[zoom];
  if (part !== scope.part || zoom !== scope.zoom) scope = new Scope(part, zoom);
}

/** The function whose callers, callees and source are shown, or 0. */
const inspectedFrame = () => view.frame || nodes.frame[scope.zoom];
