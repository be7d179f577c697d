// The word lists that a test's templates name: shared ones to look at, its own to type in, and suggestions to tick.

import { element } from "./template.js";

const COMMA = /(?<!\d),|,(?!\d{3})/;
const trimmed = (texts) => texts.map((text) => text.trim()).filter(Boolean);

function isPhrase(line) {
  const pieces = trimmed(line.split(COMMA));
  const isLong = pieces.some((piece) => trimmed(piece.split("|")).some((form) => form.split(/\s+/).length > 3));
  return line.includes(",") && (/[.!?]$/.test(line) || isLong || new Set(pieces.map((piece) => piece.split("|").length)).size > 1);
}

/** A typed list's entries, as `from_typed` and `read_list` in suites/methods/word_lists.py find them. */
function entries(text) {
  const lines = trimmed(text.split("\n"));
  if (lines[0]?.startsWith("# ")) return lines.slice(1);
  if (lines.length === 1) return trimmed(lines[0].split(","));
  const pieces = lines.filter((line) => line.includes(",")).flatMap((line) => trimmed(line.split(COMMA)).map((piece, at) => `${at} ${piece}`));
  return new Set(pieces).size < pieces.length || lines.some(isPhrase) ? lines : trimmed(lines.flatMap((line) => line.split(COMMA)));
}

/** The text to send for a typed one. The API takes each of several lines as one entry. */
export function fromTyped(text) {
  const lines = trimmed(text.split("\n"));
  return lines.length < 2 || !text.includes(",") || lines[0].startsWith("# ") ? text : entries(text).join("\n");
}

/** A stored text to type in, under a heading if its commas could otherwise part its entries. */
export function forTyping(text) {
  const lines = trimmed(text.split("\n"));
  if (lines.length < 2 || !text.includes(",") || lines[0].startsWith("# ")) return text;
  return `# ${lines[0].split("|").map((_, at) => (at ? `form${at + 1}` : "word")).join(" | ")}\n${text}`;
}

/** The text that is read back as these plain words. */
function listText(words) {
  return words.some((word) => /,|^# /.test(word)) ? ["# word", ...words].join("\n") : words.join(", ");
}

export class WordLists {
  /** `own` maps a name to its text. `suggest(name)` resolves to words. `insert(text)` types into a template. */
  constructor(root, { shared, own, suggest, insert }) {
    Object.assign(this, { root, shared, own, suggest, insert });
    this.cards = new Map();
  }

  /** Every list that a template could name, for completion. */
  all() {
    const own = Object.entries(this.own).map(([name, text]) => ({
      name,
      sample: entries(text).map((line) => line.split("|")[0].trim()),
      linked_forms: this.cards.get(name)?.list.forms ?? [],
    }));
    const mask = { name: "mask", sample: ["words suggested by a language model"], linked_forms: [] };
    return [...own, ...[mask, ...this.shared].filter(({ name }) => !Object.hasOwn(this.own, name))];
  }

  /** Show the lists that the server found in the templates. Cards that stay keep their focus and suggestions. */
  show(lists, isHalfTyped) {
    for (const [name, card] of this.cards) {
      if (isHalfTyped || lists.some((list) => list.name === name)) continue;
      card.element.remove();
      this.cards.delete(name);
    }
    for (const list of lists) {
      const isNew = !this.cards.has(list.name);
      const card = this.cards.get(list.name) ?? this.addCard(list.name);
      card.list = list;
      this.draw(card);
      if (isNew && (list.name === this.awaited || (list.name.startsWith("mask") && !list.count))) this.ask(card);
    }
    this.root.closest("section").hidden = !this.cards.size;
  }

  /** Start a list from one word, and look for more like it once its slot is in a template. */
  startFrom(word) {
    const stem = `like_${word.toLowerCase().replace(/[^\p{L}]+/gu, "_").slice(0, 20)}`.replace(/_+$/, "");
    let name = stem;
    while (this.all().some((list) => list.name === name)) name += "_too";
    this.own[name] = listText([word]);
    this.awaited = name;
    return name;
  }

  addCard(name) {
    const copy = document.getElementById("word-list").content.firstElementChild.cloneNode(true);
    const card = { name, element: copy };
    for (const part of copy.querySelectorAll("[data-part]")) card[part.dataset.part] = part;
    card.title.textContent = `{${name}}`;
    card.text.ariaLabel = `Words for ${name}`;
    card.text.value = Object.hasOwn(this.own, name) ? this.own[name] : "";
    card.text.addEventListener("input", () => (this.own[name] = card.text.value));
    card.change.addEventListener("click", () => this.write(card, forTyping(this.sharedList(card).text)).focus());
    card.revert.addEventListener("click", () => this.write(card, null));
    card.ask.addEventListener("click", () => this.ask(card));
    this.cards.set(name, card);
    this.root.append(copy);
    return card;
  }

  sharedList(card) {
    return this.shared.find(({ name }) => name === card.list.shared);
  }

  draw(card) {
    const { name, count, forms } = card.list;
    const shared = this.sharedList(card);
    const isOwn = !shared || Object.hasOwn(this.own, name);
    const origin = isOwn ? "in this test" : shared.origin === "built in" ? "built in" : "the project’s";
    card.count.textContent = `${count.toLocaleString("en")} ${count === 1 ? "word" : "words"}, ${origin}`;
    card.sample.textContent = isOwn ? "" : shared.sample.join(", ") + (count > shared.sample.length ? ", …" : "");
    card.sample.hidden = card.change.hidden = isOwn;
    card.text.hidden = !isOwn;
    card.revert.hidden = !isOwn || !shared;
    card.ask.hidden = forms.length > 0;
    card.forms.hidden = !forms.length;
    card.forms.replaceChildren(
      "Linked forms:",
      ...forms.map((form) => {
        const slot = `{${name}.${form}}`;
        return element("button", { type: "button", className: "slot-button", onclick: () => this.insert(slot) }, slot);
      }),
    );
  }

  /** Give the test its own copy of a list, or with null go back to the shared one. */
  write(card, text) {
    if (text === null) delete this.own[card.name];
    else this.own[card.name] = card.text.value = text;
    card.text.rows = Math.min(6, Math.max(2, card.text.value.split("\n").length));
    this.draw(card);
    this.root.dispatchEvent(new Event("input", { bubbles: true }));
    return card.text;
  }

  async ask(card) {
    const say = (...content) => card.status.replaceChildren(...content);
    card.suggestions.hidden = false;
    card.ticks.replaceChildren();
    say(element("span", { className: "spinner" }), " Asking a language model. The first time takes a little longer.");
    try {
      const words = await this.suggest(card.name);
      say(words.length ? "Tick the words that fit. The model knows what is likely here, not what you mean." : "No suggestions.");
      card.ticks.replaceChildren(...words.map((word) => this.tick(card, word)));
    } catch (error) {
      say(error.message);
    }
  }

  tick(card, word) {
    const current = () => (Object.hasOwn(this.own, card.name) ? this.own[card.name] : forTyping(this.sharedList(card)?.text ?? ""));
    const box = element("input", { type: "checkbox", checked: entries(current()).includes(word) });
    box.addEventListener("input", () => {
      const words = [...entries(current()).filter((each) => each !== word), ...(box.checked ? [word] : [])];
      this.write(card, listText(words));
    });
    return element("label", { className: "tick" }, box, word);
  }
}
