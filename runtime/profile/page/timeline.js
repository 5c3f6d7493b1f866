// The messages in order, with both counters above them. A message's width grows with its instructions.
"use strict";

const PLOT = { left: 48, top: 6, height: 56, laneHeight: 18, lanes: 8 };
const SHORTEST_DRAG = 6;

/** @type {(tag: string, attributes: Record<string, string | number>, text?: string) => SVGElement} */
function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.textContent = text;
  return made;
}

/** @param {number} number */
const messageName = (number) => `Message ${formatCount(number)}: ${frameOf(profile.events[number - 1].node).name}`;

/** @param {Execution} event @returns {Figures} */
function messageFigures({ entry, instructions, counter0, counter1, trapped, trap }) {
  /** @type {Figures} */
  const figures = [
    ["Entry", entry],
    ["Instructions", formatCount(instructions)],
    ["Counter 0", formatCount(counter0)],
  ];
  if (instructions !== counter0) {
    figures.push(["Heap pages", `${formatCount(instructions - counter0)}, charged after the end, so not in counter 0`]);
  }
  const earlier =
    counter1 === counter0 ? "" : `, with ${formatCount(counter1 - counter0)} of the call's earlier messages`;
  figures.push(["Counter 1", formatCount(counter1) + earlier]);
  if (trapped) figures.push(["Trap", profile.traps[trap]?.text ?? "one of too many to keep"]);
  return figures;
}

/** @typedef {Execution & {number: number, left: number, right: number}} Placed */

class Timeline {
  #svg = byId("timeline");
  /** @type {Placed[]} */
  #placed = [];
  #highest = 1;
  /** The counters are plotted only if there are several messages to compare. */
  #plotHeight = profile.events.length > 1 ? PLOT.height : 0;
  #chosen = shape("rect", { class: "chosen", height: "100%" });
  #hovered = shape("rect", { class: "hovered", height: "100%" });
  #isStale = changeDetector();
  /** Where the pointer went down, while it is down. @type {number | null} */
  #dragStart = null;
  #hasDragged = false;
  /** What a double click goes back to, since its first click has chosen a message. */
  #beforeClick = view;

  constructor() {
    this.#svg.onpointerdown = (event) => this.#beginDrag(event);
    this.#svg.onpointermove = (event) => this.#move(event);
    this.#svg.onpointerup = (event) => this.#endDrag(event);
    this.#svg.onpointerleave = this.#svg.onpointercancel = () => this.#leave();
    this.#svg.onclick = (event) => this.#click(event);
    this.#svg.ondblclick = () => go({ ...this.#beforeClick, first: 0, last: 0 }, false);
    this.#svg.onkeydown = (event) => this.#press(event);
    byId("counter0-legend").hidden = this.#plotHeight === 0;
    byId("counter1-legend").hidden = profile.events.every((event) => event.counter1 === event.counter0);
    byId("trap-legend").hidden = !profile.events.some((event) => event.trapped);
    byId("all-messages").onclick = () => go({ first: 0, last: 0 });
  }

  update() {
    if (this.#isStale(view.first, view.last, this.#svg.clientWidth)) this.#draw();
    const chosen = this.#placed.find(({ number }) => number === view.message);
    this.#cover(this.#chosen, chosen);
    const event = profile.events[view.message - 1];
    const figures = event ? [element("strong", "", messageName(view.message)), figureList(messageFigures(event))] : [];
    byId("message-figures").replaceChildren(...figures);
  }

  #draw() {
    const first = view.first || 1;
    const shown = profile.events.slice(first - 1, view.last || undefined);
    const total = shown.reduce((sum, event) => sum + event.instructions, 0);
    // Every message gets some room, so that a short callee still shows as a step in its caller's counter 1.
    const least = total / shown.length / 2 || 1;
    let right = this.#plotHeight ? PLOT.left : 0;
    const scale = (this.#svg.clientWidth - right) / (total + least * shown.length);
    this.#placed = shown.map((event, position) => {
      const left = right;
      right += (event.instructions + least) * scale;
      return { ...event, number: first + position, left, right };
    });
    this.#highest = Math.max(1, ...shown.map((event) => event.counter1));

