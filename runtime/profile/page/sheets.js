// What the table can show.
"use strict";

const LISTED_CANISTERS = 3;

const frameColumn = nameColumn("Name", (frame) => profile.frames[frame]);
const frameChoice = { choose: chooseFunction, isChosen: (/** @type {number} */ frame) => frame === view.frame };

/** Which canisters ran each function and, if several did, each one's share of its total. */
function canisterColumn() {
  if (profile.canisters.length < 2 || scope.part !== wholeProfile) return [];
  const sums = scope.part.sums(scope.side);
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

/** @type {(shown: Scope, isWanted: (frame: Frame) => boolean, lastColumns: Column[], note: string) => Contents} */
function frameSheet(shown, isWanted, lastColumns, note) {
  const isBefore = shown.side === "before";
  const total = shown.total(shown.side);
  const calls = isBefore ? new Float64Array(total.length) : shown.self("calls");
  return {
    rows: rowsOf(profile.frames, (frame) => isWanted(profile.frames[frame]) && (total[frame] || calls[frame])),
    columns: [
      frameColumn,
      shareColumn("Self", at(shown.self(shown.side)), shown.instructions),
      countColumn("Pages", at(shown.selfInPages(shown.side))),
      shareColumn("Total", at(total), shown.instructions),
      countColumn("Calls", at(calls)),
      ...lastColumns,
    ],
    order: "Self",
    note: shown.describe() + (isBefore ? "Before the change. " : "") + note,
    ...frameChoice,
  };
}

/** @returns {Contents} */
function methodSheet() {
  const shown = new Scope(view.canister ? new Part(0, view.canister, 0) : wholeProfile, 0, scope.side);
  const note =
    "Self covers all messages of a call. Total includes the methods that it calls. Choose one to see it alone.";
  return {
    ...frameSheet(shown, ({ kind }) => kind === "call", scope.side === "before" ? [] : growthColumns(shown), note),
    choose: (method) => chooseMethod(method === view.method ? 0 : method),
    isChosen: (method) => method === view.method,
  };
}

/** @returns {Contents} */
function changeSheet() {
  const [pages, pagesBefore] = [scope.selfInPages("instructions"), scope.selfInPages("before")];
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
      { ...changeColumn("Pages", at(pagesBefore), at(pages)), isOptional: true },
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
  /** @param {number} line */
  const isListed = (line) => !profile.chargesOwnLines || profile.files[lines[line].file]?.isOwn;
  const whole = costs.reduce((sum, cost) => sum + cost, 0);
  return {
    rows: rowsOf(lines, (line) => costs[line] || (scope.isWhole && lines[line].total && isListed(line))),
    columns: [
      lineColumn((line) => line),
      shareColumn("Self", at(costs), whole),
      countColumn("Pages", at(linePages())),
      ...(scope.isWhole ? [shareColumn("Total", (line) => lines[line].total, whole)] : []),
    ],
    order: "Self",
    note:
      scope.describeLines() +
      (profile.chargesOwnLines ? "Library code, fees and pages count for the nearest line of your own." : ""),
    ...lineChoice((line) => line),
  };
}

/** @param {Scope} shown @returns {Column[]} */
const growthColumns = (shown) => [
  countColumn("Heap growth", at(shown.self("heap")), formatBytes),
  countColumn("Stable growth", at(shown.self("stable")), formatBytes),
];

/** Kept memory says more, so the heap's growth is shown only where that is not known. @param {Scope} shown */
const unexplainedHeap = (shown) =>
  shown.self("heap").map((bytes, frame) => (profile.programs[profile.frames[frame].program]?.knowsKept ? 0 : bytes));

/** @returns {Contents} */
function growthSheet() {
  const [heap, stable] = [unexplainedHeap(scope), scope.self("stable")];
  return {
    rows: rowsOf(profile.frames, (frame) => isCode(profile.frames[frame]) && heap[frame] + stable[frame] > 0),
    columns: [
      frameColumn,
      countColumn("Heap growth", at(heap), formatBytes),
      countColumn("Stable growth", at(stable), formatBytes),
      ...canisterColumn(),
    ],
    order: heap.some((bytes) => bytes > 0) ? "Heap growth" : "Stable growth",
    note: scope.part.hasOwnStacks
      ? "Growth is not kept by message."
      : `${scope.describeNewSide()}The functions that asked for more pages. Others may have filled them.`,
    ...frameChoice,
  };
}

/** @returns {Contents} */
function canisterSheet() {
  const { canisters } = profile;
  const everything = new Scope(wholeProfile, 0, scope.side);
  /** @param {Amount} amount */
  const sum = (amount) => at(everything.sumOwn(amount, canisters.length, canisterOf));
  return {
    rows: rowsOf(canisters),
    columns: [
      nameColumn("Canister", (canister) => ({ name: canisters[canister], short: canisters[canister] })),
      shareColumn("Instructions", sum(scope.side), everything.instructions),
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
  const part = scope.part.event ? wholeProfile : scope.part;
  return {
    rows: rowsOf(events, (event) => part.covers(events[event].node)),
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
    note: `${new Scope(part, 0).describe()}Choose a message to see its own stacks.`,
    choose: (event) => chooseMessage(event + 1 === view.message ? 0 : event + 1),
    isChosen: (event) => event + 1 === view.message,
  };
}

/** @returns {Contents} */
function neverRanSheet() {
  const { programs } = profile;
  const unused = programs.flatMap(({ label, neverRan }) => neverRan.map(([name, short]) => ({ name, short, label })));
  const defined = programs.reduce((sum, program) => sum + program.functions, 0);
  return {
    rows: rowsOf(unused),
    columns: [
      nameColumn("Name", (row) => unused[row]),
      textColumn("Canister", (row) => (programs.length > 1 ? unused[row].label : "")),
    ],
    order: "Name",
    note: `${formatCount(unused.length)} of ${counted(defined, "function")}, in the whole profile.`,
  };
}

/** The first that the profile has anything for is shown at first. */
const SHEETS = [
  { key: "changes", label: "Changes", isOffered: profile.baseline !== null, contents: changeSheet },
  { key: "lines", label: "Lines", isOffered: profile.files.some(({ isOwn }) => isOwn), contents: lineSheet },
  {
    key: "functions",
    label: "Functions",
    isOffered: true,
    contents: () =>
      frameSheet(
        scope,
        isCode,
        canisterColumn(),
        "Self includes fees and pages. Total includes the functions that it calls.",
      ),
  },
  { key: "pages", label: "Pages", isOffered: profile.pageCharges.length > 0, contents: pageSheet },
  {
    key: "kept",
    label: "Kept",
    isOffered: profile.programs.some(({ knowsKept }) => knowsKept),
    contents: () => blockSheet(profile.kept, "What its calls allocated, and nothing has freed."),
  },
  {
    key: "allocated",
    label: "Allocated",
    isOffered: profile.allocated.length > 0,
    contents: () =>
      blockSheet(profile.allocated, "What each line allocated, which brings the next garbage collection nearer."),
  },
  {
    key: "growth",
    label: "Growth",
    isOffered: wholeProfile.has("stable") || unexplainedHeap(scope).some((bytes) => bytes > 0),
    contents: growthSheet,
  },
  { key: "methods", label: "Methods", isOffered: true, contents: methodSheet },
  { key: "messages", label: "Messages", isOffered: profile.events.length > 1, contents: messageSheet },
  { key: "canisters", label: "Canisters", isOffered: profile.canisters.length > 1, contents: canisterSheet },
  {
    key: "never-ran",
    label: "Never ran",
    isOffered: profile.programs.some(({ neverRan }) => neverRan.length > 0),
    contents: neverRanSheet,
  },
].filter(({ isOffered }) => isOffered);
