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

/** The amounts of one message, of one method, of one canister, or of everything. */
class Part {
  /** @param {number} message @param {string} canister @param {number} method */
  constructor(message, canister, method) {
    this.event = message ? profile.events[message - 1] : null;
    this.canister = profile.canisters.indexOf(canister);
    this.method = this.event ? nodes.frame[this.event.node] : method;
    /** If this is false for a message, its stacks were not kept, and those of its whole method stand in for them. */
    this.hasOwnStacks = this.event !== null && (this.event.stacks.length > 0 || this.event.instructions === 0);
    this.isCompared = profile.baseline !== null && this.event === null;
  }

  /** @param {number} node */
  covers(node) {
    // A method that is reached by several routes has a node on each.
    if (this.method) return nodes.frame[callOf[node]] === this.method;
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
      if (measure === "accessed" || measure === "written") {
        for (const charge of unpackCharges(this.event.pageMap)) own[charge.node] += charge[measure];
      } else if (measure === "calls" || measure === "instructions") {
        for (let i = 0; i < stacks.length; i += 4) own[stacks[i]] += stacks[i + (measure === "calls" ? 2 : 3)];
      }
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

const wholeProfile = new Part(0, "", 0);

/**
 * @typedef {object} Charge is what a node and a line paid for pages, or for one page.
 * @property {number} node
 * @property {number} line
 * @property {boolean} isStable
 * @property {number} page
 * @property {number} holdings
 * @property {number} accessed
 * @property {number} written
 * @property {number} instructions
 */

/** @param {number[]} packed @returns {Charge[]} */
function unpackCharges(packed) {
  return Array.from({ length: packed.length / 8 }, (_, i) => {
    const [node, line, stable, page, holdings, accessed, written, instructions] = packed.slice(8 * i, 8 * i + 8);
    return { node, line, isStable: stable === 1, page, holdings, accessed, written, instructions };
  });
}

/** The stacks of a part that lie beneath the zoom. */
class Scope {
  /** @param {Part} part @param {number} zoom @param {"instructions" | "before"} side is what the tables show. */
  constructor(part, zoom, side = "instructions") {
    this.side = side;
    this.part = part;
    this.zoom = zoom;
    this.isWhole = part === wholeProfile && zoom === 0;
    this.instructions = part.sums(side)[zoom];
  }

  /** Each frame's own amount. A call's covers its functions and callbacks. @type {(amount: Amount) => Float64Array} */
  self = remembered((amount) => {
    const self = new Float64Array(profile.frames.length);
    if (!this.part.has(amount)) return self;
    const own = this.part.own(amount);
    for (let node = this.zoom; node < subtreeEnd[this.zoom]; node++) {
      const isPaid = (amount === "instructions" || amount === "before") && payerOf(node) >= this.zoom;
      self[nodes.frame[isPaid ? payerOf(node) : node]] += own[node];
      if (amount !== "calls" && callOf[node] !== node) self[nodes.frame[callOf[node]]] += own[node];
    }
    return self;
  });

  /** The part of `self` that is page charges. @param {"instructions" | "before"} amount */
  selfInPages(amount) {
    return this.sumOwn(amount, profile.frames.length, (node) =>
      frameOf(node).kind === "pages" ? nodes.frame[payerOf(node) >= this.zoom ? payerOf(node) : node] : -1,
    );
  }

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
   * Each line's instructions in the wanted nodes.
   * @param {(node: number) => boolean} [isWanted]
   */
  lineCosts(isWanted = () => true) {
    const { node, line, instructions } = profile.nodeLines;
    const costs = new Float64Array(profile.lines.length);
    if (this.part.event && this.part.hasOwnStacks) {
      const { stacks } = this.part.event;
      for (let i = 0; i < stacks.length; i += 4) {
        if (isWithin(stacks[i], this.zoom) && isWanted(stacks[i])) costs[stacks[i + 1]] += stacks[i + 3];
      }
      return costs;
    }
    if (node.length === 0) return Float64Array.from(profile.lines, ({ self }) => self);
    for (let i = 0; i < node.length; i++) {
      if (isWithin(node[i], this.zoom) && this.part.covers(node[i]) && isWanted(node[i]))
        costs[line[i]] += instructions[i];
    }
    return costs;
  }

  /** @param {"pageCharges" | "pageMap"} list */
  charges(list) {
    const { event, hasOwnStacks } = this.part;
    // A message's map lacks only what ic-2025 charges after the end.
    const all = unpackCharges(event && hasOwnStacks ? event.pageMap : profile[list]);
    if (event && hasOwnStacks && list === "pageCharges") {
      const mapped = new Set(all.map(({ node }) => node));
      for (let i = 0; i < event.stacks.length; i += 4) {
        const [node, line, , instructions] = event.stacks.slice(i, i + 4);
        if (frameOf(node).kind === "pages" && !mapped.has(node))
          all.push(...unpackCharges([node, line, 0, 0, 0, 0, 0, instructions]));
      }
    }
    return all.filter(({ node }) => isWithin(node, this.zoom) && this.part.covers(node));
  }

  /** Such as "Only message 3, and the zoom to parse. ", or nothing for the whole profile. */
  describe() {
    const { hasOwnStacks, method, canister } = this.part;
    const places = [];
    if (hasOwnStacks) places.push(`message ${formatCount(view.message)}`);
    else if (method) places.push(`the messages of ${profile.frames[method].name}`);
    else if (canister >= 0) places.push(profile.canisters[canister]);
    if (this.zoom) places.push(`the zoom to ${frameOf(this.zoom).short}`);
    return places.length === 0 ? "" : `Only ${places.join(", and ")}. `;
  }

  /** The same for what the baseline has no figures for. */
  describeNewSide() {
    return this.describe() + (this.side === "before" ? "These are the figures after the change. " : "");
  }

  /** The same for `lineCosts`. */
  describeLines() {
    if (profile.nodeLines.node.length > 0 || this.part.hasOwnStacks) return this.describeNewSide();
    return this.isWhole ? "" : "The whole profile: it has too many stacks to keep the lines of each. ";
  }
}

let scope = new Scope(wholeProfile, 0);

const isPartStale = changeDetector();

function updateScope() {
  let { part } = scope;
  const { message, canister, method } = view;
  if (isPartStale(message, canister, method)) {
    part = message || canister || method ? new Part(message, message ? "" : canister, method) : wholeProfile;
  }
  const side = part.metric(view.metric).key === "before" ? "before" : "instructions";
  // A zoom to a stack that this part does not have falls back to the nearest that it has.
  const sums = part.sums(part.metric(view.metric).key);
  let { zoom } = view;
  while (zoom !== 0 && sums[zoom] === 0) zoom = nodes.parent[zoom];
  if (part !== scope.part || zoom !== scope.zoom || side !== scope.side) scope = new Scope(part, zoom, side);
}

/** The function whose callers, callees and source are shown, or 0. */
const inspectedFrame = () => view.frame || nodes.frame[scope.zoom];
