// Writing notes on a served run page. Until the server has a note, the browser's storage holds it.

const NOTE_FIELDS = ["text", "tag", "verdict"];
// Where the note in the form belongs: an event, a message and its title. Empty for the whole run.
let noted = {};
// Notes and withdrawals that wait for the server, oldest first.
let unsent = [];
let isSaving = false;
let isLeaving = false;
// A key that leaves the page waits for the notes, so that a failure to save them is seen.
let afterSaving;

const noteField = (name) => find("#note-form").elements[name];
const draft = () => ({ ...Object.fromEntries(NOTE_FIELDS.map((name) => [name, noteField(name).value])), ...noted });
const isBlank = (note) => !NOTE_FIELDS.some((name) => note[name]?.trim());

function keepNotes() {
  remember("localStorage", `notes.${runId()}`, isBlank(draft()) && !unsent.length ? null : { draft: draft(), unsent });
}

function showDraft({ event, turn, title, ...fields }) {
  for (const name of NOTE_FIELDS) noteField(name).value = fields[name] ?? "";
  noted = { event, turn, title };
  find("#note-about").hidden = !event;
  find("#note-about span").textContent = `On: ${title}`;
  keepNotes();
}

function startNote(turn, field = "text") {
  const place = turn && { event: eventsOf(turn)[0], turn: turn.id.replace("turn-", ""), title: turn.querySelector("b").textContent };
  showDraft({ ...draft(), event: undefined, ...place });
  noteField(field).focus();
}

function showSaving(text, className = "") {
  Object.assign(find("#note-status"), { textContent: text, className, ariaBusy: String(isSaving) });
}

const postNote = ({ title, ...fields }) => post("/notes", { run: runId(), ...fields });

function post(path, fields) {
  const given = Object.entries(fields).filter(([, value]) => value);
  return fetch(path, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-Tracekit-Key": document.body.dataset.key },
    body: JSON.stringify(Object.fromEntries(given)),
    // Under the page's own policy, some browsers would hide the origin that the server checks.
    referrerPolicy: "same-origin",
    // Outlives the page. Browsers allow that for 64 KB.
    keepalive: (fields.text ?? "").length < 10_000,
  });
}

// Why the note was not saved, or nothing if it was.
async function refusalOf(note) {
  let response = await postNote(note);
  if (response.status === 403) {
    // A server that was restarted has a new key.
    document.body.dataset.key = (await fetchedPage()).body.dataset.key ?? "";
    response = await postNote(note);
  }
  return response.ok ? "" : (await response.text()) || NO_ANSWER;
}

async function sendNotes(...notes) {
  // The id lets a note be sent again when it is not known to have arrived.
  const newId = () => crypto.getRandomValues(new Uint32Array(1))[0].toString(16).padStart(8, "0");
  unsent.push(...notes.map((note) => ({ ...note, note_id: newId() })));
  keepNotes();
  if (isSaving || !unsent.length) return;
  [isSaving, isLeaving] = [true, false];
  showSaving("Saving…");
  let refusal, isStale;
  while (unsent.length && !refusal) {
    refusal = await refusalOf(unsent[0]).catch(() => NO_ANSWER);
    // Leaving the page breaks off the answer, not the note.
    if (refusal === NO_ANSWER && isLeaving) break;
    // A refused note goes back to the form, unless the next one is being typed there.
    if (!refusal || unsent[0].withdraw) unsent.shift();
    else if (isBlank(draft())) showDraft(unsent.shift());
    keepNotes();
    if (refusal || !(unsent.length || afterSaving)) isStale = await refreshRun().then(() => false, () => true);
  }
  isSaving = false;
  if (isStale) for (const button of findAll("#notes button")) button.disabled = false;
  const waiting = unsent.map((note) => `“${(note.text || note.tag || note.verdict || "Withdraw").slice(0, 40)}”`).join(", ");
  if (refusal) showSaving(`Not saved. ${refusal}${waiting && ` The next save also sends ${waiting}.`}`, "alarm");
  else showSaving(isStale ? "Saved. Reload to see it." : "Saved.");
  if (!refusal) afterSaving?.();
  afterSaving = undefined;
}

// A tag that is clicked joins what is in the form.
function saveDraft(tag) {
  const typed = draft();
  const both = tag && typed.tag.trim() && typed.tag.trim() !== tag;
  const notes = both ? [typed, { tag }] : isBlank(typed) ? [{ tag }] : [{ ...typed, tag: tag ?? typed.tag }];
  showDraft({});
  sendNotes(...notes.filter((note) => !isBlank(note)));
}

function whenSaved(action) {
  if (isSaving) afterSaving = action;
  else action();
}

function startNotes() {
  const form = find("#note-form");
  if (!form) return;
  form.oninput = () => {
    keepNotes();
    // "Saved." would seem to speak of the new draft.
    if (!isSaving && !find("#note-status.alarm")) showSaving("");
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    if (isBlank(draft()) && !unsent.length) return showSaving("Type a remark or a tag, or choose a verdict.");
    document.activeElement.blur();
    saveDraft();
  };
  form.elements.text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  find("#note-about button").onclick = () => startNote();
  find("#notes").onclick = ({ target }) => {
    const button = target.closest("[data-tag], [data-withdraw]");
    if (!button || button.disabled) return;
    button.disabled = true;
    if (button.dataset.tag) saveDraft(button.dataset.tag);
    else sendNotes({ withdraw: button.dataset.withdraw });
  };
  for (const key of "123456789") shortcuts[key] = () => find(`[data-tag][aria-keyshortcuts="${key}"]`)?.click();
  // A draft stays with its turn, unless another is named.
  shortcuts.t = () => (isBlank(draft()) ? startNote(undefined, "tag") : noteField("tag").focus());
  shortcuts.a = () => {
    const turn = document.activeElement.closest(".turn");
    if (turn || isBlank(draft())) startNote(turn);
    else noteField("text").focus();
  };
  addEventListener("beforeunload", () => (isLeaving = true));
  // They stay in storage too, so the next visit sends them again and shows any refusal.
  addEventListener("pagehide", () => unsent.slice(1).forEach(postNote));
  // Back may bring this page out of the browser's cache, as it was before a note was saved.
  addEventListener("pageshow", ({ persisted }) => persisted && refreshRun());
  const left = recall("localStorage", `notes.${runId()}`);
  unsent = (left?.unsent ?? []).filter((note) => !note.withdraw);
  showDraft(left?.draft ?? {});
  sendNotes();
}
