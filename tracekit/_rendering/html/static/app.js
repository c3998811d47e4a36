// Starts the view in the page. In a file, it first picks the view that the fragment names.

function startView() {
  const { title, section } = find("main article").dataset;
  document.title = `${title} · tracekit`;
  for (const link of findAll(".top nav a")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  for (const seen of findAll(".seen")) {
    seen.scrollTop = (seen.querySelector(".fact")?.offsetTop ?? 0) - seen.clientHeight / 2;
  }
  shortcuts = {};
  startOverview();
  startRuns();
  startTree();
  markQuotes();
  startTranscript();
  startReview();
  startComparison();
  startTypedText();
  startNotes();
  startTriage();
  startCharts();
}

function startFile() {
  let latest;
  const show = async () => {
    leavePlace();
    const asked = (latest = viewAt(address()));
    const view = await asked;
    if (asked !== latest) return;
    for (const chart of findAll(".chart")) window.Plotly?.purge(chart);
    find("main").replaceChildren(view);
    scrollTo(0, 0);
    find("main").focus({ preventScroll: true });
    enterPlace(startView);
  };
  addEventListener("hashchange", show);
  show();
}

function startTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  const chosen = recall("localStorage", "theme");
  if (chosen) dataset.theme = chosen;
  find("#theme").onclick = () => {
    const dark = dataset.theme ? dataset.theme === "dark" : system.matches;
    dataset.theme = dark ? "light" : "dark";
    remember("localStorage", "theme", dataset.theme);
    redrawChart();
  };
  system.onchange = () => redrawChart();
}

startTheme();
// Before the link is followed, while the address is still the list's.
addEventListener("click", rememberList, { capture: true });
if (served) enterPlace(startView);
else startFile();
if (served) startLive();
