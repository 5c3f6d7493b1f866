// A sortable table, of which the keyboard reaches every row.
"use strict";

const ROWS_AT_ONCE = 100;

/**
 * A row is a number, which means what its sheet says: a frame, a line, a message.
 * @typedef {object} Column
 * @property {string} heading
 * @property {(row: number) => number | string} value is what it is sorted by. Text is aligned to the left.
 * @property {(row: number) => HTMLElement} cell
 * @property {boolean} [isOptional] leaves it out if it says nothing in any row.
 *
 * @typedef {object} Contents
 * @property {number[]} rows
 * @property {Column[]} columns of which the first names the row.
 * @property {string} order is the heading by which it is sorted at first.
 * @property {string} note
 * @property {(row: number) => void} [choose]
 * @property {(row: number) => boolean} [canChoose] is left out if all rows can be chosen.
 * @property {(row: number) => boolean} [isChosen]
 */

/**
 * The positions in a list that are wanted.
 * @type {(list: {length: number}, isWanted?: (row: number) => unknown) => number[]}
 */
const rowsOf = (list, isWanted = () => true) => Array.from({ length: list.length }, (_, row) => row).filter(isWanted);
/** @type {(list: Float64Array) => (row: number) => number} */
const at = (list) => (row) => list[row];

/**
 * The short name leads, and as much of the whole name follows as fits.
 * @type {(name: string, detail: string) => HTMLElement[]}
 */
const nameParts = (name, detail) => [element("span", "", name), element("small", "", detail === name ? "" : detail)];

/** @type {(name: string, detail: string) => HTMLElement} */
const nameCell = (name, detail) =>
  Object.assign(element("td", "name", ...nameParts(name, detail)), { title: detail || name });

/** @type {(heading: string, named: (row: number) => {name: string, short: string}) => Column} */
const nameColumn = (heading, named) => ({
  heading,
  value: (row) => named(row).name,
  cell: (row) => nameCell(named(row).short, named(row).name),
});

/**
 * An exact figure, and the rounded one that takes its place where room is short.
 * @type {(exact: string, rounded: string) => HTMLElement[]}
 */
const roundable = (exact, rounded) => [
  element("span", "exact", exact),
  Object.assign(element("span", "rounded", rounded), { title: exact }),
];

/** @type {(heading: string, value: (row: number) => string) => Column} */
const textColumn = (heading, value) => ({
  heading,
  value,
  cell: (row) => Object.assign(element("td", "text", value(row)), { title: value(row) }),
  isOptional: true,
});

/** @type {(heading: string, value: (row: number) => number, format?: (amount: number) => string) => Column} */
const countColumn = (heading, value, format = formatCount) => ({
  heading,
  value,
  cell: (row) =>
    element(
      "td",
      "count",
      ...(value(row) ? roundable(format(value(row)), (format === formatCount ? formatShort : format)(value(row))) : []),
    ),
  isOptional: true,
});

/** @type {(heading: string, value: (row: number) => number, whole: number) => Column} */
const shareColumn = (heading, value, whole) => ({
  heading,
  value,
  cell: (row) => {
    const share = formatShare(value(row), whole);
    const cell = element(
      "td",
      "share",
      ...roundable(formatCount(value(row)), formatShort(value(row))),
      element("small", "", share),
    );
    cell.style.setProperty("--share", share);
    return cell;
  },
});

/**
 * Sorted by its size, in either direction.
 * @type {(heading: string, before: (row: number) => number, after: (row: number) => number) => Column}
 */
const changeColumn = (heading, before, after) => ({
  heading,
  value: (row) => Math.abs(after(row) - before(row)),
  cell: (row) => {
    const change = after(row) - before(row);
    const parts = [
      ...roundable(formatChange(change), signOf(change) + formatShort(Math.abs(change))),
      element("small", "", formatRatio(before(row), after(row))),
    ];
    return element("td", `change ${["shrank", "", "grew"][Math.sign(change) + 1]}`, ...parts);
  },
});

class Table {
  #table = /** @type {HTMLTableElement} */ (byId("table"));
  /** @type {Contents} */
  #contents = { rows: [], columns: [], order: "", note: "" };
  /** Those of the rows that the search finds, in order. @type {number[]} */
  #rows = [];
  /** @type {Column[]} */
  #columns = [];
  #isStale = changeDetector();
  #isUnsorted = changeDetector();
  #showTab = makeTabs(byId("sheets"), SHEETS, ({ key }) => go({ sheet: key, sort: "" }));

  constructor() {
    byId("more").onclick = () => this.#addRows(3 * this.#table.tBodies[0].rows.length);
    this.#table.tBodies[0].onkeydown = (event) => this.#press(event);
  }

