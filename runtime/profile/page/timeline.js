// The messages in order, with both counters above them. A message's width grows with its instructions.
"use strict";

const PLOT = { left: 48, top: 8, height: 104, laneHeight: 18, lanes: 8 };

/** @type {(tag: string, attributes: Record<string, string | number>, text?: string) => SVGElement} */
function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.textContent = text;
  return made;
}

/** @typedef {Execution & {left: number, right: number}} Placed */

class Timeline {
  #svg = byId("timeline");
  #shown = profile.events;
  /** @type {Placed[]} */
  #placed = [];
  #highest = 1;
  #onChoice;

  /** @param {(node: number) => void} onChoice gets the call of a message that was clicked. */
  constructor(onChoice) {
    this.#onChoice = onChoice;
    this.#svg.onmouseleave = hideTip;
    this.#svg.onmousedown = (event) => this.#drag(event);
    this.#svg.ondblclick = () => this.showAll();
  }

  showAll() {
    this.#shown = profile.events;
    this.draw();
  }

  draw() {
    const total = this.#shown.reduce((sum, event) => sum + event.instructions, 0);
    // Every message gets some room, so that a short callee still shows as a step in its caller's counter 1.
    const least = total / this.#shown.length / 2 || 1;
    const scale = (this.#svg.clientWidth - PLOT.left) / (total + least * this.#shown.length);
    let x = PLOT.left;
    const advance = (/** @type {Execution} */ event) => (x += (event.instructions + least) * scale);
    this.#placed = this.#shown.map((event) => ({ ...event, left: x, right: advance(event) }));
    this.#highest = Math.max(1, ...this.#shown.map((event) => event.counter1));

    /** @type {Map<number, Placed[]>} */
    const calls = new Map();
    for (const event of this.#placed) calls.set(event.context, [...(calls.get(event.context) ?? []), event]);
    const lanes = Math.max(0, ...this.#shown.map((event) => Math.min(event.depth + 1, PLOT.lanes)));
    const height = this.#laneTop(lanes);

    this.#svg.style.height = `${height}px`;
    this.#svg.replaceChildren(
      ...[0, 0.5, 1].flatMap((part) => this.#gridLine(Math.round(part * this.#highest))),
      this.#sawtooth(),
      ...[...calls.values()].flatMap((events) => this.#call(events)),
      ...this.#placed.flatMap((event) => this.#message(event)),
      ...this.#placed.map((event) => this.#hoverArea(event, height)),
    );
    byId("timeline-note").textContent = this.#note();
  }

  #note() {
    const all = formatCount(profile.messages);
    const shown = formatCount(this.#shown.length);
    if (this.#shown !== profile.events) return `${shown} of ${all}; double-click to zoom out`;
    return `${this.#shown.length < profile.messages ? `the first ${shown} of ${all}; ` : ""}drag to zoom in`;
  }

  /** @param {number} count */
  #y(count) {
    return PLOT.top + PLOT.height * (1 - count / this.#highest);
  }

  /** @param {number} lane */
  #laneTop(lane) {
    return PLOT.top + PLOT.height + 8 + lane * PLOT.laneHeight;
  }

  /** @param {number} count */
  #gridLine(count) {
    const y = this.#y(count);
    return [
      shape("line", { class: "grid", x1: PLOT.left, x2: "100%", y1: y, y2: y }),
      shape("text", { x: PLOT.left - 6, y: y + 4, "text-anchor": "end" }, formatShort(count)),
    ];
  }

  #sawtooth() {
    const floor = this.#y(0);
    const teeth = this.#placed.map(
      (event) => `M${event.left},${floor}L${event.right},${this.#y(event.counter0)}V${floor}`,
    );
    return shape("path", { class: "counter0", d: teeth.join("") });
  }

  /** A call's span and, if it awaited, its counter 1, which rests while others run. @param {Placed[]} events */
  #call(events) {
    const [first, last] = [events[0], events[events.length - 1]];
    if (events.length === 1 && first.counter1 === first.counter0) return [];
    const points = events.map(
      (event) => `${event.left},${this.#y(event.counter1 - event.counter0)} ${event.right},${this.#y(event.counter1)}`,
    );
    return [
      shape("polyline", { class: "counter1", points: points.join(" ") }),
      this.#laneBox("waiting", first.depth, first.left, last.right),
    ];
  }

  /** @param {Placed} event */
  #message(event) {
    const box = this.#laneBox(event.trap ? "trap" : "call", event.depth, event.left, event.right);
    const room = Math.floor((event.right - event.left) / CHARACTER_WIDTH) - 1;
    if (room < 5) return [box];
    const { name } = frameOf(event.node);
    const label = name.length <= room ? name : `…${name.slice(1 - room)}`;
    return [box, shape("text", { class: "label", x: event.left + 4, y: Number(box.getAttribute("y")) + 12 }, label)];
  }

  /** @type {(className: string, depth: number, left: number, right: number) => SVGElement} */
  #laneBox(className, depth, left, right) {
    const y = this.#laneTop(Math.min(depth, PLOT.lanes - 1));
    const width = Math.max(right - left - 1, 1);
    return shape("rect", { class: className, x: left, y, width, height: PLOT.laneHeight - 2, rx: 2 });
  }

  /** @type {(event: Placed, height: number) => SVGElement} */
  #hoverArea(event, height) {
    const area = shape("rect", { class: "hover", x: event.left, width: event.right - event.left, height });
    const rows = [
      ["Entry", event.entry],
      ["Instructions", formatCount(event.instructions)],
      ["Counter 0", formatCount(event.counter0)],
      ["Counter 1", formatCount(event.counter1)],
      ...(event.trap ? [["Trap", event.trap]] : []),
    ];
    area.onmousemove = (mouse) => showTip(mouse, frameOf(event.node).name, rows);
    area.onclick = () => this.#onChoice(event.node);
    return area;
  }

  /** @param {MouseEvent} start */
  #drag(start) {
    const origin = this.#svg.getBoundingClientRect().left;
    /** @param {MouseEvent} mouse */
    const range = (mouse) => [start.clientX - origin, mouse.clientX - origin].sort((a, b) => a - b);
    const selection = this.#svg.appendChild(shape("rect", { class: "selection", height: "100%" }));
    selection.style.pointerEvents = "none";
    window.onmousemove = (mouse) => {
      const [left, right] = range(mouse);
      selection.setAttribute("x", String(left));
      selection.setAttribute("width", String(right - left));
    };
    window.onmouseup = (mouse) => {
      window.onmousemove = window.onmouseup = null;
      selection.remove();
      const [left, right] = range(mouse);
      const chosen = this.#placed.filter((event) => event.right > left && event.left < right);
      if (right - left < 4 || chosen.length === 0) return;
      this.#shown = chosen;
      this.draw();
    };
  }
}
