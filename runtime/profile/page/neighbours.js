// The chosen function, with its callers and its callees.
"use strict";

class Neighbours {
  #isStale = changeDetector();
  #side = scope.side;

  update() {
    const frame = inspectedFrame();
    if (!this.#isStale(frame, scope)) return;
    byId("function").hidden = frame === 0;
    byId("no-function").hidden = frame !== 0;
    if (frame === 0) return;

    const { name, line } = profile.frames[frame];
    // A function that is gone has callers and callees only in the baseline.
    const isGone = scope.part.isCompared && scope.total("instructions")[frame] === 0;
    this.#side = isGone ? "before" : scope.side;
    const total = scope.total(this.#side)[frame];
    const calls = scope.self("calls")[frame];
    /** @type {(label: string, amounts: (side: "instructions" | "before") => Float64Array) => Figures} */
    const sides = (label, amounts) => {
      const now = amounts("instructions")[frame];
      const share = formatShare(now, scope.part.sums("instructions")[scope.zoom]);
      /** @type {Figures} */
      const after = [[label, isGone ? "gone" : `${formatCount(now)} (${share})`]];
      return scope.part.isCompared ? [...after, [`${label} before`, formatCount(amounts("before")[frame])]] : after;
    };
    const figures = [...sides("Self", scope.self), ...sides("Total", scope.total)];
    if (calls > 0) figures.push(["Calls", formatCount(calls)]);
    if (line >= 0) figures.push(["At", lineName(line)]);
    byId("function-name").textContent = name;
    byId("function-figures").replaceChildren(figureList(figures));

    /** @param {number} node */
    const callerOf = (node) => nodes.frame[nodes.parent[node]];
    this.#list("callers", total, (node) => (nodes.frame[node] === frame && callerOf(node) !== 0 ? callerOf(node) : -1));
    this.#list("callees", total, (node) => (node !== scope.zoom && callerOf(node) === frame ? nodes.frame[node] : -1));
  }

  /**
   * Lists frames with what was spent in the calls between them and the function, as a share of its total.
   * @param {string} id @param {number} whole @param {(node: number) => number} neighbourOf
   */
  #list(id, whole, neighbourOf) {
    const totals = scope.sumOnce(this.#side, profile.frames.length, neighbourOf);
    const calls = scope.sumOwn("calls", profile.frames.length, this.#side === "before" ? () => -1 : neighbourOf);
    const frames = rowsOf(totals, (frame) => totals[frame] || calls[frame]).sort((a, b) => totals[b] - totals[a]);
    const items = frames.slice(0, ROWS_AT_ONCE).map((frame) => {
      const { name, short } = profile.frames[frame];
      const share = formatShare(totals[frame], whole);
      const choose = () => {
        // A caller may lie above the zoom, where it has no figures.
        go({ frame, file: "", line: 0, zoom: scope.total(this.#side)[frame] > 0 ? view.zoom : 0 });
        byId("function-name").focus({ preventScroll: true });
      };
      const made = button(
        "share",
        choose,
        element("span", "name", ...nameParts(short, name)),
        element("data", "", formatCount(totals[frame])),
        element("small", "", share),
      );
      made.title = calls[frame] ? `${name}\n${counted(calls[frame], "call")}` : name;
      made.style.setProperty("--share", share);
      return element("li", "", made);
    });
    if (frames.length > items.length)
      items.push(element("li", "note", `and ${formatCount(frames.length - items.length)} more`));
    if (frames.length === 0) items.push(element("li", "note", "None"));
    byId(id).replaceChildren(...items);
  }
}
