// Sends a chosen or dropped file, or a whole folder, at once and with a progress bar.

import { OFFLINE, csrfToken, refusalMessage, sending } from "../seal/client.js";

const form = document.querySelector("form.dropzone");
const [bar, status, problem] = ["progress", ".upload-status", ".upload-problem"].map((part) => form.querySelector(part));
const MOST_FILES = 20000;

function stop(message) {
  form.classList.remove("busy");
  for (const picker of form.querySelectorAll("[type=file]")) picker.value = "";
  bar.hidden = true;
  status.textContent = "";
  problem.textContent = message;
  problem.hidden = !message;
}

// Enter in a field would send the form with no file.
form.addEventListener("submit", (event) => event.preventDefault());

/** `files` are [path, File] pairs. */
function send(files) {
  if (!files.length || form.classList.contains("busy")) return;
  const limit = Number(form.dataset.maxBytes);
  if (files.reduce((total, [, file]) => total + file.size, 0) > limit) {
    return stop(`That is over ${limit / 2 ** 30} GB. Compress it with gzip, or split it.`);
  }
  if (files.length >= MOST_FILES) return stop("That is too many files to send one by one. Zip the folder, and send that.");
  const body = new FormData();
  if (form.elements.sampled?.checked) body.append("sampled", "on");
  if (form.elements.name) body.append("name", form.elements.name.value);
  for (const [path, file] of files) {
    body.append("file", file);
    body.append("path", path);
  }
  const request = new XMLHttpRequest();
  request.open("POST", form.action);
  request.setRequestHeader("X-CSRFToken", csrfToken());
  const { key, answered } = sending(JSON.stringify([...body.getAll("path"), body.has("sampled"), body.get("name")]));
  request.setRequestHeader("Idempotency-Key", key);
  request.setRequestHeader("Accept", "application/json");
  request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  request.upload.onload = () => {
    bar.removeAttribute("value");
    status.textContent = "Reading it…";
  };
  request.onerror = () => stop(OFFLINE);
  request.onload = () => {
    answered();
    const arrived = request.status === 200 && request.getResponseHeader("Content-Type") === "application/json";
    // Any other success is a redirect, to the sign-in page or back here with a message.
    if (request.status === 200) location.assign(arrived ? JSON.parse(request.responseText).url : request.responseURL);
    else stop(refusalMessage(request.status, request.responseText));
  };
  form.classList.add("busy");
  problem.hidden = true;
  bar.hidden = false;
  bar.value = 0;
  status.textContent = `Sending ${files.length === 1 ? files[0][1].name : `${files.length.toLocaleString()} files`}…`;
  request.send(body);
}

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath, await new Promise((resolve, reject) => entry.file(resolve, reject))]];
  const reader = entry.createReader();
  const found = [];
  // A folder gives its entries a hundred at a time.
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const inner of await Promise.all(some.map(filesIn))) found.push(...inner);
  }
  return found;
}

const named = (files) => [...files].map((file) => [file.webkitRelativePath || file.name, file]);
const holdsFiles = ({ dataTransfer }) => dataTransfer.types.includes("Files");

form.addEventListener("change", ({ target }) => target.files && send(named(target.files)));
addEventListener("pageshow", () => stop(""));
addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || form.classList.remove("over"));
addEventListener("dragover", (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  form.classList.add("over");
});
addEventListener("drop", async (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  form.classList.remove("over");
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
  if (!entries.some((entry) => entry?.isDirectory)) return send(named(event.dataTransfer.files));
  try {
    send((await Promise.all(entries.filter(Boolean).map(filesIn))).flat());
  } catch {
    stop("That folder cannot be read. Zip it, and drop the zip file here.");
  }
});
