// What the labelling and the review screen share: the desk's current item, going back, undo, notes and the keyboard.

import { Desk } from "./desk.js";
import { isTyping } from "./picker.js";

const LONG_TEXT = 400;
const KEYS = {
  Enter: "save", ArrowRight: "skip", ArrowLeft: "back", Backspace: "undo",
  "-": "none", "!": "flag", ",": "comment", "?": "guide",
};

export const part = (name) => document.getElementById(name);
export const button = (action) => document.querySelector(`[data-action="${action}"]`);
export const config = JSON.parse(part("work-config").textContent);

// The page's own part, as given to `start`.
let page;
let desk;
// The task of the earlier answer that is being looked at; null at the front of the queue.
let revisiting = null;
let onScreen;
let shownAt;
// What was ticked and typed on items that were left without saving.
const drafts = new Map();

const pastIndex = () => desk.past.findIndex(({ task }) => task === revisiting);
export const current = () => desk.past[pastIndex()] ?? desk.held[0];
const isFlagged = () => button("flag").getAttribute("aria-pressed") === "true";
const notes = () => ({ comment: part("comment").value.trim(), flagged: isFlagged() });
const inWords = (item) => (item.kind === "skip" ? "skipped" : page.inWords(item));

export function say(message) {
  part("said").textContent = message;
}

export function commit(change) {
  const item = current();
  if (!item) return;
  revisiting = onScreen = null;
  drafts.delete(item.task);
  desk.save(item, { ...change, ...notes() });
  say(`Last: ${inWords({ ...item, ...change })}`);
}

export function answer(fields) {
  commit({ kind: "answer", ...fields, seconds: Math.min(86400, Math.round((performance.now() - shownAt) / 1000)) });
}

function revisit(item) {
  revisiting = item?.task ?? null;
  say("");
  render();
}

const actions = {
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
  if (onScreen) drafts.set(onScreen.task, { labels: page.picker.selected, ...notes() });
  const draft = (!desk.past.includes(item) && drafts.get(item?.task)) || item;
  onScreen = item;
  shownAt = performance.now();
  if (!item) return;
  part("text").textContent = item.text;
  part("pair").textContent = item.text_pair;
  part("item").classList.toggle("paired", Boolean(item.text_pair));
  part("item").classList.toggle("long", item.text.length + item.text_pair.length > LONG_TEXT);
  part("item").scrollTop = 0;
  page.picker.selected = draft.labels ?? [];
  page.show(item);
  part("comment").value = draft.comment ?? "";
  part("comment-box").hidden = !draft.comment;
  button("flag").setAttribute("aria-pressed", Boolean(draft.flagged));
  if (part("item").getBoundingClientRect().top < 0) scrollTo(0, 0);
}

export function render() {
  const item = current();
  const earlier = pastIndex() >= 0;
  const { pending, error } = desk.outbox;
  if (item !== onScreen) showItem(item);
  part("desk").hidden = !item;
  part("earlier").hidden = !earlier;
  if (earlier) part("earlier").textContent = `Your earlier answer: ${inWords(item)}. Change it, or go on.`;
  button("skip").firstElementChild.textContent = earlier ? "Next" : "Skip";
  button("back").disabled = !desk.past.length || pastIndex() === 0;
  button("undo").disabled = !desk.past.length;
  for (const action of ["none", "skip", "flag", "comment", "save"]) button(action).disabled = !item;
  page.render(item, earlier);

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
  if (event.detail < 2 || ["back", "undo", "flag"].includes(pressed.dataset.action)) actions[pressed.dataset.action]();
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
  if (current() && page.handleKey(event)) return;
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  const action = modified ? event.key === "z" && !event.altKey && "undo" : KEYS[event.key];
  if (!action || (event.key === "Enter" && event.target.closest("button, a"))) return;
  event.preventDefault();
  if (!event.repeat && !button(action).disabled && !(action === "none" && button(action).hidden)) actions[action]();
});

// `own` has the page's `picker` and `actions`, and the functions `inWords(answer)`, `show(item)` for a new item,
// `render(item, earlier)` after any change, `handleKey(event)`, which says if it took the key, and maybe `onReply`.
export function start(own) {
  page = own;
  Object.assign(actions, page.actions);
  desk = new Desk(config, { onChange: render, onRefused: showRefusal, onReply: page.onReply });
  addEventListener("beforeunload", (event) => desk.outbox.error && event.preventDefault());
  const isStalled = () => !document.hidden && !current() && (desk.state === "paused" || desk.loadError);
  setInterval(() => isStalled() && desk.refill(), 10000);
  render();
  desk.refill();
}
