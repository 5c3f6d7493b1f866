// Fills the header, and connects the search to the flame graph, the timeline and the table.
"use strict";

function showTotals() {
  document.title = byId("title").textContent = profile.frames[0].name;
  const totals = METRICS.map(({ label, sums, format }) => [label, format(sums[0])]);
  const cyclesLabel = profile.isEstimate ? "Cycles, estimated" : "Cycles";
  if (profile.cycles !== null) totals.splice(1, 0, [cyclesLabel, formatShort(profile.cycles)]);
  totals.push(["Messages", formatCount(profile.messages)]);
  for (const [label, value] of totals) {
    byId("totals").append(element("div", "", element("dt", "", label), element("dd", "", value)));
  }
}

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const flame = new Flame();
const timeline = new Timeline((node) => flame.zoom(node));
const table = new Table((name) => {
  search(name);
  scrollTo({ top: 0 });
});

/** @param {string} text */
function search(text) {
  if (searchBox.value !== text) searchBox.value = text;
  const sought = text.trim().toLowerCase();
  /** @param {string} name */
  const wanted = (name) => name.toLowerCase().includes(sought);
  table.filter(wanted);
  flame.highlight(sought ? new Set(profile.frames.slice(1).filter((frame) => wanted(frame.name))) : null);
}

showTotals();
makeTabs(byId("metrics"), METRICS, (metric) => flame.measure(metric));
searchBox.oninput = () => search(searchBox.value);
window.onkeydown = (event) => {
  if (event.key === "/" && event.target !== searchBox) {
    event.preventDefault();
    searchBox.select();
  } else if (event.key === "Escape") {
    search("");
    flame.zoom(0);
    timeline.showAll();
  }
};
search("");
// This also draws both for the first time, and again when a scroll bar takes some of the width.
new ResizeObserver(() => {
  flame.draw();
  timeline.draw();
}).observe(byId("timeline"));
