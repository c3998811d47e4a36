// A run's tree and waterfall. Only the rows near the scroll position are in the page.

const ROWS_AROUND = 80;
const DEEPEST_INDENT = 10;
const KIND_WORDS = {
  llm: "model",
  handoff: "hand-off",
  budget_refused: "refused by the pool",
  depth_refused: "depth limit",
  run_start: "start of the run",
  run_finish: "end of the run",
};
const STOP_KINDS = ["budget_refused", "depth_refused", "kill"];

function readStep(row, place, rows) {
  const [depth, kind, name, status, start, duration, time, tokens, allTokens, findings, events, critical, incidents] = row;
  const parent = rows[place + 1]?.[0] > depth;
  const figures = { start, duration, time, tokens, allTokens, critical };
  return { place, depth, kind, name, status, findings, incidents, events, parent, folded: false, ...figures };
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
    step.kind !== "agent" && element("small", "", Object.hasOwn(KIND_WORDS, step.kind) ? KIND_WORDS[step.kind] : step.kind),
    element("span", "", step.name || (step.kind === "llm" && "call")),
    ...flags.map((flag) => element("span", "flag", flag)),
    ...step.incidents.map((incident) => element("span", "flag mild", incident)),
  );
  name.title = [step.name, ...flags, ...step.incidents].join("\n");
  name.style.paddingLeft = `${Math.min(step.depth, DEEPEST_INDENT) * 14}px`;

  const lane = element("span", "lane");
  if (span && step.start !== null) {
    const bar = lane.appendChild(element("i", step.duration === null ? "instant" : ""));
    bar.style.left = `${(100 * step.start) / span}%`;
    if (step.duration !== null) bar.style.width = `${(100 * Math.max(step.duration, 0)) / span}%`;
  }
  if (step.critical) Object.assign(lane, { role: "img", title: `On the critical path, with ${step.critical} of its own` });
  const tokens = element("span", "", step.tokens);
  if (step.allTokens) tokens.append(element("small", "", `${step.allTokens} in all`));

  const broken = step.status === "failed" || STOP_KINDS.includes(step.kind);
  const classes = `step is-${step.kind.replace(/\W/g, "")}${broken ? " broken" : ""}${step.critical ? " critical" : ""}`;
  return Object.assign(element("div", classes, name, lane, element("span", "", step.time), tokens), {
    id: `step-${step.place}`,
    role: "treeitem",
    ariaLevel: step.depth + 1,
    ariaSelected: selected,
    ariaExpanded: step.parent ? !step.folded : null,
  });
}

// Gives a function from a step's events to a map of their types and payloads.
function payloadSource(payloadLink) {
  let unpacked;
  if (!served) return async () => new Map(JSON.parse((await (unpacked ??= unpackedView(payloadLink))) ?? "[]"));
  return async ([start, end = start]) => {
    const response = await fetch(`${payloadLink}&${new URLSearchParams({ start, end })}`);
    if (response.status === 503) throw new Error("busy");
    return new Map(await response.json());
  };
}

function payloadFigure(eventId, payloads) {
  if (!payloads.has(eventId)) {
    const why = served ? "is not in the store" : "is not in this file; tracekit serve shows it";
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
  const payloadsOf = payloadSource(data.payloadLink);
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

  async function showPayload(events) {
    const pane = find("#payload");
    const waiting = pane.firstElementChild;
    let shown;
    try {
      const payloads = await payloadsOf(events);
      shown = events.map((eventId) => payloadFigure(eventId, payloads));
      if (!events[0].startsWith("note ")) {
        const href = linkTo("/run", { id: runId(), at: events[0] });
        shown.unshift(Object.assign(element("a", "", "Show in the transcript"), { href }));
      }
    } catch (problem) {
      const why = problem.message === "busy" ? "The store is busy." : "The payload could not be read.";
      const again = Object.assign(element("button", "link", "Try again"), {
        onclick: () => (awaitPayload(), showPayload(events)),
      });
      shown = [element("p", "nothing", `${why} `, again)];
    }
    // Another step may have been chosen meanwhile.
    if (waiting.isConnected) pane.replaceChildren(...shown);
  }

  function awaitPayload() {
    find("#payload").replaceChildren(element("p", "nothing", "Reading the payload…"));
  }

  function select(step, { linked = true, centre = false } = {}) {
    selected = step;
    awaitPayload();
    for (const above of ancestors(steps, step)) above.folded = false;
    draw();
    const top = visible.indexOf(step) * rowHeight();
    const lowest = top + rowHeight() - tree.clientHeight;
    tree.scrollTop = centre ? (top + lowest) / 2 : Math.min(top, Math.max(tree.scrollTop, lowest));
    draw();
    // The wait lets a held arrow key pass over rows without a request for each.
    setTimeout(() => {
      if (step !== selected || !tree.isConnected) return;
      if (linked) setParameters(new URLSearchParams({ id: runId(), event: step.events[0] }));
      showPayload(step.events);
    }, 60);
  }

  // An error that ends a call has a row of its own too, so a step that starts with the event wins.
  function reveal(eventId) {
    const step = steps.find(({ events }) => events[0] === eventId) ?? steps.find(({ events }) => events.includes(eventId));
    if (step) select(step, { linked: false, centre: true });
    else {
      draw();
      awaitPayload();
      showPayload([eventId]);
    }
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

  // The height of a row changes with the width.
  const redraw = () => tree.isConnected && rowHeight() !== drawnHeight && draw();
  new ResizeObserver(() => setTimeout(redraw)).observe(tree.parentElement);
  const asked = address().parameters.get("event");
  const focus = steps[data.focus] ?? steps.find((step) => step.findings.length) ?? steps[0];
  if (asked) reveal(asked);
  else select(focus, { linked: false, centre: true });
  keepOnLeaving(
    "folded",
    () => steps.filter((step) => step.folded).map((step) => step.place),
    (places) => {
      for (const step of steps) step.folded = step.parent && places.includes(step.place);
      draw();
    },
  );
}
