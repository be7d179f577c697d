// The items in one person's hands: those still to answer, and those answered. It never waits for the server.

import { Outbox, post } from "./outbox.js";

// Enough that the next item is always there, and few enough not to keep work from others.
const HOLD = 3;
const ROUTES = { answer: "answers", skip: "skip", withdrawn: "undo" };

export class Desk {
  held = [];
  state = "open";
  // True while more items may be on their way.
  loading = true;
  loadError = "";
  #config;
  #handlers;

  constructor(config, handlers) {
    this.#config = config;
    this.#handlers = handlers;
    this.past = config.history;
    this.done = config.progress.done;
    this.outbox = new Outbox(config.storageKey, {
      onState: () => handlers.onChange(),
      onSaved: (entry, reply) => this.#saved(entry, reply),
      onRefused: (entry, message) => this.#refused(entry, message),
    });
    for (const { note } of this.outbox.pending) this.#place(note.after);
    addEventListener("pagehide", () => {
      if (!this.outbox.pending.length) post(config.leasesUrl, {}, { method: "DELETE", keepalive: true }).catch(() => {});
    });
    document.addEventListener("visibilitychange", () => document.hidden || this.refill());
  }

  // `change` has the kind ("answer", "skip" or "withdrawn") and whatever goes with it.
  save(item, { kind, ...fields }) {
    const after = { ...item, labels: null, ...fields, kind, revision: (item.revision ?? 0) + 1 };
    if (kind === "withdrawn") after.labels = item.labels;
    this.#place(after);
    this.loading = true;
    const url = `${this.#config.tasksUrl}${item.task}/${this.#config.routes?.[kind] ?? ROUTES[kind]}/`;
    this.outbox.send(url, { ...fields, revision: item.revision ?? null, hold: HOLD }, { before: item, after });
  }

  async refill() {
    // Every save brings more items with its reply.
    if (this.outbox.pending.length) return;
    try {
      const response = await post(this.#config.leasesUrl, { hold: HOLD });
      const reply = await response.json();
      this.loadError = response.ok ? "" : reply.detail;
      if (response.ok) this.#receive(reply);
    } catch {
      this.loadError = "The server cannot be reached.";
    }
    this.loading = this.outbox.pending.length > 0;
    this.#handlers.onChange();
  }

  // Puts an item where its kind says that it belongs, in place of any older copy.
  #place(item) {
    const index = this.past.findIndex(({ task }) => task === item.task);
    this.held = this.held.filter(({ task }) => task !== item.task);
    if (item.kind === "answer" || item.kind === "skip") {
      if (index < 0) this.done += 1;
      this.past[index < 0 ? this.past.length : index] = item;
    } else {
      if (index >= 0) this.done -= this.past.splice(index, 1).length;
      if (item.kind === "withdrawn") this.held.unshift(item);
    }
  }

  #receive({ state, held }) {
    const among = (items) => (item) => items.some(({ task }) => task === item.task);
    this.state = state;
    // The item on the screen stays, whatever the server says: an answer must never land on another.
    this.held = this.held.filter((item, index) => index === 0 || item.kind || among(held)(item));
    this.held.push(...held.filter((item) => !among(this.held)(item) && !among(this.past)(item)));
  }

  #saved({ note }, reply) {
    const item = [...this.past, ...this.held].find(({ task }) => task === reply.task);
    if (item?.revision === note.after.revision) item.revision = reply.revision;
    this.loadError = "";
    this.#receive(reply);
    this.#handlers.onReply?.(reply);
    this.loading = this.outbox.pending.length > 0;
  }

  #refused({ note }, message) {
    this.#place(note.before);
    this.#handlers.onRefused(note.after, message);
    this.refill();
  }
}
