// The list of prompts to start from, which shows the one that the editor holds.

const editor = document.querySelector("[name=prompt]");
const list = document.getElementById("start-from");

function showHeld() {
  const held = [...list.options].find((option) => option.value.trim() === editor.value.trim());
  // An edit stays on the list, so that looking at another version does not lose it.
  if (!held) list.options[0].value = editor.value;
  list.options[0].hidden = !list.options[0].value;
  (held ?? list.options[0]).selected = true;
}

if (list) {
  showHeld();
  editor.addEventListener("input", showHeld);
  list.addEventListener("input", () => (editor.value = list.value));
}
