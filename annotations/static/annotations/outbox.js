// Requests that must not be lost: sent in order, retried until the server answers, and kept across a reload.

const LONGEST_WAIT_MS = 15000;
const TIMEOUT_MS = 30000;
// The server understood and said no, so sending it again would not help.
const REFUSED = [400, 404, 409];

export function post(url, body, options = {}) {
  const token = document.cookie.match(/(?:^|; )seal_csrf=([^;]+)/)?.[1] ?? "";
  return fetch(url, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-CSRFToken": token },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
    ...options,
  });
}

export class Outbox {
  #key;
  #handlers;
  #sending = false;
  #failures = 0;
  #timer;
  error = "";

  // `storageKey` names the person and the queue, so that nobody's answers go out under another's name.
  constructor(storageKey, handlers = {}) {
    this.#key = storageKey;
    this.#handlers = handlers;
    this.pending = this.#stored();
    addEventListener("online", () => this.retry());
    queueMicrotask(() => this.retry());
  }

  // `note` stays with the entry for the page's own use, and is not sent.
  send(url, body, note) {
    const entry = { id: `${Date.now()}-${Math.random()}`, url, body, note };
    this.pending.push(entry);
    this.#store((entries) => [...entries, entry]);
    this.#report();
    if (!this.error) this.retry();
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
    if (this.pending.length) {
      this.#timer = setTimeout(() => this.retry(), Math.min(LONGEST_WAIT_MS, 500 * 2 ** this.#failures++));
    }
  }

  async #deliver(entry) {
    let response, reply;
    try {
      response = await post(entry.url, entry.body);
      reply = await response.json();
    } catch {
      return this.#failed(response ? `The server answered ${response.status}.` : "The server cannot be reached.");
    }
    const notYours = response.status === 403 && !reply.detail?.startsWith("CSRF");
    if (!response.ok && !notYours && !REFUSED.includes(response.status)) {
      const signedOut = [401, 403].includes(response.status);
      return this.#failed(signedOut ? "You are signed out. Sign in again in another tab." : "The server is busy.");
    }
    this.pending.shift();
    this.#store((entries) => entries.filter(({ id }) => id !== entry.id));
    this.error = "";
    this.#failures = 0;
    if (response.ok) this.#handlers.onSaved?.(entry, reply);
    else this.#handlers.onRefused?.(entry, reply.detail ?? Object.values(reply).flat().join(" "));
    this.#report();
    return true;
  }

  #failed(error) {
    this.error = error;
    this.#report();
    return false;
  }

  #report() {
    this.#handlers.onState?.({ pending: this.pending.length, error: this.error });
  }

  #stored() {
    try {
      return JSON.parse(localStorage.getItem(this.#key)) ?? [];
    } catch {
      return [];
    }
  }

  // Reads before it writes, because another tab may have entries of its own under the same key.
  #store(change) {
    try {
      const entries = change(this.#stored());
      if (entries.length) localStorage.setItem(this.#key, JSON.stringify(entries));
      else localStorage.removeItem(this.#key);
    } catch {
      // Storage is full or switched off. The entries are still retried for as long as the page is open.
    }
  }
}
