// What the labelling and the review screen share: the desk's current item, going back, undo, notes and the keyboard.

import { Desk, changeOf } from "./desk.js";
import { definition, isTyping } from "./picker.js";
import { endingOf, showStatus } from "./status.js";

const LONG_TEXT = 400;
const LOOK_AGAIN_MS = 5000;
// Items come back to someone who has finished too, when another person skips or undoes, but seldom.
const FINISHED_LOOKS_EVERY = 6;
const NOTICE_MS = 10000;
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
// An undo or a kept change led to that answer, so Undo takes back the last action, whichever item that was on.
let cameByAction = false;
let onScreen;
let shownAt;
let notesAsShown;
let relabelledAt = 0;
// What was ticked and typed on items that were left unanswered.
const drafts = new Map();

const pastIndex = () => desk.past.findIndex(({ task }) => task === revisiting);
export const current = () => desk.past[pastIndex()] ?? desk.held[0];
const isFlagged = () => button("flag").getAttribute("aria-pressed") === "true";
const notes = () => ({ comment: part("comment").value.trim(), flagged: isFlagged() });
const inWords = (item) => (item.kind === "skip" ? "skipped" : page.inWords(item));
const versionOf = (item) => item && [item.task, item.kind, item.steps?.map(({ action }) => action)].join();
const notesChanged = () => JSON.stringify(notes()) !== JSON.stringify(notesAsShown);
const isChanged = () => Boolean(onScreen) && (notesChanged() || page.picker.changed);

export function say(message) {
  part("said").textContent = message;
}

export function commit(change) {
  const item = current();
  if (!item) return;
  revisiting = onScreen = null;
  if (performance.now() - relabelledAt > NOTICE_MS) part("relabelled").hidden = true;
  drafts.delete(item.task);
  desk.save(item, { ...change, ...notes() });
  say(`Last: ${inWords({ ...item, ...change })}`);
}

export function answer(fields) {
  commit({ kind: "answer", ...fields, seconds: Math.min(86400, Math.round((performance.now() - shownAt) / 1000)) });
}

// Saves what was ticked, flagged or typed on an earlier item. False if it has to stay on the screen instead.
function keepChanges() {
  const item = current();
  if (pastIndex() < 0 || !isChanged()) return true;
  const ticked = page.picker.changed && page.ticked();
  if (page.picker.changed && !page.picker.selected.length && item.kind === "answer") {
    page.picker.revert();
    say("Nothing was ticked, so your answer stands. Change it, or go on.");
    return false;
  }
  if (ticked || notesChanged()) {
    desk.save(item, changeOf({ ...item.steps.at(-1), ...(ticked && { kind: "answer", ...ticked }), ...notes() }));
    say("Your change is kept.");
  }
  return true;
}

function moveTo(item) {
  say("");
  const before = desk.latest;
  if (!keepChanges()) return;
  revisiting = item?.task ?? null;
  cameByAction = desk.latest !== before;
  render();
}

function undo() {
  const isEarlier = pastIndex() >= 0;
  if (isEarlier && isChanged()) {
    onScreen = null;
    say("Undone. Your earlier answer stands.");
    render();
    return;
  }
  const isChosen = isEarlier && !cameByAction;
  if (!isChosen && desk.refusedLast) {
    desk.discard(desk.refusedLast);
    say("Undone. It had not been saved.");
    return;
  }
  const item = isChosen ? current() : desk.latest;
  if (!item) return;
  cameByAction = item.steps.length > 1;
  revisiting = cameByAction ? item.task : null;
  desk.undo(item);
  say(cameByAction ? "Undone. Your earlier answer stands." : "Undone. Answer it again.");
}

const actions = {
  skip: () => (pastIndex() < 0 ? commit({ kind: "skip" }) : moveTo(desk.past[pastIndex() + 1])),
  back: () => desk.past.length && moveTo(desk.past.at(pastIndex() < 0 ? -1 : Math.max(0, pastIndex() - 1))),
  undo,
  flag() {
    button("flag").setAttribute("aria-pressed", !isFlagged());
    const when = pastIndex() < 0 ? "with your answer or skip" : "when you go on";
    say(isFlagged() ? `Flagged. It is saved ${when}.` : "Flag removed.");
  },
  comment() {
    part("comment-box").hidden = false;
    part("comment").focus();
  },
  guide: () => part("guide").showModal(),
  retry: () => desk.refill(),
  reload: () => location.reload(),
};

function showItem(item) {
  if (onScreen && !onScreen.steps?.length) drafts.set(onScreen.task, { labels: page.picker.selected, ...notes() });
  if (item?.task !== onScreen?.task && page.picker.isSearching) page.picker.clearSearch();
  const draft = (!desk.past.includes(item) && drafts.get(item?.task)) || item;
  onScreen = item;
  shownAt = performance.now();
  if (!item) return;
  part("text").textContent = item.text;
  part("pair").textContent = item.text_pair;
  part("item").classList.toggle("paired", Boolean(item.text_pair));
  part("item").classList.toggle("long", item.text.length + item.text_pair.length > LONG_TEXT);
  part("item").scrollTop = 0;
  page.picker.selected = item.labels ?? [];
  page.picker.tick(draft.labels ?? []);
  page.show(item);
  part("comment").value = draft.comment ?? "";
  part("comment-box").hidden = !draft.comment;
  button("flag").setAttribute("aria-pressed", Boolean(draft.flagged));
  notesAsShown = draft === item ? notes() : { comment: item.comment ?? "", flagged: Boolean(item.flagged) };
  if (part("item").getBoundingClientRect().top < 0) scrollTo(0, 0);
}

