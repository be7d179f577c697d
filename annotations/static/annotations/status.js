// What the screen says about its work: how far along it is, what is saved, what is not, and why no item is there.

const part = (name) => document.getElementById(name);
const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
// The notice of each refused entry, by the entry's id.
const notices = new Map();

// A live region reads out whatever is written to it, changed or not.
function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Why there is no item to answer.
export function endingOf(desk) {
  if (desk.connection.stranger) return "stranger";
  if (desk.outbox.error || desk.loadError) return "stuck";
  if (desk.barred) return "barred";
  if (desk.loading) return "loading";
  if (desk.state !== "open") return desk.state;
  return desk.waiting ? "waiting" : desk.outbox.refused.length ? "refused" : "open";
}

function showEnding(desk, ending) {
  const { pending, refused } = desk.outbox;
  for (const panel of document.querySelectorAll("[data-ending]")) panel.hidden = panel.dataset.ending !== ending;
  for (const line of document.querySelectorAll("[data-if-saved]")) line.hidden = refused.length > 0;
  for (const name of document.querySelectorAll("[data-stranger]")) write(name, desk.connection.stranger);
  write(part("waiting-for"), desk.waiting === 1 ? "the last item" : `the last ${counted(desk.waiting, "item")}`);
  part("kept").hidden = !pending.length;
  write(part("kept-count"), `${counted(pending.length, "answer")} ${pending.length === 1 ? "waits" : "wait"}`);
}

function showProgress(desk, ending, most) {
  const total = ending === "open" ? desk.done : Math.max(most, desk.done + desk.held.length + desk.waiting);
  Object.assign(part("progress"), { max: total || 1, value: desk.done });
  part("count").textContent = `${desk.done.toLocaleString()} of ${total.toLocaleString()}`;
}

function showSaving(desk) {
  const { pending, refused, error, durable } = desk.outbox;
  const state = error || desk.refusedLast ? "failed" : pending.length ? "saving" : "saved";
  part("saving").textContent = { failed: "Not saved", saving: "Saving…", saved: "Saved" }[state];
  part("saving").dataset.state = state;
  part("except").hidden = !refused.length || state === "failed";
  part("except-count").textContent = refused.length;

  const fate = durable ? "Nothing is lost: it is kept here and sent again." : "Keep this tab open until it is sent.";
  const trouble = error ? `${counted(pending.length, "answer")} not saved yet. ${error} ${fate}` : desk.loadError;
  part("trouble").hidden = !trouble || Boolean(desk.connection.stranger);
  write(part("trouble-text"), trouble);
}

function refusalNotice(desk, entry, inWords) {
  const { item, change, refusal } = entry;
  const notice = part("refusal").content.firstElementChild.cloneNode(true);
  const what = change.kind === "withdrawn" ? "Your undo" : `Your answer (${inWords({ ...item, ...change })})`;
  const text = item.text.length > 80 ? `${item.text.slice(0, 80)}…` : item.text;
  const comment = change.comment ? ` Your comment was: “${change.comment}”` : "";
  notice.querySelector("p").textContent = `${what} to “${text}” was not saved. ${refusal.message}${comment}`;
  const [insist, discard] = notice.querySelectorAll("button");
  if (refusal.stored?.steps.length) insist.textContent = change.kind === "withdrawn" ? "Undo anyway" : "Save this instead";
  // The second half of a double click would land on the next notice.
  insist.addEventListener("click", (event) => event.detail < 2 && desk.insist(entry));
  discard.addEventListener("click", (event) => event.detail < 2 && desk.discard(entry));
  return notice;
}

function showRefusals(desk, inWords) {
  const { refused } = desk.outbox;
  for (const [id, notice] of notices) {
    if (!refused.some((entry) => entry.id === id) && notices.delete(id)) notice.remove();
  }
  for (const entry of refused.filter(({ id }) => !notices.has(id))) {
    notices.set(entry.id, part("refusals").appendChild(refusalNotice(desk, entry, inWords)));
  }
  part("refusals").hidden = Boolean(desk.connection.stranger);
}

// `ending` is blank while an item is on the screen, and `most` is how many items the person could reach at first.
export function showStatus(desk, { ending, most, inWords }) {
  showEnding(desk, ending);
  showProgress(desk, ending, most);
  showSaving(desk);
  showRefusals(desk, inWords);
}
