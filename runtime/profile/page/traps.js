// The list of traps, each with its whole text and its backtrace.
"use strict";

const OPEN_TRAPS = 3;

/** @param {TrapFrame} frame */
function backtraceItem({ name, inlined, file: label, line }) {
  const item = element("li", "", inlined ? `${name} (inlined)` : name);
  if (label === "") return item;
  const file = profile.files.findIndex((other) => other.label === label && other.text !== null);
  const show = () => chooseLine(file, line);
  const place = line === 0 ? label : `${label}:${line}`;
  item.append(" at ", file < 0 || line === 0 ? place : button("link", show, place));
  return item;
}

/** @param {Trap} trap */
function trapDetails({ message, text, frames }) {
  const parts = [element("pre", "", text), element("ol", "", ...frames.map(backtraceItem))];
  const show = () => {
    chooseMessage(message);
    byId("stacks").scrollIntoView({ block: "nearest" });
  };
  if (message <= profile.events.length && profile.messages > 1) parts.push(button("", show, "Show its stacks"));
  return parts;
}

/** A trap that is closed gets its details once it is opened. @param {Trap} trap @param {number} position */
function trapItem(trap, position) {
  const { node, message, entry, times, text } = trap;
  const when = `${times === 1 ? "" : `${formatCount(times)} times, first in `}message ${formatCount(message)}`;
  const parts = [
    element("strong", "", frameOf(node).name),
    ` ${entry}, ${when}`,
    element("small", "", text.split("\n")[0]),
  ];
  const item = element("details", "", element("summary", "", ...parts));
  const fill = () => item.append(...trapDetails(trap));
  item.toggleAttribute("open", position < OPEN_TRAPS);
  if (position < OPEN_TRAPS) fill();
  else item.addEventListener("toggle", fill, { once: true });
  return item;
}

function showTraps() {
  const { traps, trappedMessages } = profile;
  const leftOut = traps.reduce((rest, { times }) => rest - times, trappedMessages);
  const unlisted = leftOut ? `, of which ${formatCount(leftOut)} are not listed` : "";
  byId("traps").hidden = trappedMessages === 0;
  byId("traps-note").textContent = `${counted(trappedMessages, "message")} trapped${unlisted}`;
  byId("trap-list").append(...traps.map(trapItem));
}
