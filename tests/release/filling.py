"""Fills every table of a new site, through the API where there is a route, and leaves a job of each kind queued."""

import io
import json
import random
import subprocess
import sys
import zipfile
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from allauth.account.models import EmailAddress, EmailConfirmation
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialToken
from django.core.files.uploadedfile import SimpleUploadedFile

from analysis.models.endpoints import EndpointTurn
from seal_overview.sample.building import start_sample
from seal_platform.jobs.lifecycle import claim
from seal_platform.jobs.models import Job
from seal_platform.jobs.runner import drain, run_job
from seal_platform.projects.actions.accounts import account_for
from seal_runner.files import read_suite
from tests.release.surroundings import CLASSIFIER, DATASET, JUDGE, MASKED, Api
from tests.support.chat_stand_in import chat_server
from tests.support.stand_ins import serving

OTHER = {"negative": "positive", "positive": "negative"}
RULES = [
    {"kind": "phrase", "phrases": ["but", "not"]},
    {"kind": "form", "form": "negation"},
    {"kind": "range", "measure": "length", "low": 12},
    {"kind": "range", "measure": "metadata", "column": "price", "low": 2, "high": 5},
    {"kind": "metadata", "column": "about", "values": ["hotel"]},
    {"kind": "label", "labels": ["negative"]},
    {"kind": "confusion", "label": "positive", "predicted": "negative"},
]
PATTERNS = {"patterns": [{"parts": ["The {dish} was {good|fine}, said {name}."]}], "size": 6}
RECIPES = {
    "Praise": {**PATTERNS, "kind": "mft", "expect": ["positive"]},
    "Typos": {**PATTERNS, "kind": "inv", "perturbations": ["typos"]},
    "A complaint": {
        **PATTERNS,
        "kind": "dir",
        "perturbations": ["add_negative"],
        "label": "positive",
        "direction": "down",
    },
}


def as_file(table, name):
    return SimpleUploadedFile(name, table.to_csv(index=False).encode())


def work():
    drain(Job.objects.all())
    assert not (failed := list(Job.objects.filter(state="failed").values("kind", "error"))), failed


def run_one(**which):
    """The newest such job, and none of those that it starts."""
    run_job(claim(Job.objects.filter(pk=Job.objects.filter(**which).latest("pk").pk)))


def predictions(inputs, is_positive):
    chances = {text: 0.9 if is_positive(text) else 0.1 for text in inputs}
    lines = [json.dumps({"input": text, "scores": {"negative": 1 - p, "positive": p}}) for text, p in chances.items()]
    return "\n".join([*lines, ""])


