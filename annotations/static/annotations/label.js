// The labelling screen: turns ticked labels into answers.

import { Picker, make } from "./picker.js";
import { answer, button, commit, config, current, part, say, start } from "./screen.js";

const inWords = ({ labels }) => labels?.join(", ") || "none of these";
export const picker = new Picker(part("picker"), [], {
  multiple: config.multiple,
  onPick: (labels) => answer({ labels }),
  onChange: (labels) => say(config.multiple ? labels.join(", ") : ""),
});

const ticked = () => picker.selected.length > 0 && { labels: picker.selected };

function save() {
  const item = current();
  if (ticked()) answer(ticked());
  else if (item?.kind === "skip") commit({ kind: "skip" });
  else if (item?.kind === "answer" && !item.labels.length) answer({ labels: [] });
  else if (item) say("Pick a label first, or choose None of these.");
}

function show(item) {
  picker.suggest(item.likely ?? [], item.blind ? "Blind item: no suggestions for this one." : "No suggestions yet.");
  const hints = [
    item.suggested && `The model says: ${inWords({ labels: item.suggested })}`,
    item.others?.length && `Others said: ${item.others.map((labels) => inWords({ labels })).join(" · ")}`,
  ];
  part("hints").replaceChildren(...hints.filter(Boolean).map((hint) => make("p", { textContent: hint })));
}

function render(item, earlier) {
  button("save").hidden = !config.multiple && !earlier;
}

const actions = { save, none: () => answer({ labels: [] }) };
const handleKey = (event) => picker.handleKey(event);
start({ picker, actions, inWords, show, relabelled: show, render, ticked, handleKey });
