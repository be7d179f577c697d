// A text box for one template: it tints the slots, underlines a mistake, and completes a list's name after "{".

const SLOT = /\{\{|\}\}|\{[^{}]*\}/g;
const OPEN_SLOT = /(?<!\{)\{(?:(?:a|A|cap):)?([\p{L}\d_]*)(\.[\p{L}\d_]*)?$/u;
let boxes = 0;

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export class TemplateBox {
  /** `lists()` gives the word lists that can be named: [{name, sample, linked_forms}]. */
  constructor(label, value, lists) {
    this.lists = lists;
    this.input = element("textarea", { value, rows: 1, spellcheck: false, dir: "auto", maxLength: 5000 });
    this.mirror = element("div", { className: "mirror", dir: "auto", ariaHidden: "true" });
    this.menu = element("ul", { className: "completions", id: `completions-${++boxes}`, role: "listbox", hidden: true });
    this.problem = element("p", { className: "errorlist", id: `problem-${boxes}`, hidden: true });
    this.menu.ariaLabel = "Word lists";
    Object.assign(this.input, { ariaLabel: label, ariaAutoComplete: "list", placeholder: label });
    this.input.setAttribute("aria-controls", this.menu.id);
    this.input.setAttribute("aria-describedby", this.problem.id);
    const box = element("div", { className: "template-box" }, this.mirror, this.input, this.menu);
    this.element = element("div", { className: "template-part" }, box, this.problem);

    this.input.addEventListener("input", () => {
      this.point(null);
      this.offer();
    });
    this.input.addEventListener("keydown", (event) => this.steer(event));
    this.input.addEventListener("blur", () => this.show([]));
    this.input.addEventListener("click", () => this.show([]));
    this.point(null);
  }

  get value() {
    return this.input.value;
  }

  /** Show a mistake, {start, end, missing}, or none. The server counts code points. */
  point(mistake, problem = "") {
    const letters = [...this.value];
    const [start, end] = mistake ? [mistake.start, mistake.end] : [letters.length, letters.length];
    const wrong = element("span", { className: mistake?.missing ? "unfilled" : "mistake" }, letters.slice(start, end).join(""));
    // The last space makes a trailing line break take up its line.
    this.mirror.replaceChildren(...tinted(letters.slice(0, start).join("")), ...(mistake ? [wrong] : []), ...tinted(letters.slice(end).join("")), " ");
    this.input.ariaInvalid = String(Boolean(mistake && !mistake.missing));
    this.problem.className = mistake?.missing ? "help" : "errorlist";
    Object.assign(this.problem, { textContent: mistake ? problem : "", hidden: !mistake });
  }

  /** Put text in place of the selection, as typing would, so that Ctrl+Z takes it back. */
  insert(text, start = this.input.selectionStart, end = this.input.selectionEnd) {
    this.input.focus();
    this.input.setSelectionRange(start, end);
    if (!document.execCommand("insertText", false, text)) {
      this.input.setRangeText(text, start, end, "end");
      this.input.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }

  offer() {
    const open = OPEN_SLOT.exec(this.value.slice(0, this.input.selectionStart));
    if (!open) return this.show([]);
    const [, typed, form] = open;
    const lists = this.lists();
    const named = lists.find(({ name }) => name === typed) ?? lists.find(({ name }) => name === typed.replace(/\d+$/, ""));
    const options = form
      ? (named?.linked_forms ?? []).map((each) => ({ text: `${typed}.${each}`, hint: "" }))
      : lists.map(({ name, sample }) => ({ text: name, hint: sample.slice(0, 4).join(", ") }));
    this.typed = typed + (form ?? "");
    this.show(options.filter(({ text }) => text.startsWith(this.typed)).slice(0, 8));
  }

  show(options, active = 0) {
    Object.assign(this, { options, active });
    this.menu.hidden = !options.length;
    this.menu.replaceChildren(
      ...options.map(({ text, hint }, at) => {
        const option = element("li", { id: `${this.menu.id}-${at}`, role: "option", ariaSelected: String(at === active) });
        option.append(element("code", {}, `{${text}}`), element("span", { className: "help" }, hint));
        option.addEventListener("mousedown", (event) => {
          event.preventDefault();
          this.complete(text);
        });
        return option;
      }),
    );
    if (options.length) this.input.setAttribute("aria-activedescendant", `${this.menu.id}-${active}`);
    else this.input.removeAttribute("aria-activedescendant");
  }

  complete(text) {
    const at = this.input.selectionStart;
    const rest = /^[\p{L}\d_.]*\}/u.exec(this.value.slice(at))?.[0] ?? "";
    this.insert(`${text}}`, at - this.typed.length, at + rest.length);
  }

  steer(event) {
    if (this.menu.hidden || event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: this.options.length - 1 }[event.key];
    if (step !== undefined) this.show(this.options, (this.active + step) % this.options.length);
    else if (event.key === "Enter" || event.key === "Tab") this.complete(this.options[this.active].text);
    else if (event.key === "Escape") this.show([]);
    else return ["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key) && this.show([]);
    event.preventDefault();
  }
}

function tinted(text) {
  const pieces = [];
  let position = 0;
  for (const { 0: found, index } of text.matchAll(SLOT)) {
    if (found === "{{" || found === "}}") continue;
    pieces.push(text.slice(position, index), element("span", { className: "slot" }, found));
    position = index + found.length;
  }
  return [...pieces, text.slice(position)];
}
