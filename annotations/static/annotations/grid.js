// The grid: one label, a screenful of items, and one request that answers those that stay ticked.

import { Connection } from "./connection.js";
import { Picker, definition, isTyping, make } from "./picker.js";
import { Tiles } from "./tiles.js";

const LOOK_AGAIN_MS = 5000;
// Nobody has read a screenful this soon, so a second press of Enter was meant for the one before.
const TOO_SOON_MS = 400;
const MOST_CHOICES = 9;
// Up to this many labels all get a key, however unlikely.
const FEW_LABELS = 5;
const KEYS = { Enter: "confirm", Backspace: "undo", a: "all", l: "choose", "/": "search", "?": "guide" };

const part = (name) => document.getElementById(name);
const button = (action) => document.querySelector(`[data-action="${action}"]`);
const config = JSON.parse(part("grid-config").textContent);
const connection = new Connection(config.person);
const tiles = new Tiles(part("tiles"), render);

// The server's last word: the queue's `state`, the `screenful`, `done`, `left` and `undoable`.
let grid = null;
// The answer for the ticked items, or null while there is none, and the answers that have a key.
let labels = null;
let choices = [];
let search = new URLSearchParams(location.search).get("search") ?? "";
let shownAt = 0;
let busy = false;
let retry = null;
// Counts requests, to tell a background look that one has overtaken.
let sent = 0;

const inWords = (names) => names.join(", ") || "none of these";
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const items = (count) => `${count} item${count === 1 ? "" : "s"}`;
const say = (message) => (part("said").textContent = message);

const picker = new Picker(part("picker"), [], {
  multiple: config.multiple,
  onChange: (names) => choose(names.length ? names : null),
  onPick: () => part("chooser").close(),
});

function choose(names) {
  labels = names;
  render();
}

function ending() {
  if (!grid) return busy ? "loading" : "";
  if (grid.screenful) return "";
  if (grid.state !== "open") return grid.state;
  return !grid.left ? "open" : search ? "unmatched" : "rest";
}

// The likely answers keep their keys, and any other that was chosen comes last.
function offered() {
  return labels && !choices.some((each) => same(each, labels)) ? [...choices, labels] : choices;
}

function choiceButton(names, index) {
  const key = make("kbd", { textContent: index + 1, ariaHidden: "true" });
  const made = make("button", { className: "btn", onclick: () => choose(names) }, key, make("bdi", {}, inWords(names)));
  made.setAttribute("aria-pressed", same(names, labels));
  made.setAttribute("aria-keyshortcuts", index + 1);
  return made;
}

function render() {
  const screenful = grid?.screenful;
  const ticked = tiles.ticked.length;
  const focused = [...part("choices").children].indexOf(document.activeElement);
  part("question").hidden = !screenful;
  part("narrow").hidden = !screenful && !search;
  part("choices").replaceChildren(...offered().slice(0, MOST_CHOICES).map(choiceButton));
  part("choices").children[focused]?.focus();
  part("ask").textContent = screenful?.exceptions
    ? "These were left unticked before. The ticked items are:"
    : labels
      ? "Untick the exceptions. The ticked items are:"
      : "Choose a label, and untick the exceptions.";
  tiles.markOtherThan(labels);
  part("tiles").setAttribute("aria-busy", busy);
  for (const each of document.querySelectorAll("[data-ending]")) each.hidden = each.dataset.ending !== ending();
  button("all").firstElementChild.textContent = ticked ? "Untick all" : "Tick all";
  button("confirm").firstElementChild.textContent = !screenful
    ? "Confirm"
    : !ticked
      ? "Leave these for later"
      : `Confirm ${ticked}${labels ? ` as ${inWords(labels)}` : ""}`;
  button("all").disabled = button("confirm").disabled = busy || !screenful;
  button("undo").disabled = busy || !grid?.undoable || grid.state === "closed";
  if (!grid) return;
  Object.assign(part("progress"), { max: grid.done + grid.left || 1, value: grid.done });
  part("count").textContent = `${grid.done} of ${grid.done + grid.left}`;
}

function showLabels(list) {
  config.labelList = list;
  picker.setLabels(list.labels);
  part("definitions").replaceChildren(...list.labels.flatMap(definition));
}

// By today's names, or null if one of them is gone.
function stillOffered(names) {
  const today = (old) => config.labelList.labels.find(({ name, formerly }) => name === old || formerly?.includes(old));
  return names.every(today) ? [...new Set(names.map((old) => today(old).name))] : null;
}

function receive(reply) {
  const { screenful } = reply;
  if (reply.label_list) showLabels(reply.label_list);
  const isNew = screenful?.id !== grid?.screenful?.id;
  // The ticks outlast a change of the project's labels, but the chosen label may not.
  if (isNew || reply.label_list) {
    const every = config.labelList.labels.map(({ name }) => [name]);
    if (isNew) labels = screenful?.labels ?? null;
    else if (labels) labels = stillOffered(labels);
    const wanted = [labels, ...(screenful?.choices ?? []), ...(every.length <= FEW_LABELS ? every : [])];
    choices = wanted.filter((each, index) => each && wanted.findIndex((other) => same(each, other)) === index);
  }
  if (isNew) {
    tiles.show(screenful?.items ?? []);
    shownAt = performance.now();
    scrollTo(0, 0);
  }
  grid = reply;
  if (screenful && screenful.search !== search) setSearch(screenful.search);
}

function setSearch(words) {
  part("search").value = search = words;
  history.replaceState(null, "", search ? `?${new URLSearchParams({ search })}` : location.pathname);
}

