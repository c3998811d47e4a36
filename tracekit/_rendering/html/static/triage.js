// Going from run to run, in the order of the list that the reader came from.

const LISTED_RUNS = ".runs .id a";
const idOf = (anchor) => address(anchor.getAttribute("href")).parameters.get("id");

// The list is kept as it was seen, so that a new tag or verdict moves no run within it.
function rememberList() {
  if (!find(".runs")) return;
  const href = served ? location.pathname + location.search : location.hash;
  remember("sessionStorage", "list", { href, ids: JSON.parse(find("#results").dataset.nearby) });
}

function startTriage() {
  const crumb = find("[data-list]");
  if (!crumb) return;
  const { parameters } = address();
  const own = find("[data-run]") ? runId() : parameters.get("a");
  const seen = recall("sessionStorage", "list");
  const list = seen?.ids.includes(own) ? seen : null;
  if (list) crumb.href = list.href;
  shortcuts.u = () => whenSaved(() => crumb.click());
  if (!served) {
    for (const choice of findAll(".menu a")) choice.hidden = !holdsView(choice.getAttribute("href"));
  }
  if (!find("[data-run]")) return;

  for (const [anchor, direction, key] of [
    [find("#previous-run"), -1, "p"],
    [find("#next-run"), 1, "n"],
  ]) {
    const ids = list?.ids ?? heldRuns;
    const id = ids[ids.indexOf(own) + direction];
    // Without a list, a server has given the links already.
    if (id !== undefined) anchor.href = linkTo("/run", { id });
    else if (list || !served) anchor.removeAttribute("href");
    shortcuts[key] = () => anchor.hasAttribute("href") && whenSaved(() => anchor.click());
  }
  shortcuts.c = () => find("#to-cause")?.click();
  shortcuts.d = () => whenSaved(() => find("#to-comparison")?.click());
  shortcuts.v = () => whenSaved(() => find(".views nav a:not([aria-current])").click());
}

addEventListener("click", ({ target }) => {
  for (const menu of findAll(".menu[open]")) menu.open = menu.contains(target);
});
