// Keeps the page up to date, and wires its controls.

const BETWEEN_LOOKS_AT_CALLS = 300;
const BETWEEN_LOOKS_AT_CANISTERS = 1000;

let log = "";
let version = 0;
/** @type {Canisters | null} */
let canisters = null;
const listDiffers = changeDetector();

async function lookAtCalls() {
  /** @type {Changes} */
  const changes = await ask(`calls-since/${version}`);
  if (log !== "" && changes.log !== log) {
    // The network has been started again, and its numbers mean other calls.
    [log, version] = ["", 0];
    rows.clear();
    names.clear();
    return lookAtCalls();
  }
  if (changes.version !== version) takeChanges(changes);
  ({ log, version } = changes);
  if (listDiffers(log, version, namesVersion)) drawCalls();
  const { running } = changes;
  const what = running && `${running.entry} ${nameOf(running.canister)}.${running.method}`;
  showActivity("", running ? `Running ${what}: ${formatCount(running.instructions)} instructions so far` : "Live");
}

async function lookAtCanisters() {
  canisters = await ask("canisters");
  if (canisters) drawCanisters(canisters);
}

/** @type {(className: string, text: string) => void} */
function showActivity(className, text) {
  Object.assign(byId("activity"), { className, textContent: text });
}

/** Each has a loop of its own, since the canisters wait for a running message. @type {(look: () => Promise<void>, pause: number) => Promise<void>} */
async function repeat(look, pause) {
  for (;;) {
    if (!document.hidden) await look().catch(() => showActivity("lost", "The network does not answer"));
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

for (const id of ["by-canister", "by-method", "by-outcome", "timers", "helpers"]) byId(id).oninput = filterCalls;
byId("helpers").onchange = () => canisters && drawCanisters(canisters);
byId("newer").onclick = () => byId("calls").querySelector("summary")?.focus();
byId("call-scroller").onscroll = () => {
  if (byId("call-scroller").scrollTop < 1) byId("newer").hidden = true;
};
byId("more").onclick = showOlderCalls;
document.onkeydown = (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  const row = target.matches("#calls summary") ? target.parentElement : null;
  const neighbour = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (neighbour) neighbour.querySelector("summary")?.focus();
  else if (event.key === "/" && target.id !== "by-method") control("by-method").select();
  else return;
  event.preventDefault();
};
repeat(lookAtCalls, BETWEEN_LOOKS_AT_CALLS);
repeat(lookAtCanisters, BETWEEN_LOOKS_AT_CANISTERS);