function warn(...lines) {
  part("refused").hidden = !lines.length;
  part("refused-text").replaceChildren(...lines.map((line) => make("p", { textContent: line })));
}

const post = (url, body) => connection.post(url, { ...body, label_list: config.labelList.version });

// The screen keeps its ticks until the server has answered, and every request is safe to send again.
async function send(url, body, { onReply, onRefusal, again } = {}) {
  if (busy) return;
  busy = true;
  sent += 1;
  render();
  const { reply, refusal, error } = await post(url, body);
  busy = false;
  retry = error ? (again ?? (() => send(url, body, { onReply, onRefusal }))) : null;
  part("trouble").hidden = !error;
  part("trouble-text").textContent = error ? `${error} What you ticked is still here.` : "";
  if (reply) {
    onReply?.(reply);
    receive(reply);
  }
  render();
  if (refusal) {
    warn(refusal.message);
    onRefusal?.();
  }
}

const load = () => send(config.screenfulUrl, { search });

function confirmScreenful() {
  const { id, items: shown } = grid.screenful;
  const [ticked, given] = [tiles.ticked, labels];
  if (performance.now() - shownAt < TOO_SOON_MS) return;
  if (ticked.length && !given) return actions.choose();
  const report = ({ answered, refused }) => {
    const textOf = (task) => shown.find((item) => item.task === task).text.slice(0, 80);
    say(ticked.length ? `Saved: ${items(answered)} as ${inWords(given)}.` : "Left for later.");
    warn(...refused.map(({ task, reason }) => `Not saved: “${textOf(task)}” ${reason}`));
  };
  send(`${config.screenfulsUrl}${id}/confirm/`, { labels: given, ticked }, { onReply: report, onRefusal: load, again: confirmScreenful });
}

function undo() {
  const onReply = ({ withdrawn, kept }) => {
    const stays = `Your answer stays on ${items(kept)} that you have changed since, or that the team has started to settle.`;
    warn(...(kept ? [stays] : []));
    say(withdrawn ? `Undone: ${items(withdrawn)}.` : "No answer was taken back.");
  };
  send(`${config.screenfulsUrl}${grid.undoable}/undo/`, {}, { onReply });
}

function narrow(words) {
  if (busy) return;
  setSearch(words.trim().split(/\s+/).join(" "));
  part("search").blur();
  warn();
  load();
}

const actions = {
  confirm: confirmScreenful,
  undo,
  all() {
    tiles.tickAll(!tiles.ticked.length);
    render();
  },
  choose() {
    if (!grid?.screenful) return;
    picker.selected = labels ?? [];
    part("chooser").showModal();
    // Not on a button, which Enter would press, nor in the search box, which would take the labels' keys.
    part("chooser").focus();
  },
  none() {
    part("chooser").close();
    choose([]);
  },
  search: () => part("search").focus(),
  everything: () => narrow(""),
  guide: () => part("guide").showModal(),
  retry: () => retry?.(),
};

document.addEventListener("click", (event) => {
  const pressed = event.target.closest("[data-action], #choices button");
  if (!pressed) return;
  // After a click, Enter should confirm rather than press this button again.
  if (event.detail) document.activeElement.blur();
  if (event.detail < 2) actions[pressed.dataset.action]?.();
});

function chooserKey(event) {
  if (event.defaultPrevented || picker.handleKey(event)) return;
  if (event.key === "Enter" && !event.target.closest("button")) {
    event.preventDefault();
    part("chooser").close();
  }
}

document.addEventListener("keydown", (event) => {
  if (part("chooser").open) return chooserKey(event);
  if (part("guide").open || event.isComposing || isTyping(event) || event.defaultPrevented) return;
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (!modified && tiles.move(event.key)) return event.preventDefault();
  if (!part("shortcuts").checked || (event.key === "Enter" && event.target.closest("button, a"))) return;
  const choice = !modified && /^[1-9]$/.test(event.key) && offered()[event.key - 1];
  if (choice) return choose(choice);
  const action = modified ? event.key === "z" && !event.altKey && "undo" : (KEYS[event.key] ?? KEYS[event.key.toLowerCase()]);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat && !button(action)?.disabled) actions[action]();
});

part("narrow").addEventListener("submit", (event) => {
  event.preventDefault();
  narrow(part("search").value);
});
// The cross in the box empties it without sending the form.
part("search").addEventListener("input", ({ target }) => !target.value && search && narrow(""));

// Someone who waits gets what others give up, or what a paused queue hands out once it is resumed.
setInterval(async () => {
  if (document.hidden || busy || !["rest", "paused"].includes(ending())) return;
  const before = sent;
  const { reply } = await post(config.screenfulUrl, { search });
  if (!reply || sent !== before) return;
  receive(reply);
  render();
}, LOOK_AGAIN_MS);

// A screenful takes longer than an item, so its leases are renewed for as long as someone is at work on it.
let isAtWork = false;
for (const name of ["keydown", "pointerdown", "scroll"]) addEventListener(name, () => (isAtWork = true));
setInterval(() => {
  if (isAtWork && grid?.screenful) connection.post(config.leasesUrl, { hold: 0 });
  isAtWork = false;
}, config.renewEveryMs);

addEventListener("beforeunload", (event) => retry && grid && event.preventDefault());
addEventListener("pagehide", () => connection.leave(config.leasesUrl));
showLabels(config.labelList);
part("chooser").tabIndex = -1;
part("search").value = search;
load();
