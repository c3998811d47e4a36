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
function address(link = served ? location.pathname + location.search : location.hash) {
  const [path, ...query] = link.replace(/^#/, "").split("?");
  return { path: path || "/", parameters: new URLSearchParams(query.join("?")) };
}

function setParameters(parameters) {
  const query = String(parameters);
  history.replaceState(null, "", `${served ? "" : "#"}${address().path}${query && "?"}${query}`);
}
