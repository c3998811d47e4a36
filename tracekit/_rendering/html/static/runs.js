// The table of runs. A file filters the rows that it holds; a served page asks for them.

const PAUSE_IN_TYPING_MS = 200;
const NO_ANSWER = "The server did not answer. Is tracekit serve still running?";
const isSearching = (parameters) => Boolean(parameters.get("said")?.trim());
const runOfRow = (row) => idOf(row.querySelector(".id a"));

// If the transcripts are searched, they must have been read.
function drawHeldRows(rows, parameters) {
  const { dataset } = find("#results");
  const found = new Map();
  let matching = rowsAsked(rows, parameters);
  dataset.problem = "";
  if (isSearching(parameters)) {
    try {
      const [pattern, role] = [patternAsked(parameters), parameters.get("role")];
      const most = (id) => (id === parameters.get("all_hits") ? Infinity : dataset.hitsARun);
      for (const row of matching) found.set(row, foundHere(runOfRow(row), pattern, role, most(runOfRow(row))));
    } catch (error) {
      dataset.problem = error.message;
    }
    matching = matching.filter((row) => found.get(row));
  }
  const size = Number(dataset.pageSize);
  const page = Math.max(Math.min(parseInt(parameters.get("page")) || 1, Math.ceil(matching.length / size)), 1);
  const shown = matching.slice((page - 1) * size, page * size);
  find(".runs tbody").replaceChildren(...shown.flatMap((row) => (found.size ? [row, hitsRow(found.get(row))] : row)));
  Object.assign(dataset, { matching: matching.length, page, nearby: JSON.stringify(matching.map(runOfRow)) });
}

function drawServedHits() {
  for (const row of findAll("[data-found]")) row.after(hitsRow(JSON.parse(row.dataset.found)));
}

// Throws an error whose message is for the reader.
async function fetchRows(signal) {
  const page = await fetchedPage(signal).catch(() => Promise.reject(new Error(NO_ANSWER)));
  const results = page.getElementById("results");
  const said = findAll("main h1, main h1 + p", page).map((line) => line.textContent.trim());
  if (!results) throw new Error(said.join(". ") || "The server could not make this list.");
  if (signal.aborted) return;
  const { sort } = document.activeElement.dataset;
  find("#results").replaceWith(results);
  drawServedHits();
  if (sort) find(`[data-sort=${sort}]`).focus({ preventScroll: true });
}

// Without a text, the list is in step with the filters. `stale` keeps its rows faded.
function showTrouble(text, { stale = false } = {}) {
  find("#trouble").hidden = !text;
  find("#trouble span").textContent = text;
  find("#retry").hidden = !stale;
  find("#results").ariaBusy = null;
  find("#results").classList.toggle("stale", stale);
  if (text) find("#matches").textContent = "";
}

function showPending(parameters) {
  showTrouble("");
  find("#results").ariaBusy = "true";
  find("#matches").textContent = isSearching(parameters) ? "Searching the transcripts…" : "Filtering…";
}

// The column that the list is sorted by stays, so that its order can be turned round.
function hideEmptyColumns(parameters) {
  const rows = findAll(".runs tbody tr:not(.hits)");
  find(".runs thead").hidden = !rows.length;
  findAll("[data-sort]").forEach(({ dataset, parentElement }, column) => {
    const cells = rows.map((row) => row.cells[column]);
    const sorts = dataset.sort === parameters.get("sort")?.replace(/^-/, "");
    const hidden = !sorts && cells.every((cell) => cell.matches(".unknown, .spare"));
    for (const cell of [parentElement, ...cells]) cell.hidden = hidden;
  });
}

function describeRows(parameters) {
  hideEmptyColumns(parameters);
  const { dataset } = find("#results");
  const [matching, total, page] = [dataset.matching, dataset.total, dataset.page].map(Number);
  const share = matching < total ? `${count(matching)} of ` : "";
  const where = served ? "" : " in this file";
  const unread = isSearching(parameters) && heldRuns.filter((id) => !holdsView(linkTo("/texts", { id }))).length;
  const limit = unread ? `. It had no room for the texts of ${count(unread)}, which tracekit serve can search.` : "";
  find("#matches").textContent = `${share}${count(total)} run${total === 1 ? "" : "s"}${where}${limit}`;
  showTrouble(dataset.problem);
  find("#no-match").hidden = matching > 0 || Boolean(dataset.problem);
  find("#to-transcripts").hidden = !parameters.get("q") || isSearching(parameters);
  for (const { dataset, parentElement } of findAll("[data-sort]")) {
    const orders = { [dataset.sort]: "ascending", [`-${dataset.sort}`]: "descending" };
    parentElement.ariaSort = orders[parameters.get("sort")] ?? null;
  }
  const pages = Math.ceil(matching / dataset.pageSize);
  find("#pager").hidden = pages < 2;
  find("#pager span").textContent = `Page ${count(page)} of ${count(pages)}`;
  find("#previous").disabled = page <= 1;
  find("#next").disabled = page >= pages;
}

