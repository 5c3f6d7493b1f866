// What the parts of the page are built from. Text from a profile reaches the page only as text nodes.
"use strict";

/** Labels and their values. @typedef {[string, string][]} Figures */

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @type {(className: string, onClick: () => void, ...children: (Node | string)[]) => HTMLElement} */
function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.onclick = onClick;
  return made;
}

/**
 * Fills a holder with buttons, and returns a function that shows one of them as pressed and hides those not on offer.
 * @template {{key: string, label: string}} Choice
 * @param {HTMLElement} holder @param {Choice[]} choices @param {(choice: Choice) => void} onChoice
 */
function makeTabs(holder, choices, onChoice) {
  const tabs = choices.map((choice) => button("", () => onChoice(choice), choice.label));
  holder.append(...tabs);
  /** @param {Choice} pressed @param {(choice: Choice) => boolean} isOffered */
  const show = (pressed, isOffered = () => true) => {
    for (const [position, tab] of tabs.entries()) {
      tab.ariaPressed = String(choices[position] === pressed);
      tab.hidden = !isOffered(choices[position]);
    }
  };
  return show;
}

/** @param {Figures} figures */
function figureList(figures) {
  const pairs = figures.map(([label, value]) => element("div", "", element("dt", "", label), element("dd", "", value)));
  return element("dl", "", ...pairs);
}

/**
 * Shows a tooltip at the pointer, except on a touch, since the finger would cover it.
 * @type {(event: PointerEvent, title: string, figures: Figures) => void}
 */
function showTip(event, title, figures) {
  if (event.pointerType === "touch") return;
  const tip = byId("tip");
  tip.replaceChildren(element("strong", "", title), figureList(figures));
  tip.style.left = "0";
  tip.hidden = false;
  const fitsBelow = event.clientY + 18 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${fitsBelow ? event.clientY + 18 : Math.max(0, event.clientY - tip.offsetHeight - 8)}px`;
}

function hideTip() {
  byId("tip").hidden = true;
}

/** Returns a test of whether its arguments differ from those of its last call, to redraw only what is stale. */
function changeDetector() {
  /** @type {unknown[] | null} */
  let last = null;
  return (/** @type {unknown[]} */ ...inputs) => {
    const hasChanged = inputs.some((input, position) => last === null || input !== last[position]);
    last = inputs;
    return hasChanged;
  };
}
