// The live preview: cases at once, then the model's answers when its job is done.

import { request } from "../../seal/client.js";
import { element } from "./template.js";

const PAID_DELAY = 800;
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${Number(number) === 1 ? "" : "s"}`;
export const urlFor = (pattern, id) => pattern.replace("/0/", `/${id}/`);

/** What an editor's job gave, or null once it is no longer `wanted`. */
export async function outcomeOf(url, wanted = () => true) {
  for (let wait = 150; ; wait = Math.min(wait * 1.3, 1500)) {
    await pause(wait);
    if (!wanted()) return null;
    const job = await request("GET", url);
    if (job.error) throw new Error(job.error);
    if (job.no_worker) throw new Error("No worker is running, so no model can be asked. Start one with “seal worker”.");
    if (!job.active) return job;
  }
}

export class Preview {
  constructor(urls, onShown) {
    Object.assign(this, { urls, onShown, turn: 0 });
    for (const name of ["cases", "summary", "problem", "verdict"]) this[name] = document.getElementById(`preview-${name}`);
  }

  /** Show a draft once the person has stopped typing. An answer to an older draft is dropped. */
  async update(readDraft, model, delay = 200) {
    const turn = ++this.turn;
    const wanted = () => turn === this.turn;
    await pause(delay);
    if (!wanted()) return;
    const draft = readDraft();
    if (model.endpoint && delay) {
      // Calls may cost money, so the cases are shown first, and the endpoint is asked after a longer pause.
      if (!(await this.fetchCases(draft, {}, wanted))) return;
      await pause(PAID_DELAY);
      if (!wanted()) return;
    }
    const shown = await this.fetchCases(draft, model, wanted);
    if (!shown) return;
    if (shown.model_problem) this.say("warn", shown.model_problem);
    else if (shown.job) await this.awaitAnswers(shown.job, wanted);
    else if (!shown.problem) this.say("", "Name a model to see its answers as you type.");
  }

  /** Show a draft's cases, and return what the server said of them, unless that is no longer `wanted`. */
  async fetchCases(draft, model, wanted) {
    let shown;
    try {
      shown = await request("POST", this.urls.preview, { ...draft, ...model });
    } catch (error) {
      if (wanted()) this.show({ problem: error.message }, draft);
      return null;
    }
    if (!wanted()) return null;
    this.show(shown, draft);
    this.onShown(shown);
    return shown;
  }

  show({ html, cases, possible, skipped, in_training: inTraining, problem }, { recipe }) {
    this.problem.hidden = !problem;
    this.problem.querySelector("span").textContent = problem;
    this.verdict.hidden = true;
    // While a template is half typed, the last good cases stay, so that the page does not jump.
    this.cases.classList.toggle("stale", !cases);
    if (!cases) return;
    this.cases.innerHTML = html;
    const noun = recipe.patterns.length ? "possible filling" : "row";
    const total = possible.length > 21 ? `at least 10^${possible.length - 1} ${noun}s` : count(BigInt(possible), noun);
    const passedOver = skipped ? ` ${count(skipped, "text")} did not fit the change.` : "";
    const leftOut = inTraining ? ` Left out: ${count(inTraining, "training row")}.` : "";
    const taken = BigInt(possible) > recipe.size ? ` The test takes up to ${recipe.size.toLocaleString("en")}.` : "";
    this.summary.textContent = `${cases} of ${total}.${taken}${passedOver}${leftOut}`;
  }

  async awaitAnswers(job, wanted) {
    this.say("", element("span", { className: "spinner" }), " Asking the model. It takes a moment to load the first time.");
    try {
      const done = await outcomeOf(urlFor(this.urls.job, job), wanted);
      if (!done || !wanted()) return;
      if (!done.html) return this.say("warn", "The question to the model was cancelled.");
      this.cases.innerHTML = done.html;
      if (!done.counted) this.say("warn", "None of these could have failed: the probability is already at its limit.");
      else if (done.failures) this.say("bad", `The model fails ${done.failures} of ${done.counted}.`);
      else this.say("good", `The model passes ${done.counted} of ${done.counted}.`);
      if (done.note) this.verdict.append(` ${done.note}`);
    } catch (error) {
      if (wanted()) this.say("warn", error.message);
    }
  }

  say(tone, ...content) {
    Object.assign(this.verdict, { hidden: false, className: `preview-verdict ${tone}` });
    this.verdict.replaceChildren(...content);
  }
}
