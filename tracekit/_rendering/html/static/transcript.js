// A run's transcript and a comparison: finding the turn that an address names, and moving by keys.

const runId = () => address(find("[data-run]").dataset.run).parameters.get("id");
const eventsOf = (turn) => JSON.parse(turn.dataset.events ?? "[]");
const isShown = (node) => node.checkVisibility();

// `turn` is a `messages.seq` or "verdict", `step` a place in the transcript, and `at` an event.
function turnAsked(parameters) {
  const turns = findAll("#transcript [data-step]");
  const holders = turns.filter((turn) => parameters.has("at") && eventsOf(turn).includes(parameters.get("at")));
  const found =
    turns.find((turn) => turn.id === `turn-${parameters.get("turn")}` || turn.dataset.step === parameters.get("step")) ??
    holders.find((turn) => turn.querySelector(".callout:not(.is-incident)")) ??
    holders.find((turn) => turn.matches(".is-tool, .is-assistant, .silent")) ??
    holders.at(-1);
  if (!found?.matches(".silent")) return found;
  // A reply without words is read in the calls that follow it, and a repeat in what it repeats.
  const place = turns.indexOf(found);
  const near = found.matches(".after") ? turns.slice(0, place).reverse() : turns.slice(place);
  return near.find((turn) => turn.matches(".turn"));
}

function goTo(node) {
  for (let above = node.parentElement; (above = above.closest("details")); above = above.parentElement) {
    if (above.firstElementChild !== node) above.open = true;
  }
  node.focus({ preventScroll: true });
  settle(() => {
    const { top, bottom, height } = node.getBoundingClientRect();
    // The top of the window may lie under a comparison's heading.
    if (top > 80 && bottom < innerHeight) return;
    node.scrollIntoView({ block: height < innerHeight * 0.7 ? "center" : "start" });
  });
}

// Goes on from the focused item or, if that is out of sight, from the top of the window.
function stepThrough(selector, direction) {
  const items = findAll(selector).filter(isShown);
  const inSight = (item) => {
    const { top, bottom } = item.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  };
  const focused = document.activeElement.closest(selector);
  const next =
    focused && inSight(focused)
      ? items[items.indexOf(focused) + direction]
      : (items.find(inSight) ?? items[0]);
  if (next) goTo(next);
}

function toggleFolds(folds) {
  const open = folds.some((fold) => !fold.open);
  for (const fold of folds) fold.open = open;
  return open;
}

// Swaps Markdown for the text as it was typed, or back. Returns whether it is now as typed.
function toggleTyped(root) {
  const texts = findAll(".prose", root);
  const typed = texts.some((text) => !text.rendered);
  for (const text of texts.filter((each) => typed !== Boolean(each.rendered))) {
    const shown = text.rendered ?? [element("pre", "typed", text.dataset.typed)];
    text.rendered = typed ? [...text.childNodes] : undefined;
    text.replaceChildren(...shown);
  }
  return typed;
}

const typedLabel = (typed) => (typed ? "As Markdown" : "As typed");

function startTypedText() {
  const button = find("#as-typed");
  if (!button) return;
  button.hidden = !find(".prose");
  button.onclick = () => {
    const turn = document.activeElement.closest(".turn, .pair");
    button.textContent = typedLabel(toggleTyped(find("article")));
    if (turn) goTo(turn);
  };
  shortcuts.m = () => button.click();
}

// One set of links, which follows the pointer and the focus from turn to turn.
function startTurnLinks(transcript) {
  const [here, inTree] = ["Link", "Show in the tree"].map((label) => element("a", "", label));
  const note = find("#note-form") && element("button", "link", "Note");
  const typed = element("button", "link");
  const links = element("span", "turn-links", typed, here, inTree, note);
  const follow = ({ target }) => {
    const turn = target.closest(".turn");
    if (!turn || turn.contains(links) || links.contains(document.activeElement)) return;
    const [event] = eventsOf(turn);
    const place = turn.id ? { turn: turn.id.replace("turn-", "") } : { step: turn.dataset.step };
    here.href = linkTo("/run", { id: runId(), ...place });
    inTree.href = linkTo("/run", { id: runId(), event });
    inTree.hidden = !event;
    typed.hidden = !turn.querySelector(".prose");
    typed.textContent = typedLabel(turn.querySelector(".typed"));
    typed.onclick = () => (typed.textContent = typedLabel(toggleTyped(turn)));
    if (note) note.onclick = (click) => (click.preventDefault(), startNote(turn));
    turn.firstElementChild.append(links);
  };
  for (const type of ["pointerover", "focusin"]) transcript.addEventListener(type, follow);
}

function startTranscript() {
  const transcript = find("#transcript");
  if (!transcript) return;
  startTurnLinks(transcript);

  // A link to a turn of this page only scrolls.
  find("article").addEventListener("click", (click) => {
    const href = click.target.closest("a")?.getAttribute("href");
    const { path, parameters } = address(href ?? "");
    const turn = path === "/run" && parameters.get("id") === runId() && turnAsked(parameters);
    if (!turn || click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    if (address().parameters.has("part")) parameters.set("part", address().parameters.get("part"));
    setParameters(parameters);
    openAt(turn, parameters);
  });

  const unfold = find("#unfold");
  unfold.onclick = () => {
    const open = toggleFolds(findAll("details:not(.sub-agent)", transcript));
    for (const agent of findAll(".sub-agent")) agent.open = true;
    unfold.textContent = open ? "Fold all" : "Unfold all";
  };
  Object.assign(shortcuts, {
    j: () => stepThrough("#transcript .turn", 1),
    k: () => stepThrough("#transcript .turn", -1),
    e: () => unfold.click(),
    o: () => {
      const turn = document.activeElement.closest(".turn");
      if (turn) toggleFolds(turn.matches("summary") ? [turn.parentElement] : findAll("details", turn));
    },
    "?": () => goTo(Object.assign(find("#keys"), { open: true }).firstElementChild),
  });

  const { parameters } = address();
  const turn = turnAsked(parameters);
  if (turn) openAt(turn, parameters);
  else if (["turn", "step", "at"].some((name) => parameters.has(name))) {
    // A server has chosen the part already. A file looks through its parts in order.
    const part = Number(parameters.get("part") ?? 1);
    parameters.set("part", part + 1);
    if (!served && part < Number(transcript.dataset.parts)) location.replace(linkTo("/run", parameters));
    else transcript.prepend(element("p", "notice", "No turn of this transcript is the one that the address names."));
  } else if (parameters.get("mark")) openAt(findAll("#transcript .turn:not(.is-verdict)").at(-1), parameters);
}

function startComparison() {
  if (!find(".comparison")) return;
  shortcuts.j = () => stepThrough(".pair", 1);
  shortcuts.k = () => stepThrough(".pair", -1);
  const first = find(".pair.first");
  if (!first) return;
  goTo(first);
  const mark = first.querySelector(".wrong") ?? first.querySelector(".fact") ?? first.querySelector("mark");
  if (mark && mark.getBoundingClientRect().bottom > innerHeight) mark.scrollIntoView({ block: "center" });
}
