// The labelling screen: shows the desk's current item, and turns keys and taps into answers.

import { Desk } from "./desk.js";
import { Picker, isTyping, make } from "./picker.js";

const LONG_TEXT = 400;
const KEYS = {
  Enter: "save", ArrowRight: "skip", ArrowLeft: "back", Backspace: "undo",
  "-": "none", "!": "flag", ",": "comment", "?": "guide",
};

const part = (name) => document.getElementById(name);
const button = (action) => document.querySelector(`[data-action="${action}"]`);
const config = JSON.parse(part("work-config").textContent);
const picker = new Picker(part("picker"), config.labels, { multiple: config.multiple, onPick: answer, onChange: ticked });
const desk = new Desk(config, { onChange: render, onRefused: showRefusal });

// The task of the earlier answer that is being looked at; null at the front of the queue.
let revisiting = null;
let onScreen;
let shownAt;
// What was ticked and typed on items that were left without saving.
const drafts = new Map();

const pastIndex = () => desk.past.findIndex(({ task }) => task === revisiting);
const current = () => desk.past[pastIndex()] ?? desk.held[0];
const isFlagged = () => button("flag").getAttribute("aria-pressed") === "true";
const notes = () => ({ comment: part("comment").value.trim(), flagged: isFlagged() });
const inWords = ({ kind, labels }) => (kind === "skip" ? "skipped" : labels?.join(", ") || "none of these");

function say(message) {
  part("said").textContent = message;
}

function ticked(labels) {
  say(config.multiple ? labels.join(", ") : "");
}

function commit(change) {
  const item = current();
  if (!item) return;
  revisiting = onScreen = null;
  drafts.delete(item.task);
  desk.save(item, { ...change, ...notes() });
  say(`Last: ${inWords(change)}`);
}

function answer(labels) {
  commit({ kind: "answer", labels, seconds: Math.min(86400, Math.round((performance.now() - shownAt) / 1000)) });
}

function revisit(item) {
  revisiting = item?.task ?? null;
  say("");
  render();
}

const actions = {
  save() {
    const item = current();
    if (picker.selected.length) answer(picker.selected);
    else if (item?.kind === "skip") commit({ kind: "skip" });
    else if (item?.kind === "answer" && !item.labels.length) answer([]);
    else if (item) say("Pick a label first, or choose None of these.");
  },
  none: () => answer([]),
  skip: () => (pastIndex() < 0 ? commit({ kind: "skip" }) : revisit(desk.past[pastIndex() + 1])),
  back: () => desk.past.length && revisit(desk.past.at(pastIndex() < 0 ? -1 : Math.max(0, pastIndex() - 1))),
  undo() {
    const last = desk.past.at(pastIndex());
    if (!last) return;
    revisiting = null;
    desk.save(last, { kind: "withdrawn" });
    say("Undone. Answer it again.");
  },
  flag() {
    button("flag").setAttribute("aria-pressed", !isFlagged());
    say(isFlagged() ? "Flagged. It is saved with your answer or skip." : "Flag removed.");
  },
  comment() {
    part("comment-box").hidden = false;
    part("comment").focus();
  },
  guide: () => part("guide").showModal(),
  retry: () => desk.outbox.retry().then(() => desk.refill()),
};

function showItem(item) {
  if (onScreen) drafts.set(onScreen.task, { labels: picker.selected, ...notes() });
  const draft = (!desk.past.includes(item) && drafts.get(item?.task)) || item;
  onScreen = item;
  shownAt = performance.now();
  if (!item) return;
  part("text").textContent = item.text;
  part("pair").textContent = item.text_pair;
  part("item").classList.toggle("paired", Boolean(item.text_pair));
  part("item").classList.toggle("long", item.text.length + item.text_pair.length > LONG_TEXT);
  part("item").scrollTop = 0;
  const hints = [
    item.suggested && `The model says: ${inWords({ labels: item.suggested })}`,
    item.others?.length && `Others said: ${item.others.map((labels) => inWords({ labels })).join(" · ")}`,
  ];
  part("hints").replaceChildren(...hints.filter(Boolean).map((hint) => make("p", { textContent: hint })));
  picker.selected = draft.labels ?? [];
  part("comment").value = draft.comment ?? "";
  part("comment-box").hidden = !draft.comment;
  button("flag").setAttribute("aria-pressed", Boolean(draft.flagged));
  if (part("item").getBoundingClientRect().top < 0) scrollTo(0, 0);
}

