// The table of runs. A file filters the rows that it holds; a served page asks for them.

function compareValues(a, b, descending) {
  if (a === null || b === null) return (a === null) - (b === null);
  return (descending ? -1 : 1) * ((a > b) - (a < b));
}

function filterHere(rows, parameters) {
  const words = (parameters.get("q") ?? "").toLowerCase().split(/\s+/);
  const shown = rows.filter((row) => {
    const facets = [...new URLSearchParams(row.dataset.facets)];
    return (
      facets.every(([name, value]) => (parameters.get(name) || value) === value) &&
      words.every((word) => row.dataset.searched.includes(word))
    );
  });
  const sort = parameters.get("sort") ?? "";
  const column = findAll("[data-sort]").findIndex((each) => each.dataset.sort === sort.replace(/^-/, ""));
  if (column >= 0) {
    const values = new Map(shown.map((row) => [row, JSON.parse(row.dataset.order)[column]]));
    shown.sort((a, b) => compareValues(values.get(a), values.get(b), sort.startsWith("-")));
  }
  find(".runs tbody").replaceChildren(...shown);
  find("#results").dataset.matching = shown.length;
}

async function fetchRows() {
  const asked = location.href;
  const response = await fetch(asked).catch(() => null);
  const page = new DOMParser().parseFromString(
    // The head holds the style sheet, which is here already.
    (await response?.text())?.split("</head>")[1] ?? "",
    "text/html",
  );
  if (asked !== location.href) return;
  const results = page.getElementById("results");
  if (!results) return location.reload();
  const { id, dataset } = document.activeElement;
  find("#results").replaceWith(results);
  findAll("#results button")
    .find((button) => (id ? button.id === id : dataset.sort && button.dataset.sort === dataset.sort))
    ?.focus({ preventScroll: true });
}

function describeRows(parameters) {
  const [matching, total] = ["matching", "total"].map((name) => +find("#results").dataset[name]);
  const share = matching < total ? `${count(matching)} of ` : "";
  const where = served ? "" : " in this file";
  find("#matches").textContent = `${share}${count(total)} run${total === 1 ? "" : "s"}${where}`;
  find("#no-match").hidden = matching > 0;
  for (const { dataset, parentElement } of findAll("[data-sort]")) {
    const orders = { [dataset.sort]: "ascending", [`-${dataset.sort}`]: "descending" };
    parentElement.ariaSort = orders[parameters.get("sort")] ?? null;
  }
}

function fillForm(form, parameters) {
  for (const control of findAll("[name]", form)) {
    const value = parameters.get(control.name) ?? "";
    // A link may name a value that the list does not offer.
    if (control.options && ![...control.options].some((option) => option.value === value)) {
      control.add(new Option(value, value));
    }
    control.value = value;
    if (value) control.parentElement.hidden = false;
  }
}

function startRuns() {
  const form = find("#filters");
  if (!form) return;
  const rows = findAll(".runs tbody tr");
  let parameters = address().parameters;

  async function update(changes) {
    parameters.delete("page");
    for (const [name, value] of Object.entries(changes)) {
      if (value) parameters.set(name, value);
      else parameters.delete(name);
    }
    setParameters(parameters);
    if (served) await fetchRows();
    else filterHere(rows, parameters);
    describeRows(parameters);
  }

  let typing;
  const submit = () => form.isConnected && update(Object.fromEntries(new FormData(form)));
  form.oninput = () => {
    clearTimeout(typing);
    if (served) typing = setTimeout(submit, 150);
    else submit();
  };
  form.onsubmit = (event) => event.preventDefault();
  form.onreset = () => {
    parameters = new URLSearchParams();
    update({});
  };
  form.parentElement.onclick = async ({ target }) => {
    const { sort, page } = target.dataset;
    if (sort) {
      await update({ sort: parameters.get("sort") === sort ? `-${sort}` : sort });
    } else if (page) {
      await update({ page });
      form.scrollIntoView();
    } else if (!target.closest("a") && getSelection().isCollapsed) {
      target.closest(".runs tbody tr")?.querySelector("a").click();
    }
  };

  fillForm(form, parameters);
  if (!served) filterHere(rows, parameters);
  describeRows(parameters);
}
