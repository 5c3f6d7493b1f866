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

/** FNV-1a. @type {(text: string) => number} */
function hashOf(text) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}
