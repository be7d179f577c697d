// The editor of a behavioural test. The form is the state; `readDraft` turns it into the API's JSON.

import { request, toast } from "../../seal/client.js";
import { Preview, outcomeOf, urlFor } from "./preview.js";
import { TemplateBox, element } from "./template.js";
import { WordLists, forTyping, fromTyped } from "./words.js";

const { draft, revision, lists, urls, labels, parts: partNames } = JSON.parse(document.getElementById("state").textContent);
const byId = (id) => document.getElementById(id);
const form = byId("editor");
const field = (name) => form.elements.namedItem(name);
const boxesNamed = (name) => [...form.querySelectorAll(`[name="${name}"]`)];
const ticked = (name) => boxesNamed(name).filter((box) => box.checked).map((box) => box.value);
const escaped = (label) => label.replace(/[{}]/g, "$&$&");
const isReading = !labels.length;

const patterns = [];
let focused = null;
let unsaved = false;
// Each kind of test has its own labels, so that one ticked for another kind never labels training data unseen.
const labelsByKind = {};
let labelledKind = draft.recipe.kind;

const words = new WordLists(byId("word-lists"), {
  shared: lists,
  own: Object.fromEntries(Object.entries(draft.recipe.words).map(([name, text]) => [name, forTyping(text)])),
  insert: (text) => focused.insert(text),
  async suggest(list) {
    const { job } = await request("POST", urls.suggest, { ...readDraft(), list });
    return (await outcomeOf(urlFor(urls.job, job))).words;
  },
});
const preview = new Preview(urls, (shown) => {
  words.show(shown.lists, shown.mistake && !shown.mistake.missing);
  fillSelect(field("vary"), shown.slots, (slot) => `{${slot}}`);
  fillSelect(field("groups"), shown.groupings, (slot) => `by {${slot}}`);
  for (const box of allBoxes()) {
    // An open slot is no mistake while its name is being completed.
    box.point(shown.mistake?.template === box.value && box.menu.hidden ? shown.mistake : null, shown.problem);
  }
});

function templateBox(label, value) {
  const box = new TemplateBox(label, value, () => words.all());
  box.input.addEventListener("focus", () => (focused = box));
  box.input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.defaultPrevented || event.isComposing) return;
    event.preventDefault();
    if (patterns.at(-1).parts.at(-1) === box) byId("add-template").click();
  });
  return box;
}

function addPattern({ parts = [], changed = [], expect = [] }) {
  const row = byId("pattern").content.firstElementChild.cloneNode(true);
  const captioned = (caption, box) => element("div", { className: "captioned" }, element("span", { className: "help" }, caption), box.element);
  const pattern = {
    parts: partNames.map((name, at) => templateBox(partNames.length > 1 ? name : "Template", parts[at] ?? "")),
    changed: partNames.map((name, at) => templateBox(`${name} after the change`, changed[at] ?? "")),
    // An answer belongs with its question. A label is ticked once for all, unless the API gave this template its own.
    expect: isReading || expect.length ? (expect.length ? expect : [""]).map((each) => templateBox("Right answer", each)) : [],
  };
  const place = (selector, boxes, caption) => row.querySelector(selector).append(...boxes.map((box, at) => (caption(at) ? captioned(caption(at), box) : box.element)));
  place(".parts", pattern.parts, (at) => partNames.length > 1 && partNames[at]);
  place(".changed", pattern.changed, () => "Becomes");
  place(".answers", pattern.expect, () => (isReading ? "Answer" : "Label"));
  row.querySelector("button").addEventListener("click", () => {
    patterns.splice(patterns.indexOf(pattern), 1);
    row.remove();
    (patterns.at(-1) ?? addPattern({})).parts[0].input.focus();
    changedDraft();
  });
  patterns.push(pattern);
  byId("patterns").append(row);
  return pattern;
}

const allBoxes = () => [...patterns.flatMap((pattern) => Object.values(pattern).flat()), ...labelTemplates];

/** Offer these values. What was chosen stays on offer, since a half-typed template has no slots for a moment. */
function fillSelect(select, values, title) {
  const chosen = select.value;
  const offered = [...new Set([...values, chosen])].filter(Boolean);
  if (offered.join() === [...select.options].slice(1).map((option) => option.value).join()) return;
  select.replaceChildren(select.options[0], ...offered.map((value) => new Option(title(value), value)));
  select.value = chosen;
}

