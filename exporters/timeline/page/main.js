
// What the user can ask for, and the controls and keys that ask for it.

const chart = new Chart(select);
const filter = inputById("filter");
const cards = findings.map((finding) => drawFinding(finding, () => explain(finding), goTo));

/** @param {string} status Why some rows are left out, or "". */
function setStatus(status) {
  byId("status").textContent = status;
  byId("show-all").hidden = !outline.wanted;
}

/** @param {boolean} perTrace */
function resetScale(perTrace) {
  scale.perTrace = inputById("per-trace").checked = perTrace;
  scale.show(0, 1);
}

/** @param {number} index A listed row, or -1 for none. */
function select(index) {
  chart.selected = index;
  byId("details").hidden = index < 0;
  if (index >= 0) {
    drawDetails(index, goTo);
    chart.scrollTo(index);
  }
  chart.draw();
}

/** Selects a row, wherever it is hidden. @param {number} index */
function goTo(index) {
  outline.reveal(index);
  if (!outline.listed.includes(index)) {
    showAll();
    outline.reveal(index);
  }
  if (!pixelsOf(rows[index], traceOf[index])) scale.fit(rows[index], traceOf[index]);
  select(index);
  chart.scroller.focus();
}

function showAll() {
  filter.value = "";
  outline.showAll();
  setStatus(rows.length ? "" : "There are no spans to draw.");
  resetScale(scale.isSparse());
  const keptInView = chart.selected >= 0 ? chart.selected : chart.finding && rowsNamedBy(chart.finding).at(-1);
  if (keptInView) {
    outline.reveal(keptInView);
    chart.scrollTo(keptInView);
  }
  chart.draw();
}

function applyFilter() {
  const query = filter.value.trim();
  if (!query) {
    if (outline.wanted) showAll();
    return;
  }
  const matches = rowsMatching(query);
  outline.showOnly(matches);
  setStatus(matches.length === 1 ? "1 row matches" : `${matches.length.toLocaleString("en")} rows match`);
  resetScale(scale.isSparse());
  chart.scroller.scrollTop = 0;
  select(outline.listed.includes(chart.selected) ? chart.selected : -1);
}

/** Brings a finding's victim, culprit and pipe into one view. @param {Finding} finding */
function explain(finding) {
  chart.finding = finding;
  cards.forEach((card, n) => card.classList.toggle("active", findings[n] === finding));
  cards[findings.indexOf(finding)].scrollIntoView({ block: "nearest" });
  select(-1);
  showAll();
  const named = rowsNamedBy(finding);
  if (!named.length) return;
  if (outline.listed.length > chart.capacity()) {
    outline.showOnly(named);
    setStatus(`Only the rows of this ${finding.kind}`);
  }
  resetScale(false);
  scale.fit(periodOf(finding));
  chart.scroller.scrollTop = 0;
  chart.scrollTo(named[named.length - 1]);
  chart.draw();
}

/** @param {number} by */
function stepFinding(by) {
  if (chart.finding) explain(findings[(findings.indexOf(chart.finding) + by + findings.length) % findings.length]);
}

/** @param {number} by */
function stepRow(by) {
  const { listed } = outline;
  select(listed[clamp(listed.indexOf(chart.selected) + by, 0, listed.length - 1)] ?? -1);
}

function foldOrClimb() {
  const index = chart.selected;
  if (index < 0) return;
  if (outline.parents.has(index) && !outline.folded.has(index)) outline.fold(index, true);
  else if (rows[index].parent >= 0) select(rows[index].parent);
}

/** Zooms about the selected row's start, if that is in view. @param {number} factor */
function zoom(factor) {
  const anchor = chart.selected < 0 ? -1 : scale.x(rows[chart.selected].start, traceOf[chart.selected]) / scale.width;
  scale.zoom(factor, anchor >= 0 && anchor <= 1 ? anchor : 0.5);
}

/** Keys that work anywhere but in the filter. @type {Record<string, (() => void) | undefined>} */
const pageKeys = {
  "/": () => filter.focus(),
  "+": () => zoom(2),
  "=": () => zoom(2),
  "-": () => zoom(0.5),
  0: () => scale.show(0, 1),
  n: () => stepFinding(1),
  p: () => stepFinding(-1),
  Escape: () => (chart.selected >= 0 ? select(-1) : showAll()),
};

/** Keys that buttons and the other panes need for themselves. @type {Record<string, (() => void) | undefined>} */
const chartKeys = {
  ArrowDown: () => stepRow(1),
  ArrowUp: () => stepRow(-1),
  PageDown: () => stepRow(chart.capacity()),
  PageUp: () => stepRow(-chart.capacity()),
  End: () => stepRow(Infinity),
  Home: () => stepRow(-Infinity),
  ArrowLeft: foldOrClimb,
  ArrowRight: () => outline.fold(chart.selected, false),
  ShiftArrowLeft: () => scale.pan(-scale.width / 5),
  ShiftArrowRight: () => scale.pan(scale.width / 5),
  Enter: () => chart.selected >= 0 && scale.fit(rows[chart.selected], traceOf[chart.selected]),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === filter) {
    if (!["Enter", "ArrowDown", "Escape"].includes(event.key)) return;
    chart.scroller.focus();
    const [firstMatch] = outline.wanted ?? [];
    if (event.key === "Escape") showAll();
    else if (firstMatch !== undefined) goTo(firstMatch);
  } else {
    const inChart = event.target === chart.scroller || event.target === document.body;
    const action = pageKeys[event.key] ?? (inChart ? chartKeys[(event.shiftKey ? "Shift" : "") + event.key] : undefined);
    if (!action) return;
    action();
    chart.draw();
  }
  event.preventDefault();
});

for (const [id, action] of Object.entries({
  "zoom-in": () => zoom(2),
  "zoom-out": () => zoom(0.5),
  fit: () => scale.show(0, 1),
  "show-all": showAll,
  "per-trace": () => resetScale(inputById("per-trace").checked),
  close: () => select(-1),
})) {
  byId(id).addEventListener("click", () => {
    action();
    chart.draw();
  });
}
filter.addEventListener("input", applyFilter);

document.title = `${model.title} · kinspan`;
byId("title").textContent = model.title;
byId("summary").textContent = model.summary;
byId("warning").textContent = model.warning ?? "";
byId("per-trace-label").hidden = traces.length < 2;
for (const card of cards) byId("findings").append(card);
if (findings.length) explain(findings[0]);
else showAll();
chart.scroller.focus();
