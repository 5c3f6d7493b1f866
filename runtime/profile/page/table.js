// The sortable tables: functions, methods, and the functions that never ran.
"use strict";

const ROWS_AT_ONCE = 100;

/**
 * @typedef {{name: string, canisters: string} & Partial<Frame>} Row
 * @typedef {{key: keyof Row, heading: string, cell: (value: any) => HTMLElement}} Column
 * @typedef {{label: string, note: string, columns: Column[], rows: Row[]}} Sheet
 */

/** @param {number} instructions */
function shareCell(instructions) {
  const share = formatShare(instructions, allInstructions);
  const cell = element("td", "share", formatCount(instructions), element("small", "", share));
  cell.style.setProperty("--share", share);
  return cell;
}

/** @returns {Sheet[]} */
function makeSheets() {
  /** @param {number} bytes */
  const growthCell = (bytes) => element("td", "", bytes ? formatBytes(bytes) : "");
  /** @type {Column[]} */
  const names = [
    { key: "name", heading: "Name", cell: (name) => element("td", "text name", name) },
    { key: "canisters", heading: "Canister", cell: (label) => element("td", "text", label) },
  ];
  /** @type {Column[]} */
  const amounts = [
    { key: "self", heading: "Self", cell: shareCell },
    { key: "total", heading: "Total", cell: shareCell },
    { key: "calls", heading: "Calls", cell: (calls) => element("td", "", formatCount(calls)) },
    { key: "heap", heading: "Heap growth", cell: growthCell },
    { key: "stable", heading: "Stable growth", cell: growthCell },
  ];
  /** @param {string[]} kinds */
  const rowsOf = (...kinds) =>
    profile.frames
      .filter((frame) => kinds.includes(KINDS[frame.kind]))
      .map((frame) => ({ ...frame, canisters: profile.programs[frame.program].label }));
  const unused = profile.programs.flatMap(({ label, neverRan }) =>
    neverRan.map((name) => ({ name, canisters: label })),
  );
  const defined = profile.programs.reduce((sum, program) => sum + program.functions, 0);

  return [
    {
      label: "Functions",
      note: "Total includes the functions that it calls.",
      columns: [...names, ...amounts],
      rows: rowsOf("function", "system", "pages"),
    },
    {
      label: "Methods",
      note: "Self covers all messages of a call. Total includes the methods that it calls.",
      columns: [names[0], ...amounts],
      rows: rowsOf("call"),
    },
    {
      label: "Never ran",
      note: `${formatCount(unused.length)} of ${formatCount(defined)} functions.`,
      columns: names,
      rows: unused,
    },
  ];
}

class Table {
  #sheets = makeSheets();
  #sheet = this.#sheets[0];
  /** @type {keyof Row} */
  #sortKey = "self";
  #descending = true;
  #limit = ROWS_AT_ONCE;
  /** @type {(name: string) => boolean} */
  #wanted = () => true;
  #onChoice;

  /** @param {(name: string) => void} onChoice gets the name in a row that was clicked. */
  constructor(onChoice) {
    this.#onChoice = onChoice;
    makeTabs(byId("tables"), this.#sheets, (sheet) => {
      this.#sheet = sheet;
      this.#sortKey = sheet.columns.some(({ key }) => key === "self") ? "self" : "name";
      this.#descending = this.#sortKey === "self";
      this.filter(this.#wanted);
    });
    byId("more").onclick = () => {
      this.#limit *= 4;
      this.#draw();
    };
  }

  /** @param {(name: string) => boolean} wanted */
  filter(wanted) {
    this.#wanted = wanted;
    this.#limit = ROWS_AT_ONCE;
    this.#draw();
  }

  #draw() {
    const { columns, note } = this.#sheet;
    const rows = this.#sheet.rows.filter((row) => this.#wanted(row.name));
    rows.sort((a, b) => {
      const [first, second] = [a[this.#sortKey] ?? 0, b[this.#sortKey] ?? 0];
      return (Number(first > second) - Number(first < second)) * (this.#descending ? -1 : 1);
    });
    const table = /** @type {HTMLTableElement} */ (byId("table"));
    table.tHead?.replaceChildren(element("tr", "", ...columns.map((column) => this.#heading(column))));
    table.tBodies[0].replaceChildren();
    for (const row of rows.slice(0, this.#limit)) {
      const cells = columns.map(({ key, cell }) => cell(row[key]));
      table.tBodies[0].appendChild(element("tr", "", ...cells)).onclick = () => this.#onChoice(row.name);
    }
    byId("table-note").textContent = note;
    byId("more").hidden = rows.length <= this.#limit;
    byId("more").textContent = `Show more of ${formatCount(rows.length)}`;
  }

  /** @param {Column} column */
  #heading({ key, heading }) {
    const isText = key === "name" || key === "canisters";
    const cell = element("th", isText ? "text" : "", element("button", "", heading));
    if (key === this.#sortKey) cell.ariaSort = this.#descending ? "descending" : "ascending";
    cell.onclick = () => {
      this.#descending = key === this.#sortKey ? !this.#descending : !isText;
      this.#sortKey = key;
      this.#draw();
    };
    return cell;
  }
}