/** Which parts of the form apply, by the names in their data-when. */
function conditions() {
  const kind = field("kind").value;
  const templates = field("source").value === "templates";
  const change = kind === "mft" ? "" : templates ? field("change").value : "perturb";
  const labelled = kind === "mft" || (kind === "inv" && templates);
  return { [kind]: true, changes: kind !== "mft", labelled, templates, rows: !templates, [change]: true };
}

function switchLabels(kind) {
  labelsByKind[labelledKind] = { ticks: ticked("expect"), templates: labelTemplates.map((box) => box.value) };
  const { ticks = [], templates = [] } = labelsByKind[(labelledKind = kind)] ?? {};
  for (const box of boxesNamed("expect")) box.checked = ticks.includes(box.value);
  for (const [at, box] of labelTemplates.entries()) {
    box.input.value = templates[at] ?? "";
    box.point(null);
  }
}

/** The first label is the one that training data gets, so those that the test came with keep their order. */
function inStoredOrder(expected) {
  const stored = draft.recipe.expect;
  return [...new Set([...stored.filter((each) => expected.includes(each)), ...expected])];
}

function readDraft() {
  const is = conditions();
  const values = (boxes) => boxes.map((box) => box.value);
  const filled = (boxes) => values(boxes).filter((text) => text.trim());
  const written = patterns.filter((pattern) => filled(pattern.parts).length);
  const used = (is.templates ? (written.length ? written : patterns) : []).map((pattern) => ({
    parts: values(pattern.parts),
    changed: is.rewrite ? values(pattern.changed) : [],
    expect: is.labelled ? filled(pattern.expect) : [],
  }));
  const [source, id] = is.rows ? field("rows").value.split(":") : [];
  const number = (name) => (field(name).value === "" || !field(name).validity.valid ? null : Number(field(name).value));
  const everything = JSON.stringify(used);
  return {
    name: field("name").value,
    capability: field("capability").value,
    max_failure_rate: number("ceiling") === null ? null : number("ceiling") / 100,
    ...(id && { [source]: Number(id) }),
    recipe: {
      kind: field("kind").value,
      patterns: used,
      expect: is.labelled ? inStoredOrder([...ticked("expect").map(escaped), ...(is.templates ? filled(labelTemplates) : [])]) : [],
      words: Object.fromEntries(Object.entries(words.own).filter(([name]) => everything.includes(name)).map(([name, text]) => [name, fromTyped(text)])),
      perturbations: is.perturb || (is.mft && field("perturb-first").checked) ? ticked("perturbation") : [],
      part: field("part")?.value ?? "auto",
      vary: is.vary ? field("vary").value : "",
      groups: is.templates ? field("groups").value : "",
      only_label: is.rows ? (field("only_label")?.value ?? "") : "",
      include_training: is.rows && (field("include_training")?.checked ?? recipe.include_training),
      label: is.dir ? field("label").value : "",
      direction: is.dir ? field("direction").value : "",
      tolerance: number("tolerance") ?? 0.1,
      size: number("size") ?? 100,
      seed: number("seed") ?? 0,
    },
  };
}

function refresh(delay) {
  const is = conditions();
  is.perturb ||= is.mft && field("perturb-first").checked;
  for (const part of form.querySelectorAll("[data-when]")) part.hidden = !part.dataset.when.split(" ").every((name) => is[name]);
  // A changed version starts as a copy, so that only the change has to be typed.
  for (const { parts, changed } of is.rewrite ? patterns : []) {
    for (const [at, box] of changed.entries()) {
      if (box.value || box.input === document.activeElement || parts[at].input === document.activeElement) continue;
      box.input.value = parts[at].value;
      box.point(null);
    }
  }
  preview.update(readDraft, readModel(), delay);
}

/** The fields that give the chosen model. An endpoint needs no name. */
function readModel() {
  const way = Object.fromEntries(new URLSearchParams(field("way").value));
  field("model").hidden = "endpoint" in way;
  return { ...way, model: "endpoint" in way ? "" : field("model").value.trim() };
}

function changedDraft() {
  unsaved = true;
  refresh();
}

