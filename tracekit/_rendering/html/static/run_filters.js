// A file filters and sorts the rows that it holds, as `_analysis/run_list.py` does for a server.

const FIELD = String.raw`(task|trial|tag)(?: ?[:=] ?| (?=\d+(?: |$)))`;

// See `terms_of` in `_analysis/run_terms.py`.
function termsOf(typed) {
  const evened = typed.toLowerCase().replace(/[“”„]/g, '"').replace(/\s+/g, " ").trim();
  return [...evened.matchAll(`(?:${FIELD})?(?:"([^"]*)"?|([^ ]+))`)].map(([, field, quoted, word]) => {
    let value = quoted ?? word;
    const named = !field && value.match(`^${FIELD}(.+)$`);
    if (named) [, field, value] = named;
    if (field === "task") value = value.replace(/^(?:task[ _-]?)?0*(\d+)$/, "$1");
    return field && value ? `\t${field}:${value}\t` : value;
  });
}

function compareValues(a, b, descending) {
  if (a === null || b === null) return (a === null) - (b === null);
  return (descending ? -1 : 1) * ((a > b) - (a < b));
}

function rowsAsked(rows, parameters) {
  const terms = termsOf(parameters.get("q") ?? "");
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
