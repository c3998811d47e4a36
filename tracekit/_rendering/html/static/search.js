// Searching the transcripts. A server sends its hits. A file holds the texts that a server would
// read, as queries/search/texts.sql prepares them, and matches them by the tables of `_analysis/matching.py`.

const [CHARS_BEFORE, CHARS_MATCHED, CHARS_AFTER] = [60, 200, 100];

// The texts of each run in the file, by its id, once they have been read.
let heldTexts;
let readingTexts;

const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const rewritten = (typed, steps) =>
  steps.reduce((text, [from, to]) => text.replace(new RegExp(from, "gu"), to.replace(/\\(?=\d)/g, "$")), typed);

function phrasePattern(typed) {
  const pieces = new RegExp(PHRASE_PIECES.map(([piece]) => `(${piece})`).join("|"), "gsu");
  return rewritten(typed, PHRASE_STEPS).replace(pieces, (piece, ...groups) =>
    PHRASE_PIECES[groups.findIndex(Boolean)][1].replace("§", () => escaped(piece.trim())),
  );
}

function readHeldTexts() {
  const read = async (id) => {
    const rows = JSON.parse((await unpackedView(linkTo("/texts", { id }))) ?? "[]");
    return [id, rows.map(([role, part, link, original, repeats, ...layers]) => ({ role, part, link, original, repeats, layers }))];
  };
  return (readingTexts ??= Promise.all(heldRuns.map(read)).then((texts) => (heldTexts = new Map(texts))));
}

// Throws an error whose message is for the reader.
function patternAsked(parameters) {
  const [said, role] = [parameters.get("said"), parameters.get("role")];
  const roles = findAll("[name=role] option:not([data-unknown])").map((option) => option.value);
  if (role && !roles.includes(role)) {
    throw new Error(`There is no role '${role.slice(0, 40)}'. Choose one of ${roles.slice(1).join(", ")}.`);
  }
  if (!parameters.get("regex")) return new RegExp(phrasePattern(said), "iu");
  let pattern;
  try {
    // Only the Unicode mode knows \p{L}, and only the other allows a backslash before any sign.
    const flags = (said.startsWith("(?-i)") ? "m" : "im") + (/\\p\{/i.test(said) ? "u" : "");
    pattern = new RegExp(said.replace(/^\(\?-?i\)/, ""), flags);
  } catch (error) {
    throw new Error(`The regular expression is not valid: ${error.message.split(": ").at(-1)}.`);
  }
  if (pattern.test("")) throw new Error("This regular expression matches empty text, so it would find everything.");
  return pattern;
}

function hitIn({ role, part, layers, link }, pattern) {
  const text = layers.find((layer) => pattern.test(layer));
  const { 0: whole, index } = pattern.exec(text);
  const [start, end, match] = [index - CHARS_BEFORE, index + whole.length, whole.slice(0, CHARS_MATCHED)];
  const after = text.slice(end, end + CHARS_AFTER) + (text.length > end + CHARS_AFTER ? "…" : "");
  return {
    role,
    part,
    before: (start > 0 ? "…" : "") + text.slice(Math.max(start, 0), index),
    match,
    after: match === whole ? after : "…",
    link: link + String(new URLSearchParams({ "": match })).slice(1),
  };
}

// What a server would have found in a run of the file, or null.
function foundHere(id, pattern, role, most) {
  const isAsked = (text) => !role || [text.role, text.part].includes(role);
  const all = heldTexts.get(id).filter((text) => isAsked(text) && text.layers.some((layer) => pattern.test(layer)));
  const originals = new Set(all.map(({ original }) => original));
  const hits = all.filter(({ repeats }) => repeats === null || !originals.has(repeats));
  return hits.length ? { count: hits.length, hits: hits.slice(0, most).map((each) => hitIn(each, pattern)) } : null;
}

// The row that follows a run's, with a link to each hit.
function hitsRow({ count: total, hits }) {
  const links = hits.map(({ role, part, before, match, after, link }) => {
    const snippet = element("span", "", before, element("mark", "", match), after);
    const anchor = element("a", "snippet", element("small", "", part === "text" ? role : part), " ", snippet);
    anchor.href = (served ? "" : "#") + link;
    return anchor;
  });
  const more = total > hits.length && element("button", "link more-hits", `Show ${count(total - hits.length)} more in this run`);
  const cell = element("td", "", ...links, more);
  cell.colSpan = findAll(".runs th").length;
  return element("tr", "hits", cell);
}
