// Starts the view in the page. In a file, it first picks the view that the fragment names.

function viewKey({ path, parameters }) {
  return JSON.stringify([path, ...["id", "a", "b"].map((name) => parameters.get(name))]);
}

function startView() {
  const { title, section } = find("main article").dataset;
  document.title = `${title} · tracekit`;
  for (const link of findAll(".top nav a")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  for (const mark of findAll(".seen mark:first-of-type")) {
    mark.parentElement.scrollTop = mark.offsetTop - mark.parentElement.clientHeight / 2;
  }
  startRuns();
  startTree();
  startCharts();
}

function startFile() {
  const templates = findAll("template[data-link]");
  const views = new Map(templates.map((view) => [viewKey(address(view.dataset.link)), view]));
  const show = () => {
    const view = views.get(viewKey(address())) ?? find("#left-out");
    for (const chart of findAll(".chart")) window.Plotly?.purge(chart);
    find("main").replaceChildren(document.importNode(view.content, true));
    scrollTo(0, 0);
    find("main").focus({ preventScroll: true });
    startView();
  };
  addEventListener("hashchange", show);
  show();
}

function startTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  // Only a server's pages are separate documents, which must remember the choice.
  if (served && localStorage.theme) dataset.theme = localStorage.theme;
  find("#theme").onclick = () => {
    const dark = dataset.theme ? dataset.theme === "dark" : system.matches;
    dataset.theme = dark ? "light" : "dark";
    if (served) localStorage.theme = dataset.theme;
    redrawChart();
  };
  system.onchange = () => redrawChart();
}

startTheme();
if (served) startView();
else startFile();
