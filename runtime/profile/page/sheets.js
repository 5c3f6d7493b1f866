// What the table can show.
"use strict";

const LISTED_CANISTERS = 3;

/**
 * The positions in a list that are wanted.
 * @type {(list: {length: number}, isWanted?: (row: number) => unknown) => number[]}
 */
const rowsOf = (list, isWanted = () => true) => Array.from({ length: list.length }, (_, row) => row).filter(isWanted);
/** @type {(list: Float64Array) => (row: number) => number} */
const at = (list) => (row) => list[row];

const frameColumn = functionColumn("Name", (frame) => profile.frames[frame].name);
const frameChoice = { choose: chooseFunction, isChosen: (/** @type {number} */ frame) => frame === view.frame };

/** Which canisters ran each function and, if several did, each one's share of its total. */
function canisterColumn() {
  if (profile.canisters.length < 2 || scope.part !== wholeProfile) return [];
  const sums = scope.part.sums("instructions");
  /** @type {Map<number, number>[]} */
  const shares = [];
  const countedUpTo = new Uint32Array(profile.frames.length);
  for (let node = scope.zoom; node < subtreeEnd[scope.zoom]; node++) {
    const frame = nodes.frame[node];
    if (node < countedUpTo[frame] || canisterOf(node) < 0) continue;
    countedUpTo[frame] = subtreeEnd[node];
    shares[frame] ??= new Map();
    shares[frame].set(canisterOf(node), (shares[frame].get(canisterOf(node)) ?? 0) + sums[node]);
  }
  const describe = remembered((/** @type {number} */ frame) => {
    const all = [...(shares[frame] ?? [])].sort((a, b) => b[1] - a[1]);
    const whole = all.reduce((sum, [, total]) => sum + total, 0);
    const listed = all
      .slice(0, LISTED_CANISTERS)
      .map(([canister, total]) =>
        all.length === 1 ? profile.canisters[canister] : `${profile.canisters[canister]} ${formatShare(total, whole)}`,
      );
    return listed.join(", ") + (all.length > LISTED_CANISTERS ? ", …" : "");
  });
  return [textColumn("Canister", describe)];
}

/** @type {(isWanted: (frame: Frame) => boolean, lastColumns: Column[], note: string) => Contents} */
function frameSheet(isWanted, lastColumns, note) {
  const [total, calls] = [scope.total("instructions"), scope.self("calls")];
  return {
    rows: rowsOf(profile.frames, (frame) => isWanted(profile.frames[frame]) && (total[frame] || calls[frame])),
    columns: [
      frameColumn,
      shareColumn("Self", at(scope.self("instructions")), scope.instructions),
      shareColumn("Total", at(total), scope.instructions),
      countColumn("Calls", at(calls)),
      ...lastColumns,
    ],
    order: "Self",
    note: scope.describe() + note,
    ...frameChoice,
  };
}

/** @returns {Contents} */
function changeSheet() {
  const [self, selfBefore] = [scope.self("instructions"), scope.self("before")];
  const [total, totalBefore] = [scope.total("instructions"), scope.total("before")];
  /** @param {number} frame */
  const hasChanged = (frame) => self[frame] !== selfBefore[frame] || total[frame] !== totalBefore[frame];
  const { isCompared } = scope.part;
  return {
    rows: rowsOf(profile.frames, (frame) => isCompared && isCode(profile.frames[frame]) && hasChanged(frame)),
    columns: [
      frameColumn,
      changeColumn("Self", at(selfBefore), at(self)),
      changeColumn("Total", at(totalBefore), at(total)),
      countColumn("Self before", at(selfBefore)),
      countColumn("Self after", at(self)),
    ],
    order: "Self",
    note: isCompared ? `${scope.describe()}The functions that grew or shrank.` : "Single messages are not compared.",
    ...frameChoice,
  };
}

/** @returns {Contents} */
function lineSheet() {
  const { lines } = profile;
  const costs = scope.lineCosts();
  const whole = costs.reduce((sum, cost) => sum + cost, 0);
  /** @param {number} line */
  const textOf = (line) => sourceLines[lines[line].file]?.[lines[line].number - 1]?.trim().slice(0, 200) ?? "";
  return {
    rows: rowsOf(lines, (line) => costs[line] || (scope.isWhole && lines[line].total)),
    columns: [
      {
        heading: "Line",
        value: (line) => `${lineName(line)} ${textOf(line)}`,
        cell: (line) => nameCell(lineName(line), textOf(line)),
      },
      shareColumn("Self", at(costs), whole),
      ...(scope.isWhole ? [shareColumn("Total", (line) => lines[line].total, whole)] : []),
    ],
    order: "Self",
    note:
      scope.describeLines() + (profile.chargesOwnLines ? "Library code counts for the nearest line of your own." : ""),
    choose: (line) => lines[line].kind === "source" && chooseLine(lines[line].file, lines[line].number),
    isChosen: (line) => fileLabels[lines[line].file] === view.file && lines[line].number === view.line,
  };
}

