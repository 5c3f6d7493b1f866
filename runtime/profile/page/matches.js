// The stacks within the zoom that end in the chosen function, or else in one that the search finds.
"use strict";

class Matches {
  isSought = false;
  /** The heaviest first. A match beneath a match is left out. @type {number[]} */
  stacks = [];
  #frames = new Uint8Array(0);
  #share = "";

  /** @param {Float64Array} [sums] are those of the metric that is shown. Without them, nothing is sought. */
  constructor(sums) {
    if (!sums || (view.frame === 0 && view.search.trim() === "")) return;
    this.isSought = true;
    this.#frames = Uint8Array.from(profile.frames, ({ name }, frame) =>
      Number(view.frame ? frame === view.frame : frame !== 0 && matchesSearch(name)),
    );
    let sum = 0;
    for (let node = scope.zoom; node < subtreeEnd[scope.zoom]; node++) {
      if (!this.has(node) || sums[node] === 0) continue;
      this.stacks.push(node);
      sum += sums[node];
      node = subtreeEnd[node] - 1;
    }
    this.stacks.sort((a, b) => sums[b] - sums[a]);
    this.#share = formatShare(sum, sums[scope.zoom]) + (scope.zoom ? " of the zoom" : "");
  }

  /** @param {number} node */
  has(node) {
    return this.#frames[nodes.frame[node]] === 1;
  }

  /** @param {number} cursor */
  describe(cursor) {
    if (!this.isSought) return "";
    if (this.stacks.length === 0) return scope.zoom ? "no match in the zoom" : "no match";
    const position = this.stacks.indexOf(cursor) + 1;
    const place = position && this.stacks.length > 1 ? `${formatCount(position)} of ` : "";
    return `${place}${counted(this.stacks.length, "match", "matches")}, ${this.#share}`;
  }
}
