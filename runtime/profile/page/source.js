// One file of source, with each line's cost. Only the lines in sight have elements.
"use strict";

const LINE_HEIGHT = 18;
const SPARE_LINES = 60;
const LONGEST_LINE = 1000;
const NEVER_RAN = "never ran";

/** The costliest line, or -1. One whose text the page has comes before any other. @param {Float64Array} costs */
function hottestLine(costs) {
  const lines = rowsOf(costs, (line) => costs[line] > 0 && isSource(line));
  const withText = lines.filter((line) => profile.files[profile.lines[line].file].text !== null);
  return (withText.length > 0 ? withText : lines).reduce(
    (best, line) => (best < 0 || costs[line] > costs[best] ? line : best),
    -1,
  );
}

/**
 * The line to show for a frame: its costliest. Library code shows the costliest of the lines that are charged for it.
 * @param {number} frame
 */
function lineOfFrame(frame) {
  const { isLibrary, line } = profile.frames[frame];
  if (frame !== 0 && profile.nodeLines.node.length === 0) return line;
  if (isFunction(profile.frames[frame]) && !isLibrary) {
    const hottest = hottestLine(scope.lineCosts((node) => nodes.frame[ownFunctionOf[node]] === frame));
    return hottest < 0 ? line : hottest;
  }
  const nearest = nearestNodes((other) => other === profile.frames[frame]);
  const hottest = hottestLine(scope.lineCosts((node) => frame === 0 || nearest[node] !== 0));
  return hottest < 0 ? line : hottest;
}

/** In a comparison: the user's function that a frame's change is mostly in, or 0. @param {number} frame */
function changedOwner(frame) {
  const [now, before] = [scope.part.own("instructions"), scope.part.own("before")];
  if (isFunction(profile.frames[frame]) && !profile.frames[frame].isLibrary) return frame;
  const nearest = nearestNodes((other) => other === profile.frames[frame]);
  const changes = new Float64Array(profile.frames.length);
  for (let node = scope.zoom; node < subtreeEnd[scope.zoom]; node++) {
    if (frame === 0 || nearest[node] !== 0) changes[nodes.frame[ownFunctionOf[node]]] += now[node] - before[node];
  }
  return changes.reduce((best, change, owner) => (Math.abs(change) > Math.abs(changes[best]) ? owner : best), 0);
}

class Source {
  #scroller = byId("source-scroller");
  #picker = /** @type {HTMLSelectElement} */ (byId("files"));
  #isStale = changeDetector();
  #file = 0;
  #chosen = 0;
  /** The numbers of the lines that are listed: all if there is text, and otherwise those with code. @type {number[]} */
  #numbers = [];
  /** Positions among the profile's lines, by their numbers in this file. @type {Map<number, number>} */
  #lines = new Map();
  /** @type {Float64Array} */
  #costs = new Float64Array(0);
  /** @type {Float64Array} */
  #pages = new Float64Array(0);
  #whole = 0;

  constructor() {
    const { files, lines } = profile;
    byId("source").hidden = files.length === 0;
    byId("no-source").hidden = files.length > 0;
    const costs = new Float64Array(files.length);
    for (const { file, self } of lines) costs[file] += self;
    const listed = rowsOf(files, (file) => files[file].isOwn || costs[file] > 0);
    listed.sort((a, b) => Number(files[b].isOwn) - Number(files[a].isOwn) || costs[b] - costs[a]);
    for (const file of listed) this.#picker.add(new Option(files[file].label, String(file)));
    const widest = lines.reduce((most, { total }) => Math.max(most, total), 0);
    byId("source").style.setProperty("--digits", String(Math.max(formatCount(widest).length, NEVER_RAN.length)));
    byId("source").classList.toggle("has-pages", profile.pageCharges.length > 0);
    this.#picker.onchange = () => chooseLine(Number(this.#picker.value), 0);
    this.#scroller.onscroll = () => this.#drawLines();
  }

