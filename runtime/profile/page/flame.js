// The flame graph: callers above callees, the heaviest first. Only the rows in sight have elements.
"use strict";

const ROW_HEIGHT = 19;
const CHARACTER_WIDTH = 6.7;
const NARROWEST_BOX = 2;
const NARROWEST_CURSOR = 8;
const SPARE_ROWS = 10;
const FEWEST_ROWS = 8;

/** @typedef {{node: number, row: number, x: number, width: number, parent: Box | null, isAboveZoom: boolean}} Box */

/**
 * The user's own functions stand out. Those of one crate or name prefix get neighbouring colours.
 * @param {Frame} frame
 */
function functionColour({ name, isLibrary }) {
  const family = hashOf(name.match(/[A-Za-z0-9]+/)?.[0] ?? "");
  if (isLibrary) return `hsl(${30 + (family % 24)} 62% ${80 + (hashOf(name) % 6)}%)`;
  return `hsl(${14 + (family % (hasLibraries ? 16 : 38))} 95% ${68 + (hashOf(name) % 8)}%)`;
}

/**
 * Red for more and blue for less, the stronger the larger the change.
 * @type {(before: number, after: number) => string}
 */
function changeColour(before, after) {
  if (before === after) return "#dde1e7";
  const strength = Math.sqrt(Math.abs(after - before) / Math.max(before, after));
  return `hsl(${after > before ? 4 : 212} ${45 + 50 * strength}% ${89 - 19 * strength}%)`;
}

/** Inlined code runs without being called. @param {number} node */
const isInlined = (node) =>
  isFunction(frameOf(node)) &&
  !frameOf(node).isEvaluated &&
  !nodes.calls[node] &&
  wholeProfile.sums("instructions")[node] > 0;

/** @param {number} node @returns {Figures} */
function nodeFigures(node) {
  const sums = scope.part.sums("instructions");
  /** @type {Figures} */
  const figures = [["Total", `${formatCount(sums[node])} (${formatShare(sums[node], sums[0])})`]];
  if (scope.part.isCompared) {
    const before = scope.part.sums("before")[node];
    figures.push(["Before", formatCount(before)]);
    figures.push(["Change", formatGrowth(before, sums[node])]);
  }
  const frame = frameOf(node);
  if (isCode(frame)) figures.push(["In this frame", formatCount(scope.part.own("instructions")[node])]);
  if (node !== 0) figures.push(["Calls", isInlined(node) ? "inlined" : formatCount(scope.part.own("calls")[node])]);
  for (const { key, label, format } of METRICS) {
    if (format && scope.part.has(key) && scope.part.sums(key)[node] > 0)
      figures.push([label, format(scope.part.sums(key)[node])]);
  }
  if (canisterOf(node) >= 0 && profile.canisters.length > 1) figures.push(["In", profile.canisters[canisterOf(node)]]);
  return figures;
}

class Flame {
  #holder = byId("flame");
  #scroller = byId("flame-scroller");
  /** Each row's boxes, from left to right. @type {Box[][]} */
  #rows = [];
  /** The node that the keyboard or the search has reached. */
  #cursor = 0;
  #matches = new Matches();
  #sums = scope.part.sums("instructions");
  #isStale = changeDetector();
  #hasMoved = changeDetector();

  constructor() {
    this.#scroller.onscroll = () => this.#drawRows();
    this.#scroller.onkeydown = (event) => this.#press(event);
    this.#holder.onpointerleave = hideTip;
    // The graph keeps the height that the whole profile needs, so that a click moves nothing else on the page.
    this.#layOut();
    this.#scroller.style.setProperty("--rows", String(Math.max(this.#rows.length + 1, FEWEST_ROWS)));
  }

  update() {
    const sums = scope.part.sums(scope.part.metric(view.metric).key);
    const hasMoved = this.#hasMoved(sums, scope.zoom, view.frame, view.search);
    if (!this.#isStale(sums, scope.zoom, view.frame, view.search, view.fold)) return;
    this.#sums = sums;
    if (hasMoved) {
      this.#matches = new Matches(sums);
      this.#cursor = this.#matches.stacks[0] ?? scope.zoom;
    }
    this.#moveTo(this.#cursor);
  }

  resize() {
    this.#layOut();
    this.#drawRows();
  }

  /** @param {number} step is 1 or -1. */
  nextMatch(step) {
    const { stacks } = this.#matches;
    if (stacks.length > 0) this.#moveTo(stacks.at((stacks.indexOf(this.#cursor) + step) % stacks.length) ?? 0);
  }

  /** @param {number} node */
  #moveTo(node) {
    this.#cursor = node;
    this.#layOut();
    const { row } = this.#cursorBox();
    const rowsInSight = Math.floor(this.#scroller.clientHeight / ROW_HEIGHT);
    const rowOnScreen = row - this.#scroller.scrollTop / ROW_HEIGHT;
    const wantsRoomBeneath = node === scope.zoom && rowOnScreen > rowsInSight / 2;
    if (rowOnScreen < 0 || rowOnScreen > rowsInSight - 1 || wantsRoomBeneath) {
      this.#scroller.scrollTop = (row - (node === scope.zoom ? 2 : rowsInSight >> 1)) * ROW_HEIGHT;
    }
    this.#drawRows();
    byId("matches").textContent = this.#matches.describe(node);
    byId("match-steps").hidden = this.#matches.stacks.length < 2;
    byId("frame-figures").replaceChildren(element("strong", "", frameOf(node).name), figureList(nodeFigures(node)));
  }

  #cursorBox() {
    return this.#rows.flat().find((box) => box.node === this.#cursor) ?? this.#rows[0][0];
  }

