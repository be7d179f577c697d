// One tab's calls to the server. Each says whom it is for, since someone else may sign in while the tab is open.

const TIMEOUT_MS = 30000;
// The server understood and said no, so sending it again would not help.
const REFUSED = [400, 403, 404, 409];
const SOMEONE_ELSE = 412;

// `crypto.randomUUID` is missing on a site that is served over plain http.
export const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export class Connection {
  #person;
  #tab = newId();
  // The name of whoever has signed in in place of the tab's own person.
  stranger = "";

  constructor(person) {
    this.#person = person;
  }

  // Gives a `reply` if it worked, a `refusal` with its `message` if it never will, or else an `error` that may pass.
  async post(url, body) {
    let response, reply;
    try {
      response = await this.#fetch(url, { method: "POST", body: JSON.stringify({ ...body, tab: this.#tab }) });
      reply = await response.json();
    } catch {
      return { error: response ? `The server answered ${response.status}.` : "The server cannot be reached." };
    }
    if (response.status === SOMEONE_ELSE && reply.signed_in) {
      this.stranger = reply.signed_in;
      return { error: `${this.stranger} is signed in.` };
    }
    if (response.status === 401 || (response.status === 403 && reply.detail?.startsWith("CSRF"))) {
      return { error: `You are signed out. Sign in again as ${this.#person.name} in another tab.` };
    }
    if (!response.ok && !REFUSED.includes(response.status)) return { error: "The server is busy." };
    this.stranger = "";
    if (response.ok) return { reply };
    return { refusal: { message: reply.detail ?? Object.values(reply).flat().join(" "), stored: reply.stored } };
  }

  // Says that the tab is closing. If the browser brings the page back, it counts as a new tab.
  leave(url) {
    this.#fetch(`${url}?tab=${this.#tab}`, { method: "DELETE", keepalive: true }).catch(() => {});
    this.#tab = newId();
  }

  #fetch(url, options) {
    // Signing in changes the token, so it is read each time.
    const token = document.cookie.match(/(?:^|; )seal_csrf=([^;]+)/)?.[1] ?? "";
    const headers = { "Content-Type": "application/json", "X-CSRFToken": token, "Seal-Person": this.#person.id };
    return fetch(url, { headers, signal: AbortSignal.timeout(TIMEOUT_MS), ...options });
  }
}
