// The pages that were paid for, in the order of their addresses, with what lies in them and who paid.
"use strict";

const MOST_RUNS = 60;
const MOST_CELLS = 24;
const MOST_NAMED = 3;

/**
 * Neighbouring pages that hold the same, and that the same lines paid for.
 * @typedef {object} Run
 * @property {string} memory
 * @property {number} first
 * @property {boolean[]} isWritten for each of its pages.
 * @property {Set<string>} holds
 * @property {Map<number, number>} payers has each line's charges.
 * @property {number} instructions
 */

/** @param {Charge[]} charges */
function pagesIn(charges) {
  /** @type {Map<string, Run>} */
  const pages = new Map();
  for (const { node, line, isStable, page, holdings, written, instructions } of charges) {
    const owner = profile.canisters.length > 1 ? ` of ${profile.canisters[canisterOf(node)]}` : "";
    const memory = (isStable ? "Stable memory" : "Heap") + owner;
    /** @type {Run} */
    const run = pages.get(`${page} ${memory}`) ?? {
      memory,
      first: page,
      isWritten: [false],
      holds: new Set(),
      payers: new Map(),
      instructions: 0,
    };
    pages.set(`${page} ${memory}`, run);
    run.isWritten[0] ||= written > 0;
    for (const held of profile.holdings[holdings]) run.holds.add(held);
    run.payers.set(line, (run.payers.get(line) ?? 0) + instructions);
    run.instructions += instructions;
  }
  return [...pages.values()].sort((a, b) => a.memory.localeCompare(b.memory, "en") || a.first - b.first);
}

/** @param {Run[]} pages */
function joinedRuns(pages) {
  /** @param {Run} run */
  const kind = ({ memory, holds, payers }) => JSON.stringify([memory, [...holds].sort(), [...payers.keys()].sort()]);
  /** @type {Run[]} */
  const runs = [];
  for (const page of pages) {
    const last = runs.at(-1);
    if (!last || last.first + last.isWritten.length !== page.first || kind(last) !== kind(page)) {
      runs.push(page);
      continue;
    }
    last.isWritten.push(page.isWritten[0]);
    last.instructions += page.instructions;
    for (const [line, charges] of page.payers) last.payers.set(line, (last.payers.get(line) ?? 0) + charges);
  }
  return runs;
}

/** A cell for each page, with a band of colour for each thing that it holds. @param {Run} run */
function cellsOf({ holds, isWritten }) {
  const areas = ["stack", "data", "heap", "stable"].filter((area) => holds.has(area));
  const bands = areas.map((area, i) => `var(--${area}) 0 ${(100 * (i + 1)) / areas.length}%`);
  const cells = element(
    "div",
    "cells",
    ...isWritten.slice(0, MOST_CELLS).map((written) => element("i", written ? "" : "read")),
  );
  cells.style.setProperty("--bands", `linear-gradient(to right, ${bands.join(", ")})`);
  return cells;
}

/** @param {Run} run @param {number} most is what the costliest run cost. */
function runCard(run, most) {
  const { first, isWritten, holds, payers, instructions } = run;
  const last = first + isWritten.length - 1;
  const title = first === last ? `Page ${formatCount(first)}` : `Pages ${formatCount(first)}–${formatCount(last)}`;
  const words = [...holds].filter((held) => !held.includes(" "));
  const phrases = [...holds].filter((held) => held.includes(" "));
  const contents = [...words, ...phrases.slice(0, MOST_NAMED), ...(phrases.length > MOST_NAMED ? ["…"] : [])];
  const lines = [...payers.keys()].sort((a, b) => (payers.get(b) ?? 0) - (payers.get(a) ?? 0));
  const links = lines
    .slice(0, MOST_NAMED)
    .flatMap((line, i) => [
      i === 0 ? "Paid by " : ", ",
      canOpen(line) ? button("link", () => openLine(line), lineName(line)) : lineName(line),
    ]);
  const card = element(
    "li",
    "run",
    element("h4", "", title, element("data", "", formatCount(instructions))),
    cellsOf(run),
    Object.assign(element("p", "holds", contents.join(", ")), { title: [...holds].join("\n") }),
    element("p", "note", ...links, lines.length > MOST_NAMED ? ", …" : ""),
  );
  card.style.setProperty("--share", formatShare(instructions, most));
  return card;
}

class PageMap {
  #isStale = changeDetector();

  constructor() {
    byId("map").hidden = profile.pageMap.length === 0;
    byId("advice").append(...profile.advice.map((text) => element("li", "", `Advice: ${text}`)));
  }

  update() {
    if (byId("map").hidden || !this.#isStale(scope)) return;
    const runs = joinedRuns(pagesIn(scope.charges("pageMap")));
    const costliest = [...runs].sort((a, b) => b.instructions - a.instructions).slice(0, MOST_RUNS);
    const parts = [];
    let list = element("ol", "");
    /** @type {Run | undefined} */
    let previous;
    for (const run of runs.filter((run) => costliest.includes(run))) {
      if (run.memory !== previous?.memory) {
        list = element("ol", "");
        parts.push(element("h3", "", run.memory), list);
      } else if (run.first > previous.first + previous.isWritten.length) {
        list.append(
          element("li", "gap", `⋯\n${counted(run.first - previous.first - previous.isWritten.length, "page")}`),
        );
      }
      list.append(runCard(run, costliest[0].instructions));
      previous = run;
    }
    byId("memories").replaceChildren(...parts);
    const pages = runs.reduce((sum, { isWritten }) => sum + isWritten.length, 0);
    const rest =
      runs.length > MOST_RUNS ? ` These are the costliest ${MOST_RUNS} of ${counted(runs.length, "run")}.` : "";
    byId("map-note").textContent = `${scope.describeNewSide()}${counted(pages, "page")} of 64 KiB.${rest}`;
  }
}
