// What a call's row opens into: its data, and its executions as `--trace` has them.

const DEEPEST_INDENT = 12;
const TRACE_HEADINGS = ["Execution", "Counter 0", "Counter 1", "Pages", "Cycles"];

/** Text that scrolls must be reachable by keyboard. @type {(className: string, text: string) => HTMLElement} */
const textBlock = (className, text) => Object.assign(element("pre", className, text), { tabIndex: text ? 0 : -1 });

/** @type {(title: string, payload: Payload, className?: string) => HTMLElement} */
const payloadBlock = (title, { text, note }, className = "") =>
  element("div", "", element("h3", "", title), textBlock(className, text), element("p", "note", note));

/** @param {Execution} execution */
function remarksOn({ attached, refunded, givenReject, prints, trap, backtrace }) {
  const remarks = [];
  if (refunded !== "0") remarks.push(element("pre", "note", `It got ${refunded} cycles back.`));
  if (attached !== "0") remarks.push(element("pre", "note", `It attached ${attached} cycles to its calls.`));
  if (givenReject) remarks.push(textBlock("failure", `Its call was rejected: ${givenReject}`));
  if (prints.length > 0) remarks.push(textBlock("prints", prints.join("\n")));
  if (trap) remarks.push(textBlock("failure", `${trap}\n${backtrace}`.trimEnd()));
  return remarks;
}

/** @param {Execution} execution */
function executionRows(execution) {
  const { entry, canister, method, counter0, counter1, pages, cycles, shareOfLimit } = execution;
  const continues = entry.endsWith("_callback") || entry === "cleanup";
  const what = element("td", "", `${entry} ${continues ? "of " : ""}${nameOf(canister)}.${method}`);
  if (shareOfLimit) what.append(element("small", "", shareOfLimit));
  const figures = [...[counter0, counter1, pages].map(formatCount), cycles];
  const rows = [element("tr", "", what, ...figures.map((text, at) => figure("td", "", TRACE_HEADINGS[at + 1], text)))];
  const remarks = Object.assign(element("td", "", ...remarksOn(execution)), { colSpan: TRACE_HEADINGS.length });
  if (remarks.hasChildNodes()) rows.push(element("tr", "remarks", remarks));
  for (const row of rows) row.style.setProperty("--depth", String(Math.min(execution.depth, DEEPEST_INDENT)));
  return rows;
}

/** @param {Execution[]} executions */
function traceTable(executions) {
  const headings = element("tr", "", ...TRACE_HEADINGS.map((text) => element("th", "", text)));
  const body = element("tbody", "", ...executions.flatMap(executionRows));
  return element("table", "trace", element("thead", "", headings), body);
}

/** @type {(call: Call, details: CallDetails) => HTMLElement} */
function openedCall(call, { showsData, executions, omitted, errorCode, error, argument, reply }) {
  /** @type {Figures} */
  const facts = [["Canister", fullNameOf(call.methods[0][0])]];
  if (call.kind !== "task") facts.push(["Caller", fullNameOf(call.caller)]);
  const top = element("div", "figures", figureList(facts));
  if (call.hasProfile) top.prepend(linkTo("Profile this call", `${OWN_PREFIX}profile/${call.number}`));

  const payloads = element("div", "payloads");
  if (argument) payloads.append(payloadBlock("Argument", argument));
  if (reply) payloads.append(payloadBlock("Reply", reply));
  const failure = `${call.outcome === "refused" ? "Refusal" : "Reject"} ${errorCode}`;
  if (error || errorCode) payloads.append(payloadBlock(failure, { text: error, note: "" }, "failure"));

  const notes = [];
  if (call.isPartial) notes.push("This is the rest of a call whose start is not known, or no longer kept.");
  if (omitted > 0) notes.push(`Of its executions, ${formatCount(omitted)} are counted and not listed.`);
  if (!call.hasProfile && call.instructions > 0) notes.push("Its profile is not kept.");
  if (!showsData) notes.push("Arguments, replies and prints are shown only on the network's own machine.");
  const opened = element("div", "opened", top, payloads);
  if (executions.length > 0) opened.append(traceTable(executions));
  if (notes.length > 0) opened.append(element("p", "note", notes.join(" ")));
  return opened;
}
