// The review screen: one key gives a verdict on the label that an item already has.

import { Picker, make } from "./picker.js";
import { answer, button, commit, config, current, part, render, say, start } from "./screen.js";

const LETTERS = { keep: "k", suggestion: "s", other: "o", both: "b", several: "b", ambiguous: "a", exclude: "x" };
// While a long list of labels is open, the letters are the labels' own.
const SIGNS = { several: "+", ambiguous: "=", exclude: "Delete" };
const KEY_CAPS = { Delete: "Del", Escape: "Esc" };
const DIGIT_KEYS = 10;
const MULTI = config.mode === "multi";

const picker = new Picker(part("picker"), [], {
  onPick: (labels) => answer({ verdict: "other", labels }),
  onChange: (labels) => say(several ? labels.join(", ") : ""),
});
// Whether the list of labels is open, and whether it takes more than one.
let choosing = false;
let several = false;

const hasGiven = (item) => Boolean(item.given);
const keys = () => ({ ...(choosing && picker.names.length > DIGIT_KEYS ? SIGNS : LETTERS), cancel: "Escape" });
const holdsAll = (labels, others) => others.every((label) => labels.includes(label));

function inWords({ verdict, labels, given, suggested }) {
  const listed = (names) => names?.join(", ") || "no label";
  const words = { keep: `kept ${listed(given)}`, suggestion: listed(suggested), both: "both are acceptable" };
  return { ...words, other: listed(labels), ambiguous: "ambiguous", exclude: "excluded" }[verdict];
}

function chips(labels, tone = "") {
  if (!labels.length) return [make("span", { className: "chip blank", textContent: "none" })];
  return labels.map((label) => make("span", { className: `chip ${tone}`, dir: "auto", textContent: label }));
}

function marked(text, words) {
  if (!words.length) return [text];
  const escaped = words.map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replaceAll("'", "['’]"));
  // Whole words only, except in scripts that put no spaces between them.
  const letter = "[\\p{sc=Latin}\\p{sc=Cyrillic}\\p{sc=Greek}\\d]";
  const pattern = new RegExp(`(?<!${letter})(${escaped.join("|")})(?!${letter})`, "iu");
  return text.split(pattern).map((piece, index) => (index % 2 ? make("mark", { textContent: piece }) : piece));
}

function show(item) {
  choosing = !hasGiven(item);
  several = config.multiple || item.labels?.length > 1;
  if (document.activeElement?.type === "search") document.activeElement.blur();
  showEvidence(item);
}

function showEvidence(item) {
  const { given = [], suggested = [], reasons = [], words = [], similar = [] } = item;
  part("text").replaceChildren(...marked(item.text, words));
  part("pair").replaceChildren(...marked(item.text_pair, words));
  part("given").replaceChildren(...chips(given ?? []));
  part("suggested").replaceChildren(...chips(suggested ?? [], "accent"));
  const telling = words.length ? [`The marked words point to the suggestion: ${words.join(", ")}.`] : [];
  part("reasons").replaceChildren(...[...reasons, ...telling].map((reason) => make("li", { textContent: reason })));
  const className = similar.length > 1 ? "clamp" : "";
  const line = ({ text, labels }) => make("li", { className }, ...chips(labels), " ", make("bdi", {}, text));
  part("similar").replaceChildren(...similar.map(line));
}

function showVerdicts(item, earlier) {
  button("none").hidden = !(item && choosing && MULTI);
  button("save").hidden = !(item && ((choosing && several) || earlier));
  if (!item) return;
  const { given, suggested } = item;
  const offered = {
    keep: !choosing,
    suggestion: !choosing && suggested,
    other: !choosing,
    // Where one set holds the other, taking both is just taking the larger.
    both: !choosing && suggested && !holdsAll(given, suggested) && !holdsAll(suggested, given),
    several: choosing && !config.multiple,
    ambiguous: true,
    exclude: true,
    cancel: choosing && hasGiven(item),
  };
  for (const [action, isOffered] of Object.entries(offered)) {
    const key = keys()[action] ?? "";
    button(action).hidden = !isOffered;
    button(action).setAttribute("aria-keyshortcuts", key);
    button(action).firstElementChild.textContent = KEY_CAPS[key] ?? key.toUpperCase();
  }
  button("several").setAttribute("aria-pressed", several);
  picker.multiple = several;
  part("picker").hidden = !choosing;
  const ask = !several ? "Which label fits?" : MULTI ? "Which labels apply?" : "Which labels are acceptable?";
  part("question").textContent = item.blind ? `Blind item. ${ask}` : choosing ? ask : "Is the label right?";
  for (const list of [part("reasons"), part("similar")]) list.parentElement.hidden = !list.children.length;
}

function change(state) {
  ({ choosing = choosing, several = several } = state);
  render();
}

const ticked = () => choosing && picker.selected.length > 0 && { verdict: "other", labels: picker.selected };
const verdict = (name) => () => answer({ verdict: name, labels: null });
const actions = {
  ...Object.fromEntries(["keep", "suggestion", "both", "ambiguous", "exclude"].map((name) => [name, verdict(name)])),
  other() {
    if (MULTI && !picker.selected.length) picker.selected = current().given;
    change({ choosing: true });
  },
  several: () => change({ several: !several }),
  cancel() {
    picker.revert();
    change({ choosing: false });
  },
  none: () => choosing && MULTI && answer({ verdict: "other", labels: [] }),
  save() {
    const item = current();
    if (ticked()) answer(ticked());
    // An earlier answer is saved again for the sake of its comment or flag.
    else if (item.kind === "skip") commit({ kind: "skip" });
    else if (item.kind === "answer") answer({ verdict: item.verdict, labels: item.verdict === "other" ? item.labels : null });
    else say(choosing ? "Pick a label first." : "Give a verdict first.");
  },
};

function handleKey(event) {
  if (choosing && picker.handleKey(event)) return true;
  if (event.ctrlKey || event.metaKey || event.altKey) return false;
  // The position stands in for a letter on keyboards with another alphabet.
  const letter = /^[ -~]$/.test(event.key) ? event.key.toLowerCase() : event.code?.match(/^Key(.)$/)?.[1].toLowerCase();
  const pressed = ([action, key]) => (key === letter || key === event.key) && !button(action).hidden;
  const [action] = Object.entries(keys()).find(pressed) ?? [];
  if (!action) return false;
  event.preventDefault();
  if (!event.repeat) button(action).click();
  return true;
}

function onReply({ advice }) {
  if (advice !== undefined && part("advice").textContent !== advice) part("advice").textContent = advice;
}

onReply(config);
start({ picker, actions, inWords, show, relabelled: showEvidence, render: showVerdicts, ticked, handleKey, onReply });
