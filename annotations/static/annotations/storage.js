// The outbox's entries in the browser's storage, which a person's tabs share and which outlasts a reload.
// Each entry has a key of its own: tabs take no turns, so two that rewrote one list would lose each other's entries.

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

// An earlier screen kept one list under the bare key, with a guess at the revision that each entry would replace.
function fromList(list) {
  const entries = [];
  for (const { id, url, body: { revision, hold, ...fields }, note } of list) {
    const earlier = entries.filter(({ item }) => item.task === note.before.task);
    entries.push({
      id,
      at: entries.length,
      url,
      item: note.before,
      change: { ...fields, kind: note.after.kind },
      revision: earlier.length ? earlier[0].revision : revision,
      follows: earlier.map((entry) => entry.id),
    });
  }
  return entries;
}

export class EntryStorage {
  #key;

  // `onChange(id, entry)` tells of another tab's writes. The entry is null once it is removed.
  constructor(key, onChange) {
    this.#key = key;
    addEventListener("storage", (event) => {
      if (event.key?.startsWith(`${key}:`)) onChange(event.key.slice(key.length + 1), parsed(event.newValue));
    });
  }

  read() {
    let entries = [];
    try {
      const keys = Object.keys(localStorage).filter((key) => key.startsWith(`${this.#key}:`));
      entries = keys.map((key) => parsed(localStorage.getItem(key))).filter(Boolean);
      const listed = fromList(parsed(localStorage.getItem(this.#key)) ?? []);
      entries.push(...listed);
      if (listed.every((entry) => this.write(entry))) localStorage.removeItem(this.#key);
    } catch {
      // Storage is switched off.
    }
    return entries;
  }

  // False if storage is full or switched off.
  write(entry) {
    try {
      localStorage.setItem(`${this.#key}:${entry.id}`, JSON.stringify(entry));
      return true;
    } catch {
      return false;
    }
  }

  remove(id) {
    try {
      localStorage.removeItem(`${this.#key}:${id}`);
    } catch {
      // It was never written.
    }
  }
}
