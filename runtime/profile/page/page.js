// Fills the header, and redraws each part of the page when the view changes.
"use strict";

function showHeader() {
  const { name } = profile.frames[0];
  document.title = name;
  byId("title").textContent = name;
  /** @param {Measure} measure */
  const sum = (measure) => wholeProfile.sums(measure)[0];
  /** @type {Figures} */
  const totals = [["Instructions", formatCount(sum("instructions"))]];
  if (profile.baseline !== null) {
    const change = formatGrowth(sum("before"), sum("instructions"));
    totals.push([`Against ${profile.baseline}`, change]);
  }
  if (profile.cycles !== null) totals.push(["Cycles", formatShort(profile.cycles)]);
  for (const { key, label, format } of METRICS) {
    if (format === formatBytes && wholeProfile.has(key)) totals.push([label, format(sum(key))]);
  }
  totals.push(["Messages", formatCount(profile.messages)]);
  byId("totals").append(figureList(totals));
}

function showNotes() {
  const embedded = profile.files.filter(({ text }) => text !== null).map(({ label }) => label);
  const notes = [profile.nearestLimit ?? [], profile.notes].flat().map((text) => `Note: ${text}.`);
  if (embedded.length > 0) {
    const more = embedded.length > 3 ? ` and ${formatCount(embedded.length - 3)} more` : "";
    notes.push(
      `This page holds your source code: ${embedded.slice(0, 3).join(", ")}${more}. To leave it out, use --no-source.`,
    );
  }
  const items = [
    ...profile.warnings.map((text) => element("li", "warning", `Warning: ${text}.`)),
    ...notes.map((text) => element("li", "", text)),
  ];
  byId("notes").append(...items);
  byId("notes").hidden = items.length === 0;
}

/** Says what the stacks and the table are narrowed to, with a button to undo each. */
function showFilters() {
  /** @type {[string, Partial<View>][]} */
  const filters = [];
  if (view.message) {
    const caveat = scope.part.hasOwnStacks ? "" : " was not kept, so all of its method";
    filters.push([`Message ${formatCount(view.message)}${caveat}`, { message: 0 }]);
  }
  if (scope.part.canister >= 0) filters.push([`Canister ${view.canister}`, { canister: "" }]);
  if (view.method && !view.message) filters.push([`Method ${profile.frames[view.method].name}`, { method: 0 }]);
  if (scope.zoom) filters.push([`Zoom: ${frameOf(scope.zoom).short}`, { zoom: 0 }]);
  if (view.frame) filters.push([`Function: ${profile.frames[view.frame].short}`, { frame: 0 }]);
  const chips = filters.map(([label, undo]) => button("chip", () => go(undo), element("span", "", label)));
  byId("filters").replaceChildren(...chips);
}

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const canisterPicker = /** @type {HTMLSelectElement} */ (byId("canisters"));
const foldBox = /** @type {HTMLInputElement} */ (byId("fold"));
const metrics = METRICS.filter(({ key }) => wholeProfile.has(key));
const showMetric = makeTabs(byId("metrics"), metrics, ({ key }) => go({ metric: key }));
const flame = new Flame();
const timeline = new Timeline();
const table = new Table();
const parts = [timeline, flame, new PageMap(), table, new Neighbours(), new Source()];

function render() {
  updateScope();
  hideTip();
  if (searchBox.value !== view.search) searchBox.value = view.search;
  canisterPicker.value = view.canister;
  foldBox.checked = view.fold;
  showMetric(scope.part.metric(view.metric), ({ key }) => scope.part.has(key));
  byId("legend").hidden = scope.part.isCompared;
  byId("change-legend").hidden = !scope.part.isCompared;
  showFilters();
  for (const part of parts) part.update();
}

function showAddress() {
  view = viewAt(location.hash);
  render();
}

showHeader();
showNotes();
showTraps();
for (const name of profile.canisters) canisterPicker.add(new Option(name, name));
canisterPicker.hidden = profile.canisters.length < 2;
canisterPicker.onchange = () => chooseCanister(canisterPicker.value);
byId("fold-label").hidden = !hasLibraries;
byId("library-legend").hidden = !hasLibraries;
foldBox.onchange = () => go({ fold: foldBox.checked });

// A search is one step for Back, however many letters it has.
/** @type {View | null} */
let lastTyped = null;
searchBox.oninput = () => {
  go({ search: searchBox.value, frame: 0 }, view !== lastTyped);
  lastTyped = view;
};
searchBox.addEventListener("keydown", (event) => {
  if (event.key === "Enter") flame.nextMatch(event.shiftKey ? -1 : 1);
});
byId("previous-match").onclick = () => flame.nextMatch(-1);
byId("next-match").onclick = () => flame.nextMatch(1);
document.onkeydown = (event) => {
  if (event.key === "/" && event.target !== searchBox) {
    event.preventDefault();
    searchBox.select();
  } else if (event.key === "Escape") {
    go({ ...WHOLE_VIEW, metric: view.metric, fold: view.fold, sheet: view.sheet, sort: view.sort });
  }
};
window.onpopstate = showAddress;
showAddress();
if (view.line > 0) revealLine();
new ResizeObserver(() => {
  flame.resize();
  timeline.update();
  table.fit();
}).observe(byId("flame-scroller"));
