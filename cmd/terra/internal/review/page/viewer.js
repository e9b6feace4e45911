// The document beside the form. Documents follow the script in the page, and each is
// parsed only when it is shown, so work can begin while the rest is still loading.

class Viewer {
  // choose(pointer) is called when a person clicks a value in the document.
  constructor(choose) {
    this.choose = choose;
    document.addEventListener("DOMContentLoaded", () => this.waiting && this.load());
  }

  show(review) {
    this.review = review;
    this.leaf = undefined;
    this.marked = undefined;
    this.load();
  }

  load() {
    clearTimeout(this.retry);
    const holder = byID("document-" + this.review.index);
    this.waiting = !holder?.nextSibling && document.readyState === "loading";
    if (this.waiting) {
      this.view = { notes: ["Loading…"] };
      this.retry = setTimeout(() => this.load(), 100);
    } else {
      this.view = holder ? JSON.parse(holder.textContent) : { notes: ["The page was cut short before this document."] };
    }
    this.places = new Map(Object.entries(this.view.places ?? {}));
    this.draw();
    this.highlight(this.leaf);
  }

  draw() {
    const pane = byID("sheets");
    pane.replaceChildren(...(this.view.notes ?? []).map((note) => element("p", "note", note)));
    this.sheets = [];
    for (const sheet of this.view.sheets ?? []) {
      const images = sheet.pictures?.map((picture) => imageOf(picture, sheet.label));
      const drawn = images ? element("div", "sheet", ...images) : element("pre", "sheet", sheet.text ?? "");
      const heading = [sheet.label, images?.length > 1 && "In strips that overlap"];
      pane.append(element("h3", "", heading.filter(Boolean).join(" · ")), drawn);
      this.sheets.push(drawn);
    }
    this.boxes = new Map();
    for (const [pointer, place] of this.places) {
      const boxes = (place.boxes ?? []).map((edges) => this.box(edges, pointer));
      this.sheets[place.sheet].append(...boxes);
      this.boxes.set(pointer, boxes);
    }
    pane.scrollTo(0, 0);
  }

  box([left, top, right, bottom], pointer) {
    const box = element("div", "box");
    box.style.left = 100 * left + "%";
    box.style.top = 100 * top + "%";
    box.style.width = 100 * (right - left) + "%";
    box.style.height = 100 * (bottom - top) + "%";
    box.addEventListener("click", () => this.choose(pointer));
    return box;
  }

  // highlight shows where the record's value of a leaf stands.
  highlight(leaf) {
    this.leaf = leaf;
    this.clearHighlight();
    const place = this.places.get(leaf?.from);
    const notFound = this.view.notFound?.includes(leaf?.from);
    byID("place").textContent = this.describe(leaf, place, notFound);
    byID("place").className = notFound || place?.close ? "doubtful" : "";
    if (!place) {
      return;
    }
    const sheet = this.view.sheets[place.sheet];
    let target = this.sheets[place.sheet];
    if (place.boxes) {
      const boxes = this.boxes.get(leaf.from);
      boxes.forEach((box) => box.classList.add("chosen"));
      target = boxes[0];
    } else if (place.end) {
      const start = place.start ?? 0;
      this.marked = place.sheet;
      target = element("mark", "", sheet.text.slice(start, place.end));
      this.sheets[place.sheet].replaceChildren(sheet.text.slice(0, start), target, sheet.text.slice(place.end));
    }
    bringIntoView(target);
  }

  clearHighlight() {
    byID("sheets").querySelectorAll(".chosen").forEach((box) => box.classList.remove("chosen"));
    if (this.marked !== undefined) {
      this.sheets[this.marked].textContent = this.view.sheets[this.marked].text;
      this.marked = undefined;
    }
  }

  describe(leaf, place, notFound) {
    if (!leaf?.text) {
      return "";
    }
    if (place) {
      const label = this.view.sheets[place.sheet].label;
      const found = place.close ? "Found something close" : "Found";
      return `${found}: “${place.quote}”` + (label ? " · " + label : "");
    }
    if (notFound) {
      return `“${leaf.text}” was not found in the document`;
    }
    return "Terra cannot point to this value: compare it by eye";
  }

  scroll(pages) {
    byID("sheets").scrollBy(0, 0.85 * pages * byID("sheets").clientHeight);
  }

  toggleZoom() {
    byID("zoom").ariaPressed = String(byID("sheets").classList.toggle("zoomed"));
    this.highlight(this.leaf);
  }
}

function imageOf(picture, label = "") {
  const image = new Image(picture.width, picture.height); // with its size, boxes are in place before it is decoded
  image.alt = label;
  image.src = picture.url;
  return image;
}

// bringIntoView leaves the document still if the target can already be seen.
function bringIntoView(target) {
  const margin = 24;
  const pane = byID("sheets").getBoundingClientRect();
  const at = target.getBoundingClientRect();
  if (at.top < pane.top + margin || at.bottom > pane.bottom - margin || at.left < pane.left || at.right > pane.right) {
    target.scrollIntoView({ block: "center", inline: "center" });
  }
}
