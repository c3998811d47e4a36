// The overview's controls. A switch keeps its choice in the address, so Back and a reload keep it.

function startTaskOrder() {
  const buttons = findAll("[data-task-order]");
  if (!buttons.length) return;
  const tasks = findAll("[data-places]");
  // The tasks are spread over the open list and the folded one, and each keeps its share.
  const homes = tasks.map((task) => task.parentElement);
  const arrange = (chosen) => {
    for (const button of buttons) button.ariaPressed = String(button === chosen);
    const place = (task) => JSON.parse(task.dataset.places)[chosen.dataset.taskOrder];
    const sorted = tasks.map((task) => [place(task), task]).sort(([a], [b]) => a - b);
    sorted.forEach(([, task], number) => homes[number].append(task));
  };
  for (const button of buttons) {
    button.onclick = () => {
      const { parameters } = address();
      parameters.set("tasks", button.dataset.taskOrder);
      setParameters(parameters);
      arrange(button);
    };
  }
  const asked = buttons.find((button) => button.dataset.taskOrder === address().parameters.get("tasks"));
  if (asked) arrange(asked);
}

// Sorts a table by a heading, and unfolds its further rows. Back restores both.
function startListing(listing, place) {
  const body = listing.querySelector("tbody");
  const [rows, headings, unfold] = [[...body.rows], findAll("thead th", listing), listing.querySelector(".unfold")];
  const names = new Intl.Collator("en", { numeric: true });
  let state = { column: null, descending: false, unfolded: false };
  const compareRows = (...pair) => {
    const [a, b] = pair.map((row) => row.cells[state.column]);
    if (a.dataset.value) return compareValues(JSON.parse(a.dataset.value), JSON.parse(b.dataset.value), state.descending);
    return (state.descending ? -1 : 1) * names.compare(a.textContent, b.textContent);
  };
  const arrange = (changes) => {
    const { column, descending, unfolded } = (state = { ...state, ...changes });
    body.replaceChildren(...(column === null ? rows : [...rows].sort(compareRows)));
    [...body.rows].forEach((row, number) => (row.hidden = !unfolded && number >= listing.dataset.shown));
    headings.forEach((each, number) => (each.ariaSort = number !== column ? null : descending ? "descending" : "ascending"));
    if (unfold) unfold.ariaExpanded = String(unfolded);
  };
  // Figures start with the highest, and names with the first.
  headings.forEach((heading, column) => {
    heading.onclick = () => arrange({ column, descending: column === state.column ? !state.descending : heading.matches(".number") });
  });
  unfold?.addEventListener("click", () => {
    arrange({ unfolded: !state.unfolded });
    if (!state.unfolded) unfold.scrollIntoView({ block: "nearest" });
  });
  keepOnLeaving(`listing${place}`, () => state, arrange);
}

function startTotals() {
  const buttons = findAll("button[data-totals]");
  const choose = (name) => {
    for (const button of buttons) button.ariaPressed = String(button.dataset.totals === name);
    for (const pane of findAll("div[data-totals]")) pane.hidden = pane.dataset.totals !== name;
  };
  for (const button of buttons) {
    const { parameters } = address();
    if (parameters.get("totals") === button.dataset.totals) choose(button.dataset.totals);
    button.onclick = () => {
      parameters.set("totals", button.dataset.totals);
      setParameters(parameters);
      choose(button.dataset.totals);
    };
  }
}

function startOverview() {
  startTaskOrder();
  startTotals();
  findAll(".listing").forEach(startListing);
  find("#cost-chart")?.addEventListener("pointerover", ({ target }) => {
    find("#cost-chart output").value = target.closest(".cost-chart a")?.getAttribute("aria-label") ?? "";
  });
}
