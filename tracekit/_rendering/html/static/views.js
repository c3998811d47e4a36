// The views that a file holds, by their addresses. Those of runs are packed.

const VIEW_PARAMETERS = { "/run": ["id"], "/payload": ["id"], "/texts": ["id"], "/compare": ["a", "b"] };

function viewKey({ path, parameters }) {
  const names = VIEW_PARAMETERS[path] ?? [];
  const tree = parameters.get("view") === "tree" || parameters.has("event");
  const part = path !== "/run" ? null : tree ? "tree" : (parameters.get("part") ?? "1");
  return JSON.stringify([path, part, ...names.map((name) => parameters.get(name))]);
}

const heldViews = new Map(findAll("[data-link]").map((view) => [viewKey(address(view.dataset.link)), view]));
const holdsView = (href) => heldViews.has(viewKey(address(href)));
// In reading order: failures first.
const heldRuns = [
  ...new Set(
    findAll('[data-link^="#/run?"]').map((view) => address(view.dataset.link).parameters.get("id")),
  ),
];

// The text of a packed view, or undefined if the file lacks it.
async function unpackedView(href) {
  const packed = heldViews.get(viewKey(address(href)))?.textContent;
  if (!packed) return undefined;
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

// The view's nodes, or those of a page that says why the file lacks it.
async function viewAt({ path, parameters }) {
  const lacking = (what) => document.importNode(find(`#no-${what}`).content, true);
  for (const name of VIEW_PARAMETERS[path] ?? []) {
    const given = parameters.get(name);
    if (heldRuns.includes(given)) continue;
    const found = heldRuns.filter((id) => given && (id.startsWith(given) || id.startsWith(given.toLowerCase())));
    if (found.length > 1) return lacking("choice");
    if (found.length) parameters.set(name, found[0]);
  }
  const view = !["/payload", "/texts"].includes(path) && heldViews.get(viewKey({ path, parameters }));
  if (view?.content) return document.importNode(view.content, true);
  if (view) {
    const template = document.createElement("template");
    template.innerHTML = await unpackedView(view.dataset.link);
    return template.content;
  }
  if (path === "/run") return lacking(heldRuns.includes(parameters.get("id")) ? "part" : "run");
  return lacking(path === "/compare" ? "comparison" : "page");
}