/** @returns {Contents} */
function pageSheet() {
  /** The function that a node of page charges lies beneath, past a System API function. @param {number} node */
  const toucherOf = (node) => {
    if (frameOf(node).kind !== "pages") return -1;
    const parent = nodes.parent[node];
    return nodes.frame[frameOf(parent).kind === "system" ? nodes.parent[parent] : parent];
  };
  /** @param {Amount} amount */
  const sum = (amount) => scope.sumOwn(amount, profile.frames.length, toucherOf);
  const [charges, accessed, written] = [sum("instructions"), sum("accessed"), sum("written")];
  return {
    rows: rowsOf(profile.frames, (frame) => charges[frame] || accessed[frame] || written[frame]),
    columns: [
      frameColumn,
      shareColumn("Charges", at(charges), scope.instructions),
      countColumn("First accessed", at(accessed)),
      countColumn("First written", at(written)),
    ],
    order: "Charges",
    note: `${scope.describe()}In each message, the first access to a page and the first write to it are charged.`,
    ...frameChoice,
  };
}

/** @returns {Column[]} */
const growthColumns = () => [
  countColumn("Heap growth", at(scope.self("heap")), formatBytes),
  countColumn("Stable growth", at(scope.self("stable")), formatBytes),
];

/** @returns {Contents} */
function growthSheet() {
  const [heap, stable] = [scope.self("heap"), scope.self("stable")];
  return {
    rows: rowsOf(profile.frames, (frame) => isCode(profile.frames[frame]) && heap[frame] + stable[frame] > 0),
    columns: [frameColumn, ...growthColumns(), ...canisterColumn()],
    order: scope.part.has("heap") ? "Heap growth" : "Stable growth",
    note: scope.part.hasOwnStacks
      ? "Growth is not kept by message."
      : `${scope.describe()}The functions that grew a memory.`,
    ...frameChoice,
  };
}

/** @returns {Contents} */
function canisterSheet() {
  const { canisters } = profile;
  const everything = new Scope(wholeProfile, 0);
  /** @param {Amount} amount */
  const sum = (amount) => at(everything.sumOwn(amount, canisters.length, canisterOf));
  return {
    rows: rowsOf(canisters),
    columns: [
      functionColumn("Canister", (canister) => canisters[canister]),
      shareColumn("Instructions", sum("instructions"), everything.instructions),
      countColumn("Heap growth", sum("heap"), formatBytes),
      countColumn("Stable growth", sum("stable"), formatBytes),
    ],
    order: "Instructions",
    note: "The whole profile. Choose a canister to see it alone.",
    choose: (canister) => chooseCanister(canisters[canister] === view.canister ? "" : canisters[canister]),
    isChosen: (canister) => canisters[canister] === view.canister,
  };
}

/** @returns {Contents} */
function messageSheet() {
  const { events } = profile;
  const { canister } = scope.part;
  return {
    rows: rowsOf(events, (event) => canister < 0 || canisterOf(events[event].node) === canister),
    columns: [
      {
        heading: "Method",
        value: (event) => frameOf(events[event].node).name,
        cell: (event) =>
          nameCell(frameOf(events[event].node).name, events[event].entry + (events[event].trapped ? ", trapped" : "")),
      },
      countColumn("Message", (event) => event + 1),
      shareColumn("Instructions", (event) => events[event].instructions, wholeProfile.sums("instructions")[0]),
    ],
    order: "Instructions",
    note: `${canister < 0 ? "" : `Only ${view.canister}. `}Choose a message to see its own stacks.`,
    choose: (event) => chooseMessage(event + 1 === view.message ? 0 : event + 1),
    isChosen: (event) => event + 1 === view.message,
  };
}

/** @returns {Contents} */
function neverRanSheet() {
  const { programs } = profile;
  const unused = programs.flatMap(({ label, neverRan }) => neverRan.map((name) => ({ name, label })));
  const defined = programs.reduce((sum, program) => sum + program.functions, 0);
  return {
    rows: rowsOf(unused),
    columns: [
      functionColumn("Name", (row) => unused[row].name),
      textColumn("Canister", (row) => (programs.length > 1 ? unused[row].label : "")),
    ],
    order: "Name",
    note: `${formatCount(unused.length)} of ${counted(defined, "function")}, in the whole profile.`,
  };
}

/** The first that the profile has anything for is shown at first. */
const SHEETS = [
  { key: "changes", label: "Changes", isOffered: profile.baseline !== null, contents: changeSheet },
  {
    key: "functions",
    label: "Functions",
    isOffered: true,
    contents: () => frameSheet(isCode, canisterColumn(), "Total includes the functions that it calls."),
  },
  { key: "lines", label: "Lines", isOffered: profile.files.length > 0, contents: lineSheet },
  { key: "pages", label: "Pages", isOffered: profile.frames.some(({ kind }) => kind === "pages"), contents: pageSheet },
  {
    key: "growth",
    label: "Growth",
    isOffered: wholeProfile.has("heap") || wholeProfile.has("stable"),
    contents: growthSheet,
  },
  {
    key: "methods",
    label: "Methods",
    isOffered: true,
    contents: () =>
      frameSheet(
        ({ kind }) => kind === "call",
        growthColumns(),
        "Self covers all messages of a call. Total includes the methods that it calls.",
      ),
  },
  { key: "messages", label: "Messages", isOffered: profile.events.length > 1, contents: messageSheet },
  { key: "canisters", label: "Canisters", isOffered: profile.canisters.length > 1, contents: canisterSheet },
  { key: "never-ran", label: "Never ran", isOffered: true, contents: neverRanSheet },
].filter(({ isOffered }) => isOffered);