function showLabels() {
  const { labels, suggestion_keys: suggestionKeys } = config.labelList;
  page.picker.setLabels(labels, suggestionKeys);
  part("definitions").replaceChildren(...labels.flatMap(definition));
}

// The lead has changed the labels while this tab was open. Ticks, notes and unsent answers all stay.
function relabel() {
  const [before, hadKeys] = [page.picker.names, page.picker.hasSuggestionKeys];
  showLabels();
  if (onScreen && current()) page.relabelled(current());
  const { names } = page.picker;
  const lacking = (some, others) => some.filter((name) => !others.includes(name));
  const listed = (caption, some) => (some.length ? ` ${caption}: ${some.slice(0, 5).join(", ")}${some[5] ? ", …" : "."}` : "");
  const keys = page.picker.hasSuggestionKeys && !hadKeys ? " The keys 1 to 5 now pick suggestions." : "";
  const news = listed("New", lacking(names, before)) + listed("No longer offered", lacking(before, names)) + keys;
  relabelledAt = performance.now();
  part("relabelled").hidden = !news;
  part("relabelled").textContent = `The labels have changed.${news}`;
}

export function render() {
  // Another tab may have undone the answer that was being looked at.
  if (pastIndex() < 0) revisiting = null;
  const item = current();
  const earlier = revisiting !== null;
  const isShutOut = Boolean(desk.connection.stranger) || desk.barred;
  const canAnswer = item && !isShutOut;
  if (onScreen === null || versionOf(item) !== versionOf(onScreen)) showItem(item);
  part("desk").hidden = !canAnswer;
  part("earlier").hidden = !earlier;
  if (earlier) part("earlier").textContent = `Your earlier answer: ${inWords(item)}. Change it, or go on.`;
  button("skip").firstElementChild.textContent = earlier ? "Next" : "Skip";
  button("back").disabled = isShutOut || !desk.past.length || pastIndex() === 0;
  button("undo").disabled = isShutOut || !(desk.past.length || desk.refusedLast);
  for (const action of ["none", "skip", "flag", "comment", "save"]) button(action).disabled = !canAnswer;
  page.render(item, earlier);
  showStatus(desk, { ending: canAnswer ? "" : endingOf(desk), most: config.progress.total, inWords });
}

document.addEventListener("click", (event) => {
  const pressed = event.target.closest("[data-action]");
  if (!pressed) return;
  if (event.detail) pressed.blur();
  // The second half of a double click would land on the next item.
  if (event.detail < 2 || ["back", "undo", "flag"].includes(pressed.dataset.action)) actions[pressed.dataset.action]();
});

document.addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]") || event.isComposing || desk.connection.stranger) return;
  if (event.target === part("comment")) {
    if (event.key === "Escape" || (event.key === "Enter" && !event.shiftKey)) {
      event.preventDefault();
      part("comment").blur();
    }
    return;
  }
  const inEmptyFinder = event.target.type === "search" && !event.target.value && /^(Enter|Arrow|[-!,?1-5]$)/.test(event.key);
  if (!part("shortcuts").checked || (isTyping(event) && !inEmptyFinder)) return;
  if (!part("desk").hidden && page.handleKey(event)) return;
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  const action = modified ? event.key === "z" && !event.altKey && "undo" : KEYS[event.key];
  if (!action || (event.key === "Enter" && event.target.closest("button, a"))) return;
  event.preventDefault();
  if (!event.repeat && !button(action).disabled && !(action === "none" && button(action).hidden)) actions[action]();
});

function keepLooking() {
  const look = () => document.hidden || desk.refill();
  document.addEventListener("visibilitychange", look);
  for (const name of ["focus", "online"]) addEventListener(name, look);
  let turn = 0;
  setInterval(() => {
    const ending = part("desk").hidden && endingOf(desk);
    const isFinished = ["open", "refused", "closed", "barred"].includes(ending);
    if (ending && (!isFinished || ++turn % FINISHED_LOOKS_EVERY === 0)) look();
  }, LOOK_AGAIN_MS);
}

// `own` has the page's `picker` and `actions`, and the functions `inWords(answer)`, `show(item)` for a new item,
// `relabelled(item)` after the labels have changed, `render(item, earlier)` after any change, `ticked()`, which gives
// the answer that the ticks make if they make one, `handleKey(event)`, which says if it took the key, and maybe `onReply`.
export function start(own) {
  page = own;
  Object.assign(actions, page.actions);
  showLabels();
  desk = new Desk(config, { onChange: render, onLabels: relabel, onReply: page.onReply, onLastRefused: () => say("") });
  addEventListener("beforeunload", (event) => {
    if (!desk.connection.stranger && (desk.outbox.pending.length || isChanged())) event.preventDefault();
  });
  keepLooking();
  render();
  desk.refill();
}
