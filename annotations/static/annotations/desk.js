// The items in one person's hands: those still to answer, and those answered. It never waits for the server.
//
// An item's `steps` are the answer that stands, after those that Undo would bring back, as in `queries/work.py`.
// Its `revision` is the last that the server gave, and `follows` has the ids of the actions on it since.

import { Connection } from "./connection.js";
import { Outbox, timeOf } from "./outbox.js";

// Enough that the next item is always there, and few enough not to keep work from others.
const HOLD = 3;
const MOST_FOLLOWED = 50;
const ROUTES = { answer: "answers", skip: "skip", withdrawn: "undo" };

// The fields of an answer or skip, in the form that the server takes.
export function changeOf({ kind, verdict, labels = null, comment = "", flagged = false, seconds = null }) {
  if (kind !== "answer") return { kind, comment, flagged };
  // Only the verdict "other" is sent with labels.
  const choice = verdict ? { verdict, labels: verdict === "other" ? labels : null } : { labels };
  return { kind, ...choice, comment, flagged, seconds };
}

function meaning(step) {
  const { kind, verdict, labels, comment, flagged } = changeOf(step);
  return JSON.stringify([kind, verdict, labels && [...labels].sort(), comment, flagged]);
}

const lastOrder = (item) => item.steps?.at(-1)?.order ?? 0;
const withSteps = (item, steps) => ({ ...item, ...(steps.length ? changeOf(steps.at(-1)) : {}), steps });
const sameTask = (item) => (other) => other.task === item.task;

export class Desk {
  held = [];
  state = "open";
  // How many items would come to this person if others gave them up.
  waiting = 0;
  // True while more items may be on their way.
  loading = true;
  loadError = "";
  // The server will not give this person any items.
  barred = false;
  #config;
  #handlers;
  // Counts actions, to tell a reply that one has overtaken.
  #actions = 0;
  #lastAction;
  // Another tab, or this one before a reload, may have saved something after the page was drawn.
  #historyIsChecked = false;

  constructor(config, handlers) {
    this.#config = config;
    this.#handlers = handlers;
    this.past = config.history;
    this.done = config.progress.done;
    this.connection = new Connection(config.person);
    this.outbox = new Outbox(config.storageKey, {
      deliver: (entry) => this.#deliver(entry),
      isMoot: (entry) => this.#isMoot(entry),
      onAdded: (entry) => this.#apply(entry),
      onSaved: (reply) => this.#saved(reply),
      onRefused: (entry) => this.#refused(entry),
      onSentElsewhere: () => this.#sentElsewhere(),
      onChange: handlers.onChange,
    });
    this.#lastAction = this.#refusedSinceLastSave()?.id;
    for (const entry of this.outbox.pending) this.#apply(entry);
    addEventListener("pagehide", () => this.outbox.pending.length || this.connection.leave(config.leasesUrl));
  }

  // The item of the last action that has not been undone.
  get latest() {
    return this.past.reduce((latest, item) => (lastOrder(item) >= lastOrder(latest) ? item : latest), this.past[0]);
  }

