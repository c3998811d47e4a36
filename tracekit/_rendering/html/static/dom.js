// Helpers for the other scripts. Trace text enters the page only as text nodes.

const served = "plotly" in document.body.dataset;
const find = (selector) => document.querySelector(selector);
const findAll = (selector, root = document) => [...root.querySelectorAll(selector)];
const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
const count = (number) => number.toLocaleString("en-US");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

// The view's path and parameters. A file keeps them in its fragment.
function address(href = served ? location.pathname + location.search : location.hash) {
  const [path, ...query] = href.replace(/^#/, "").split("?");
  return { path: path || "/", parameters: new URLSearchParams(query.join("?")) };
}

function setParameters(parameters) {
  const query = String(parameters);
  history.replaceState(history.state, "", `${served ? "" : "#"}${address().path}${query && "?"}${query}`);
}

function linkTo(path, parameters) {
  return `${served ? "" : "#"}${path}?${new URLSearchParams(parameters)}`;
}

// A browser may refuse storage, and the pages then just remember less.
function recall(storage, key) {
  try {
    return JSON.parse(window[storage].getItem(`tracekit.${key}`));
  } catch {
    return null;
  }
}

function remember(storage, key, value) {
  try {
    if (value === null) window[storage].removeItem(`tracekit.${key}`);
    else window[storage].setItem(`tracekit.${key}`, JSON.stringify(value));
  } catch {}
}

// What each key does in the current view.
let shortcuts = {};

addEventListener("keydown", (event) => {
  const typing = event.target.matches?.("input, textarea, select");
  if (event.key === "Escape") {
    if (typing && event.target.form?.id === "note-form") event.target.blur();
    for (const menu of findAll(".menu[open]")) {
      menu.open = false;
      menu.firstElementChild.focus();
    }
  } else if (!(typing || event.altKey || event.ctrlKey || event.metaKey) && Object.hasOwn(shortcuts, event.key)) {
    event.preventDefault();
    shortcuts[event.key]();
  }
});
