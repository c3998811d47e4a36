// A run's tree and waterfall. Only the rows near the scroll position are in the page.

const ROWS_AROUND = 80;
const DEEPEST_INDENT = 10;
const KIND_WORDS = {
  llm: "model",
  handoff: "hand-off",
  budget_refused: "refused by the pool",
  depth_refused: "depth limit",
};
const STOP_KINDS = ["budget_refused", "depth_refused", "kill"];

function readStep(row, place, rows) {
  const [depth, kind, name, status, start, duration, time, tokens, allTokens, findings, events] = row;
  const parent = rows[place + 1]?.[0] > depth;
  const figures = { start, duration, time, tokens, allTokens };
  return { place, depth, kind, name, status, findings, events, parent, folded: false, ...figures };
}

function unfolded(steps) {
  let hiddenBelow = Infinity;
  return steps.filter((step) => {
    if (step.depth > hiddenBelow) return false;
    hiddenBelow = step.folded ? step.depth : Infinity;
    return true;
  });
}

function ancestors(steps, step) {
  const found = [];
  for (let place = step.place, depth = step.depth; depth > 0; place--) {
    if (steps[place].depth < depth) depth = found[found.push(steps[place]) - 1].depth;
  }
  return found;
}

function stepRow(step, span, selected) {
  const flags = [step.status, ...step.findings].filter(Boolean);
  const name = element(
    "span",
    "name",
    element("span", "twisty"),
    step.kind !== "agent" && element("small", "", KIND_WORDS[step.kind] ?? step.kind),
    element("span", "", step.name || (step.kind === "llm" && "call")),
    ...flags.map((flag) => element("span", "flag", flag)),
  );
  name.title = [step.name, ...flags].join("\n");
  name.style.paddingLeft = `${Math.min(step.depth, DEEPEST_INDENT) * 14}px`;

  const lane = element("span", "lane");
  if (span && step.start !== null) {
    const bar = lane.appendChild(element("i", step.duration === null ? "instant" : ""));
    bar.style.left = `${(100 * step.start) / span}%`;
    if (step.duration !== null) bar.style.width = `${(100 * Math.max(step.duration, 0)) / span}%`;
  }
  const tokens = element("span", "", step.tokens);
  if (step.allTokens) tokens.append(element("small", "", `${step.allTokens} in all`));

  const broken = step.status === "failed" || STOP_KINDS.includes(step.kind);
  const classes = `step is-${step.kind}${broken ? " broken" : ""}`;
  return Object.assign(element("div", classes, name, lane, element("span", "", step.time), tokens), {
    id: `step-${step.place}`,
    role: "treeitem",
    ariaLevel: step.depth + 1,
    ariaSelected: selected,
    ariaExpanded: step.parent ? !step.folded : null,
  });
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Map(await new Response(stream).json());
}

// Gives a function from a step's events to a map of their types and payloads.
function payloadSource({ payloads, payloadLink }) {
  let unpacked;
  if (!served) return () => (unpacked ??= unpack(payloads));
  return async ([start, end = start]) => {
    const response = await fetch(`${payloadLink}&${new URLSearchParams({ start, end })}`);
    return new Map(await response.json());
  };
}

function payloadFigure(eventId, payloads) {
  if (!payloads.has(eventId)) {
    const why = served ? "is no longer in the store" : "is not in this file; tracekit serve shows it";
    return element("p", "nothing", `Event ${eventId} ${why}.`);
  }
  const [type, text] = payloads.get(eventId);
  const parts = text.replace(/^( +)\1/gm, "$1").split(/(?<=^ *)("(?:[^"\\\n]|\\.)*":)/m);
  const body = element("pre", "");
  // An escaped line break also breaks the line, so that a prompt keeps its shape.
  const broken = (part) => part.replace(/(?:\\n)+|\\./g, (found) => (found[1] === "n" ? `${found}\n` : found));
  parts.forEach((part, place) => body.append(place % 2 ? element("span", "key", part) : broken(part)));
  const caption = element("figcaption", "", element("b", "", type), element("code", "", eventId));
  return element("figure", "", caption, body);
}

