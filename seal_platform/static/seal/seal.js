// Behaviour that templates ask for with data attributes, since the Content-Security-Policy allows no inline script.

import { OFFLINE, csrfToken, refusalMessage, sending, toast } from "./client.js";

const on = (type, listener, options) => document.addEventListener(type, listener, options);

on("htmx:configRequest", ({ detail }) => (detail.headers["X-CSRFToken"] = csrfToken()));
on("htmx:beforeSend", ({ detail: { xhr, requestConfig } }) => {
  if (requestConfig.verb !== "post") return;
  const { key, answered } = sending(JSON.stringify([requestConfig.path, [...requestConfig.formData]]));
  xhr.setRequestHeader("Idempotency-Key", key);
  xhr.addEventListener("load", answered);
});
on("htmx:responseError", ({ detail }) => toast(refusalMessage(detail.xhr.status, detail.xhr.responseText), "bad"));
on("htmx:sendError", () => toast(OFFLINE, "bad"));

// A poll reloads the page when its job has ended. That would cancel a link, a form or a reload that is on its way, or
// close a dialog, so it is then left to a later poll. A download also counts as leaving, though the page stays.
const LEAVING_MS = 10000;
let leavingUntil = 0;
addEventListener("beforeunload", () => (leavingUntil = performance.now() + LEAVING_MS));
// Back can show the page again just as it was left.
addEventListener("pageshow", ({ persisted }) => persisted && (leavingUntil = 0));
on("htmx:beforeOnLoad", (event) => {
  const { xhr, requestConfig } = event.detail;
  if (requestConfig.verb !== "get" || !xhr.getResponseHeader("HX-Refresh")) return;
  if (performance.now() < leavingUntil || document.querySelector("dialog:modal")) event.preventDefault();
});

// data-confirm="Question?" on a form or its button.
on("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);

// A closed menu reports a change at each arrow key or letter, on the way to the option that the person wants.
let stepping = null;
let unsent = null;

function noteStep({ target, key }) {
  if (!target.matches?.("select") || ["Enter", "Tab", "Escape"].includes(key)) return;
  stepping = target;
  setTimeout(() => (stepping = null));
}
on("keydown", noteStep);
on("keypress", noteStep);

function sendUnsent({ target }) {
  if (target !== unsent) return;
  unsent = null;
  const drawnWith = target.querySelector("[selected]") ?? target.options[0];
  if (!drawnWith.selected) target.form.requestSubmit();
}
on("keydown", (event) => event.key === "Enter" && sendUnsent(event));
on("focusout", sendUnsent);

// data-autosubmit on a control, or on a form for all its controls. A menu that is stepped through by keyboard waits
// for Enter, or for focus to leave. One whose options have data-confirm="Question?" asks instead.
on("change", ({ target }) => {
  if (!target.closest("[data-autosubmit]") || target.type === "search") return;
  const question = target.selectedOptions?.[0]?.dataset.confirm;
  unsent = !question && target === stepping ? target : null;
  if (question && !confirm(question)) target.form.reset();
  else if (!unsent) target.form?.requestSubmit();
});

async function copy(source) {
  try {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    toast("Copied.", "good");
  } catch {
    // The clipboard is closed to pages that are not on HTTPS or localhost.
    source.select ? source.select() : getSelection().selectAllChildren(source);
    toast("Selected. Press Ctrl+C to copy.");
  }
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = menu.contains(except);
}

// data-copy="id" and data-open="dialog id" on a button; data-close on a button inside a dialog.
on("click", ({ target }) => {
  const button = target.closest("[data-copy], [data-open], [data-close]");
  closeMenus(button ? null : target);
  if (!button) return;
  if (button.dataset.copy) copy(document.getElementById(button.dataset.copy));
  else if (button.dataset.open) document.getElementById(button.dataset.open)?.showModal();
  else button.closest("dialog")?.close();
});

on("keydown", ({ key }) => key === "Escape" && closeMenus(null));

// A menu that would run off the screen is moved back onto it. On a phone, neither side of its button may have room.
const MENU_MARGIN = 12;
on("toggle", ({ target }) => {
  if (!target.matches("details.menu[open]")) return;
  const items = target.querySelector(".menu-items");
  items.style.translate = "";
  const { left, right } = items.getBoundingClientRect();
  const roomOnRight = document.documentElement.clientWidth - MENU_MARGIN - right;
  items.style.translate = `${Math.max(MENU_MARGIN - left, Math.min(0, roomOnRight))}px`;
}, true);