  update() {
    const sheet = SHEETS.find(({ key }) => key === view.sheet) ?? SHEETS[0];
    this.#showTab(sheet);
    if (this.#isStale(sheet, scope)) this.#contents = sheet.contents();
    if (this.#isUnsorted(this.#contents, view.search, view.sort)) this.#draw();
    this.#markChosen();
  }

  #draw() {
    const { rows, columns, order, note } = this.#contents;
    this.#columns = columns.filter(({ isOptional, value }) => !isOptional || rows.some(value));
    const sorted =
      this.#columns.find(({ heading }) => heading === (view.sort.replace(/^-/, "") || order)) ?? columns[0];
    const isReversed = view.sort.startsWith("-");
    const keyed = rows
      .filter((row) => matchesSearch(String(columns[0].value(row))))
      .map((row) => ({ row, key: sorted.value(row) }));
    const isDescending = this.#isText(sorted) === isReversed;
    keyed.sort((a, b) => (Number(a.key > b.key) - Number(a.key < b.key)) * (isDescending ? -1 : 1));
    const body = this.#table.tBodies[0];
    const focused = this.#rows[[...body.rows].findIndex((made) => made.contains(document.activeElement))];
    this.#rows = keyed.map(({ row }) => row);

    const hadFocus = this.#table.tHead?.contains(document.activeElement);
    const headings = this.#columns.map((column) => {
      const sort = column === sorted && !isReversed ? `-${column.heading}` : column.heading;
      const cell = element(
        "th",
        this.#isText(column) ? "text" : "",
        button("", () => go({ sort }, false), column.heading),
      );
      if (column === sorted) cell.ariaSort = isDescending ? "descending" : "ascending";
      return cell;
    });
    this.#table.tHead?.replaceChildren(element("tr", "", ...headings));
    if (hadFocus) headings[this.#columns.indexOf(sorted)].querySelector("button")?.focus();
    body.replaceChildren();
    const position = this.#rows.indexOf(focused);
    this.#addRows(Math.max(ROWS_AT_ONCE, position + 1));
    byId("table-scroller").scrollTop = 0;
    if (position >= 0) this.#focus(body.rows[position]);
    const search =
      view.search.trim() === ""
        ? ""
        : `The search for “${view.search.trim()}” leaves ${formatCount(keyed.length)} of ${counted(rows.length, "row")}. `;
    byId("table-note").textContent = search + note;
    byId("no-rows").hidden = this.#rows.length > 0;
  }

  /** @param {Column} column */
  #isText(column) {
    return this.#contents.rows.length === 0 || typeof column.value(this.#contents.rows[0]) === "string";
  }

  /** @param {number} count */
  #addRows(count) {
    const body = this.#table.tBodies[0];
    for (const row of this.#rows.slice(body.rows.length, body.rows.length + count)) {
      const made = element("tr", "", ...this.#columns.map(({ cell }) => cell(row)));
      for (const [position, { heading }] of this.#columns.entries())
        made.children[position].setAttribute("data-heading", heading);
      made.tabIndex = body.firstChild ? -1 : 0;
      const { choose, canChoose } = this.#contents;
      if (choose && (canChoose?.(row) ?? true)) {
        made.className = "choosable";
        made.onclick = () => choose(row);
      }
      body.append(made);
    }
    byId("more").hidden = body.rows.length === this.#rows.length;
    byId("more").textContent = `Show more of ${formatCount(this.#rows.length)}`;
    this.#markChosen();
    this.fit();
  }

  /** If the columns do not fit, rounds their figures. If they still do not, gives each name a line of its own. */
  fit() {
    const isTooWide = () => this.#table.offsetWidth > byId("table-scroller").clientWidth + 1;
    this.#table.classList.remove("compact", "stacked");
    if (isTooWide()) this.#table.classList.add("compact");
    if (isTooWide()) this.#table.classList.add("stacked");
  }

  #markChosen() {
    for (const [position, made] of [...this.#table.tBodies[0].rows].entries()) {
      made.ariaCurrent = this.#contents.isChosen?.(this.#rows[position]) ? "true" : null;
    }
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const row = /** @type {HTMLElement} */ (event.target);
    if (event.key === "Enter") row.click();
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
    event.preventDefault();
    const next = event.key === "ArrowUp" ? row.previousElementSibling : row.nextElementSibling;
    if (next instanceof HTMLElement) this.#focus(next);
  }

  /** Tab stops at one row only. @param {HTMLElement} row */
  #focus(row) {
    this.#table.querySelector("tr[tabindex='0']")?.setAttribute("tabindex", "-1");
    row.tabIndex = 0;
    row.focus();
  }
}