    /** @type {Map<number, Placed[]>} */
    const calls = new Map(this.#placed.map((event) => [event.context, []]));
    for (const event of this.#placed) calls.get(event.context)?.push(event);
    // The height is that of all messages, so that the timeline stays under the pointer when it zooms.
    const lanes = Math.max(0, ...profile.events.map((event) => Math.min(event.depth + 1, PLOT.lanes)));
    this.#svg.style.height = `${this.#laneTop(lanes)}px`;
    this.#svg.replaceChildren(
      ...(this.#plotHeight ? this.#plot() : []),
      ...[...calls.values()].flatMap((events) => this.#call(events)),
      ...this.#placed.flatMap((event) => this.#message(event)),
      this.#chosen,
      this.#hovered,
    );
    byId("timeline-note").textContent = this.#note();
    byId("all-messages").hidden = view.first === 0;
  }

  #note() {
    const all = formatCount(profile.messages);
    if (view.first) return `${formatCount(view.first)} to ${formatCount(view.last)} of ${all}`;
    if (profile.events.length < profile.messages) return `The first ${formatCount(profile.events.length)} of ${all}`;
    return profile.messages > 1 ? "Click one for its stacks, or drag to zoom" : "";
  }

  /** @param {number} count */
  #y(count) {
    return PLOT.top + this.#plotHeight * (1 - count / this.#highest);
  }

  /** @param {number} lane */
  #laneTop(lane) {
    return (this.#plotHeight && PLOT.top + this.#plotHeight + 8) + lane * PLOT.laneHeight;
  }

  /** The grid, and counter 0 of each message. */
  #plot() {
    const grid = [0, this.#highest].flatMap((count) => [
      shape("line", { class: "grid", x1: PLOT.left, x2: "100%", y1: this.#y(count), y2: this.#y(count) }),
      shape("text", { x: PLOT.left - 6, y: this.#y(count) + 4, "text-anchor": "end" }, formatShort(count)),
    ]);
    const floor = this.#y(0);
    const teeth = this.#placed.map(
      ({ left, right, counter0 }) => `M${left},${floor}L${right},${this.#y(counter0)}V${floor}`,
    );
    return [...grid, shape("path", { class: "counter0", d: teeth.join("") })];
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
    const box = this.#laneBox(event.trapped ? "trap" : "call", event.depth, event.left, event.right);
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

  /** @type {(rectangle: SVGElement, span?: {left: number, right: number}) => void} */
  #cover(rectangle, span) {
    rectangle.setAttribute("x", String(span?.left ?? 0));
    rectangle.setAttribute("width", String(span ? Math.max(span.right - span.left, 1) : 0));
  }

  /** @param {MouseEvent} event */
  #xOf(event) {
    return event.clientX - this.#svg.getBoundingClientRect().left;
  }

  /** @param {MouseEvent} event */
  #messageAt(event) {
    const x = this.#xOf(event);
    return this.#placed.find(({ left, right }) => left <= x && x < right);
  }

  /** What the pointer has been dragged over, if it has. @param {PointerEvent} event */
  #dragged(event) {
    const x = this.#xOf(event);
    if (this.#dragStart === null || Math.abs(x - this.#dragStart) < SHORTEST_DRAG) return undefined;
    return { left: Math.min(x, this.#dragStart), right: Math.max(x, this.#dragStart) };
  }

  /** @param {PointerEvent} event */
  #beginDrag(event) {
    if (event.button !== 0) return;
    this.#dragStart = this.#xOf(event);
    this.#svg.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const dragged = this.#dragged(event);
    const message = this.#messageAt(event);
    this.#cover(this.#hovered, dragged ?? message);
    if (message && !dragged) showTip(event, messageName(message.number), messageFigures(message));
    else hideTip();
  }

  /** @param {PointerEvent} event */
  #endDrag(event) {
    const dragged = this.#dragged(event);
    this.#leave();
    this.#hasDragged = dragged !== undefined;
    const chosen = this.#placed.filter(({ left, right }) => dragged && right > dragged.left && left < dragged.right);
    if (chosen.length > 0) go({ first: chosen[0].number, last: chosen[chosen.length - 1].number });
  }

  #leave() {
    this.#dragStart = null;
    this.#cover(this.#hovered);
    hideTip();
  }

  /** @param {MouseEvent} event */
  #click(event) {
    if (this.#hasDragged || event.detail > 1) return;
    this.#beforeClick = view;
    const number = this.#messageAt(event)?.number ?? 0;
    chooseMessage(number === view.message ? 0 : number);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || this.#placed.length === 0) return;
    const [first, last] = [this.#placed[0].number, this.#placed[this.#placed.length - 1].number];
    /** @type {Record<string, number>} */
    const targets = { ArrowLeft: view.message - 1, ArrowRight: view.message + 1, Home: first, End: last };
    if (!(event.key in targets)) return;
    event.preventDefault();
    chooseMessage(Math.max(first, Math.min(targets[event.key], last)), view.message === 0);
  }
}
