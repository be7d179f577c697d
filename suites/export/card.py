"""The README of an exported suite: how to run it, and what its cases can and cannot show."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from seal_runner.baseline import Baseline
from seal_runner.files import digest
from seal_runner.judge import FAIL
from seal_runner.power import sensitivity
from seal_runner.reports.markdown import escape, table
from seal_runner.suite import NOISE, QUESTION_ANSWERING, Case, Suite, count_of

SMALL_TEST = 30
GENERATED = "generated"

_USAGE = """## Run it

It needs Python 3.9 or later and nothing else, except transformers and torch for `--model` and `--zero-shot`.

```sh
python {folder}/run.pyz {model}
```

Exit 0: passed. Exit 1: the model is worse, and the output names the cases. Exit 2: the run could not be judged.

| To | Use |
| --- | --- |
| Score lines of `{{"input": ..., "scores": {{label: p}}}}` (or `"label": ...`) | `--predictions FILE` |
| List the inputs for a model that runs elsewhere | `--write-inputs FILE` |
| Score a Hugging Face model | `--model NAME` |
| Call a function from a list of inputs to a list of labels or `{{label: p}}` | `--callable module:function` |
| Pipe the inputs through a program that prints prediction lines | `--command CMD` |
| Ask Text Embeddings Inference, or POST `{{"inputs": [...]}}` for `{{"predictions": [...]}}` | `--url URL` |
| Prompt a language model, whose key is `SEAL_MODEL_TOKEN` | `--chat URL --chat-model NAME --prompt FILE` |
| Ask an NLI model about the labels | `--zero-shot NAME` |
| Rename the model's labels | `--label-map THEIRS=OURS` |
| Record one more equally good build | `--add-baseline`, then commit `baseline.json` |
| Move the baseline up after an improvement | `--update-baseline`, then commit `baseline.json` |
| Write reports | `--json`, `--junit FILE`, `--markdown FILE`, `--html FILE` |
| Fetch the newest version; record the result | `--pull`; `--push` (set `SEAL_URL` and `SEAL_TOKEN`) |
| Run under pytest | `SEAL_RUN_ARGS="{model}" pytest {folder}` |

`ci/` holds a job for GitHub Actions and one for GitLab. `--help` lists every flag."""


def render_card(suite: Suite, baseline: Baseline | None, folder: str, model_flag: str) -> str:
    by_test: dict[str, list[Case]] = defaultdict(list)
    for case in suite.cases:
        by_test[case.test].append(case)
    statuses = baseline.statuses if baseline else {}
    version = f"Version {suite.origin['version']}: " if "version" in suite.origin else ""
    blocks = [
        f"# {escape(suite.name)}",
        f"{version}{count_of(len(suite.cases), 'case')} in {count_of(len(suite.tests), 'test')}. "
        f"SHA-256 `{digest(suite)}`.",
        _USAGE.format(folder=folder, model=model_flag),
        "## Gate",
        f"The build fails when a pinned case fails, a test is over its ceiling, or {suite.gate.describe()}.",
        *(f"It also fails unless this holds. {escape(limit.describe())}." for limit in suite.gate.metrics),
        _baseline(suite, baseline),
        _tests(suite, by_test, statuses),
        "## Labels",
        _labels(suite),
        "## Sources and agreement",
        _sources(by_test),
        "Agreement is the share of pairs of reviewers who gave a case the same answer, over the cases with two "
        "answers or more. Each line of `cases.jsonl` holds its own source, votes and decision.",
        "## Limits",
        "\n".join(f"- {limit}" for limit in _limits(suite, by_test, statuses)),
    ]
    return "\n\n".join(blocks) + "\n"


def _baseline(suite: Suite, baseline: Baseline | None) -> str:
    if baseline is None:
        return "There is no baseline yet. Record one with `--update-baseline`."
    if suite.gate.rule != NOISE:
        return f"The baseline is {escape(baseline.model)}. The cases that it fails are known failures."
    found, names = sensitivity(suite, baseline), ", ".join(escape(build.model) for build in baseline.builds)
    return f"The baseline has {count_of(len(baseline.builds), 'build')}: {names}. {found.claim} {found.advice}"


def _tests(suite: Suite, by_test: dict[str, list[Case]], statuses: dict[str, str]) -> str:
    rows = []
    for test in suite.tests:
        cases = by_test[test.name]
        pinned, known = sum(case.pinned for case in cases), sum(statuses.get(case.id) == FAIL for case in cases)
        ceiling = "none" if test.max_failure_rate is None else f"{test.max_failure_rate * 100:g}%"
        rows.append([test.name, test.kind, test.capability, f"{len(cases):,}", f"{pinned:,}", ceiling, f"{known:,}"])
    return table(["Test", "Kind", "Capability", "Cases", "Pinned", "Ceiling", "Known failures"], rows, 3)


def _labels(suite: Suite) -> str:
    if suite.task == QUESTION_ANSWERING:
        return "None. An input is a context and a question, and answers are compared after SQuAD's normalisation."
    accepted = Counter(label for case in suite.cases for label in case.expect)
    return table(["Label", "Cases that accept it"], ([label, f"{accepted[label]:,}"] for label in suite.labels), 1)


def _sources(by_test: dict[str, list[Case]]) -> str:
    rows = []
    for name, cases in by_test.items():
        origins = Counter(str(case.source.get("from", GENERATED)) for case in cases)
        reviewed = sum(case.source.get("decision") == "labelled" for case in cases)
        named = "; ".join(origin for origin, _ in origins.most_common(3)) + ("; others" if len(origins) > 3 else "")
        rows.append([name, named, f"{reviewed:,} of {len(cases):,}", _agreement(cases)])
    return table(["Test", "From", "Settled by review", "Agreement"], rows, 2)


def _agreement(cases: Sequence[Case]) -> str:
    shares = []
    for case in cases:
        counts = [vote["count"] for vote in case.source.get("votes", [])]
        if (total := sum(counts)) > 1:
            shares.append(sum(count * (count - 1) for count in counts) / (total * (total - 1)))
    return f"{sum(shares) / len(shares):.0%} on {count_of(len(shares), 'case')}" if shares else "not measured"


def _limits(suite: Suite, by_test: dict[str, list[Case]], statuses: dict[str, str]) -> list[str]:
    decisions = Counter(case.source.get("decision", GENERATED) for case in suite.cases)
    small = sum(len(cases) < SMALL_TEST for cases in by_test.values())
    stuck = sum(all(statuses.get(case.id) == FAIL for case in cases) for cases in by_test.values())
    counted = {
        "Cases that were generated from templates or perturbations": decisions[GENERATED],
        "Cases whose labels come from the source file and were never reviewed": decisions["unreviewed"],
        "Cases whose text is in the training file": sum("in_training" in case.source for case in suite.cases),
        "Cases that reviewers found ambiguous": decisions["ambiguous"],
        "Cases that reviewers excluded": decisions["excluded"],
        f"Tests with fewer than {SMALL_TEST} cases, whose rates are rough": small,
        "Tests in which the baseline fails every case, so they can show only improvement": stuck,
        "Cases that the baseline lacks": sum(case.id not in statuses for case in suite.cases) if statuses else 0,
    }
    return [
        "Outside a random sample, cases were chosen to be hard, and do not show the model's error rate in production.",
        "A model that was trained on these texts passes them for the wrong reason. Keep them out of training data.",
        *(f"{what}: {count:,}." for what, count in counted.items() if count),
    ]
