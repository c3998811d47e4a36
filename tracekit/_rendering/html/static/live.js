// Keeps a served overview or run list up to date: by itself until the reader uses it, and then by a button.

const LOOK_FOR_CHANGES_MS = 2000;

function startLive() {
  const button = find("#update");
  if (!["/", "/runs"].includes(address().path)) return;
  let { stamp } = document.body.dataset;
  let touched = false;
  const isAtRest = () => !touched && scrollY === 0;
  for (const type of ["pointerdown", "keydown", "input"]) addEventListener(type, () => (touched = true), true);

  async function update(isWanted) {
    const asked = location.href;
    const page = await fetchedPage();
    // A store that is busy gives a page that belongs to no section.
    if (!page.querySelector("main article")?.dataset.section || asked !== location.href || !isWanted()) return;
    leavePlace();
    for (const chart of findAll(".chart")) window.Plotly?.purge(chart);
    find("main").replaceChildren(...page.querySelector("main").childNodes);
    enterPlace(startView);
    ({ stamp } = page.body.dataset);
    button.hidden = true;
  }

  async function look() {
    const response = await fetch("/stamp");
    if (!response.ok || (await response.text()) === stamp) return;
    if (isAtRest()) await update(isAtRest);
    else button.hidden = false;
  }

  // A server that has stopped may start again.
  const lookLater = () =>
    setTimeout(() => (document.hidden ? lookLater() : look().then(lookLater, lookLater)), LOOK_FOR_CHANGES_MS);
  button.onclick = () => update(() => true).catch(() => {});
  lookLater();
}
