// Brings a served run page up to date in place. The note form, the folds and the focus stay.

const calloutsOf = (turn) => findAll(":scope > .callout", turn.matches("summary") ? turn.parentElement : turn);

async function fetchedPage(signal) {
  const text = await (await fetch(location.href, { signal })).text();
  // The head holds the style sheet, which is here already.
  return new DOMParser().parseFromString(text.split("</head>")[1] ?? "", "text/html");
}

function refreshTurn(shown, fresh) {
  // A reply without words has a turn only while something is marked on it.
  if (fresh.matches(".is-verdict, .silent") || shown.matches(".silent")) {
    if (!shown.isEqualNode(fresh)) shown.replaceWith(fresh);
    return;
  }
  shown.className = fresh.className;
  if (fresh.dataset.events) shown.dataset.events = fresh.dataset.events;
  for (const callout of calloutsOf(shown)) callout.remove();
  if (shown.matches("summary")) partsOf(shown).at(-1).after(...calloutsOf(fresh));
  else shown.append(...calloutsOf(fresh));
}

async function refreshRun() {
  const page = await fetchedPage();
  if (!page.querySelector("#transcript")) throw new Error("The server sent no transcript.");
  // The turn that is being read stays where it is, though the text above it changes.
  const landmark = scrollY > 0 && findAll("#transcript .turn").find((turn) => turn.getBoundingClientRect().top > 0);
  const top = landmark && landmark.getBoundingClientRect().top;
  for (const fresh of findAll("[data-refreshed]", page)) {
    const shown = find(`[data-refreshed=${fresh.dataset.refreshed}]`);
    if (!shown.isEqualNode(fresh)) shown.replaceWith(fresh);
  }
  const steps = new Map(findAll("#transcript [data-step]").map((turn) => [turn.dataset.step, turn]));
  const turns = findAll("#transcript [data-step]", page);
  // A run that has grown has other steps, and only a reload shows those.
  if (turns.length === steps.size) for (const fresh of turns) refreshTurn(steps.get(fresh.dataset.step), fresh);
  if (landmark?.isConnected) scrollBy(0, landmark.getBoundingClientRect().top - top);
}