function render() {
  const item = current();
  const earlier = pastIndex() >= 0;
  const { pending, error } = desk.outbox;
  if (item !== onScreen) showItem(item);
  part("desk").hidden = !item;
  part("earlier").hidden = !earlier;
  if (earlier) part("earlier").textContent = `Your earlier answer: ${inWords(item)}. Change it, or go on.`;
  button("skip").firstElementChild.textContent = earlier ? "Next" : "Skip";
  button("save").hidden = !config.multiple && !earlier;
  button("back").disabled = !desk.past.length || pastIndex() === 0;
  button("undo").disabled = !desk.past.length;
  for (const action of ["none", "skip", "flag", "comment", "save"]) button(action).disabled = !item;

  const ending = item ? "" : error || desk.loadError ? "stuck" : desk.loading ? "loading" : desk.state;
  for (const panel of document.querySelectorAll("[data-ending]")) panel.hidden = panel.dataset.ending !== ending;
  const total = ending === "open" ? desk.done : Math.max(config.progress.total, desk.done + desk.held.length);
  Object.assign(part("progress"), { max: total || 1, value: desk.done });
  part("count").textContent = `${desk.done.toLocaleString()} of ${total.toLocaleString()}`;

  const unsaved = `${pending.length} ${pending.length === 1 ? "answer" : "answers"} not saved yet`;
  const trouble = error ? `${unsaved}. ${error} Nothing is lost: it is kept here and sent again.` : desk.loadError;
  part("saving").textContent = error ? "Not saved" : pending.length ? "Saving…" : "Saved";
  part("saving").dataset.state = error ? "failed" : pending.length ? "saving" : "saved";
  part("trouble").hidden = !trouble;
  if (part("trouble-text").textContent !== trouble) part("trouble-text").textContent = trouble;
}

function showRefusal(item, message) {
  const what = item.kind === "withdrawn" ? "Your undo" : `Your answer (${inWords(item)})`;
  const notice = part("refusal").content.firstElementChild.cloneNode(true);
  notice.querySelector("p").textContent = `${what} to “${item.text.slice(0, 80)}” was not saved. ${message}`;
  notice.querySelector("button").addEventListener("click", () => notice.remove());
  part("refusals").append(notice);
}

document.addEventListener("click", (event) => {
  const pressed = event.target.closest("[data-action]");
  if (!pressed) return;
  if (event.detail) pressed.blur();
  // The second half of a double click would land on the next item.
  if (event.detail < 2 || !["skip", "none"].includes(pressed.dataset.action)) actions[pressed.dataset.action]();
});

document.addEventListener("keydown", (event) => {
  if (part("guide").open || event.isComposing) return;
  if (event.target === part("comment")) {
    if (event.key === "Escape" || (event.key === "Enter" && !event.shiftKey)) {
      event.preventDefault();
      part("comment").blur();
    }
    return;
  }
  const inEmptyFinder = event.target.type === "search" && !event.target.value && /^(Enter|Arrow|[-!,?]$)/.test(event.key);
  if (!part("shortcuts").checked || (isTyping(event) && !inEmptyFinder)) return;
  if (current() && picker.handleKey(event)) return;
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  const action = modified ? event.key === "z" && !event.altKey && "undo" : KEYS[event.key];
  if (!action || (event.key === "Enter" && event.target.closest("button, a"))) return;
  event.preventDefault();
  if (!event.repeat && !button(action).disabled) actions[action]();
});

addEventListener("beforeunload", (event) => desk.outbox.error && event.preventDefault());
setInterval(() => !document.hidden && !current() && (desk.state === "paused" || desk.loadError) && desk.refill(), 10000);
render();
desk.refill();
