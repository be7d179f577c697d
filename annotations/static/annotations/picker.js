// Every label at once, each with a key, and type-to-find for schemas that outgrow the keyboard.

const DIGITS = [..."1234567890"];
const LETTERS = [..."abcdefghijklmnopqrstuvwxyz"];
const SUGGESTION_KEYS = DIGITS.slice(0, 5);
const FIND_FROM = 11;

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const group = (ariaLabel, className, ...children) => make("div", { role: "group", ariaLabel, className }, ...children);

// A label's entry in the guidelines, if anything is said about it.
export function definition({ name, description = "", examples = [] }) {
  const quoted = examples.map((text) => make("p", { className: "muted", dir: "auto" }, `“${text}”`));
  const term = make("dt", {}, make("span", { className: "chip", dir: "auto" }, name));
  return description || examples.length ? [term, make("dd", { dir: "auto" }, description, ...quoted)] : [];
}

export function isTyping(event) {
  return event.target.matches?.("textarea, select, input:not([type=checkbox], [type=radio])") ?? false;
}

// Digits for a few labels. For more, a label's initial if it is free, then another of its letters, then any key.
// With more labels than keys, none has one: typing finds instead, and must not answer by accident.
// When the labels change under an open tab, each keeps the key that it `had`, and no key goes to another label.
function assignKeys(names, reserved, had, spent) {
  const free = new Set([...DIGITS, ...LETTERS].filter((key) => !reserved.includes(key)));
  if (names.length > free.size) return names.map(() => "");
  const keys = had.map((key) => (free.delete(key) ? key : ""));
  const canSpare = [...free].filter((key) => !spent.has(key)).length >= keys.filter((key) => !key).length;
  if (canSpare) for (const key of spent) free.delete(key);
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

// 0 is the best match: the whole name, its start, the start of its words, anywhere in it, and then the start of words
// in what is said about the label.
function closeness({ name, about }, query) {
  const words = query.split(/\s+/);
  if (!words.every((word) => name.includes(word))) {
    return words.every((word) => name.includes(word) || startsWord(about, word)) ? 4 : Infinity;
  }
  if (name.startsWith(query)) return name === query ? 0 : 1;
  return words.every((word) => ` ${name}`.includes(` ${word}`)) ? 2 : 3;
}

// Some scripts put no spaces between words, so only a Latin letter makes a match part of a longer word.
const startsWord = (text, word) => text.split(word).slice(0, -1).some((before) => !/[a-z]$/.test(before));

export class Picker {
  #element;
  #options;
  #choices = [];
  #search;
  #finder;
  #help = make("p", { className: "picker-help" });
  #matches = [];
  #active = 0;
  #preset = [];
  // The row of suggestions, where they have keys of their own, and the buttons in it.
  #row = null;
  #suggested = [];
  // Every key that a label has had, and the id of every name.
  #spent = new Set();
  #ids = new Map();

  constructor(element, labels, options = {}) {
    this.#element = element;
    this.#options = { multiple: false, reserved: "", ...options };
    this.#finder = this.#makeFinder();
    element.classList.add("picker");
    this.setLabels(labels);
  }

  // It can be called again: what is ticked or typed stays, and a renamed label is still known by its old name.
  setLabels(labels, suggestionKeys = false) {
    const [selected, wasTyping] = [this.selected, document.activeElement === this.#search];
    const idOf = ({ id, name }) => id ?? name;
    const had = labels.map((label) => this.#choices.find(({ id }) => id === idOf(label))?.key);
    const reserved = [...this.#options.reserved, ...(suggestionKeys ? SUGGESTION_KEYS : [])];
    const isFew = labels.length < FIND_FROM;
    // Someone who has been typing to find must not start answering with each letter because a label has gone.
    const goesOnTyping = this.#element.dataset.size === "crowd" && !isFew;
    const keys = goesOnTyping ? had.map(() => "") : assignKeys(labels.map(({ name }) => name), reserved, had, this.#spent);
    this.#choices = labels.map((label, index) => this.#choice({ ...label, id: idOf(label) }, keys[index], isFew));
    for (const { id, formerly = [] } of this.#choices) for (const name of formerly) this.#ids.set(name, id);
    for (const { id, name } of this.#choices) this.#ids.set(name, id);
    for (const key of keys) this.#spent.add(key);
    this.#row = suggestionKeys ? group("Suggestions", "picker-likely") : null;
    this.#search.placeholder = keys[0] ? "Find a label: press / and type" : "Type to find a label";
    this.#element.dataset.size = isFew ? "few" : keys[0] ? "many" : "crowd";
    this.#element.replaceChildren(...[this.#row, !isFew && this.#finder, this.#grid(isFew), this.#help].filter(Boolean));
    this.#suggested = [];
    this.#preset = this.#choices.filter(this.#isAmong(this.#preset)).map(({ name }) => name);
    this.tick(selected);
    if (this.#search.value) this.#filter(isFew ? "" : this.#search.value);
    if (wasTyping) this.find();
  }

  get names() {
    return this.#choices.map(({ name }) => name);
  }

  get hasSuggestionKeys() {
    return Boolean(this.#row);
  }

  // Puts these labels on the keys 1 to 5, or marks them where they stand if those keys belong to labels.
  suggest(names, whyNone) {
    const choices = names.map((name) => this.#choices.find(this.#isAmong([name])));
    if (!this.#row) {
      for (const choice of this.#choices) {
        const isSuggested = choices.includes(choice);
        choice.button.classList.toggle("suggested", isSuggested);
        choice.button.ariaDescription = [isSuggested && "Suggested.", choice.description].filter(Boolean).join(" ");
      }
      return;
    }
    // A label that has gone leaves a gap, so that the others keep their keys.
    this.#suggested = SUGGESTION_KEYS.map((key, index) => {
      const choice = choices[index];
      return choice ? { key, choice, button: this.#button(choice, key) } : { key, button: make("span") };
    });
    const shown = choices.some(Boolean) ? this.#suggested.map(({ button }) => button) : [make("p", {}, whyNone)];
    this.#row.replaceChildren(...shown);
    this.tick(this.selected);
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
    const isTicked = this.#isAmong(names);
    for (const choice of this.#choices) choice.button.setAttribute("aria-pressed", isTicked(choice));
    for (const { choice, button } of this.#suggested) if (choice) button.setAttribute("aria-pressed", isTicked(choice));
  }

  revert() {
    this.tick(this.#preset);
  }

  set multiple(multiple) {
    this.#options.multiple = multiple;
  }

  get isSearching() {
    return Boolean(this.#search.value);
  }

  clearSearch() {
    if (this.#search.value) this.#filter("");
    this.#search.blur();
  }

  find() {
    this.#search.focus();
  }

  // True if the key was one of the picker's. A held key does not repeat, or it would answer item after item.
  handleKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || (isTyping(event) && !this.#cannotStartSearch(event))) return false;
    // The position stands in for digits that need Shift, and for letters on keyboards with another alphabet.
    const position = event.code?.match(/^(?:Digit|Key)(.)$/)?.[1].toLowerCase();
    const key = /^[ -~]$/.test(event.key) ? event.key.toLowerCase() : event.key.length === 1 && position;
    if (this.#row && SUGGESTION_KEYS.includes(key)) {
      event.preventDefault();
      const { choice } = this.#suggested[key - 1] ?? {};
      if (choice && !event.repeat) this.#pick(choice);
      return true;
    }
    if (!this.#choices[0]?.key && /^[\p{L}\p{N}]$/u.test(event.key) && !this.#options.reserved.includes(key)) {
      this.find(); // the letter itself then lands in the box
      return true;
    }
    const choice = key && this.#choices.find((each) => each.key === key);
    if (!choice && !(event.key === "/" && this.#finder.isConnected)) return false;
    event.preventDefault();
    if (!choice) this.find();
    else if (!event.repeat) this.#pick(choice);
    return true;
  }

  // The box keeps the focus after a search is rubbed out. A suggestion's key works there, unless a name has that digit.
  #cannotStartSearch({ target, key }) {
    const isSuggestion = this.#row && SUGGESTION_KEYS.includes(key);
    return isSuggestion && target === this.#search && !target.value && !this.names.some((name) => name.includes(key));
  }

  #isAmong(names) {
    const ids = names.map((name) => this.#ids.get(name));
    return ({ id }) => ids.includes(id);
  }

  #choice(label, key, isFew) {
    const about = plain([label.group, label.description, ...(label.formerly ?? [])].join(" "));
    const choice = { ...label, key, words: { name: plain(label.name), about } };
    choice.button = this.#button(choice, key);
    if (isFew && label.group) choice.button.append(make("small", { dir: "auto" }, label.group));
    return choice;
  }

  // A few labels stay in the order of their digits. More are listed under their groups, with the loose ones last.
  #grid(isFew) {
    const grid = group("Labels", "picker-grid");
    const captions = new Set(this.#choices.map((choice) => !isFew && choice.group).filter(Boolean));
    const buttons = (isIn) => this.#choices.filter(isIn).map(({ button }) => button);
    const section = (caption, members) =>
      group(caption, "picker-group", make("p", { dir: "auto", ariaHidden: "true" }, caption), ...members);
    const loose = buttons((choice) => !captions.has(choice.group));
    grid.classList.toggle("grouped", captions.size > 0);
    for (const caption of captions) grid.append(section(caption, buttons((choice) => choice.group === caption)));
    grid.append(...(captions.size && loose.length ? [section("No group", loose)] : loose));
    return grid;
  }

  #button(label, key) {
    const button = make("button", { type: "button", className: "picker-label" });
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
      if (event.detail < 2 || this.#options.multiple) this.#pick(label);
    });
    for (const name of ["pointerenter", "focus"]) button.addEventListener(name, () => this.#explain(label));
    return button;
  }

  #explain({ name, description }) {
    this.#help.replaceChildren(...(description ? [make("strong", { textContent: name }), ` ${description}`] : []));
  }

  #pick(choice) {
    const others = this.selected.filter((name) => name !== choice.name);
    const untick = this.selected.includes(choice.name);
    this.tick(this.#options.multiple ? (untick ? others : [...others, choice.name]) : [choice.name]);
    this.#explain(choice);
    if (this.#search.value) this.#filter("");
    this.#options.onChange?.(this.selected);
    if (!this.#options.multiple) this.#options.onPick?.(this.selected);
  }

  #makeFinder() {
    this.#search = make("input", { type: "search", autocomplete: "off", ariaLabel: "Find a label" });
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
      // Where there are keys, they should work again at once. Otherwise the next item needs the box too.
      if (!this.#search.value && (this.#row || this.#choices[0].key)) this.#search.blur();
    } else return;
    event.preventDefault();
    event.stopPropagation();
  }

  #filter(text) {
    this.#search.value = text;
    const query = plain(text).trim();
    for (const choice of this.#choices) {
      choice.closeness = query ? closeness(choice.words, query) : 0;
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
    // A label that was found by its description would otherwise look like a mistake.
    const why = match?.closeness === 4 && match.description ? `: ${match.description}` : "";
    this.found.textContent = match ? `Enter picks ${match.name}${why}` : this.#search.value.trim() ? "No label matches" : "";
  }
}
