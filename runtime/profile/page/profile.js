// The profile as html.cpp writes it, and the shape of its tree. A position in a list is -1 where there is none.
"use strict";

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} short is the name without its type arguments and most of its path.
 * @property {"root" | "call" | "callback" | "function" | "system" | "pages"} kind
 * @property {number} canister of a call.
 * @property {number} line of a function.
 * @property {number} changedLine is the number of its line whose cost differs most from the baseline's, or 0.
 * @property {number} program
 * @property {boolean} isEvaluated is set for a function of JavaScript, which may go on after an await without a call.
 * @property {boolean} isLibrary is set for a function that is not the user's own.
 * @property {number} instructions is its total, which is more than its nodes show where stacks were joined.
 * @property {number} before is the same in the baseline.
 *
 * @typedef {"instructions" | "calls" | "heap" | "stable" | "accessed" | "written" | "before"} Amount
 *
 * @typedef {object} Execution
 * @property {number} context is the same for the messages of one call.
 * @property {number} node is that call's.
 * @property {number} depth
 * @property {string} entry
 * @property {number} instructions
 * @property {number} counter0
 * @property {number} counter1
 * @property {boolean} trapped
 * @property {number} trap
 * @property {number[]} stacks has a node, a line, calls and instructions, in turn. It is empty if they were not kept.
 * @property {number[]} pageMap is its part of the profile's.
 *
 * @typedef {{name: string, inlined: boolean, file: string, line: number}} TrapFrame
 * @typedef {{node: number, message: number, entry: string, times: number, text: string, frames: TrapFrame[]}} Trap
 * @typedef {{label: string, isOwn: boolean, text: string | null, whyNoText: string}} SourceFile
 * @typedef {{label?: string, file: number, number: number, frame: number, self: number, total: number}} Line has a label
 *   in place of a file if it is no line of source.
 * @typedef {{label: string, functions: number, knowsKept: boolean, neverRan: [string, string][]}} Program has each
 *   function that never ran by its name and its short name.
 *
 * @typedef {{line: number, program: number, bytes: number, blocks: number}} Blocks
 *
 * @typedef {object} Profile
 * @property {number} messages
 * @property {number} trappedMessages
 * @property {number | null} cycles
 * @property {string | null} baseline is the title of the profile that this one is compared with.
 * @property {string[]} notes
 * @property {string[]} warnings
 * @property {string[]} canisters
 * @property {Program[]} programs
 * @property {Frame[]} frames
 * @property {Record<"parent" | "frame" | Amount, number[]>} nodes are in depth-first order from the root. Their amounts
 *   leave out the children's, and a list of zeros is empty.
 * @property {number[]} pageCharges are those of each stack, as `unpackCharges` reads them.
 * @property {number[]} pageMap is the same for each stack and page.
 * @property {string[][]} holdings are the lists of what pages hold.
 * @property {Blocks[]} kept
 * @property {Blocks[]} allocated by modules with a garbage collector.
 * @property {string[]} advice
 * @property {string | null} nearestLimit
 * @property {Execution[]} events
 * @property {Trap[]} traps
 * @property {SourceFile[]} files
 * @property {boolean} chargesOwnLines is whether a line's `self` covers the library code beneath it.
 * @property {Line[]} lines
 * @property {Record<"node" | "line" | "instructions", number[]>} nodeLines splits each node's own instructions by line.
 *   It is empty if they were not kept.
 */

/** @type {Profile} */
const profile = JSON.parse(byId("profile").textContent ?? "");
const { nodes } = profile;
const nodeCount = nodes.parent.length;
const hasLibraries = profile.frames.some((frame) => frame.isLibrary);

/** @param {number} node */
const frameOf = (node) => profile.frames[nodes.frame[node]];
/** @param {Frame} frame */
const isFunction = ({ kind }) => kind === "function";
/** Whether it stands for a canister's work, rather than for the way in which that was entered. @param {Frame} frame */
const isCode = (frame) => isFunction(frame) || frame.kind === "system" || frame.kind === "pages";

/** Nodes are in depth-first order, so those beneath `node` are the ones after it and before `subtreeEnd[node]`. */
const subtreeEnd = new Uint32Array(nodeCount);
for (let node = nodeCount - 1; node >= 0; node--) {
  subtreeEnd[node] ||= node + 1;
  subtreeEnd[nodes.parent[node]] ||= subtreeEnd[node];
}

/** @type {(node: number, top: number) => boolean} */
const isWithin = (node, top) => top <= node && node < subtreeEnd[top];

/** @param {number} node */
function childrenOf(node) {
  const children = [];
  for (let child = node + 1; child < subtreeEnd[node]; child = subtreeEnd[child]) children.push(child);
  return children;
}

/**
 * For each node, the nearest at or above it whose frame is wanted, or the root.
 * @param {(frame: Frame) => boolean} isWanted
 */
function nearestNodes(isWanted) {
  const wanted = profile.frames.map(isWanted);
  const nearest = new Uint32Array(nodeCount);
  for (let node = 1; node < nodeCount; node++) {
    nearest[node] = wanted[nodes.frame[node]] ? node : nearest[nodes.parent[node]];
  }
  return nearest;
}

const callOf = nearestNodes((frame) => frame.kind === "call");
const ownFunctionOf = nearestNodes((frame) => isFunction(frame) && !frame.isLibrary);
const functionOf = nearestNodes(isFunction);
/** Fees and page charges are in the Self of the nearest of the user's functions. @param {number} node */
const payerOf = (node) =>
  isCode(frameOf(node)) && !isFunction(frameOf(node)) ? ownFunctionOf[node] || functionOf[node] || node : node;
/** @param {number} node */
const canisterOf = (node) => frameOf(callOf[node]).canister;

/** Each file's text, line by line. A line's end is what compilers count as one. */
const sourceLines = profile.files.map(({ text }) => text?.replace(/\r?\n$/, "").split(/\r?\n/) ?? []);
/** No two are the same, so the address can name a file by its label. */
const fileLabels = profile.files.map(({ label }) => label);

/** @param {number} line */
function lineName(line) {
  const { label, file, number } = profile.lines[line];
  return label ?? `${profile.files[file].label}:${number}`;
}
/** @param {number} line */
const isSource = (line) => profile.lines[line].file >= 0;
