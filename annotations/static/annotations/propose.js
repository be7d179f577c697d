// Proposing a label for the item in hand. The name travels with the answer, so it waits in the outbox and is undone with it.

import { picker } from "./label.js";
import { isTyping, make } from "./picker.js";
import { answer, config, current, part, say } from "./screen.js";

const [dialog, box, earlier] = ["proposing", "proposal", "proposals"].map(part);
// As `name_key` in queries/proposals.py.
const key = (name) => name.normalize("NFKC").toLowerCase().replace(/_|\b-\b/g, " ").trim().split(/\s+/).join(" ");
let task;
// What the search for a label last found nothing for.
let unfound = "";

function open() {
  if (part("desk").hidden) return;
  task = current().task;
  part("proposing-for").textContent = current().text;
  box.value = unfound;
  dialog.showModal();
  box.select();
}

dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  dialog.close();
  // Or Enter would open it again on the next item.
  part("propose").blur();
  if (current()?.task !== task) return say("That item was answered in another tab, so nothing was proposed.");
  const name = box.value.trim();
  const ticked = config.multiple ? picker.selected : [];
  const { labels } = config.labelList;
  const isAlike = (label) => [label.name, ...(label.formerly ?? [])].some((each) => key(each) === key(name));
  const known = labels.find((label) => label.name === name) ?? labels.find(isAlike);
  picker.clearSearch();
  if (known) return answer({ labels: [...new Set([...ticked, known.name])] });
  answer({ labels: ticked, proposal: name });
  say(`Last: proposed “${name}”`);
  if (![...earlier.options].some(({ value }) => value === name)) earlier.prepend(make("option", { value: name }));
});

part("propose").addEventListener("click", open);
document.addEventListener("picker-search", ({ detail }) => (unfound = detail.matches ? "" : detail.text.trim()));
document.addEventListener("keydown", (event) => {
  if (event.key !== "+" || event.ctrlKey || event.metaKey || document.querySelector("dialog[open]")) return;
  // In the search box, it is a key only where it cannot be part of a label's name.
  const isFree = event.target.type === "search" && (unfound || !event.target.value);
  if (!part("shortcuts").checked || (isTyping(event) && !isFree)) return;
  event.preventDefault();
  open();
});
