// The grid's items, each with a checkbox. The arrow keys move among them as they lie on the screen.

import { make } from "./picker.js";

const LONG_TEXT = 400;

export class Tiles {
  #element;
  #boxes = [];
  // For each item that has labels already, the chip that names them.
  #chips = new Map();

  constructor(element, onChange) {
    this.#element = element;
    element.addEventListener("change", onChange);
  }

  show(items) {
    const hadFocus = this.#element.contains(document.activeElement);
    this.#boxes = items.map(({ task, ticked }) => make("input", { type: "checkbox", value: task, checked: ticked }));
    const line = (text) => make("span", { className: "user-text", dir: "auto", textContent: text });
    const chip = (given) => make("span", { className: "chip" }, "Has ", make("bdi", {}, given.join(", ")));
    this.#chips = new Map(items.filter(({ given }) => given?.length).map((item) => [item, chip(item.given)]));
    const tile = (item, index) => {
      const lines = [item.text, item.text_pair].filter(Boolean).map(line);
      return make("label", { className: "tile" }, this.#boxes[index], make("span", {}, ...lines, this.#chips.get(item) ?? ""));
    };
    this.#element.replaceChildren(...items.map(tile));
    this.#element.classList.toggle("long", items.some(({ text, text_pair }) => (text + text_pair).length > LONG_TEXT));
    if (hadFocus) this.#boxes[0]?.focus({ preventScroll: true });
  }

  // Shows which items would change if they were confirmed with these labels.
  markOtherThan(labels) {
    for (const [{ given }, chip] of this.#chips) {
      chip.hidden = given.length === labels?.length && given.every((name) => labels.includes(name));
    }
  }

  get ticked() {
    return this.#boxes.filter((box) => box.checked).map((box) => Number(box.value));
  }

  tickAll(ticked) {
    for (const box of this.#boxes) box.checked = ticked;
  }

  // True if the key was an arrow.
  move(key) {
    const columns = getComputedStyle(this.#element).gridTemplateColumns.split(" ").length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
    if (!step) return false;
    const at = this.#boxes.indexOf(document.activeElement);
    this.#boxes[at < 0 ? 0 : at + step]?.focus();
    return true;
  }
}
