// The table of canisters, and the filter that lists them.

const canistersDiffer = changeDetector();
const choicesDiffer = changeDetector();

/** @type {(canister: Canister, all: Canisters) => HTMLElement[]} */
function linksOf({ id, hasSite, status }, { candidUi, authority }) {
  const links = hasSite ? [linkTo("Site", `//${id}.${authority}/`)] : [];
  if (candidUi !== null && id !== candidUi && status !== "empty")
    links.push(linkTo("Candid UI", `//${candidUi}.${authority}/?id=${id}`));
  return links;
}

/** The figures change all the time, and are filled in afterwards. @type {(canister: Canister, all: Canisters) => HTMLElement} */
function canisterRow(canister, all) {
  const { id, isHelper, status } = canister;
  const row = element("tr", isHelper ? "helper" : "", element("td", "", names.get(id) ?? WELL_KNOWN.get(id) ?? ""));
  row.append(element("td", "", id), element("td", status, status));
  row.append(...["Heap", "Stable", "Cycles"].map((heading) => figure("td", "", heading, "")));
  row.append(element("td", "", ...linksOf(canister, all)));
  return row;
}

/** @param {Canisters} all */
function drawCanisters(all) {
  for (const { id, name } of all.canisters) learnName(id, name);
  byId("costs").textContent = `Counts by ${all.costs}`;
  byId("whole-profile").hidden = !all.hasProfile;

  const listed = all.canisters.filter(({ isHelper }) => !isHelper || control("helpers").checked);
  const body = /** @type {HTMLTableElement} */ (byId("canisters")).tBodies[0];
  const layout = JSON.stringify(listed.map(({ id, status, hasSite }) => [id, status, hasSite]));
  if (canistersDiffer(layout, namesVersion, all.candidUi))
    body.replaceChildren(...listed.map((each) => canisterRow(each, all)));
  for (const [at, { heap, stable, cycles }] of listed.entries()) {
    for (const [column, text] of [formatBytes(heap), formatBytes(stable), cycles].entries())
      body.rows[at].cells[3 + column].textContent = text;
  }
  byId("canisters").hidden = listed.length === 0;
  const omitted = all.omitted > 0 ? `${formatCount(all.omitted)} more are not listed.` : "";
  byId("canisters-note").textContent = listed.length === 0 ? "None has been created yet." : omitted;
  drawChoices(
    [...all.canisters].sort((one, other) => Number(one.isHelper) - Number(other.isHelper)).map(({ id }) => id),
  );
}

/** The chosen canister stays on offer after it is deleted. @param {string[]} ids */
function drawChoices(ids) {
  const select = control("by-canister");
  const chosen = select.value;
  const offered = [...new Set([...ids, MANAGEMENT, chosen || MANAGEMENT])];
  if (!choicesDiffer(offered.join(), namesVersion)) return;
  const options = offered.map((id) => new Option(names.get(id) ?? WELL_KNOWN.get(id) ?? id, id));
  select.replaceChildren(select.children[0], ...options);
  select.value = chosen;
}
