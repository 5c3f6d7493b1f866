// The flame graph: callers above callees, the heaviest first.
"use strict";

const ROW_HEIGHT = 19;
const CHARACTER_WIDTH = 6.7;
const NARROWEST_BOX = 1.5;

/** The last two parts of a path, without type arguments: `<a::B<T> as c::D>::e` gives `B::e`. @param {string} name */
function shortName(name) {
  let path = name.replace(/^<(.+?) as .+>::/, "$1::");
  for (let before = ""; path !== before; ) [before, path] = [path, path.replace(/(?<=\w)(::)?<[^<>]*>/g, "")];
  return path.includes("::") ? path.replace(/\(.*/, "").split("::").slice(-2).join("::") : name;
}

/** Functions of one crate or name prefix get neighbouring colours. @param {string} name */
function functionColour(name) {
  /** @param {string} text */
  const hash = (text) => [...text].reduce((sum, character) => (sum * 31 + character.charCodeAt(0)) >>> 0, 7);
  const family = name.match(/[A-Za-z0-9]+/)?.[0] ?? "";
  return `hsl(${14 + (hash(family) % 38)} 92% ${70 + (hash(name) % 9)}%)`;
}

class Flame {
  #holder = byId("flame");
  #metric = METRICS[0];
  #focus = 0;
  /** @type {Set<Frame> | null} */
  #matches = null;
  /** @type {number[][]} */
  #children = Array.from({ length: nodeCount }, () => []);

  constructor() {
    for (let node = 1; node < nodeCount; node++) this.#children[read(node, FIELD.parent)].push(node);
    this.#holder.onmouseleave = hideTip;
    byId("reset").onclick = () => this.zoom(0);
  }

  /** @param {Metric} metric */
  measure(metric) {
    this.#metric = metric;
    this.zoom(this.#focus);
  }

  /** @param {number} node */
  zoom(node) {
    this.#focus = this.#metric.sums[node] > 0 ? node : 0;
    byId("reset").hidden = this.#focus === 0;
    hideTip();
    this.draw();
  }

  /** @param {Set<Frame> | null} frames */
  highlight(frames) {
    this.#matches = frames;
    this.draw();
  }

  draw() {
    /** @type {number[]} */
    const above = [];
    for (let node = this.#focus; node !== 0; node = above[0]) above.unshift(read(node, FIELD.parent));
    const width = this.#holder.clientWidth;
    const boxes = document.createDocumentFragment();
    for (const [row, node] of above.entries()) boxes.appendChild(this.#box(node, row, 0, width)).classList.add("above");
    const rows = this.#drawTree(boxes, this.#focus, above.length, 0, width);
    this.#holder.style.height = `${rows * ROW_HEIGHT}px`;
    this.#holder.classList.toggle("searching", this.#matches !== null);
    this.#holder.replaceChildren(boxes);
    byId("matches").textContent = this.#matches ? this.#describeMatches(this.#matches) : "";
  }

  /** Returns the rows used. @type {(boxes: Node, node: number, row: number, x: number, width: number) => number} */
  #drawTree(boxes, node, row, x, width) {
    const { sums } = this.#metric;
    boxes.appendChild(this.#box(node, row, x, width));
    let rows = row + 1;
    for (const child of this.#children[node].sort((a, b) => sums[b] - sums[a])) {
      const childWidth = (width * sums[child]) / (sums[node] || 1);
      if (childWidth < NARROWEST_BOX) break;
      rows = Math.max(rows, this.#drawTree(boxes, child, row + 1, x, childWidth));
      x += childWidth;
    }
    return rows;
  }

  /** @type {(node: number, row: number, x: number, width: number) => HTMLElement} */
  #box(node, row, x, width) {
    const frame = frameOf(node);
    const room = width / CHARACTER_WIDTH - 1;
    const name = node === 0 ? "all" : frame.name;
    const box = element("div", KINDS[frame.kind], room < 3 ? "" : name.length <= room ? name : shortName(name));
    box.style.cssText = `left: ${x}px; top: ${row * ROW_HEIGHT}px; width: ${width}px`;
    if (KINDS[frame.kind] === "function") box.style.setProperty("--colour", functionColour(name));
    box.classList.toggle("match", this.#matches?.has(frame) ?? false);
    box.onclick = () => this.zoom(node);
    box.onmousemove = (event) => showTip(event, frame.name, this.#details(node));
    return box;
  }

  /** @param {number} node */
  #details(node) {
    const rows = METRICS.filter(({ sums }) => sums[node] > 0).map(({ label, sums, format }) => [
      label,
      `${format(sums[node])} (${formatShare(sums[node], sums[0])})`,
    ]);
    if (node === 0) return rows;
    rows.splice(1, 0, ["Of its own", formatCount(read(node, FIELD.instructions))]);
    rows.push(["Calls", formatCount(read(node, FIELD.calls))]);
    rows.push(["In", profile.programs[frameOf(node).program].label]);
    return rows;
  }

  /** A match beneath a match is counted once. @param {Set<Frame>} matches */
  #describeMatches(matches) {
    if (matches.size === 0) return "no match";
    const { sums, field } = this.#metric;
    const inside = new Uint8Array(nodeCount);
    let sum = 0;
    for (let node = 1; node < nodeCount; node++) {
      inside[node] = inside[read(node, FIELD.parent)] || Number(matches.has(frameOf(node)));
      if (inside[node]) sum += read(node, field);
    }
    return `${formatCount(matches.size)} ${matches.size === 1 ? "match" : "matches"}, ${formatShare(sum, sums[0])}`;
  }
}
