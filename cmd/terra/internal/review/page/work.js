// A person's work: what the browser keeps of it, and the file that it becomes.

const batch = JSON.parse(document.getElementById("batch").textContent);

// Every key press is stored, under a digest of its record. So the work is also there
// in a page that is written again after more inputs were extracted.
const storage = {
  prefix: "terra-review-1:",
  failed: false,

  get(key) {
    try {
      return JSON.parse(localStorage.getItem(this.prefix + key));
    } catch {
      return null;
    }
  },

  set(key, value) {
    try {
      if (value === null) {
        localStorage.removeItem(this.prefix + key);
      } else {
        localStorage.setItem(this.prefix + key, JSON.stringify(value));
      }
    } catch {
      this.failed = true;
      document.getElementById("no-storage").hidden = false;
    }
  },
};

// A Review is one record, and what a person has done with it.
class Review {
  constructor(entry, index) {
    const { value, earlier, ...record } = JSON.parse(entry.line); // the numbers in those two are now rounded
    this.entry = entry;
    this.record = record;
    this.index = index;
    this.load();
  }

  load() {
    const stored = storage.get(this.entry.id);
    this.accepted = stored?.accepted ?? false;
    this.edited = Boolean(stored?.draft);
    this.openDraft = stored?.draft;
  }

  // The draft is made when it is first needed, which keeps a large page quick.
  get draft() {
    this.openDraft ??= this.freshDraft();
    return this.openDraft;
  }

  freshDraft() {
    return newDraft(this.entry.value, batch.shape, "");
  }

  // store is called after every change.
  store() {
    const now = readDraft(this.draft, batch.shape);
    const hasTypo = now.problems.some((leaf) => leaf.typed !== undefined);
    this.edited = hasTypo || now.json !== readDraft(this.freshDraft(), batch.shape).json;
    const work = { accepted: this.accepted, draft: this.edited ? this.draft : undefined };
    storage.set(this.entry.id, this.accepted || this.edited ? work : null);
  }

  reset() {
    this.accepted = false;
    this.openDraft = undefined;
  }

  // mark is what the saved file says of the record: "corrected", "accepted" or "".
  get mark() {
    if (this.edited) {
      return "corrected";
    }
    return this.record.reviewed ?? (this.accepted ? "accepted" : "");
  }

  // done is false for a record that was edited and then left, so that it comes round again.
  get done() {
    return this.accepted || (Boolean(this.record.reviewed) && !this.edited && !this.doubtful);
  }

  get doubtful() {
    return Boolean(this.record.error) || this.reasons.length > 0;
  }

  get reasons() {
    return this.record.review ?? [];
  }

  // doubts reports whether a reason names a leaf. A failure names it by its pointer,
  // or as a rule does: "total is 1594".
  doubts(leaf) {
    if (leaf.from === undefined) {
      return false;
    }
    const failure = this.record.error?.message ?? "";
    const inRule = ` ${leaf.from.slice(1).replaceAll("/", ".")} is `;
    return this.reasons.some((reason) => reason.startsWith(leaf.from + ": ")) || failure.includes(` ${leaf.from}: `) || failure.includes(inRule);
  }

  // line returns the record as a line of the saved file.
  line() {
    if (!this.accepted && !this.edited) {
      return this.entry.line;
    }
    const { source, id, error, review, ...rest } = this.record;
    const { json, moved } = readDraft(this.draft, batch.shape);
    const value = this.edited || error ? json : toJSON(this.entry.value);
    let earlier = this.entry.earlier;
    rest.reviewed = this.mark;
    if (!this.accepted) {
      rest.review = [...new Set([batch.notAccepted, error?.message, ...this.reasons])].filter(Boolean);
    }
    if (this.edited) {
      earlier = this.entry.earlierIfCorrected;
      const untouched = Object.entries(rest.evidence ?? {}).filter(([pointer]) => moved.has(pointer));
      rest.evidence &&= Object.fromEntries(untouched.map(([pointer, evidence]) => [moved.get(pointer), evidence]));
      delete rest.same_as;
    }
    const members = (object) => JSON.stringify(object).slice(1, -1);
    const parts = [members({ source, id }), '"value":' + value, earlier ? '"earlier":' + earlier : "", members(rest)];
    return "{" + parts.filter(Boolean).join(",") + "}\n";
  }
}

const reviews = batch.entries.map((entry, index) => new Review(entry, index));

// download saves every record, checked or not, in the order of the results.
function download() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(reviews.map((review) => review.line()), { type: "application/octet-stream" }));
  link.download = "corrected.jsonl";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
