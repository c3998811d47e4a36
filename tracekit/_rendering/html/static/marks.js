// Marks the text that a search found. The page shows it without its Markdown and JSON punctuation.

// A sub-agent's heading stands beside its arguments, not around them.
const partsOf = (turn) => [turn, ...(turn.matches("summary") ? findAll(":scope > .arguments", turn.parentElement) : [])];

function textNodesOf(turn) {
  const below = (node) =>
    node instanceof Text ? [node] : node.matches(".turn-links, .spent, .place, .is-incident, .is-answer[data-quote], summary:not(.turn)") ? [] : [...node.childNodes].flatMap(below);
  return partsOf(turn).flatMap(below);
}

// An address may quote JSON as it was written, and the page shows its values.
function spellingsOf(text) {
  const plainer = text.replace(/\\(u[\da-fA-F]{4}|["\\/bfnrt])/g, (escape) => JSON.parse(`"${escape}"`));
  return plainer === text ? [text] : [text, ...spellingsOf(plainer)];
}

// Where a turn shows `found`: as written, as its words in a row, or else (in a table) word by word.
function stretchesIn(turn, found) {
  const shown = textNodesOf(turn).map((node) => node.data).join("");
  const search = (pattern) => [...shown.matchAll(new RegExp(pattern, "giu"))].slice(0, 100);
  for (const text of spellingsOf(found)) {
    const words = text.split(/(?:\x1b\[[\d;]*m|\n *\d+[.)]|\s[-+=]+(?=[\s:|])|[\s*`~"'|:,{}[\]#>])+/).filter(Boolean).map(escaped);
    const patterns = [escaped(text)];
    if (words.length && words.every((word) => search(word).length)) patterns.push(words.join("[^\\p{L}\\p{N}]{0,80}?"), words.join("|"));
    const stretches = patterns.map(search).find((each) => each.length);
    if (stretches) return stretches;
  }
}

function markStretches(turn, stretches, kind = "hit") {
  let start = 0;
  for (const node of textNodesOf(turn)) {
    const end = start + node.length;
    // From the last, so that the earlier places in the node stay true.
    for (const { index, 0: { length } } of stretches.toReversed()) {
      const [from, to] = [Math.max(index, start) - start, Math.min(index + length, end) - start];
      if (from >= to || !node.data.slice(from, to).trim()) continue;
      node.splitText(to);
      const text = node.splitText(from);
      text.parentNode.insertBefore(element("mark", kind), text).append(text);
    }
    start = end;
  }
}

// What a reply asked for is shown in a later turn, and one event may have several turns.
function openAt(asked, parameters) {
  for (const earlier of findAll("mark.hit")) earlier.replaceWith(...earlier.childNodes);
  const [found, turns] = [parameters.get("mark"), findAll("#transcript .turn")];
  if (!found) return goTo(asked);
  const others = parameters.has("at")
    ? turns.filter((turn) => eventsOf(turn).includes(parameters.get("at")))
    : [...turns.slice(turns.indexOf(asked)), ...turns.toReversed()].filter((turn) => !turn.matches(".is-verdict"));
  const turn = [asked, ...others].find((each) => stretchesIn(each, found));
  goTo(turn ?? asked);
  if (turn) markStretches(turn, stretchesIn(turn, found));
  else asked.append(element("p", "notice", "Not shown here as written: ", element("mark", "hit", found)));
  for (const part of partsOf(turn ?? asked)) for (const fold of findAll("details", part)) fold.open = true;
  settle(() => find("mark.hit")?.scrollIntoView({ block: "center" }));
}
