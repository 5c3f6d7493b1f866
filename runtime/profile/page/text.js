// Numbers and names as the page prints them.
"use strict";

const COUNT = new Intl.NumberFormat("en-US");
const SHORT_COUNT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} count */
const formatCount = (count) => COUNT.format(count);
/** @param {number} count */
const formatShort = (count) => SHORT_COUNT.format(count);
/** @param {number} bytes */
const formatBytes = (bytes) =>
  bytes < 2 ** 20 ? `${formatCount(bytes / 1024)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
/** @type {(part: number, whole: number) => string} */
const formatShare = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
/** @param {number} change */
const signOf = (change) => ["−", "", "+"][Math.sign(change) + 1];
/** @param {number} change */
const formatChange = (change) => signOf(change) + formatCount(Math.abs(change));
/** @type {(count: number, one: string, several?: string) => string} */
const counted = (count, one, several = `${one}s`) => `${formatCount(count)} ${count === 1 ? one : several}`;

/** @type {(before: number, after: number) => string} */
function formatRatio(before, after) {
  if (before === after) return "";
  if (before === 0) return "new";
  if (after === 0) return "gone";
  if (after >= 10 * before) return `×${formatShort(after / before)}`;
  return signOf(after - before) + formatShare(Math.abs(after - before), before);
}

/** @type {(before: number, after: number) => string} */
const formatGrowth = (before, after) =>
  before === after ? "no change" : `${formatChange(after - before)} (${formatRatio(before, after)})`;

/** The last two parts of a path, without type arguments: `<a::B<T> as c::D>::e` gives `B::e`. @param {string} name */
function shortName(name) {
  if (!name.includes("::")) return name;
  // Each open bracket collects its text. That of `<Type as Trait>` is kept, and that of type arguments is dropped.
  const open = [{ text: "", isKept: true }];
  for (const [token] of name.matchAll(/->|[<>]|[^<>-]+|-/g)) {
    const inner = open[open.length - 1];
    if (token === "<") {
      open.push({ text: "", isKept: inner.text === "" });
    } else if (token === ">" && open.length > 1) {
      open.pop();
      if (inner.isKept) open[open.length - 1].text += inner.text.split(" as ")[0];
    } else {
      inner.text += token;
    }
  }
  if (open.length > 1) return name;
  const parts = open[0].text.replace(/(?<=\w)\(.*/, "").split("::");
  return parts.filter(Boolean).slice(-2).join("::") || name;
}

/** FNV-1a. @type {(text: string) => number} */
function hashOf(text) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}