class Filler:
    def __init__(self, admin, reviews):
        self.admin, self.api, self.reviews, self.random = admin, Api(admin), reviews, random.Random(0)
        self.truth = dict(zip(reviews.text, reviews.label, strict=True))
        self.team = {role: account_for(f"{role}@example.com", role.title())[0] for role in ("reviewer", "annotator")}
        self.people = [self.api, *map(Api, self.team.values())]

    def fill(self, suite_folder):
        self.api("patch", "site/", {"encoder_model": CLASSIFIER, "judge_model": JUDGE, "judge_rows": 10})
        self.project = self.new_project("Reviews", "single", list(OTHER))
        self.accounts()
        self.runs()
        self.groups()
        self.mislabel_review()
        self.queues()
        self.multi_label()
        self.suites(suite_folder)
        self.endpoints()
        self.rounds()
        self.api.post(f"{self.project}/report-links/", analysis=self.analysis_id, with_examples=True)
        self.queued_jobs()

    def new_project(self, name, mode, labels):
        project = f"projects/{self.api.post('projects/', name=name, mode=mode, labels=labels)['id']}"
        for role, user in self.team.items():
            self.api.post(f"{project}/members/", email=user.email, role=role)
        return project

    def upload(self, table, name, project=None, **fields):
        file = as_file(table, f"{name}.csv")
        return self.api.post(f"{project or self.project}/datasets/", file=file, **fields)["id"]

    def new_queue(self, name, project=None, **settings):
        return f"queues/{self.api.post(f'{project or self.project}/queues/', name=name, **settings)['id']}"

    def tasks(self, person, queue, most=1000):
        for _ in range(most):
            if not (task := person.post(f"{queue}/next/")):
                return
            yield f"tasks/{task['task']}", task["text"]

    def none_of_these(self, size):
        screenful = self.api.post(f"{self.in_grid}/screenful/", size=size)["screenful"]
        ticked = [item["task"] for item in screenful["items"]]
        self.api.post(f"screenfuls/{screenful['id']}/confirm/", labels=[], ticked=ticked)

    def scored(self, rows):
        """With the scores of a model that is weak on hotels."""
        right = [self.random.random() > (0.7 if about == "hotel" else 0.08) for about in rows.about]
        sure = [round(self.random.uniform(0.55, 0.99), 3) for _ in right]
        chances = [
            p if ok == (label == "positive") else 1 - p for p, ok, label in zip(sure, right, rows.label, strict=True)
        ]
        return rows.assign(p_negative=[round(1 - p, 3) for p in chances], p_positive=[round(p, 3) for p in chances])

    def accounts(self):
        self.api.post(f"{self.project}/invitations/", role="viewer")
        self.api.post(f"{self.project}/tokens/", name="CI", scope="ci")
        self.api.post("tokens/", name="Scripts")
        former = self.api.post(f"{self.project}/members/", email="former@example.com", role="viewer")
        self.api("delete", f"members/{former['id']}/")
        user = self.team["reviewer"]
        self.api.post(f"site/users/{user.pk}/sign-in-links/")
        # No route writes the tables of single sign-on.
        address = EmailAddress.objects.create(user=user, email=user.email, verified=True, primary=True)
        EmailConfirmation.create(address)
        app = SocialApp.objects.create(provider="openid_connect", provider_id="former", name="Former", client_id="seal")
        account = SocialAccount.objects.create(user=user, provider="former", uid="1", extra_data={"email": user.email})
        SocialToken.objects.create(app=app, account=account, token="expired")

    def runs(self):
        rows = self.scored(self.reviews.head(120)).assign(price=[row % 9 + 0.5 for row in range(120)])
        self.dataset = self.upload(rows.head(110), "reviews")
        work()
        self.api.post(f"datasets/{self.dataset}/versions/", file=as_file(rows, "reviews.csv"))
        work()
        runs = [
            self.api.post(f"datasets/{self.dataset}/runs/", **how)
            for how in ({"baseline": True}, {"model": CLASSIFIER})
        ]
        gaps = self.scored(self.reviews[120:150])
        gaps.loc[gaps.index[::3], ["p_negative", "p_positive"]] = None
        self.small = self.upload(gaps, "blank predictions")
        three = self.upload(
            self.scored(self.reviews[150:180]).drop(columns=["p_negative", "p_positive"]), "three labels"
        )
        work()
        scores = self.scored(self.reviews[150:180])
        scores = pd.DataFrame(
            {"text": scores.text, "p_bad": scores.p_negative * 0.8, "p_good": scores.p_positive * 0.8, "p_unsure": 0.2}
        )
        self.api.post(f"datasets/{three}/predictions/", file=as_file(scores, "scores.csv"))
        work()
        stored = self.api.all(f"{self.project}/runs/")
        [unclear] = [run for run in stored if "unsure" in run["model_labels"]]
        self.api(
            "patch", f"runs/{unclear['id']}/", {"mapping": {"bad": "negative", "good": "positive", "unsure": None}}
        )
        from_file = [run for run in stored if (run["dataset"], run["source"]) == (self.dataset, "file")]
        self.run = max(from_file, key=lambda run: run["id"])
        self.analysis_id, self.analysis = self.run["analysis"], f"analyses/{self.run['analysis']}"
        analyses = {run["id"]: f"analyses/{run['analysis']}" for run in stored}
        self.baseline, self.model = (analyses[run["id"]] for run in runs)
        [blank] = [run for run in stored if run["dataset"] == self.small]
        self.api.post(f"analyses/{blank['analysis']}/refresh/", embedding="tfidf")
        self.api.post(f"{self.project}/uploads/", file=as_file(self.reviews.head(5), "waiting.csv"))
        work()

    def groups(self):
        slices = [self.api.post(f"{self.analysis}/slices/", rule=rule)["id"] for rule in RULES]
        self.api.post(f"{self.analysis}/slices/", example=3)
        self.api.post(f"{self.analysis}/slices/", description="a night in a hotel room")
        self.api.post(f"{self.analysis}/slices/merge/", slices=slices[:2], name="Turns of phrase")
        self.api("patch", f"slices/{slices[2]}/", {"dismissed": True})
        self.slice = f"slices/{slices[4]}"
        self.api.post(f"{self.slice}/picture/")
        clusters = [cluster["id"] for cluster in self.api.all(f"{self.analysis}/clusters/")]
        self.api("patch", f"clusters/{clusters[0]}/", {"name": "Named by hand"})
        self.api.post(f"{self.analysis}/clusters/merge/", clusters=clusters[-2:])
        self.api.post(f"{self.analysis}/mislabels/second-opinion/", count=3)
        work()

    def mislabel_review(self):
        chosen = self.api.post(f"{self.analysis}/mislabels/selections/", size=12, audit=4)["id"]
        self.review = self.new_queue("Suspect labels", selection=chosen, kind="verdict", answers_per_item=1)
        verdicts = ["keep", "suggestion", "both", "ambiguous", "exclude", *["keep", "suggestion", "keep"] * 3]
        for verdict, (task, text) in zip(verdicts, self.tasks(self.api, self.review, len(verdicts)), strict=True):
            self.give_verdict(task, text, verdict)
        work()

    def give_verdict(self, task, text, verdict):
        # An audited row may have no suggestion.
        if self.api.send("post", f"{task}/verdict/", {"verdict": verdict}).status_code != 201:
            self.api.post(f"{task}/verdict/", verdict="other", labels=[OTHER[self.truth[text]]])

    def queues(self):
        self.selection = self.api.post(f"{self.slice}/selections/", show="all")["id"]
        self.queue = self.new_queue(
            "Hotels", selection=self.selection, answers_per_item=3, guidelines="Judge the stay."
        )
        for person in self.people:
            for task, text in self.tasks(person, self.queue):
                label = self.truth[text] if self.random.random() < 0.85 else OTHER[self.truth[text]]
                person.post(f"{task}/answers/", labels=[label], seconds=4)
        self.api.post(f"{self.queue}/gold/", rule="majority")
        dispute = f"tasks/{self.api.all(f'{self.queue}/disputes/', show='all')[0]['task']}"
        self.api.post(f"{dispute}/remarks/", text="The last clause decides it.")
        self.api.post(f"{dispute}/decision/", status="labelled", labels=["negative"], reason="As discussed.")
        with patch("annotations.actions.calculations.SMALL_QUEUE", 0):
            self.api("get", f"{self.queue}/agreement/")

        bulk = self.api.post(f"datasets/{self.small}/decisions/", rows=[0, 1], decision="ambiguous")
        self.api.post(f"bulk-decisions/{bulk['id']}/revert/")

        checked = self.new_queue("With checks", dataset=self.small, checks=2, answers_per_item=2)
        annotator = self.people[2]
        for place, (task, text) in enumerate(self.tasks(annotator, checked, 6)):
            if place:
                annotator.post(f"{task}/answers/", labels=[self.truth[text]])
            else:
                annotator.post(f"{task}/skip/", comment="Unclear.", flagged=True)
        annotator.post(f"{task}/undo/")
        annotator.post(f"{checked}/next/")
        annotator("delete", f"{checked}/leases/")
        self.people[1].post(f"{checked}/next/")
        self.api.post(f"{checked}/join-link/")

        self.suggesting = self.new_queue("With suggestions", dataset=self.dataset, show_model=True, blind_share=0.5)
        work()
        for task, text in self.tasks(annotator, self.suggesting, 4):
            annotator.post(f"{task}/answers/", labels=[self.truth[text]])

        self.in_grid = self.new_queue("In a grid", dataset=self.dataset, grid=True)
        self.none_of_these(8)
        for task, _ in self.tasks(annotator, self.in_grid, 2):
            annotator.post(f"{task}/answers/", labels=[], proposal=f"Missing for {task}")
        proposed = self.api.all(f"{self.project}/proposals/")[0]
        self.api.post(f"proposals/{proposed['id']}/decision/", outcome="mapped", name="negative")
        self.api("get", f"{self.project}/topics/")
        work()

        groups = [{"name": "A", "share": 1}, {"name": "B", "share": 1}]
        draft = self.new_queue("First pass", dataset=self.small, first_pass=True, contributions=True, groups=groups)
        first, second = (f"tasks/{each['task']}" for each in self.api.all(f"{draft}/sentences/")[:2])
        self.api.post(f"{first}/screening/", keep=True, text="The soup was fine.")
        self.api.post(f"{second}/screening/", keep=False)
        self.api.post(f"{draft}/sentences/", texts=["The bread was not bad."])

        self.upload(self.past_answers(180), "past answers")
        work()

    def past_answers(self, start):
        rows = self.reviews[start : start + 12]
        given = [
            (text, name, label if self.random.random() < 0.8 else OTHER[label])
            for text, label in zip(rows.text, rows.label, strict=True)
            for name in "abc"
        ]
        return pd.DataFrame(given, columns=["text", "annotator", "label"])

    def multi_label(self):
        labels = ["praise", "complaint", "travel"]
        project, rows = self.new_project("Topics", "multi", labels), self.reviews[200:240]
        sets = {
            row.text: [labels[row.label == "negative"], *(["travel"] if row.Index % 3 == 0 else [])]
            for row in rows.itertuples()
        }
        scores = {
            f"p_{label}": [
                round(0.35 * (label in given) + self.random.uniform(0.05, 0.6), 3) for given in sets.values()
            ]
            for label in labels
        }
        table = pd.DataFrame({"text": list(sets), "labels": ["|".join(given) for given in sets.values()], **scores})
        dataset = self.upload(table, "topics", project)
        work()
        queue = self.new_queue("Topics", project, dataset=dataset, answers_per_item=2)
        for person in self.people[:2]:
            for task, text in self.tasks(person, queue, 12):
                person.post(f"{task}/answers/", labels=sets[text] if self.random.random() < 0.8 else ["travel"])
        self.api.post(f"{queue}/gold/", rule="any")
        suite = f"suites/{self.api.post(f'{project}/suites/', name='Topics')['id']}"
        self.api.post(f"{suite}/tests/", queue=int(queue.partition("/")[2]))
        self.api.post(f"{suite}/runs/", run=self.api.all(f"{project}/runs/")[0]["id"])
        self.praise, complaint, travel = (f"labels/{each['id']}" for each in self.api("get", f"{project}/labels/"))
        merge = self.api.post(f"{travel}/merge/", into=int(complaint.partition("/")[2]))
        self.api.post(f"label-changes/{merge['id']}/undo/")
        self.api.post(f"{travel}/split/", names=["hotels", "flights"])
        work()

    def export(self, folder):
        with zipfile.ZipFile(io.BytesIO(self.api("get", f"{self.suite}/versions/latest/export/"))) as archive:
            for name in archive.namelist():
                path = folder / name.partition("/")[2]
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(archive.read(name))
        return read_suite(folder)

    def suites(self, folder):
        api = self.api
        self.suite = suite = f"suites/{api.post(f'{self.project}/suites/', name='Reviews')['id']}"
        api.post(f"{suite}/tests/", selection=self.selection)
        api.post(f"{suite}/baseline/", run=self.run["id"])
        api.post(f"{suite}/versions/", note="Reviewed rows")
        api.post(f"{self.project}/word-lists/", name="dish", text="soup\nfood\nservice")
        for name, recipe in RECIPES.items():
            test = api.post(f"{suite}/behaviour-tests/", name=name, capability="Vocabulary", recipe=recipe)
        api.post(f"behaviour-tests/{test['id']}/check/")
        api.post(f"{suite}/training/", file=as_file(self.reviews.head(10), "training.csv"))
        api("put", f"{suite}/metrics/", {"metrics": [{"metric": "accuracy", "max_drop": 0.2}]})
        api.post(f"{suite}/versions/", note="Behavioural tests")
        api.post(f"{suite}/runs/", model=CLASSIFIER)
        work()

        inputs = self.export(Path("draft")).inputs()
        today = predictions(inputs, lambda text: self.truth.get(text, "positive") == "positive" or " but " in text)
        api.post(f"{suite}/runs/", predictions=SimpleUploadedFile("today.jsonl", today.encode()), as_baseline=True)
        work()
        api.post(f"{suite}/cases/", action="pin", cases=[api.all(f"{suite}/cases/")[-15]["id"]])
        api.post(f"{suite}/versions/", note="A pinned case")
        self.export(folder)
        (folder / "predictions.jsonl").write_text(today, "utf-8")
        Path("worse.jsonl").write_text(predictions(inputs, lambda text: len(text) % 2), "utf-8")
        for path in (folder / "predictions.jsonl", "worse.jsonl"):
            self.push(folder, path)

    def push(self, folder, path):
        """With the exported runner itself, through a relay to this site."""
        with serving(lambda request: self.api("post", request.path.removeprefix("/api/v1/"), request.body)) as relay:
            flags = ["--predictions", path, "--push", "--commit", "0123abc", "--branch", "main"]
            environment = {"SEAL_URL": relay.url, "SEAL_TOKEN": "relayed"}
            done = subprocess.run(
                [sys.executable, "-I", folder / "run.pyz", *flags], env=environment, capture_output=True
            )
        assert b"Pushed the result" in done.stderr, done.stderr

    def endpoints(self):
        """A prompt and a service, on samples. Their servers do not last, so queued jobs find every answer cached."""
        api, runs = self.api, f"datasets/{self.dataset}/runs/"

        def answer(text):
            return self.truth.get(text, "positive") if len(text) % 5 else "Hard to say."

        with (
            chat_server(lambda prompt: answer(prompt.removeprefix("Mood: "))) as chat,
            serving(lambda request: {"predictions": list(map(answer, request.body["inputs"]))}) as service,
        ):
            writer = api.post("site/endpoints/", name="Writer", kind="chat", url=chat.url, model="tiny", key="made-up")
            production = api.post("site/endpoints/", name="Production", kind="url", url=service.url)
            self.prompted = {"endpoint": writer["id"], "prompt": "Mood: {text}"}
            self.sampled = api.post(runs, **self.prompted, sample=20)
            api.post(runs, **self.prompted, sample=40)
            api.post(runs, endpoint=production["id"], sample=30, seed=1)
            api.post(f"{self.suite}/runs/", **self.prompted, trial=True)
            work()
        api("put", f"{self.analysis}/mislabels/evidence/", {"runs": [self.sampled["id"]]})
        work()
        # As a worker leaves it when it is killed.
        EndpointTurn.objects.create(endpoint_id=writer["id"], job_id=self.sampled["job"], attempt=1)

    def rounds(self):
        """A model with a training set, a target, and two rounds of labelled traffic."""
        api, self.looping = self.api, self.new_project("Rounds", "single", list(OTHER))
        self.upload(self.reviews[:60], "training", self.looping, role="training")
        test = self.upload(self.reviews[55:120], "test", self.looping, role="test")
        self.traffic = self.upload(self.reviews[120:180][["text"]], "traffic", self.looping, role="traffic")
        work()
        runs = [api.post(f"datasets/{dataset}/runs/", trained=True) for dataset in (test, self.traffic)]
        work()
        stored = [api("get", f"runs/{run['id']}/") for run in runs]
        self.tested, self.watched = (f"analyses/{each['analysis']}" for each in stored)
        target = api.post(f"{self.tested}/slices/", rule=RULES[0])
        api("put", f"slices/{target['id']}/target/")
        api.post(f"{self.watched}/drift/")
        self.labelled_round(random_share=1)
        self.picked = self.labelled_round(random_share=0)

    def labelled_round(self, **options):
        picking = self.api.post(f"datasets/{self.traffic}/rounds/", budget=4, **options)
        work()
        picked = self.api("get", f"jobs/{picking['job']}/")["result"]["selection"]
        queue = self.new_queue(f"Round {picked}", self.looping, selection=picked, answers_per_item=1)
        for task, text in self.tasks(self.api, queue):
            self.api.post(f"{task}/answers/", labels=[self.truth[text]])
        self.api.post(f"{queue}/gold/", rule="majority")
        work()
        return picked

    def queued_for_rounds(self):
        post = self.api.post
        with patch("seal_platform.corpus.queries.search.FEWEST_INDEXED", 0):
            for project in (self.looping, self.project):
                self.upload(self.reviews[180:200], "more training", project, role="training")
                run_one(kind="import")
        post(f"{self.tested}/causes/")
        post(f"{self.tested}/mislabels/judge/", rows=20)
        post(f"{self.watched}/drift/")
        post(f"datasets/{self.traffic}/finished/", to="training", selection=self.picked)
        post(f"datasets/{self.traffic}/rounds/", budget=6)
        post("site/sweeps/")

    def queued_jobs(self):
        """The sizes at which work goes to a job or to shards are lowered, so that the site stays small."""
        api, post = self.api, self.api.post
        unseen = self.upload(self.reviews[240:275], "unseen")
        run_one(kind="import")
        with patch("analysis.actions.inference.SHARD_CHARACTERS", 1200):
            job = post(f"datasets/{unseen}/runs/", model=CLASSIFIER)["job"]
            run_one(pk=job)
            run_one(parent=job)
            run_one(pk=post(f"{self.model}/refresh/", embedding="layer:1")["job"])
            self.upload(self.scored(self.reviews[290:320]), "not embedded")
            for kind in ("import", "model_run", "analysis.analyse"):
                run_one(kind=kind)
        with patch("annotations.actions.past_work.BATCH", 0):
            self.upload(self.past_answers(320), "more past answers")
            run_one(kind="import")

        verdicts = self.tasks(api, self.review, 2)
        self.give_verdict(*next(verdicts), "suggestion")
        run_one(kind="analysis.rerank")
        self.give_verdict(*next(verdicts), "suggestion")
        with patch("annotations.actions.calculations.SMALL_QUEUE", 0):
            api("get", f"{self.queue}/consensus/", {"rule": "weighted"})
            post(f"{self.queue}/gold/", rule="majority")

        api("patch", f"{self.suggesting}/", {"suggest_from": "answers"})
        self.none_of_these(4)
        with patch("annotations.actions.topics.PAUSE", timedelta()):
            api("get", f"{self.project}/topics/")

        post(f"{self.analysis}/slices/", description="an app that crashes")
        post(f"{self.analysis}/mislabels/second-opinion/", count=2)
        post(f"{self.analysis}/names/", again=True)
        post(f"{self.slice}/picture/")
        post(f"{self.analysis}/map/")
        api("put", f"{self.baseline}/clustering/", {"count": 3})
        post(f"{self.baseline}/refresh/")
        post(f"datasets/{self.small}/runs/", baseline=True)
        post(f"runs/{self.sampled['id']}/extension/", sample=40)
        post(f"datasets/{self.dataset}/prompt/", **self.prompted)
        later = self.scored(self.reviews[120:150])[["text", "p_negative", "p_positive"]]
        post(f"datasets/{self.small}/predictions/", file=as_file(later, "later.csv"))
        self.upload(self.scored(self.reviews[332:]), "newest")
        post(f"{self.project}/hub-datasets/", name=DATASET, rows=20)

        draft = {"name": "Praise", "recipe": RECIPES["Praise"]}
        post(f"{self.suite}/behaviour-preview/", **draft, model=CLASSIFIER)
        post(f"{self.suite}/word-suggestions/", **draft, list="dish", model=MASKED)
        post(f"{self.suite}/runs/", model=CLASSIFIER)
        post(f"{self.suite}/runs/", predictions=SimpleUploadedFile("worse.jsonl", Path("worse.jsonl").read_bytes()))
        post(f"{self.suite}/training/", file=as_file(self.reviews.head(20), "training.csv"))
        with patch("suites.actions.versions.LARGE", 0):
            post(f"{self.suite}/tests/", queue=int(self.review.partition("/")[2]))
            post(f"{self.suite}/versions/", note="Frozen by a job")
        api("patch", f"{self.praise}/", {"name": "thanks"})
        self.queued_for_rounds()
        start_sample(self.admin)
