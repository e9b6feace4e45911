// The list of records, the keys, and what ties the parts together.

const refused = reviews.filter((review) => review.record.error && review.entry.value.kind);
const questioned = reviews.filter((review) => !review.record.error && review.doubtful);
const unanswered = reviews.filter((review) => review.record.error && !review.entry.value.kind);
const others = reviews.filter((review) => !review.doubtful && !review.record.reviewed);
const groups = [
  ["To review", [...refused, ...questioned, ...unanswered]],
  ["Without evidence", others.filter((review) => !review.record.evidence)], // Terra has not looked for doubts
  ["No doubts", others.filter((review) => review.record.evidence)],
  ["Checked before", reviews.filter((review) => !review.doubtful && review.record.reviewed)],
];
const queue = groups.flatMap(([, members]) => members);
const listEntries = new Map();
const viewer = new Viewer(focusPointer);
let current;
let form;

// plainReason turns "/lines/0/amount: text" into "Lines 1 amount: text", as the form has it.
function plainReason(reason) {
  const [, pointer, text] = reason.match(/^\/(.*?): (.*)$/s) ?? [];
  if (pointer === undefined) {
    return reason.charAt(0).toUpperCase() + reason.slice(1);
  }
  const names = pointer.split("/").map((name) => (/^\d+$/.test(name) ? Number(name) + 1 : name));
  return title(names.join(" ").replaceAll("~1", "/").replaceAll("~0", "~")) + ": " + text;
}

function reasonsOf(review) {
  const failure = review.record.error?.message;
  const others = review.reasons.filter((reason) => !failure || !reason.includes(failure));
  return (failure ? [failure, ...others] : others).map(plainReason);
}

function statusOf(review) {
  if (review.done) {
    return title(review.mark);
  }
  return review.edited ? "Edited, not yet accepted" : "";
}

function drawList() {
  for (const [name, members] of groups.filter(([, members]) => members.length > 0)) {
    byID("list").append(element("h3", "", `${name} · ${members.length}`));
    for (const review of members) {
      const entry = button("entry", "", null, () => open(review));
      entry.tabIndex = -1;
      entry.title = review.record.source;
      listEntries.set(review, entry);
      paintEntry(review);
      byID("list").append(entry);
    }
  }
}

function paintEntry(review) {
  const entry = listEntries.get(review);
  const name = review.record.source.split(/[/\\]/).pop();
  const why = statusOf(review) || reasonsOf(review)[0] || review.record.id || "Not checked yet";
  entry.replaceChildren(element("span", "", name), element("span", "why", why));
  entry.classList.toggle("doubtful", review.doubtful);
  entry.classList.toggle("failed", Boolean(review.record.error));
  entry.classList.toggle("checked", review.done);
}

function paintProgress() {
  const done = reviews.filter((review) => review.done).length;
  byID("progress").max = reviews.length;
  byID("progress").value = done;
  byID("counts").textContent = `${done} of ${reviews.length} checked`;
  byID("status").textContent = statusOf(current);
}

function say(text, isProblem = false) {
  byID("message").textContent = text;
  byID("message").classList.toggle("problem", isProblem);
}

function setUnsaved(unsaved) {
  byID("unsaved").hidden = !unsaved;
  storage.set(batch.id + ":unsaved", unsaved || null);
}

function open(review) {
  listEntries.get(current)?.removeAttribute("aria-current");
  listEntries.get(review).ariaCurrent = "true";
  listEntries.get(review).scrollIntoView({ block: "nearest" });
  current = review;
  storage.set(batch.id + ":at", review.index);

  const { source, id, model, cents, error } = review.record;
  const cost = cents && cents + " cents" + (review.record.usage ? " or more" : "");
  byID("source").textContent = source;
  byID("about").textContent = [id, model, cost].filter(Boolean).join(" · ");
  byID("reasons").replaceChildren(...reasonsOf(review).map((text, i) => element("li", error && i === 0 ? "failure" : "", text)));
  byID("form").parentElement.scrollTo(0, 0);
  say("");
  viewer.show(review);
  form = new Form(review, { changed: edited, chosen: (leaf) => viewer.highlight(leaf), problem: (text) => say(text, true) });
  form.focusFirst();
  paintProgress();
}

