// The form of one record. Text enters the page only as text nodes and as the values of
// fields, never as markup.

function byID(id) {
  return document.getElementById(id);
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) {
    made.className = className;
  }
  made.append(...children);
  return made;
}

function button(className, text, label, action) {
  const made = element("button", className, text);
  made.type = "button";
  made.ariaLabel = label;
  made.addEventListener("click", action);
  return made;
}

// title turns "invoice_number" into "Invoice number".
function title(name) {
  const words = name.replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

// choicesOf returns the [text, label] pairs that a leaf is limited to, if it is.
function choicesOf(shape) {
  const kinds = kindsOf(shape).filter((kind) => kind !== "null");
  if (kinds.length === 1 && kinds[0] === "boolean") {
    return [["true", "Yes"], ["false", "No"]];
  }
  return shape?.free ? undefined : shape?.choices?.map((choice) => [choice, choice]);
}

class Form {
  // events has changed(), chosen(leaf) and problem(text).
  constructor(review, events) {
    this.review = review;
    this.events = events;
    this.draw();
  }

  draw() {
    this.inputs = new Map(); // by leaf, in the order of the page
    this.addButtons = new Map(); // by list
    byID("form").replaceChildren(this.part(this.review.draft, batch.shape, ""));
  }

  part(part, shape, label) {
    if (part.form === "leaf") {
      const was = element("small");
      return element("label", "field", element("span", "", label || "Value"), this.input(part, shape, label || "Value", was), was);
    }
    const group = label ? element("div", "group", element("h3", "", label)) : element("div");
    if (part.form === "array") {
      group.append(...this.list(part, shape?.item, label || "Items"));
      return group;
    }
    for (const member of part.children) {
      group.append(this.part(member, childShape(shape, part, member), title(member.name)));
    }
    return group;
  }

  list(list, itemShape, label) {
    const add = button("add", "+ Add", "Add to " + label, () => this.addItem(list, itemShape));
    const remove = (index) => button("remove", "✕", `Remove ${label} ${index + 1}`, () => this.removeItem(list, index));
    this.addButtons.set(list, add);
    if (isTable(list)) {
      return [this.table(list, itemShape, label, remove), add];
    }
    const items = list.children.map((item, index) => {
      const group = this.part(item, itemShape, `${label} ${index + 1}`);
      return element("div", "item", group, remove(index));
    });
    return [...items, add];
  }

  table(list, itemShape, label, remove) {
    const table = element("table");
    for (const [index, item] of list.children.entries()) {
      const row = element("tr");
      const head = element("tr");
      for (const leaf of item.children ?? [item]) {
        const shape = leaf === item ? itemShape : childShape(itemShape, item, leaf);
        const className = kindsOf(shape).includes("number") ? "number" : "";
        head.append(element("th", className, title(leaf.name)));
        row.append(element("td", className, this.input(leaf, shape, `${label} ${index + 1} ${leaf.name}`.trim())));
      }
      if (index === 0) {
        table.append(head);
      }
      row.append(element("td", "", remove(index)));
      table.append(row);
    }
    return table;
  }

  input(leaf, shape, label, was) {
    const choices = choicesOf(shape);
    const input = element(choices ? "select" : "textarea", "value");
    if (choices) {
      const options = new Map([["", ""], [leaf.text, leaf.text], ...choices]);
      input.append(...Array.from(options, ([text, shown]) => new Option(shown, text)));
    } else {
      input.rows = 1;
      input.spellcheck = false;
      input.dir = "auto";
    }
    input.ariaLabel = label;
    input.value = leaf.typed ?? leaf.text;

    const paint = () => {
      const changed = leaf.typed !== undefined;
      const { problem } = readLeaf(leaf, shape);
      input.classList.toggle("doubtful", this.review.doubts(leaf));
      input.classList.toggle("changed", changed);
      input.ariaInvalid = String(Boolean(problem));
      was?.replaceChildren(changed && leaf.text ? "was " + leaf.text : "");
      return problem ?? "";
    };
    paint();
    input.addEventListener("input", () => {
      leaf.typed = input.value === leaf.text.replace(/\r\n?/g, "\n") ? undefined : input.value;
      this.events.changed();
      this.events.problem(paint());
    });
    input.addEventListener("focus", () => {
      input.select?.();
      this.events.chosen(leaf);
      this.events.problem(paint());
    });
    this.inputs.set(leaf, input);
    return input;
  }

  addItem(list, itemShape) {
    const before = new Set(this.inputs.keys());
    list.children.push(newDraft({}, itemShape, ""));
    this.draw();
    const added = [...this.inputs.keys()].find((leaf) => !before.has(leaf));
    (this.inputs.get(added) ?? this.addButtons.get(list)).focus();
  }

  removeItem(list, index) {
    list.children.splice(index, 1);
    this.draw();
    this.events.changed();
    this.addButtons.get(list).focus({ preventScroll: true });
  }

  // focusFirst goes to the first value in doubt, or else to the first of all.
  focusFirst() {
    const leaves = [...this.inputs.keys()];
    const first = leaves.find((leaf) => this.review.doubts(leaf)) ?? leaves[0];
    (this.inputs.get(first) ?? byID("accept")).focus();
    this.events.chosen(first); // a window in the background sends no focus event
  }

  // move goes to the next value (1) or the one before (-1), also from a button.
  move(step) {
    const side = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
    const isOnThatSide = (input) => document.activeElement.compareDocumentPosition(input) & side;
    const inputs = [...this.inputs.values()];
    (step > 0 ? inputs.find(isOnThatSide) : inputs.findLast(isOnThatSide))?.focus();
  }

  restoreFocused() {
    for (const [leaf, input] of this.inputs) {
      if (input === document.activeElement && leaf.typed !== undefined) {
        input.value = leaf.text;
        input.dispatchEvent(new Event("input"));
        input.select?.();
      }
    }
  }
}

// isTable reports whether all items are plain values, or objects of the same few.
function isTable(list) {
  const maxColumns = 6;
  const columns = (item) => (item.children ?? []).map((member) => member.name).join();
  const isFlat = (item) =>
    item.form === "leaf" ||
    (item.form === "object" && item.children.length <= maxColumns && item.children.every((member) => member.form === "leaf"));
  return list.children.every((item) => isFlat(item) && columns(item) === columns(list.children[0]));
}
