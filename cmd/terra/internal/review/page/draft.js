// A draft is a record's value as a person edits it. Numbers are text from start to
// end, because JavaScript's own would round them.
//
// Each part of a draft has:
//   name      if it is a member of an object
//   form      "object", "array" or "leaf"
//   kind      its JSON type in the record; none if the record does not have it
//   text      a leaf's text in the record
//   typed     a leaf's text now, if that is different
//   from      its JSON Pointer in the record, which stays the same when items move
//   children  the members or items

// A shape with more members than this is a table of names, and not a form to fill in.
const maxBlankMembers = 100;

const jsonNumber = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

function kindsOf(shape) {
  return shape?.kinds ?? [];
}

// childShape returns what is known of the values at a child's place.
function childShape(shape, parent, child) {
  if (parent.form === "array") {
    return shape?.item;
  }
  return shape?.members?.find((member) => (member.name ?? "") === child.name);
}

function pointerTo(parent, name) {
  return parent + "/" + String(name).replaceAll("~", "~0").replaceAll("/", "~1");
}

function formOf(node, shape) {
  const empty = !node.kind || node.kind === "null";
  const kinds = empty ? kindsOf(shape) : [node.kind];
  return kinds.find((kind) => kind === "object" || kind === "array") ?? "leaf";
}

// newDraft also gives an object the members that only other records have, as blanks.
function newDraft(node, shape, from) {
  const part = { name: node.name ?? "", form: formOf(node, shape), kind: node.kind, text: node.text ?? "" };
  if (node.kind) {
    part.from = from;
  }
  const children = node.children ?? [];
  if (part.form === "array") {
    part.children = children.map((item, index) => newDraft(item, shape?.item, pointerTo(from, index)));
  }
  if (part.form === "object") {
    const own = new Map(children.map((member) => [member.name ?? "", member]));
    const known = shape?.members ?? [];
    part.children = [];
    for (const member of known) {
      const name = member.name ?? "";
      if (own.has(name) || known.length <= maxBlankMembers) {
        part.children.push(newDraft(own.get(name) ?? { name }, member, pointerTo(from, name)));
      }
    }
  }
  return part;
}

// readLeaf returns { json } for what a leaf holds, or { problem } if it cannot be
// saved. A leaf that is left out has neither.
function readLeaf(leaf, shape) {
  const kinds = kindsOf(shape).filter((kind) => kind !== "null");
  const mayBe = (kind) => kinds.length === 0 || kinds.includes(kind);
  const mistyped = leaf.text !== "" && !mayBe(leaf.kind); // only in an answer that was refused
  if (leaf.typed === undefined && !mistyped) {
    return leaf.kind ? { json: toJSON(leaf) } : {};
  }
  const text = (leaf.typed ?? leaf.text).toWellFormed().trim();
  const wasText = leaf.kind === "string" && mayBe("string");
  if (text === "") {
    return { json: emptied(shape, wasText) };
  }
  const staysText = wasText && !shape?.choices?.includes(leaf.text);
  if (!staysText && mayBe("number") && jsonNumber.test(text)) {
    return { json: text };
  }
  if (!staysText && mayBe("boolean") && (text === "true" || text === "false")) {
    return { json: text };
  }
  if (!mayBe("string") && !mayBe("number")) {
    return { problem: "This value does not fit here. Choose another, or leave it empty." };
  }
  if (!mayBe("string") || shape?.decimal && !jsonNumber.test(text) && !shape.choices?.includes(text)) {
    return { problem: "Write a number such as 1234.50, with a point and no other signs." };
  }
  if (shape?.date && !isDate(text)) {
    return { problem: "Write a date as year-month-day, such as 2026-03-31." };
  }
  return { json: JSON.stringify(text) };
}

// emptied returns the JSON of a value that a person took away, or nothing to leave it out.
function emptied(shape, wasText) {
  if (kindsOf(shape).includes("null")) {
    return "null";
  }
  if (shape?.presence === "optional") {
    return undefined;
  }
  return wasText && !shape?.date ? '""' : "null";
}

// leftBlank returns the JSON of a member that nobody filled in, if its object must have it.
function leftBlank(shape) {
  if (shape?.presence !== "required") {
    return undefined;
  }
  const blanks = { null: "null", array: "[]", string: shape.free && !shape.date && '""' };
  return blanks[Object.keys(blanks).find((kind) => kindsOf(shape).includes(kind))] || undefined;
}

function isDate(text) {
  const date = new Date(text + "T00:00:00Z");
  return !Number.isNaN(date.getTime()) && date.toISOString().slice(0, 10) === text;
}

// toJSON writes a value as the record has it.
function toJSON(node) {
  const children = node.children ?? [];
  switch (node.kind) {
    case "object":
      return "{" + children.map((member) => JSON.stringify(member.name ?? "") + ":" + toJSON(member)).join(",") + "}";
    case "array":
      return "[" + children.map(toJSON).join(",") + "]";
    case "string":
      return JSON.stringify(node.text ?? "");
    case "null":
      return "null";
    default:
      return node.text;
  }
}

// readDraft returns a draft's JSON, the leaves that cannot be saved, and a map from
// the old pointer of each untouched leaf to its new one.
function readDraft(draft, rootShape) {
  const problems = [];
  const moved = new Map();

  function read(part, shape, pointer) {
    if (part.form === "leaf") {
      const { json, problem } = readLeaf(part, shape);
      if (problem) {
        problems.push(part);
      }
      if (part.typed === undefined && part.kind) {
        moved.set(part.from, pointer);
      }
      return json;
    }
    const isObject = part.form === "object";
    const written = [];
    let isBlank = true;
    for (const child of part.children) {
      const ownShape = childShape(shape, part, child);
      let json = read(child, ownShape, pointerTo(pointer, isObject ? child.name : written.length));
      isBlank &&= json === undefined;
      if (part.kind !== "object") { // a person began it
        json ??= leftBlank(ownShape);
      }
      if (json !== undefined) {
        written.push(isObject ? JSON.stringify(child.name) + ":" + json : json);
      }
    }
    if (isBlank && part.kind !== part.form) {
      return part.kind === "null" ? "null" : undefined;
    }
    return isObject ? "{" + written.join(",") + "}" : "[" + written.join(",") + "]";
  }

  const json = read(draft, rootShape, "");
  return { json, problems, moved };
}
