// Every label at once, each with a key, and type-to-find for schemas that outgrow the keyboard.

const DIGITS = [..."1234567890"];
const LETTERS = [..."abcdefghijklmnopqrstuvwxyz"];
const FIND_FROM = 11;

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function isTyping(event) {
  return event.target.matches?.("textarea, select, input:not([type=checkbox], [type=radio])") ?? false;
}

// Digits for a few labels. For more, a label's initial if it is free, then another of its letters, then any key.
// With more labels than keys, none has one: typing finds instead, and must not answer by accident.
function assignKeys(names, reserved) {
  const free = new Set([...DIGITS, ...LETTERS].filter((key) => !reserved.includes(key)));
  const keys = names.map(() => "");
  if (names.length > free.size) return keys;
  const offer = (candidates) =>
    names.forEach((name, index) => {
      keys[index] ||= candidates(name.toLowerCase()).find((key) => free.delete(key)) ?? "";
    });
  offer((name) => (DIGITS.includes(name) ? [name] : []));
  if (names.length > DIGITS.length) {
    offer((name) => [name[0]]);
    offer((name) => [...name]);
  }
  offer(() => [...free]);
  return keys;
}

const plain = (text) => text.toLowerCase().normalize("NFD").replace(/\p{M}/gu, "").replace(/[_-]/g, " ");

// 0 is the best match: the whole name, its start, the start of its words, anywhere.
function closeness(name, query) {
  const words = query.split(/\s+/);
  if (!words.every((word) => name.includes(word))) return Infinity;
  if (name.startsWith(query)) return name === query ? 0 : 1;
  return words.every((word) => ` ${name}`.includes(` ${word}`)) ? 2 : 3;
}

export class Picker {
  #options;
  #choices;
  #search;
  #help;
  #matches = [];
  #active = 0;
  #preset = [];

