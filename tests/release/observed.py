"""The part of the public surface that shows only in real output, and the figures that a stored site gives."""

import io
import json
import re
from collections import defaultdict
from contextlib import redirect_stderr, redirect_stdout, suppress

from django.core.management import call_command

from analysis.models.runs import ModelRun
from seal_platform.jobs.models import Job
from seal_platform.jobs.runner import drain
from tests.release.surroundings import DATASET

# The fields to keep of each route's answer, or of each item in it.
FIGURES = {
    "analyses/{id}/": ["rows", "scored", "errors", "accuracy", "macro_f1"],
    "analyses/{id}/slices/?all=true": ["id", "name", "size", "errors", "accuracy", "confirmed"],
    "analyses/{id}/clusters/": ["id", "name", "errors"],
    "analyses/{id}/mislabels/?page_size=5": ["row", "score", "suggested"],
    "queues/{id}/agreement/": ["alpha", "fleiss_kappa"],
    "queues/{id}/verdicts/": ["total", "settled", "found", "audited"],
    "runs/{id}/": ["source", "mapping"],
    "suites/{id}/versions/": ["number", "digest", "case_count", "known_failures"],
    "suite-results/{id}/": ["passed", "pushed"],
    "suite-results/{id}/report/?format=json": ["passed"],
}
QUERIES = {
    "analyses/{id}/comparison/": "?against=2",
    "suite-results/{id}/comparison/": "?against=2",
    "suite-results/{id}/report/": "?format=json",
    "projects/{id}/report/": "?format=json",
}
MOST_OBJECTS = 12


def add_keys(surface, subject, value):
    if isinstance(value, list):
        for item in value:
            add_keys(surface, f"{subject}[]", item)
    elif isinstance(value, dict) and value:
        # A table by case id or by row holds data in its keys.
        is_table = all(re.fullmatch(r"\d+|[0-9a-f]{8,}(-\d+)?", key) for key in value)
        for key, inner in value.items():
            surface[subject].add("*" if is_table else key)
            add_keys(surface, f"{subject}.{'*' if is_table else key}", inner)


def read(api, route):
    """None unless the route answers with JSON."""
    response = api.send("get", route)
    if response.status_code == 200 and "json" in response["Content-Type"]:
        return json.loads(response.getvalue())
    return None


def answering(api, pattern):
    """Each address of the first few objects that the route answers for, with its answer."""
    routes = dict.fromkeys(pattern.format(id=number, number=2) for number in range(1, MOST_OBJECTS + 1))
    return {route: answer for route in routes if (answer := read(api, route)) is not None}


def figure(answer, fields):
    if "results" in answer:
        return [figure(item, fields) for item in answer["results"]]
    tests = [[test["name"], test["cases"], test["failures"]] for test in answer.get("tests", ())]
    values = [round(value, 5) if isinstance(value, float) else value for value in map(answer.__getitem__, fields)]
    return [*values, *tests]


def figures(api):
    return {
        route: figure(answer, fields)
        for pattern, fields in FIGURES.items()
        for route, answer in answering(api, pattern).items()
    }


def analysed_again(api, stored_figures):
    """The figures of each stored analysis once it has been made afresh, with the gold labels decided since."""
    routes = [route for route in stored_figures if re.fullmatch(r"analyses/\d+/", route)]
    jobs = Job.objects.filter(pk__in=[api.post(f"{route}refresh/")["job"] for route in routes])
    drain(jobs)
    assert not (unfinished := list(jobs.exclude(state="done").values("title", "error"))), unfinished
    return {route: figure(api("get", route), FIGURES["analyses/{id}/"]) for route in routes}


def responses(api, declared):
    """The keys in real answers to the GET routes of `declared`, where that surface does not name them."""
    surface = defaultdict(set)
    for subject in declared:
        # A stored job's result is the release's own. `job_results` reads those that are made afresh.
        if (route := re.fullmatch(r"GET (\S+/)", subject)) and "jobs/" not in subject:
            for answer in answering(api, route[1] + QUERIES.get(route[1], "")).values():
                add_keys(surface, f"{subject} 200", answer)
    return {subject: keys for subject, found in surface.items() if (keys := found - set(declared.get(subject, ())))}


def job_record(api, job):
    return api("get", f"jobs/{job.pk}/" if job.project_id else f"site/jobs/{job.pk}/")


def job_results(api, jobs):
    surface = defaultdict(set)
    for job in jobs:
        add_keys(surface, f"the result of {job.kind}", job_record(api, job)["result"])
    return dict(surface)


def printed(*arguments):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err), suppress(SystemExit):
        call_command(*map(str, arguments), "--json")
    return json.loads(out.buffer.getvalue())


def round_commands():
    """Those that need a round of traffic, which the oldest stored sites lack."""
    for run in ModelRun.objects.filter(project__name="Rounds", version__dataset__role="traffic")[:1]:
        yield "drift", run.analysis.pk
        yield "finished", run.version.dataset_id, "--to", "test", "--random"
        yield "label", run.project_id, "rename", "positive", "praise"


def json_keys(suite, reviews, folder):
    """Runs every command that takes --json on the stored site, from within its surroundings."""
    table, answers, worse = folder / "reviews.csv", folder / "answers.csv", folder / "worse.jsonl"
    rows = reviews.head(120)
    wrong = (rows.about == "hotel") | (rows.index % 15 == 0)
    chance = ((rows.label == "positive") != wrong) * 0.8 + 0.1
    rows.assign(p_negative=1 - chance, p_positive=chance).to_csv(table, index=False)
    given = [
        f"{item},{name},{'ab'[(item + (name == 'z' and item % 3 == 0)) % 2]}" for item in range(12) for name in "xyz"
    ]
    answers.write_text("\n".join(["item,annotator,label", *given]))
    inputs = [json.loads(line)["input"] for line in (suite / "predictions.jsonl").read_text("utf-8").splitlines()]
    worse.write_text("\n".join(json.dumps({"input": each, "label": "negative"}) for each in inputs))
    runs = [
        ("inspect", table),
        ("agreement", answers),
        ("compare", 2, 3),
        ("report", 1),
        ("suite run", suite, "--predictions", worse),
        ("suite run", suite, "--predictions", folder / "missing.jsonl"),
        ("suite run", suite, "--write-inputs", folder / "inputs.jsonl"),
        ("suite diff", suite.with_name("suite-1"), suite),
        ("suite overlap", suite, table),
        ("import", table),
        ("import", table, "--dataset", 1),
        ("analyze", table, "--quick"),
        ("pick", table, "--budget", 5),
        *round_commands(),
        ("sweep",),
        ("gallery", DATASET, "--rows", 20),
        ("cache",),
        ("doctor",),
        ("backup", folder / "backup.zip"),
        ("restore", folder / "backup.zip", "--replace"),
    ]
    surface = defaultdict(set)
    for command, *arguments in runs:
        add_keys(surface, f"seal {command} --json", printed(*command.split(), *arguments))
    return dict(surface)