function changed() {
  current.store();
  setUnsaved(true);
  paintEntry(current);
  paintProgress();
}

// edited asks for a record to be accepted again, since one stray key replaces a value.
function edited() {
  current.accepted = false;
  changed();
}

function focusPointer(pointer) {
  const leaf = [...form.inputs.keys()].find((candidate) => candidate.from === pointer);
  form.inputs.get(leaf)?.focus();
}

// showProblem goes to a value that cannot be saved, and reports whether there is one.
function showProblem(review) {
  const { json, problems } = readDraft(review.draft, batch.shape);
  if (problems.length === 0 && json !== undefined) {
    return false;
  }
  open(review);
  if (problems.length > 0) {
    form.inputs.get(problems[0]).focus();
  } else {
    say("This record has no values. Type them in, or pass it with Alt+↓.", true);
  }
  return true;
}

function accept() {
  if (showProblem(current)) {
    return;
  }
  current.accepted = true;
  changed();
  const at = queue.indexOf(current);
  const next = [...queue.slice(at), ...queue.slice(0, at)].find((review) => !review.done);
  if (next) {
    open(next);
  } else {
    say("Every record is checked. Ctrl+S saves them.");
  }
}

function reset() {
  current.reset();
  changed();
  open(current);
}

function step(by) {
  open(queue[queue.indexOf(current) + by] ?? current);
}

function save() {
  const touched = reviews.filter((review) => review.edited || review.accepted);
  if (touched.some(showProblem)) {
    say("Nothing was saved. " + byID("message").textContent, true);
    return;
  }
  download();
  setUnsaved(false);
  say("Your browser is saving the records as corrected.jsonl.");
}

// actionOf returns what a key does, or nothing if the key is the browser's.
function actionOf(event) {
  const inValue = event.target.classList.contains("value");
  const hasLines = inValue && event.target.value.includes("\n");
  const direction = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.ctrlKey || event.metaKey) {
    const acceptOnce = () => event.repeat || accept(); // a key that is held down must not accept unseen records
    return event.altKey ? undefined : { enter: acceptOnce, s: save }[event.key.toLowerCase()];
  }
  if (event.altKey) {
    return direction && (() => step(direction));
  }
  if (event.shiftKey || event.target.tagName === "OPTION") {
    return undefined;
  }
  if (direction && !hasLines) {
    return () => form.move(direction);
  }
  return {
    Enter: inValue ? () => form.move(1) : undefined,
    Escape: () => form.restoreFocused(),
    PageDown: () => viewer.scroll(1),
    PageUp: () => viewer.scroll(-1),
  }[event.key];
}

document.addEventListener("keydown", (event) => {
  const action = event.isComposing ? undefined : actionOf(event);
  if (action) {
    event.preventDefault();
    action();
  }
});

// Another tab has the same records open.
window.addEventListener("storage", (event) => {
  for (const review of reviews.filter((candidate) => storage.prefix + candidate.entry.id === event.key)) {
    review.load();
    paintEntry(review);
    paintProgress();
    if (review === current) {
      open(review);
    }
  }
});

window.addEventListener("beforeunload", (event) => {
  if (storage.failed && !byID("unsaved").hidden) {
    event.preventDefault();
  }
});

byID("accept").addEventListener("click", accept);
byID("reset").addEventListener("click", reset);
byID("save").addEventListener("click", save);
byID("zoom").addEventListener("click", () => viewer.toggleZoom());
byID("unsaved").hidden = !storage.get(batch.id + ":unsaved");
drawList();
open(reviews[storage.get(batch.id + ":at")] ?? queue[0]);