  /** Boxes too narrow to see are left out, but for those on the way to the cursor. */
  #layOut() {
    const sums = this.#sums;
    const fullWidth = this.#holder.clientWidth;
    const scale = fullWidth / (sums[scope.zoom] || 1);
    this.#rows = [];
    /** @type {{node: number, x: number, parent: Box | null}[]} */
    const waiting = [{ node: 0, x: 0, parent: null }];
    for (let next = waiting.pop(); next; next = waiting.pop()) {
      const { node } = next;
      const isAboveZoom = node < scope.zoom;
      const width =
        node <= scope.zoom
          ? fullWidth
          : Math.max(sums[node] * scale, node === this.#cursor ? NARROWEST_CURSOR : NARROWEST_BOX);
      let { parent, x } = next;
      if (!this.#isFolded(node)) {
        const row = parent ? parent.row + 1 : 0;
        parent = { node, row, x: Math.min(x, fullWidth - width), width, parent, isAboveZoom };
        this.#rows[row] ??= [];
        this.#rows[row].push(parent);
      }
      const children = childrenOf(node).filter((child) => !isAboveZoom || isWithin(scope.zoom, child));
      const shown = [];
      for (const child of children.sort((a, b) => sums[b] - sums[a])) {
        if (sums[child] * scale >= NARROWEST_BOX || isWithin(this.#cursor, child))
          shown.push({ node: child, x, parent });
        x += sums[child] * scale;
      }
      for (const child of shown.reverse()) waiting.push(child);
    }
    this.#holder.style.height = `${this.#rows.length * ROW_HEIGHT}px`;
  }

  /** Of a run of library functions, only the first stays. @param {number} node */
  #isFolded(node) {
    if (!view.fold || node === scope.zoom || node === this.#cursor || this.#matches.has(node)) return false;
    return frameOf(node).isLibrary && frameOf(nodes.parent[node]).isLibrary;
  }

  #drawRows() {
    const { scrollTop, clientHeight } = this.#scroller;
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const last = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS;
    const boxes = document.createDocumentFragment();
    for (const box of this.#rows.slice(first, last).flat()) boxes.append(this.#element(box));
    this.#holder.replaceChildren(boxes);
  }

  /** @param {Box} box */
  #element({ node, row, x, width, isAboveZoom }) {
    const frame = frameOf(node);
    const made = element("div", frame.kind, this.#label(node, width / CHARACTER_WIDTH - 1));
    made.style.cssText = `left: ${x}px; top: ${row * ROW_HEIGHT}px; width: ${width}px`;
    if (scope.part.isCompared) {
      made.className = "compared";
      made.style.setProperty(
        "--colour",
        changeColour(scope.part.sums("before")[node], scope.part.sums("instructions")[node]),
      );
    } else if (isFunction(frame)) {
      made.style.setProperty("--colour", functionColour(frame));
    }
    const isMatch = !isAboveZoom && this.#matches.has(node);
    made.classList.toggle("match", isMatch);
    made.classList.toggle("dimmed", isAboveZoom || (this.#matches.isSought && !isMatch));
    made.classList.toggle("inlined", isInlined(node));
    made.classList.toggle("cursor", node === this.#cursor);
    made.onclick = () => zoomTo(node);
    made.onpointermove = (event) => showTip(event, frame.name, nodeFigures(node));
    return made;
  }

  /** @type {(node: number, room: number) => string} */
  #label(node, room) {
    if (room < 3) return "";
    const name = node === 0 ? "all" : frameOf(node).name;
    const ratio = scope.part.isCompared
      ? formatRatio(scope.part.sums("before")[node], scope.part.sums("instructions")[node])
      : "";
    const suffix = ratio && `  ${ratio}`;
    return (name.length + suffix.length <= Math.min(room, 80) ? name : frameOf(node).short) + suffix;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const box = this.#cursorBox();
    const row = this.#rows[box.row];
    /** @type {Record<string, Box | null | undefined>} */
    const targets = {
      ArrowUp: box.parent,
      ArrowDown: this.#rows[box.row + 1]?.find((other) => other.parent === box),
      ArrowLeft: row[row.indexOf(box) - 1],
      ArrowRight: row[row.indexOf(box) + 1],
    };
    if (event.key === "Enter") zoomTo(box.node);
    else if (!(event.key in targets)) return;
    event.preventDefault();
    const target = targets[event.key];
    if (target?.isAboveZoom) zoomTo(target.node);
    else if (target) this.#moveTo(target.node);
  }
}
