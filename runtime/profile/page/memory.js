// The tables of page charges and of kept memory, whose rows are lines.
"use strict";

/** @param {number} line */
function textOfLine(line) {
  const { file, number, frame } = profile.lines[line];
  return isSource(line) ? (sourceLines[file][number - 1]?.trim().slice(0, 200) ?? profile.frames[frame].short) : "";
}

/** A search finds a line by its place, its text or its function. @type {(lineOf: (row: number) => number) => Column} */
const lineColumn = (lineOf) => ({
  heading: "Line",
  value: (row) =>
    `${lineName(lineOf(row))} ${textOfLine(lineOf(row))} ${profile.frames[profile.lines[lineOf(row)].frame]?.name ?? ""}`,
  cell: (row) => nameCell(lineName(lineOf(row)), textOfLine(lineOf(row))),
});

/** What is no line of source has a function in its place, unless no code at all was running. @param {number} line */
const canOpen = (line) => isSource(line) || isFunction(profile.frames[profile.lines[line].frame] ?? profile.frames[0]);

/** @param {number} line */
function openLine(line) {
  const { file, number, frame } = profile.lines[line];
  if (isSource(line)) chooseLine(file, number);
  else chooseFunction(frame);
}

/** @param {(row: number) => number} lineOf @returns {Pick<Contents, "choose" | "canChoose" | "isChosen">} */
const lineChoice = (lineOf) => ({
  choose: (row) => openLine(lineOf(row)),
  canChoose: (row) => canOpen(lineOf(row)),
  isChosen: (row) => {
    const { file, number, frame } = profile.lines[lineOf(row)];
    return file < 0 ? frame === view.frame && view.file === "" : fileLabels[file] === view.file && number === view.line;
  },
});

/** The part of each line's cost that is page charges. */
function linePages() {
  const pages = new Float64Array(profile.lines.length);
  for (const { line, instructions } of scope.charges("pageCharges")) pages[line] += instructions;
  return pages;
}

/** @returns {Contents} */
function pageSheet() {
  /** @type {Map<string, Charge>} */
  const sums = new Map();
  for (const charge of scope.charges("pageCharges")) {
    const key = `${charge.line} ${canisterOf(charge.node)} ${charge.isStable}`;
    const sum = sums.get(key) ?? { ...charge, accessed: 0, written: 0, instructions: 0 };
    sum.accessed += charge.accessed;
    sum.written += charge.written;
    sum.instructions += charge.instructions;
    sums.set(key, sum);
  }
  const rows = [...sums.values()];
  const hasStable = rows.some(({ isStable }) => isStable);
  return {
    rows: rowsOf(rows),
    columns: [
      lineColumn((row) => rows[row].line),
      shareColumn("Charges", (row) => rows[row].instructions, scope.part.sums("instructions")[scope.zoom]),
      countColumn("First accessed", (row) => rows[row].accessed),
      countColumn("First written", (row) => rows[row].written),
      textColumn("Memory", (row) => (rows[row].isStable ? "stable" : hasStable ? "heap" : "")),
      textColumn("Canister", (row) =>
        profile.canisters.length > 1 ? profile.canisters[canisterOf(rows[row].node)] : "",
      ),
    ],
    order: "Charges",
    note: `${scope.describeNewSide()}In each message, the first access to a page and the first write to it are charged.`,
    ...lineChoice((row) => rows[row].line),
  };
}

/** @param {Blocks[]} kept @param {string} note @returns {Contents} */
function blockSheet(kept, note) {
  const { programs } = profile;
  return {
    rows: rowsOf(kept),
    columns: [
      lineColumn((row) => kept[row].line),
      countColumn("Bytes", (row) => kept[row].bytes),
      countColumn("Blocks", (row) => kept[row].blocks),
      textColumn("Canister", (row) => (profile.canisters.length > 1 ? programs[kept[row].program].label : "")),
    ],
    order: "Bytes",
    note: `The whole profile. ${note}`,
    ...lineChoice((row) => kept[row].line),
  };
}
