// What every page's script needs: calling the server, and telling the person what happened.

export function csrfToken() {
  return document.querySelector('meta[name="csrf-token"]').content;
}

const DOUBLE_CLICK_MS = 1000;
let latest = {};

/**
 * The Idempotency-Key of a POST, with `answered()` to call when its reply comes. The same `content` twice in a row keeps
 * its key until just after a reply, so a double-click or a retry counts once, and a later click counts again.
 */
export function sending(content) {
  if (latest.content !== content || performance.now() > latest.until) {
    latest = { content, key: crypto.getRandomValues(new Uint32Array(4)).join("-"), until: Infinity };
  }
  const sent = latest;
  return { key: sent.key, answered: () => (sent.until = performance.now() + DOUBLE_CLICK_MS) };
}

/** A modal dialog covers the page's notices, so an error goes inside it, and stays until the dialog closes. */
function showInDialog(dialog, notice) {
  dialog.querySelector(".dialog-error")?.remove();
  notice.classList.add("dialog-error");
  notice.setAttribute("role", "alert");
  dialog.prepend(notice);
  notice.scrollIntoView({ block: "nearest" });
  dialog.addEventListener("close", () => notice.remove(), { once: true });
}

export function toast(message, tone = "") {
  const notice = Object.assign(document.createElement("div"), { className: `notice ${tone}`, textContent: message });
  const dialog = document.querySelector("dialog:modal");
  if (dialog && tone === "bad") return showInDialog(dialog, notice);
  document.querySelector(".toasts").replaceChildren(notice);
  setTimeout(() => notice.remove(), tone === "bad" ? 10000 : 3000);
}

export const OFFLINE = "The server cannot be reached. Check your connection and try again.";

/** The sentence in a refusal's body. */
export function refusalMessage(status, body) {
  try {
    const parsed = JSON.parse(body);
    return parsed.detail ?? Object.entries(parsed).map(([field, why]) => `${field}: ${why}`).join(" ");
  } catch {
    return `The server answered ${status}. Reload the page and try again.`;
  }
}

/** Send JSON and return the answer, or null for 204. A failure throws an Error with `status` (0 when offline). */
export async function request(method, url, data, options = {}) {
  const headers = { "Content-Type": "application/json", "X-CSRFToken": csrfToken() };
  const sent = method === "POST" ? sending(JSON.stringify([url, data])) : null;
  if (sent) headers["Idempotency-Key"] = sent.key;
  let response, body;
  try {
    response = await fetch(url, { method, headers, body: data === undefined ? data : JSON.stringify(data), ...options });
    body = await response.text();
    sent?.answered();
  } catch {
    throw Object.assign(new Error(OFFLINE), { status: 0 });
  }
  if (!response.ok) throw Object.assign(new Error(refusalMessage(response.status, body)), { status: response.status });
  return body ? JSON.parse(body) : null;
}