  // The last action, if it was refused.
  get refusedLast() {
    return this.outbox.refused.find(({ id }) => id === this.#lastAction);
  }

  // `change` has the kind ("answer", "skip" or "withdrawn") and whatever goes with it.
  save(item, change) {
    const url = `${this.#config.tasksUrl}${item.task}/${this.#config.routes?.[change.kind] ?? ROUTES[change.kind]}/`;
    const replaced = this.outbox.refused.filter((entry) => entry.item.task === item.task);
    this.outbox.send({ url, item, change, revision: item.revision ?? null, follows: item.follows ?? [] });
    for (const entry of replaced) this.discard(entry);
  }

  // Takes back the last action on the item: an edit gives way to what stood before it.
  undo(item) {
    const before = item.steps.at(-2);
    this.save(item, before ? { ...changeOf(before), restores: true } : { kind: "withdrawn" });
  }

  // Sends a refused action again, in place of whatever the server said stands.
  insist({ item, change, refusal }) {
    this.save({ ...item, ...refusal.stored }, { ...change, restores: false });
  }

  discard(entry) {
    this.outbox.discard(entry);
    if (entry.id === this.#lastAction) this.#lastAction = this.#refusedSinceLastSave()?.id;
    this.#handlers.onChange();
  }

  async refill() {
    // Every save brings more items with its reply.
    if (this.outbox.pending.length) return this.outbox.retry();
    const actions = this.#actions;
    const body = { ...this.#asking, history: !this.#historyIsChecked };
    // While the page's own history is untouched, the server need not send the same again.
    if (!actions) body.history_of = this.#config.historyOf;
    const { reply, refusal, error } = await this.connection.post(this.#config.leasesUrl, body);
    if (actions === this.#actions) {
      this.loadError = error ?? "";
      this.barred = Boolean(refusal);
      this.loading = false;
      if (reply && body.history) {
        [this.past, this.done, this.#historyIsChecked] = [reply.history ?? this.past, reply.done, true];
      }
      if (reply) this.#receive(reply);
      if (reply && !this.#historyIsChecked) this.refill();
    }
    this.#handlers.onChange();
  }

  get #asking() {
    return { hold: HOLD, label_list: this.#config.labelList.version };
  }

  // `offer` tells the server which suggestions the item had on this screen, whatever it has been handed out with since.
  #deliver({ id, url, item: { offer = 0 }, change: { kind, ...fields }, revision, follows }) {
    return this.connection.post(url, { ...fields, offer, action: id, revision, follows, ...this.#asking });
  }

  // The newest refused entry, unless an action that stands came after it.
  #refusedSinceLastSave() {
    const entry = this.outbox.refused.at(-1);
    const cameAfter = ({ action }) => timeOf(action) > timeOf(entry.id);
    return entry && !this.past.some(({ steps }) => steps.some(cameAfter)) ? entry : undefined;
  }

  #find(item) {
    return this.past.find(sameTask(item)) ?? this.held.find(sameTask(item)) ?? item;
  }

  // Shows an action as done, whichever tab it came from, unless the server's history already has it.
  #apply({ id, item: before, change, revision, follows }) {
    const item = this.#find(before);
    const steps = item.steps ?? [];
    if (item.follows?.includes(id) || steps.some(({ action }) => action === id)) return;
    this.#actions += 1;
    this.#lastAction = id;
    this.loading = true;
    const after = { ...item, revision, follows: [...follows, id].slice(-MOST_FOLLOWED) };
    if (change.kind === "withdrawn") {
      this.#place({ ...after, kind: "withdrawn", steps: [] });
      return;
    }
    const restores = change.restores && steps.length > 1;
    const order = restores ? steps.at(-2).order : lastOrder(this.latest ?? {}) + 1;
    const kept = restores ? steps.slice(0, -2) : steps;
    this.#place(withSteps({ ...after, labels: null }, [...kept, { ...change, action: id, order }]));
  }

  // Puts an item where its steps say that it belongs, in place of any older copy.
  #place(item) {
    const index = this.past.findIndex(sameTask(item));
    this.held = this.held.filter((other) => !sameTask(item)(other));
    if (item.steps.length) {
      if (index < 0) this.done += 1;
      this.past[index < 0 ? this.past.length : index] = item;
    } else {
      if (index >= 0) this.done -= this.past.splice(index, 1).length;
      if (item.kind === "withdrawn") this.held.unshift(item);
    }
  }

  #receive({ state, held, waiting, label_list: labelList }) {
    if (labelList && labelList.version !== this.#config.labelList.version) this.#relabel(labelList, held);
    const among = (items) => (item) => items.some(sameTask(item));
    Object.assign(this, { state, waiting });
    // The item on the screen stays, whatever the server says: an answer must never land on another.
    this.held = this.held.filter((item, index) => index === 0 || item.kind || among(held)(item));
    this.held.push(...held.filter((item) => !among(this.held)(item) && !among(this.past)(item)));
  }

  // What is in hand takes the labels' new names, and so will the history. The item on the screen keeps its keys.
  #relabel(labelList, fresh) {
    Object.assign(this.#config, { labelList, historyOf: undefined });
    this.#historyIsChecked = false;
    this.held = this.held.map((item, index) => {
      const again = fresh.find(sameTask(item));
      if (!again || item.kind) return item;
      return index ? again : { ...again, likely: item.likely, blind: item.blind, offer: item.offer };
    });
    this.#handlers.onLabels();
  }

  #saved(reply) {
    this.loadError = "";
    this.barred = false;
    this.#receive(reply);
    this.#handlers.onReply?.(reply);
    this.loading = this.outbox.pending.length > 0;
    if (!this.loading && !this.#historyIsChecked) this.refill();
  }

  #sentElsewhere() {
    if (!this.outbox.pending.length && !(this.held.length && this.#historyIsChecked)) this.refill();
  }

  #isSuperseded({ id, item }) {
    return this.outbox.pending.some((entry) => entry.id !== id && entry.item.task === item.task);
  }

  // Nothing is lost if a later action replaces this one, or if what it asked for stands anyway.
  #isMoot(entry) {
    const { change, refusal } = entry;
    if (this.#isSuperseded(entry)) return true;
    if (!refusal.stored) return false;
    const standing = refusal.stored.steps.at(-1);
    return standing ? meaning(standing) === meaning(change) : change.kind === "withdrawn";
  }

  #refused(entry) {
    if (this.#isSuperseded(entry)) return;
    const { item, change, refusal } = entry;
    const { steps = [], revision, follows = [] } = refusal.stored ?? item;
    this.#actions += 1;
    if (this.refusedLast?.id === entry.id) this.#handlers.onLastRefused();
    // An undo of something that was never stored has already put its item back on the screen.
    if (steps.length || change.kind !== "withdrawn") {
      this.#place(withSteps({ ...item, kind: undefined, labels: null, revision, follows }, steps));
    }
    if (!this.outbox.pending.length) this.refill();
  }
}