function fillForm(form, parameters) {
  for (const control of findAll("[name]", form)) {
    const value = parameters.get(control.name) ?? "";
    // A link may name a value that the list does not offer.
    if (control.options && ![...control.options].some((option) => option.value === value)) {
      control.appendChild(new Option(value, value)).dataset.unknown = "";
    }
    if (control.type === "checkbox") control.checked = Boolean(value);
    else control.value = value;
    if (value) control.parentElement.hidden = false;
  }
}

// The breadcrumb makes a new history entry, so it cannot lean on what Back keeps.
addEventListener("click", ({ target }) => {
  if (target.closest?.(".runs a")) remember("sessionStorage", "listScroll", { href: location.href, top: scrollY });
  if (target.closest?.("[data-list]")) {
    remember("sessionStorage", "cameFrom", find("[data-run]") ? runId() : address().parameters.get("a"));
  }
}, { capture: true });

function returnToRun() {
  const [run, left] = ["cameFrom", "listScroll"].map((key) => recall("sessionStorage", key));
  if (run === null) return;
  remember("sessionStorage", "cameFrom", null);
  if (left?.href === location.href) scrollTo(0, left.top);
  findAll(LISTED_RUNS).find((link) => idOf(link) === run)?.focus();
}

function startRuns() {
  const form = find("#filters");
  if (!form) return;
  const rows = findAll(".runs tbody tr");
  let parameters = address().parameters;
  let asking, typing;

  // A file that has nothing to read first draws its rows before this returns.
  async function refresh() {
    asking?.abort();
    const { signal } = (asking = new AbortController());
    try {
      if (served || (isSearching(parameters) && !heldTexts)) {
        showPending(parameters);
        await (served ? fetchRows(signal) : readHeldTexts());
      }
      if (signal.aborted || !form.isConnected) return;
      if (!served) drawHeldRows(rows, parameters);
      describeRows(parameters);
    } catch (error) {
      if (!signal.aborted) showTrouble(`The list below is out of date. ${error.message}`, { stale: true });
    }
  }

  function update(changes) {
    clearTimeout(typing);
    if (!form.isConnected) return;
    for (const [name, value] of Object.entries({ regex: "", page: "", all_hits: "", ...Object.fromEntries(new FormData(form)), ...changes })) {
      if (value) parameters.set(name, value);
      else parameters.delete(name);
    }
    setParameters(parameters);
    return refresh();
  }

  async function turnPage(direction) {
    await update({ page: Number(find("#results").dataset.page) + direction });
    find(".runs .id a")?.focus({ preventScroll: true });
    find("#matches").scrollIntoView();
  }

  async function showAllHits(id) {
    await update({ all_hits: id, page: parameters.get("page") });
    const hits = findAll(LISTED_RUNS).find((link) => idOf(link) === id)?.closest("tr").nextElementSibling;
    hits?.querySelectorAll("a")[find("#results").dataset.hitsARun]?.focus();
  }

  function moveFocus(direction) {
    const links = findAll(".runs tbody :is(a, button)");
    links[Math.max(links.indexOf(document.activeElement) + direction, 0)]?.focus();
  }

  const actions = {
    previous: () => turnPage(-1),
    next: () => turnPage(1),
    retry: refresh,
    "to-transcripts": () => {
      form.elements.said.value = form.elements.q.value;
      form.elements.q.value = "";
      form.elements.said.focus();
      update();
    },
  };
  form.oninput = ({ target }) => {
    clearTimeout(typing);
    if (target.type === "search" && (served || target.name === "said")) typing = setTimeout(update, PAUSE_IN_TYPING_MS);
    else update();
  };
  form.onkeydown = (event) => {
    const { key, target, isComposing } = event;
    if (key !== "Enter" || target.type !== "search" || isComposing) return;
    // The key would otherwise go on to follow the link that gets the focus.
    event.preventDefault();
    update().then(() => document.activeElement === target && moveFocus(1));
  };
  form.onsubmit = (event) => event.preventDefault();
  form.onreset = (event) => {
    event.preventDefault();
    parameters = new URLSearchParams();
    fillForm(form, parameters);
    update();
  };
  form.parentElement.onclick = ({ target }) => {
    const { sort } = target.dataset;
    if (sort) update({ sort: parameters.get("sort") === sort ? `-${sort}` : sort });
    else if (target.matches(".more-hits")) showAllHits(runOfRow(target.closest("tr").previousElementSibling));
    else if (Object.hasOwn(actions, target.id)) actions[target.id]();
    else if (!target.closest("a") && getSelection().isCollapsed) {
      target.closest(".runs tbody tr")?.querySelector("a").click();
    }
  };
  Object.assign(shortcuts, {
    "/": () => (form.elements.said.focus(), form.elements.said.select()),
    j: () => moveFocus(1),
    k: () => moveFocus(-1),
  });

  fillForm(form, parameters);
  if (served) {
    drawServedHits();
    describeRows(parameters);
    returnToRun();
  } else {
    refresh().then(returnToRun);
  }
}
