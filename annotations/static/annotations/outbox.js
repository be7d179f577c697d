// Actions that must not be lost: sent in order, retried until the server answers, and kept if it refuses them.
// A person's tabs share one outbox. Any of them may send an entry, because the server knows a repeat by its id.

import { newId } from "./connection.js";
import { EntryStorage } from "./storage.js";

const LONGEST_WAIT_MS = 15000;
// How long an entry is left to the tab that made it.
const OTHER_TABS_TURN_MS = 3000;

// When an action was made, which its id starts with. The server's history keeps only the id.
export const timeOf = (id) => parseInt(id, 10) || 0;

export class Outbox {
  #entries = new Map();
  #storage;
  #handlers;
  #sending = false;
  #failures = 0;
  #timer;
  #error = "";
  // False once an entry could not be stored, so that it lasts only as long as the page.
  durable = true;

  // `storageKey` names the person and the queue. `handlers.deliver(entry)` answers as `Connection.post` does, and
  // `handlers.isMoot(entry)` says if a refused entry has lost its point. The other handlers are told what happens.
  constructor(storageKey, handlers) {
    this.#handlers = handlers;
    this.#storage = new EntryStorage(storageKey, (id, entry) => this.#follow(id, entry));
    for (const entry of this.#storage.read()) this.#entries.set(entry.id, entry);
    addEventListener("online", () => this.retry());
  }

  get pending() {
    return this.#inOrder().filter(({ refusal }) => !refusal);
  }

  get refused() {
    return this.#inOrder().filter(({ refusal }) => refusal);
  }

  get error() {
    return this.pending.length ? this.#error : "";
  }

  send(fields) {
    const at = Math.max(Date.now(), (this.#inOrder().at(-1)?.at ?? 0) + 1);
    const entry = { ...fields, id: `${at}-${newId()}`, at };
    const isStuck = this.error;
    this.#keep(entry);
    this.#handlers.onAdded(entry);
    if (!isStuck) {
      this.#error = "";
      this.retry();
    }
    this.#handlers.onChange();
  }

  discard({ id }) {
    this.#entries.delete(id);
    this.#storage.remove(id);
  }

  async retry() {
    if (this.#sending) return;
    clearTimeout(this.#timer);
    this.#sending = true;
    try {
      while (this.pending.length && (await this.#deliver(this.pending[0])));
    } finally {
      this.#sending = false;
    }
    if (this.pending.length) this.#retryIn(Math.min(LONGEST_WAIT_MS, 500 * 2 ** this.#failures++));
  }

  #retryIn(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.retry(), milliseconds);
  }

  async #deliver(entry) {
    const { reply, refusal, error = "" } = await this.#handlers.deliver(entry);
    this.#error = error;
    if (!error) this.#failures = 0;
    if (reply) {
      this.discard(entry);
      this.#handlers.onSaved(reply);
    } else if (refusal && this.#entries.has(entry.id)) {
      const refused = { ...entry, refusal };
      if (this.#handlers.isMoot(refused)) this.discard(entry);
      else this.#keep(refused);
      this.#handlers.onRefused(refused);
    }
    this.#handlers.onChange();
    return !error;
  }

  #follow(id, entry) {
    if (entry) {
      this.#entries.set(id, entry);
      (entry.refusal ? this.#handlers.onRefused : this.#handlers.onAdded)(entry);
    } else {
      this.#entries.delete(id);
      this.#error = "";
      this.#handlers.onSentElsewhere();
    }
    this.#retryIn(OTHER_TABS_TURN_MS);
    this.#handlers.onChange();
  }

  #keep(entry) {
    this.#entries.set(entry.id, entry);
    if (!this.#storage.write(entry)) this.durable = false;
  }

  #inOrder() {
    return [...this.#entries.values()].sort((one, other) => one.at - other.at);
  }
}