function varySelection() {
  const { selectionStart, selectionEnd, value } = focused.input;
  let [start, end] = [selectionStart, selectionEnd];
  if (start === end) {
    start -= /[\p{L}'’-]*$/u.exec(value.slice(0, start))[0].length;
    end += /^[\p{L}'’-]*/u.exec(value.slice(end))[0].length;
  }
  const word = value.slice(start, end).trim();
  if (!word || /[{}|\n]/.test(word) || /\{[^}]*$/.test(value.slice(0, start))) {
    return toast("Select a plain word in a template first. It becomes a slot, with suggestions for more like it.");
  }
  start = value.indexOf(word, start);
  focused.insert(`{${words.startFrom(word)}}`, start, start + word.length);
}

async function save(event) {
  event.preventDefault();
  const buttons = form.querySelectorAll("[name=then]");
  for (const button of buttons) button.disabled = true;
  try {
    const replaces = event.submitter?.value === "replace";
    const saved = await request(urls.method, urls.save, { ...readDraft(), if_revision: replaces ? "" : revision });
    const next = byId("after-saving");
    next.action = urlFor(urls.saved, saved.id);
    next.elements.then.value = event.submitter?.value ?? "";
    next.elements.model.value = readModel().model;
    next.elements.way.value = field("way").value;
    unsaved = false;
    next.submit();
  } catch (error) {
    byId("save-problem").hidden = false;
    byId("save-problem").querySelector("span").textContent = error.message;
    byId("save-conflict").hidden = error.status !== 409;
    byId("save-problem").scrollIntoView({ block: "center" });
  }
  for (const button of buttons) button.disabled = false;
}

const { recipe } = draft;
const ownLabelTemplates = isReading ? [] : recipe.expect.filter((each) => !labels.map(escaped).includes(each));
const labelTemplates = isReading ? [] : (ownLabelTemplates.length ? ownLabelTemplates : [""]).map((each) => templateBox("A template for the label", each));
byId("label-templates")?.append(...labelTemplates.map((box) => box.element));
if (ownLabelTemplates.length) byId("label-templates").closest("details").open = true;
for (const pattern of recipe.patterns.length ? recipe.patterns : [{}]) {
  addPattern({ ...pattern, expect: isReading && !pattern.expect?.length ? recipe.expect : pattern.expect });
}
focused = patterns[0].parts[0];
focused.input.setSelectionRange(focused.value.length, focused.value.length);
fillSelect(field("vary"), [recipe.vary], (slot) => `{${slot}}`);
fillSelect(field("groups"), [recipe.groups], (slot) => `by {${slot}}`);
const initial = {
  ...recipe,
  name: draft.name,
  capability: draft.capability,
  ceiling: draft.max_failure_rate === null ? "" : Number((100 * draft.max_failure_rate).toFixed(6)),
  source: recipe.patterns.length ? "templates" : "rows",
  rows: draft.selection ? `selection:${draft.selection}` : draft.version && `version:${draft.version}`,
  change: recipe.vary ? "vary" : recipe.patterns.some((pattern) => pattern.changed.length) ? "rewrite" : "perturb",
};
for (const [name, value] of Object.entries(initial)) {
  if (field(name) && !Array.isArray(value) && (value || value === 0)) field(name).value = value;
}
for (const box of boxesNamed("expect")) box.checked = recipe.expect.includes(escaped(box.value));
for (const box of boxesNamed("perturbation")) box.checked = recipe.perturbations.includes(box.value);
for (const box of boxesNamed("include_training")) box.checked = recipe.include_training;
field("perturb-first").checked = recipe.kind === "mft" && recipe.perturbations.length > 0;

form.addEventListener("input", ({ target }) => {
  byId("save-problem").hidden = byId("save-conflict").hidden = true;
  if (target.name === "kind") switchLabels(target.value);
  if (["name", "capability", "ceiling"].includes(target.name)) unsaved = true;
  else if (!["model", "way"].includes(target.name)) changedDraft();
  if (target.name === "groups" && target.value && !field("capability").value) field("capability").value = "Fairness";
});
form.addEventListener("submit", save);
// A half-typed name must not start a download, and Enter here must not save.
for (const name of ["model", "way"]) field(name).addEventListener("change", () => refresh(0));
field("model").addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  refresh(0);
});
byId("add-template").addEventListener("click", () => {
  addPattern({}).parts[0].input.focus();
  refresh();
});
byId("vary-selection").addEventListener("click", varySelection);
byId("shuffle").addEventListener("click", () => {
  field("seed").value = Number(field("seed").value) + 1;
  changedDraft();
});
for (const button of form.querySelectorAll("[data-insert]")) {
  button.addEventListener("click", () => {
    focused.insert(button.dataset.insert);
    button.closest("details")?.removeAttribute("open");
  });
}
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
refresh(0);
