"""A project that has been round the whole loop, and the figures by which two such projects are compared."""

import csv
import io
import json
import random
from dataclasses import dataclass, field

from annotations.actions.answers import submit_answer
from annotations.actions.queues import create_queue
from annotations.queries.agreement import agreement_report
from annotations.queries.gold import rule_results
from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.actions.selections import create_selection, picks_at
from seal_platform.projects.actions.accounts import account_for
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.models import Membership
from suites.actions.curating import start_suite
from suites.queries.baselines import baseline_for
from suites.queries.drafts import load_draft
from suites.queries.sources import of_selection
from tests.support.site import api_for, run_jobs

LABELS = ["card", "cash", "fees", "loan", "pin"]


@dataclass
class Data:
    """What goes into a project, by row. Each set of labels is a list."""

    mode: str
    labels: list
    given: list
    scores: list
    answers: list = field(default_factory=list)
    gold: dict = field(default_factory=dict)

    @classmethod
    def drawn(cls, seed, mode="single", rows=40):
        draw = random.Random(seed)

        def near(labels):
            if draw.random() < 0.6:
                return labels
            return draw.sample(LABELS, 1 if mode == "single" else draw.randint(1, 3))

        given = [near([LABELS[row % len(LABELS)]]) for row in range(rows)]
        scores = []
        for labels in given:
            weights = {label: draw.random() + 0.5 * (label in labels) for label in LABELS}
            total = 1.5 if mode == "multi" else sum(weights.values())
            scores.append({label: round(weight / total, 5) for label, weight in weights.items()})
        answers = [[near(labels) for labels in given[: rows // 2]] for _ in range(3)]
        return cls(mode, LABELS, given, scores, answers, {row: near(given[row]) for row in range(0, rows, 3)})


def write_rows(data, path):
    lines = [
        {"text": f"question number {row}", "label": labels, **{f"p_{label}": p for label, p in scores.items()}}
        for row, (labels, scores) in enumerate(zip(data.given, data.scores, strict=True))
    ]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


class Loop:
    """The data imported and analysed, half of it answered by three people, some of it decided, and all in a suite."""

    def __init__(self, owner, data, folder):
        self.owner, self.api = owner, api_for(owner)
        self.project = create_project(owner, "Bank", data.mode, data.labels)
        self.version = import_path(owner, write_rows(data, folder / "rows.jsonl"), project=self.project)
        self.items = [row.item for row in self.version.rows.order_by("position")]
        self.people = [account_for(f"person{number}@example.com", f"Person {number}")[0] for number in range(3)]
        self.queue = create_queue(owner, self.project, "Queue", version=self.version, answers_per_item=3)
        tasks = list(self.queue.tasks.order_by("priority"))
        for person in self.people:
            Membership.objects.create(project=self.project, user=person, role="annotator")
        for person, answers in zip(self.people, data.answers, strict=False):
            for task, labels in zip(tasks, answers, strict=False):
                submit_answer(person, task, labels)
        for row, labels in data.gold.items():
            decide(owner, self.items[row], "labelled", labels)
        run_jobs(lanes=["files", "long"])
        self.run = self.project.runs.get()
        rows = create_selection(owner, self.project, "All", "filter", picks_at(self.version, range(len(self.items))))
        self.suite = start_suite(
            owner, self.project, "Gate", [of_selection(rows)], self.run, include=["unreviewed"]
        ).suite

    def label(self, name):
        return self.project.labels.get(name=name)

    def exported(self, **query):
        response = self.api.get(f"/api/v1/datasets/{self.version.dataset_id}/export/", {"format": "csv", **query})
        return list(csv.DictReader(io.StringIO(b"".join(response.streaming_content).decode("utf-8-sig"))))

    def figures(self):
        run_jobs(lanes=["files", "long"])
        self.version.refresh_from_db()
        self.suite.refresh_from_db()
        scores, draft = self.project.analyses.get().scores, load_draft(self.suite)
        statuses = baseline_for(self.suite, draft).baseline.statuses
        agreement = agreement_report(self.queue)
        return {
            "labels": self.project.label_names(),
            "counts": self.version.label_counts,
            "rows": [row.effective_labels for row in self.version.rows.order_by("position")],
            "errors": scores["errors"],
            "by label": scores["labels"],
            "confusions": scores["confusions"],
            "alpha": round(agreement.headline.alpha, 9),
            "votes": agreement.label_counts,
            "disagreement": list(self.queue.tasks.order_by("priority").values_list("disagreement", flat=True)),
            "majority": [result[1:] for result in rule_results(self.queue, "majority")],
            "suite's labels": draft.labels,
            "cases": [(case.inputs, case.expect, statuses[case.id]) for case in draft.cases],
            "export": [
                {column: round(float(cell), 5) if column[:2] == "p_" else cell for column, cell in row.items()}
                for row in self.exported()
                if row.pop("gold_status", True) is not None
            ],
        }
