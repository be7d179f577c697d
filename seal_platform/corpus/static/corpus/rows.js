// The Data tab's table: ticking rows, deciding them together, and changing one label in place.

import { OFFLINE, request, toast } from "../seal/client.js";
import { choose } from "./chooser.js";

const on = (type, listener) => document.addEventListener(type, listener);
const part = (selector) => document.querySelector(`#rows ${selector}`);
const ticks = () => [...document.querySelectorAll("#rows [name=row]")];
const rowsOf = (item) => [...document.querySelectorAll(`#rows tr[data-item="${item}"]`)];

// "Wrong" and two of the orders need a run, so the controls follow each other.
const filters = document.getElementById("filters");
filters.addEventListener("input", ({ target }) => {
  const { run, wrong, sort } = filters.elements;
  if (target === wrong && wrong.checked && !run.value) run.selectedIndex = 1;
  if (target !== run || run.value) return;
  wrong.checked = false;
  if (/prediction|confidence/.test(sort.value)) sort.value = "";
});

/** With `all`, the ticks stand for the rows on every page. */
function showTicks(all = false) {
  const form = part("#chosen");
  if (!form?.elements.all) return;
  const here = ticks().filter((tick) => tick.checked).length;
  const count = all ? Number(form.dataset.count) : here;
  form.elements.all.value = all ? "1" : "";
  form.toggleAttribute("data-has-ticks", count > 0);
  part("[data-ticked]").textContent = `${all ? "All " : ""}${count.toLocaleString("en")} ticked`;
  part("[data-tick-all]")?.toggleAttribute("hidden", all);
  const whole = here === ticks().length;
  Object.assign(part("[data-tick-page]"), { checked: whole, indeterminate: here > 0 && !whole });
}

function tickPage(checked, all = false) {
  for (const tick of ticks()) tick.checked = checked;
  showTicks(all);
}

let lastTicked = null;

function tickRow(tick, toLast) {
  const ends = [lastTicked, tick].map((each) => ticks().indexOf(each));
  if (toLast && ends[0] >= 0) {
    for (const each of ticks().slice(Math.min(...ends), Math.max(...ends) + 1)) each.checked = tick.checked;
  }
  lastTicked = tick;
  showTicks();
}

async function tickAll() {
  // A label that was edited in place may have changed which rows match.
  if (part("[data-edited]")) await htmx.ajax("GET", location.href, { target: "#rows", swap: "outerHTML" });
  tickPage(true, true);
  part("[data-set-label]")?.focus();
}

function setLabel(button) {
  choose(button, {}, ({ status, labels }) => {
    const fields = [["status", labels?.length === 0 ? "none" : status], ...(labels ?? []).map((name) => ["labels", name])];
    const added = fields.map(([name, value]) => Object.assign(document.createElement("input"), { type: "hidden", name, value }));
    const sender = Object.assign(document.createElement("button"), { hidden: true, formAction: button.dataset.setLabel });
    button.form.append(...added, sender);
    sender.click();
    for (const each of [...added, sender]) each.remove();
  });
}

/** Draw an item's rows afresh. They stay where they are, even if they no longer match, and keep their ticks and focus. */
async function redraw(item) {
  if (!rowsOf(item).length) return;
  const numbers = rowsOf(item).map((row) => `&row=${row.dataset.row}:0`).join("");
  const response = await fetch(part("table").dataset.rows + numbers).catch(() => null);
  if (!response?.ok || response.redirected) return toast(response ? "Reload the page to see this row." : OFFLINE, "bad");
  const fresh = Object.assign(document.createElement("template"), { innerHTML: await response.text() }).content;
  for (const row of rowsOf(item)) {
    const drawn = fresh.querySelector(`[data-row="${row.dataset.row}"]`);
    if (!drawn) continue;
    // The controls themselves stay, since the chooser gives the focus back to the very button that opened it.
    const [button, drawnButton] = [row, drawn].map((each) => each.querySelector(".label-edit"));
    button.replaceChildren(...drawnButton.childNodes);
    button.dataset.choice = drawnButton.dataset.choice;
    row.querySelector("[name=row]").value = drawn.querySelector("[name=row]").value;
    row.querySelector(".prediction")?.replaceWith(drawn.querySelector(".prediction"));
    Object.assign(row.dataset, { replaces: drawn.dataset.replaces, edited: "" });
  }
  showTicks();
}

// One at a time, so that a second edit of a row knows the decision that the first one made.
let saving = Promise.resolve();

function editLabel(button, typed = "") {
  const row = button.closest("tr");
  choose(button, { ...JSON.parse(button.dataset.choice), typed }, (choice) => {
    button.setAttribute("aria-busy", "true");
    saving = saving.then(async () => {
      const { item, replaces } = row.dataset;
      try {
        await request("POST", `/api/v1/items/${item}/decisions/`, { ...choice, replaces: Number(replaces) });
        await redraw(item);
      } catch (error) {
        toast(`Row ${row.dataset.row} was not changed. ${error.message}`, "bad");
        if (error.status === 409) await redraw(item);
      }
      button.removeAttribute("aria-busy");
    });
  });
}

on("click", ({ target, shiftKey }) => {
  const control = target.closest("#rows :is(button, input)");
  if (control?.matches("[name=row]")) tickRow(control, shiftKey);
  else if (control?.matches("[data-tick-page]")) tickPage(control.checked);
  else if (control?.matches("[data-tick-all]")) tickAll();
  else if (control?.matches("[data-set-label]")) setLabel(control);
  else if (control?.matches(".label-edit")) editLabel(control);
  else if (control?.matches("[data-untick]")) {
    tickPage(false);
    part("[data-tick-page]").focus();
  }
});

// The arrow keys move along a column of labels or ticks, and typing on a label starts to search.
on("keydown", (event) => {
  const { target, key } = event;
  const column = ["#rows .label-edit", "#rows [name=row]"].find((selector) => target.matches(selector));
  if (!column || event.ctrlKey || event.metaKey || event.altKey) return;
  const next = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[key];
  if (next) target.closest("tr")[next]?.querySelector(column).focus();
  else if (target.matches(".label-edit") && /^[\p{L}\p{N}]$/u.test(key)) editLabel(target, key);
  else return;
  event.preventDefault();
});

// Enter on a tick would press the form's first button, which decides the rows.
on("keydown", (event) => event.key === "Enter" && event.target.matches("#rows [type=checkbox]") && event.preventDefault());

// Going back to the page brings its ticks back.
addEventListener("pageshow", () => showTicks());