  update() {
    if (profile.files.length === 0 || !this.#isStale(scope, view.frame, view.file, view.line)) return;
    this.#costs = scope.lineCosts();
    this.#pages = linePages();
    this.#whole = this.#costs.reduce((sum, cost) => sum + cost, 0);
    const { file, number } = this.#place();
    const { label, text, whyNoText } = profile.files[file];
    const isSameFile = file === this.#file && this.#numbers.length > 0;
    this.#file = file;
    this.#chosen = number;
    const inFile = rowsOf(profile.lines, (line) => profile.lines[line].file === file);
    this.#lines = new Map(inFile.map((line) => [profile.lines[line].number, line]));
    // Lines past the end of the text keep their rows, in case the file has been cut since it was compiled.
    const numbers = new Set([...sourceLines[file].map((_, index) => index + 1), ...this.#lines.keys()]);
    this.#numbers = [...numbers].sort((a, b) => a - b);

    this.#picker.value = String(file);
    if (this.#picker.selectedIndex < 0) this.#picker.add(new Option(label, String(file), false, true));
    const wholeTotal = scope.isWhole ? "" : "Total is that of the whole profile. ";
    byId("source-note").textContent =
      scope.describeLines() +
      wholeTotal +
      (text === null ? `The page does not have this file's text: ${whyNoText}.` : "");
    byId("source-lines").style.height = `${this.#numbers.length * LINE_HEIGHT}px`;
    const top = this.#numbers.indexOf(number) * LINE_HEIGHT;
    const { scrollTop, clientHeight } = this.#scroller;
    const isInSight = top >= scrollTop && top + 3 * LINE_HEIGHT <= scrollTop + clientHeight;
    if (!isSameFile || !isInSight) this.#scroller.scrollTop = top - clientHeight / 3;
    this.#drawLines();
  }

  /** @returns {{file: number, number: number}} */
  #place() {
    const file = fileLabels.indexOf(view.file);
    if (file >= 0 && view.line > 0) return { file, number: view.line };
    if (file >= 0) {
      const inFile = this.#costs.map((cost, line) => (profile.lines[line].file === file ? cost : 0));
      return profile.lines[hottestLine(inFile)] ?? { file, number: 0 };
    }
    const nowhere = { file: Number(this.#picker.value), number: 0 };
    const owner = scope.part.isCompared ? changedOwner(inspectedFrame()) : 0;
    if (owner !== 0) {
      const { line, changedLine, instructions, before } = profile.frames[owner];
      if (changedLine > 0) return { file: profile.lines[line].file, number: changedLine };
      if (instructions === 0 && before > 0) return nowhere;
    }
    return profile.lines[lineOfFrame(inspectedFrame())] ?? nowhere;
  }

  #drawLines() {
    const { scrollTop, clientHeight } = this.#scroller;
    const first = Math.max(0, Math.floor(scrollTop / LINE_HEIGHT) - SPARE_LINES);
    const last = Math.ceil((scrollTop + clientHeight) / LINE_HEIGHT) + SPARE_LINES;
    const holder = byId("source-lines");
    holder.style.paddingTop = `${first * LINE_HEIGHT}px`;
    holder.replaceChildren(...this.#numbers.slice(first, last).map((number) => this.#line(number)));
  }

  /** @param {number} number */
  #line(number) {
    const line = this.#lines.get(number);
    const self = line === undefined ? 0 : this.#costs[line];
    const total = line === undefined ? 0 : profile.lines[line].total;
    const neverRan = line !== undefined && total === 0;
    const text = sourceLines[this.#file][number - 1] ?? "";
    const gutter = element(
      "span",
      "gutter",
      element("span", "self", self ? formatCount(self) : ""),
      element("span", "paged", line !== undefined && this.#pages[line] ? formatCount(this.#pages[line]) : ""),
      element("span", "total", neverRan ? NEVER_RAN : total ? formatCount(total) : ""),
      element("span", "number", String(number)),
    );
    const code = element("code", "", text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE)}…` : text);
    const made = element("div", neverRan ? "line never-ran" : "line", gutter, code);
    // The square root keeps a line with a small share visible beside one that has nearly everything.
    made.style.setProperty("--heat", String(Math.sqrt(self / (this.#whole || 1))));
    made.ariaCurrent = number === this.#chosen ? "true" : null;
    if (line !== undefined && !neverRan) {
      gutter.onclick = () => go({ file: fileLabels[this.#file], line: number, frame: profile.lines[line].frame });
      gutter.title = `${formatShare(self, this.#whole)}. Click for the function that it is in.`;
    }
    return made;
  }
}
