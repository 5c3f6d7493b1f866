// The list of calls, newest first, and its filters.

const ROWS_AT_ONCE = 200;
const CLOCK = new Intl.DateTimeFormat("en-GB", {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
});

/** A row is drawn again only if its call or a name has changed. */
class CallRow {
  node = /** @type {HTMLDetailsElement} */ (element("details", "", element("summary", "columns")));
  #isStale = changeDetector();
  #needsDetails = changeDetector();
  #askings = 0;

  /** @param {Call} call */
  constructor(call) {
    this.call = call;
    this.node.ontoggle = () => {
      // Opening it again is how to try again.
      if (!this.node.open) this.#needsDetails = changeDetector();
      this.draw();
    };
  }

  draw() {
    if (this.#isStale(this.call, namesVersion)) this.#drawSummary();
    if (this.node.open && this.#needsDetails(this.call, namesVersion)) this.#drawDetails();
  }

  #drawSummary() {
    const { time, kind, caller, outcome, methods, executions, traps, instructions, cycles, cause } = this.call;
    const [id, , method] = methods[0];
    const what = element("span", "what", `${nameOf(id)}.${method}`);
    if (id === MANAGEMENT && methods.length > 1) what.append(element("small", "", nameOf(methods[1][0])));
    if (executions > 1) what.append(element("small", "", counted(executions, "execution")));
    if (this.call.isPartial) what.append(element("small", "", "partial"));
    this.node.classList.toggle("failed", this.call.hasFailed);
    this.node.classList.toggle("open", isUnanswered(this.call));
    this.node.children[0].replaceChildren(
      element("span", "time", CLOCK.format(time)),
      what,
      element("span", "kind", kind),
      element("span", "caller", kind === "task" ? "" : nameOf(caller)),
      element(
        "span",
        "outcome",
        traps > 0 && outcome !== "trapped" ? `${outcome}, ${counted(traps, "trap")}` : outcome,
      ),
      figure("span", "instructions", "Instructions", formatCount(instructions)),
      figure("span", "cycles", "Cycles", cycles),
      element("span", "cause", this.call.hasFailed ? cause : ""),
    );
  }

  async #drawDetails() {
    const { call } = this;
    const asking = ++this.#askings;
    const opened = await ask(`call/${call.number}`).then(
      (details) => openedCall(call, details),
      (error) => element("p", "opened note", error.message),
    );
    if (asking !== this.#askings) return;
    const hadFocus = this.node.children[1]?.contains(document.activeElement);
    this.node.children[1]?.remove();
    this.node.append(opened);
    if (hadFocus) this.node.querySelector("summary")?.focus({ preventScroll: true });
  }
}

/** Oldest first. @type {Map<number, CallRow>} */
const rows = new Map();
let mostShown = ROWS_AT_ONCE;

/** @param {string} id */
const control = (id) => /** @type {HTMLInputElement} */ (byId(id));
/** @param {Call} call */
const isUnanswered = ({ outcome }) => outcome === "waiting" || outcome === "running";

/** An ended call that the reader has open stays, even when the server has dropped it. @param {Changes} changes */
function takeChanges({ changed, kept }) {
  for (const call of changed) {
    for (const [id, name] of call.methods) learnName(id, name);
    const row = rows.get(call.number) ?? new CallRow(call);
    row.call = call;
    rows.set(call.number, row);
  }
  const isKept = new Set(
    kept.flatMap(([first, last]) => Array.from({ length: last - first + 1 }, (_, at) => first + at)),
  );
  for (const [number, row] of rows) {
    if (!isKept.has(number) && (!row.node.open || isUnanswered(row.call))) rows.delete(number);
  }
}

/** @type {(call: Call, wanted: string) => boolean} */
function hasOutcome(call, wanted) {
  if (wanted === "failed") return call.hasFailed;
  if (wanted === "open") return isUnanswered(call);
  return wanted === "" || call.outcome === wanted || (wanted === "trapped" && call.traps > 0);
}

/** A canister or a method matches wherever in the call it ran. Of a folded group, each canister's latest failure shows. */
function matchingRows() {
  const [canister, outcome] = [control("by-canister").value, control("by-outcome").value];
  const text = control("by-method").value.trim().toLowerCase();
  const failuresShown = new Set();
  return [...rows.values()].reverse().filter(({ call }) => {
    const ranIt = call.methods.some(
      ([id, , method]) => (!canister || id === canister) && method.toLowerCase().includes(text),
    );
    if (!ranIt || !hasOutcome(call, outcome)) return false;
    if (call.group === "calls" || control(call.group).checked) return true;
    const source = `${call.group} ${call.methods[0][0]}`;
    return call.hasFailed && !failuresShown.has(source) && failuresShown.add(source);
  });
}

function countFolded() {
  for (const group of ["timers", "helpers"]) {
    const calls = [...rows.values()].filter(({ call }) => call.group === group);
    const failed = calls.filter(({ call }) => call.hasFailed).length;
    byId(`${group}-count`).textContent = `(${formatCount(calls.length)}${failed > 0 ? `, ${failed} failed` : ""})`;
  }
}

/** The row that must not move under the reader: one in use, or else the first in sight once the list is scrolled. */
function anchorIn(/** @type {HTMLElement} */ scroller) {
  const { top, bottom } = scroller.getBoundingClientRect();
  const inSight = [...byId("calls").children].filter((node) => {
    const box = node.getBoundingClientRect();
    return box.bottom > top && box.top < bottom;
  });
  return (
    inSight.find((node) => node.matches("[open], :has(:focus-visible)")) ?? (scroller.scrollTop > 0 ? inSight[0] : null)
  );
}

/** Nodes that stay are never moved, which would cost them the focus. */
function drawCalls() {
  const [list, scroller] = [byId("calls"), byId("call-scroller")];
  const anchor = anchorIn(scroller);
  const before = anchor?.getBoundingClientRect().top ?? 0;
  const newest = list.firstElementChild;
  const matching = matchingRows();
  const shown = matching.filter(({ node }, at) => at < mostShown || node === anchor || node.open);
  const staying = new Set(shown.map(({ node }) => /** @type {Element} */ (node)));
  for (const node of [...list.children]) if (!staying.has(node)) node.remove();
  let next = list.firstElementChild;
  for (const row of shown) {
    row.draw();
    if (row.node === next) next = next.nextElementSibling;
    else list.insertBefore(row.node, next);
  }
  if (anchor?.isConnected) scroller.scrollTop += anchor.getBoundingClientRect().top - before;
  if (scroller.scrollTop > 0 && list.firstElementChild !== newest) byId("newer").hidden = false;

  byId("more").hidden = shown.length === matching.length;
  byId("more").textContent = `Show older calls (${formatCount(matching.length - shown.length)})`;
  const whyNone = rows.size === 0 ? "Nothing has run yet. Calls appear here as they happen." : "No call matches.";
  byId("no-calls").textContent = shown.length === 0 ? whyNone : "";
  countFolded();
}

function filterCalls() {
  mostShown = ROWS_AT_ONCE;
  drawCalls();
  byId("call-scroller").scrollTop = 0;
}

function showOlderCalls() {
  mostShown += ROWS_AT_ONCE;
  drawCalls();
}