function startTree() {
  const tree = find("#tree");
  if (!tree) return;
  const data = embedded("tree-data");
  const steps = data.steps.map(readStep);
  const payloadsOf = payloadSource(data);
  const rowHeight = () => parseFloat(getComputedStyle(tree).getPropertyValue("--row"));
  let visible = steps;
  let selected;
  let drawnAt;
  let drawnHeight;

  function draw() {
    const [height, rows] = [rowHeight(), tree.firstElementChild];
    visible = unfolded(steps);
    rows.style.height = `${visible.length * height}px`;
    drawnHeight = height;
    drawnAt = Math.floor(tree.scrollTop / height);
    const first = Math.max(0, drawnAt - ROWS_AROUND);
    const near = visible.slice(first, drawnAt + ROWS_AROUND);
    rows.style.paddingTop = `${first * height}px`;
    rows.replaceChildren(...near.map((step) => stepRow(step, data.span, step === selected)));
    if (near.includes(selected)) tree.setAttribute("aria-activedescendant", `step-${selected.place}`);
    else tree.removeAttribute("aria-activedescendant");
  }

  async function showPayload(step) {
    if (step !== selected) return;
    const shown = await payloadsOf(step.events).then(
      (payloads) => step.events.map((eventId) => payloadFigure(eventId, payloads)),
      () => [element("p", "nothing", "The payload could not be read. Choose the step again.")],
    );
    if (step !== selected || !tree.isConnected) return;
    find("#payload").replaceChildren(...shown);
    find("#payload").scrollTop = 0;
  }

  function select(step, { linked = true, centre = false } = {}) {
    selected = step;
    for (const above of ancestors(steps, step)) above.folded = false;
    draw();
    const top = visible.indexOf(step) * rowHeight();
    const lowest = top + rowHeight() - tree.clientHeight;
    tree.scrollTop = centre ? (top + lowest) / 2 : Math.min(top, Math.max(tree.scrollTop, lowest));
    draw();
    // The wait lets a held arrow key pass over rows without a request for each.
    setTimeout(() => {
      if (step !== selected || !tree.isConnected) return;
      if (linked) setParameters(new URLSearchParams({ id: address().parameters.get("id"), event: step.events[0] }));
      showPayload(step);
    }, 60);
  }

  function reveal(eventIds) {
    const holders = eventIds.map((id) => steps.find((step) => step.events.includes(id)));
    const step = holders.find(Boolean);
    if (step) select(step, { centre: true });
    find("#steps").scrollIntoView();
    tree.focus({ preventScroll: true });
  }

  function fold(step, folded) {
    step.folded = step.parent && folded;
    select(step);
  }

  tree.onscroll = () => {
    if (Math.abs(tree.scrollTop / rowHeight() - drawnAt) > ROWS_AROUND / 2) draw();
  };
  tree.onclick = ({ target }) => {
    const step = steps[target.closest(".step")?.id.replace("step-", "")];
    if (step) fold(step, target.matches(".twisty") ? !step.folded : step.folded);
  };
  tree.onkeydown = (event) => {
    const step = selected ?? steps[0];
    const at = visible.indexOf(selected);
    const move = (to) => select(visible[Math.min(Math.max(to, 0), visible.length - 1)]);
    const open = step.parent && !step.folded;
    const action = {
      ArrowDown: () => move(at + 1),
      ArrowUp: () => move(at - 1),
      PageDown: () => move(at + 15),
      PageUp: () => move(at - 15),
      Home: () => move(0),
      End: () => move(Infinity),
      ArrowRight: () => (open ? move(at + 1) : fold(step, false)),
      ArrowLeft: () => (open ? fold(step, true) : select(ancestors(steps, step)[0] ?? step)),
      Enter: () => fold(step, open),
    }[event.key];
    if (!action || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  };
  for (const button of findAll("[data-fold]")) {
    button.onclick = () => {
      for (const step of steps) step.folded = step.parent && button.dataset.fold === "true";
      draw();
    };
  }
  for (const button of findAll("[data-events]")) {
    button.onclick = () => reveal(JSON.parse(button.dataset.events));
  }

  // The height of a row changes with the width.
  const redraw = () => tree.isConnected && rowHeight() !== drawnHeight && draw();
  new ResizeObserver(() => setTimeout(redraw)).observe(tree.parentElement);
  const focus = steps[data.focus] ?? steps.find((step) => step.findings.length) ?? steps[0];
  select(focus, { linked: false, centre: true });
  const asked = address().parameters.get("event");
  if (asked) reveal([asked]);
}
