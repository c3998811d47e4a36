// A file filters and sorts the rows that it holds, as `_analysis/run_list.py` does for a server.

function compareValues(a, b, descending) {
  if (a === null || b === null) return (a === null) - (b === null);
  return (descending ? -1 : 1) * ((a > b) - (a < b));
}

function rowsAsked(rows, parameters) {
  const terms = rewritten((parameters.get("q") ?? "").toLowerCase(), TERM_STEPS).split("\n");
  const passes = ([name, values]) => !parameters.get(name) || values.includes(parameters.get(name));
  const shown = rows.filter(
    ({ dataset }) =>
      Object.entries(JSON.parse(dataset.facets)).every(passes) &&
      terms.every((term) => dataset.searched.includes(term)),
  );
  const sort = parameters.get("sort") ?? "";
  const column = findAll("[data-sort]").findIndex((each) => each.dataset.sort === sort.replace(/^-/, ""));
  if (column < 0) return shown;
  const values = new Map(shown.map((row) => [row, JSON.parse(row.dataset.order)[column]]));
  return shown.sort((a, b) => compareValues(values.get(a), values.get(b), sort.startsWith("-")));
}
