// A searchable list of the project's labels, which opens beside a button.

const dialog = document.getElementById("chooser");
const search = dialog?.querySelector("input");
const list = dialog?.querySelector("[role=listbox]");
const offered = [...(list?.children ?? [])];
const several = dialog?.dataset.mode !== "single";
const MARGIN = 8;

let options = [];
let shown = [];
let active = null;
let predicted = [];
let onChoice = () => {};

const fold = (text) => text.toLowerCase().replace(/[\s_-]+/g, " ").trim();
const isTicked = (option) => option.getAttribute("aria-selected") === "true";

function activate(option) {
  active?.classList.remove("active");
  active = option;
  option?.classList.add("active");
  option?.scrollIntoView({ block: "nearest" });
  option ? search.setAttribute("aria-activedescendant", option.id) : search.removeAttribute("aria-activedescendant");
}

/** Lower is a better match, and -1 is none. */
function rank(option, typed) {
  if (!typed) return isTicked(option) ? 0 : predicted.includes(option.dataset.label) ? 1 : 2;
  const name = fold(option.textContent);
  const holdsAll = (text) => typed.split(" ").every((word) => text.includes(word));
  const matches = [name === typed, name.startsWith(typed), holdsAll(name), holdsAll(`${name} ${fold(option.title)}`)];
  const place = matches.indexOf(true);
  return place >= 0 && option.dataset.status ? matches.length : place;
}

function filter() {
  const typed = fold(search.value);
  const ranks = new Map(options.map((option) => [option, rank(option, typed)]));
  shown = options.filter((option) => ranks.get(option) >= 0).sort((a, b) => ranks.get(a) - ranks.get(b));
  list.replaceChildren(...shown);
  list.hidden = !shown.length;
  dialog.querySelector("[data-no-match]").hidden = shown.length > 0;
  activate(shown[0]);
}

function finish(status, labels) {
  dialog.close();
  onChoice({ status, labels });
}

function save() {
  const labels = options.filter(isTicked).map((option) => option.dataset.label);
  // Where one label is enough, "none" takes a row out of the scores, so it must be chosen outright.
  if (labels.length || dialog.dataset.mode === "multi") finish("labelled", labels);
}

function pick(option) {
  const { label, status } = option.dataset;
  if (status) return status === "none" ? finish("labelled", []) : finish(status, null);
  if (!several) return finish("labelled", [label]);
  option.setAttribute("aria-selected", !isTicked(option));
  activate(option);
  search.select();
}

function placeBeside(button) {
  const [from, own] = [button.getBoundingClientRect(), dialog.getBoundingClientRect()];
  const within = (wanted, room) => `${Math.max(MARGIN, Math.min(wanted, room - MARGIN))}px`;
  dialog.style.left = within(from.left, document.documentElement.clientWidth - own.width);
  const fitsBelow = from.bottom + own.height + MARGIN <= innerHeight;
  dialog.style.top = within(fitsBelow ? from.bottom + 4 : from.top - own.height - 4, innerHeight - own.height);
}

/** For a label that the row has and the list lacks, since it is retired or is newer than the page. */
function optionFor(label, place) {
  const option = Object.assign(document.createElement("li"), { id: `label-own-${place}`, dir: "auto", textContent: label });
  option.setAttribute("role", "option");
  option.dataset.label = label;
  return option;
}

/** `chosen` gets {status, labels}, unless the person leaves. `start` may hold `labels`, `predicted` and `typed`. */
export function choose(button, start, chosen) {
  onChoice = chosen;
  predicted = start.predicted ?? [];
  const unlisted = (start.labels ?? []).filter((label) => !offered.some((option) => option.dataset.label === label));
  options = [...unlisted.map(optionFor), ...offered];
  for (const option of options) {
    option.setAttribute("aria-selected", start.labels?.includes(option.dataset.label) ?? false);
    option.classList.toggle("predicted", predicted.includes(option.dataset.label));
  }
  search.value = "";
  dialog.showModal();
  // Placed at its full height, which it regains when the search is cleared.
  filter();
  placeBeside(button);
  search.value = start.typed ?? "";
  filter();
}

search?.addEventListener("input", filter);
search?.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing || (!step && event.key !== "Enter")) return;
  event.preventDefault();
  if (step) activate(shown.at((shown.indexOf(active) + step) % shown.length));
  else if (several && (event.ctrlKey || event.metaKey)) save();
  else if (active) pick(active);
});
// The search keeps the focus.
list?.addEventListener("mousedown", (event) => event.preventDefault());
dialog?.addEventListener("click", ({ target }) => {
  const option = target.closest("[role=option]");
  if (option) pick(option);
  else if (target.closest("[data-save]")) save();
  else if (target === dialog) dialog.close();
});
