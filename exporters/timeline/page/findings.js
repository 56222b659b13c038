
/** @param {Finding} finding @param {() => void} explain @param {(index: number) => void} goTo */
function drawFinding(finding, explain, goTo) {
  const kind = button(explain, `▲ ${finding.kind}`);
  kind.className = "kind";
  const when = timestamp(finding.at) + (finding.last - finding.at >= SECOND ? `, last at ${timeOfDay(finding.last)}` : "");
  const card = element(
    "article",
    "finding",
    element("p", "", kind, element("span", "dim", when), element("span", "dim agent", finding.agent && ` · ${finding.agent}`)),
    element("p", "message", finding.message),
  );
  if (finding.advice) card.append(element("p", "advice", element("b", "", "Advice: "), finding.advice));
  const parties = card.appendChild(element("div", "parties"));
  for (const party of finding.parties ?? []) {
    const link = parties.appendChild(button(() => goTo(party.row), roleBadge(party.role), element("span", "", party.label)));
    link.disabled = party.row < 0;
    if (link.disabled) link.append(element("span", "dim", " not in this file"));
  }
  card.addEventListener("click", () => {
    // Selecting the message to copy it is not a request to move.
    if (getSelection()?.isCollapsed !== false) explain();
  });
  return card;
}

/** The rows that a finding names. @param {Finding} finding */
function rowsNamedBy(finding) {
  return (finding.parties ?? []).map((party) => party.row).filter((row) => row >= 0);
}

/** The time that tells a finding's story: its youngest party's, as the others may have run for hours. @param {Finding} finding */
function periodOf(finding) {
  const named = rowsNamedBy(finding).map((index) => rows[index]);
  const pipes = named.filter((row) => row.kind === "pipe");
  const youngest = (pipes.length ? pipes : named).reduce((a, b) => (b.start > a.start ? b : a));
  const lead = Math.max(finding.at - youngest.start, SECOND);
  return { start: youngest.start, end: clamp(youngest.end, finding.at, Math.max(finding.last, finding.at + 10 * lead)) };
}
