// A model's quotes in a transcript, and a person's answers on the served review page.

function markQuotes() {
  for (const callout of findAll("#transcript [data-quote]")) {
    const turn = callout.closest(".turn");
    const stretches = turn && stretchesIn(turn, callout.dataset.quote);
    if (stretches) markStretches(turn, stretches, "quoted");
  }
}

function startReview() {
  const card = find("#review");
  if (!card) return;
  const { name, reviewed: run } = card.dataset;
  // A second key must not answer for a run that is not yet shown.
  let isSending = false;
  card.onclick = async ({ target }) => {
    const { answer, draw } = target.closest("button")?.dataset ?? {};
    if (isSending || !(answer || draw)) return;
    isSending = true;
    const response = await post("/reviews", { name, run, answer, draw }).catch(() => null);
    if (response?.ok) return location.replace(linkTo("/review", run ? { name, last: run } : { name }));
    isSending = false;
    const why = response ? await response.text() : NO_ANSWER;
    Object.assign(find("#review [role=status]"), { textContent: `Not saved. ${why}`, className: "alarm" });
  };
  for (const control of findAll("[aria-keyshortcuts]", card)) shortcuts[control.ariaKeyShortcuts] = () => control.click();
  shortcuts.j = () => stepThrough("#reviewed .turn", 1);
  shortcuts.k = () => stepThrough("#reviewed .turn", -1);
  shortcuts.e = () => toggleFolds(findAll("#reviewed details:not(.sub-agent)"));
}