  constructor(element, labels, options = {}) {
    this.#options = { multiple: false, reserved: "", ...options };
    const keys = assignKeys(labels.map(({ name }) => name), this.#options.reserved);
    this.#choices = labels.map((label, index) => this.#choice(label, keys[index]));
    this.#help = make("p", { className: "picker-help" });
    const grid = make("div", { className: "picker-grid" }, ...this.#choices.map(({ button }) => button));
    grid.setAttribute("role", "group");
    grid.setAttribute("aria-label", "Labels");
    element.classList.add("picker");
    element.dataset.size = labels.length < FIND_FROM ? "few" : keys[0] ? "many" : "crowd";
    element.replaceChildren(...(labels.length >= FIND_FROM ? [this.#finder()] : []), grid, this.#help);
  }

  get selected() {
    return this.#choices.filter(({ button }) => button.getAttribute("aria-pressed") === "true").map(({ name }) => name);
  }

  set selected(names) {
    this.tick(names);
    this.#preset = this.selected;
  }

  // The person's ticks differ from the selection that was set for them.
  get changed() {
    return JSON.stringify(this.selected) !== JSON.stringify(this.#preset);
  }

  tick(names) {
    for (const { name, button } of this.#choices) button.setAttribute("aria-pressed", names.includes(name));
  }

  revert() {
    this.tick(this.#preset);
  }

  set multiple(multiple) {
    this.#options.multiple = multiple;
  }

  find() {
    this.#search?.focus();
  }

  // True if the key was one of the picker's. A held key does not repeat, or it would answer item after item.
  handleKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || isTyping(event)) return false;
    // The position stands in for digits that need Shift, and for letters on keyboards with another alphabet.
    const position = event.code?.match(/^(?:Digit|Key)(.)$/)?.[1].toLowerCase();
    const key = /^[ -~]$/.test(event.key) ? event.key.toLowerCase() : event.key.length === 1 && position;
    if (!this.#choices[0]?.key && /^[\p{L}\p{N}]$/u.test(event.key) && !this.#options.reserved.includes(key)) {
      this.find(); // the letter itself then lands in the box
      return true;
    }
    const choice = key && this.#choices.find((each) => each.key === key);
    if (!choice && !(event.key === "/" && this.#search)) return false;
    event.preventDefault();
    if (!choice) this.find();
    else if (!event.repeat) this.#pick(choice);
    return true;
  }

  #choice(label, key) {
    const button = make("button", { type: "button", className: "picker-label" });
    const choice = { ...label, key, button, plain: plain(label.name) };
    if (key) {
      button.append(make("kbd", { textContent: key, ariaHidden: "true" }));
      button.setAttribute("aria-keyshortcuts", key);
    }
    button.append(make("span", { textContent: label.name.replaceAll("_", "_\u200b"), dir: "auto" }));
    button.setAttribute("aria-label", label.name);
    button.setAttribute("aria-pressed", false);
    if (label.description) button.setAttribute("aria-description", label.description);
    button.addEventListener("click", (event) => {
      // After a tap or a click, Enter should save rather than press this label again.
      if (event.detail) button.blur();
      // The second half of a double click would land on the next item.
      if (event.detail < 2 || this.#options.multiple) this.#pick(choice);
    });
    for (const name of ["pointerenter", "focus"]) button.addEventListener(name, () => this.#explain(choice));
    return choice;
  }

  #explain({ name, description }) {
    this.#help.replaceChildren(...(description ? [make("strong", { textContent: name }), ` ${description}`] : []));
  }

  #pick(choice) {
    const others = this.selected.filter((name) => name !== choice.name);
    const untick = this.selected.includes(choice.name);
    this.tick(this.#options.multiple ? (untick ? others : [...others, choice.name]) : [choice.name]);
    this.#explain(choice);
    if (this.#search?.value) this.#filter("");
    this.#options.onChange?.(this.selected);
    if (!this.#options.multiple) this.#options.onPick?.(this.selected);
  }

  #finder() {
    const placeholder = this.#choices[0].key ? "Find a label: press / and type" : "Type to find a label";
    this.#search = make("input", { type: "search", placeholder, autocomplete: "off", ariaLabel: "Find a label" });
    this.#search.addEventListener("input", () => this.#filter(this.#search.value));
    this.#search.addEventListener("keydown", (event) => this.#searchKey(event));
    this.found = make("span", { className: "picker-found", role: "status" });
    return make("div", { className: "picker-find" }, this.#search, this.found);
  }

  #searchKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (event.key === "Escape") {
      this.#filter("");
      this.#search.blur();
    } else if (step && this.#matches.length) {
      this.#highlight((this.#active + step + this.#matches.length) % this.#matches.length);
    } else if (event.key === "Enter" && this.#search.value.trim()) {
      if (this.#matches.length) this.#pick(this.#matches[this.#active]);
      // With a key for every label, the keys should work again at once. Otherwise the next item needs the box too.
      if (!this.#search.value && this.#choices[0].key) this.#search.blur();
    } else return;
    event.preventDefault();
    event.stopPropagation();
  }

  #filter(text) {
    this.#search.value = text;
    const query = plain(text).trim();
    for (const choice of this.#choices) {
      choice.closeness = query ? closeness(choice.plain, query) : 0;
      choice.button.hidden = choice.closeness === Infinity;
    }
    const visible = this.#choices.filter(({ button }) => !button.hidden);
    this.#matches = query ? visible.sort((one, other) => one.closeness - other.closeness) : [];
    this.#highlight(0);
    const detail = { text: text.trim(), matches: this.#matches.length };
    this.#search.dispatchEvent(new CustomEvent("picker-search", { bubbles: true, detail }));
  }

  #highlight(index) {
    this.#active = index;
    const match = this.#matches[index];
    for (const choice of this.#choices) choice.button.classList.toggle("active", choice === match);
    this.found.textContent = match ? `Enter picks ${match.name}` : this.#search.value.trim() ? "No label matches" : "";
  }
}
