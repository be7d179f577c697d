"""Follows every link and sends every form of a project with two datasets, two versions and two runs.

None may be empty or dead. Each must stay with the dataset, version and run on screen, unless it names the one that it
leads to, or leads to a page about the whole project.
"""

from collections import deque
from typing import NamedTuple
from urllib.parse import parse_qs, urlencode, urljoin, urlsplit

import pytest
from django.db import transaction
from django.urls import Resolver404, resolve

from analysis.models.analyses import Analysis
from analysis.models.runs import ModelRun
from annotations.actions.queues import create_queue
from annotations.models.queues import Queue
from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.actions.selections import create_selection, picks_at
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion
from seal_platform.corpus.models.selections import Selection
from seal_platform.jobs.models import Job
from tests.support.files import sent
from tests.support.links import PageParser
from tests.support.places import downloaded, file_of, import_version, slices_by_row
from tests.support.queues import work
from tests.support.site import client_for, run_jobs

ABOUT_THE_WHOLE_PROJECT = (
    *("projects:", "suites:", "jobs:", "seal_overview:home"),
    *("analysis:runs", "analysis:gallery", "annotations:review", "corpus:upload", "account_logout"),
    *("corpus:bulk-decisions", "annotations:proposals"),
)
# A page has dozens of links to each of these, all from one line of its template.
LISTED = ("corpus:item", "analysis:slice", "analysis:cluster", "annotations:task")


class Place(NamedTuple):
    dataset: Dataset | None = None
    version: DatasetVersion | None = None
    run: ModelRun | None = None

    @classmethod
    def of(cls, thing):
        if isinstance(thing, Analysis):
            return cls.of(thing.run)
        if isinstance(thing, ModelRun):
            return cls(thing.version.dataset, thing.version, thing)
        if isinstance(thing, Queue | Selection):
            return cls.of(thing.version)
        if isinstance(thing, DatasetVersion):
            return cls(thing.dataset, thing)
        return cls(thing) if isinstance(thing, Dataset) else None

    def agrees_with(self, other):
        return all(mine is None or theirs is None or mine == theirs for mine, theirs in zip(self, other, strict=True))

    def is_named_in(self, text, coming_from):
        if self.run and self.run.name in text:
            return True
        if self.dataset != coming_from.dataset:
            return self.dataset.name in text
        return self.version != coming_from.version and f"version {self.version.number}" in text.lower()


def shown_by(response):
    """The variables that the view gave its template."""
    context = response.context[0] if isinstance(response.context, list) else response.context
    return context.flatten() if context else {}


def places_on(response):
    """The page's own place, and then any that it is compared with."""
    shown = shown_by(response)
    own = (Place.of(shown.get(name)) for name in ("analysis", "run", "version", "queue", "selection", "dataset"))
    compared = getattr(shown.get("runs"), "earlier", None), getattr(shown.get("changes"), "before", None)
    return list(filter(None, [next(filter(None, own), None), *map(Place.of, compared)]))


def view_of(address):
    try:
        return resolve(urlsplit(address).path).view_name
    except Resolver404:
        return ""


class Crawler:
    def __init__(self, client):
        self.client, self.faults, self.answers = client, [], {}
        self.waiting, self.seen, self.tried = deque(), set(), set()
        self.downloads = 0

    def crawl(self, address):
        self.enqueue(self.get(address))
        while self.waiting:
            self.read(self.waiting.popleft())

    def get(self, address):
        if address not in self.answers:
            self.answers[address] = self.client.get(address, follow=True)
        return self.answers[address]

    def enqueue(self, page):
        key = page.resolver_match.view_name, *places_on(page)[:1]
        if key not in self.seen and shown_by(page):
            self.seen.add(key)
            self.waiting.append(page)

    def read(self, page):
        here, parsed, links = page.wsgi_request.get_full_path(), PageParser(page.text), {}
        for link in parsed.links:
            if not link.address:
                self.faults.append(f"{here}: “{link.text}” has no address")
            elif not link.address.startswith(("#", "https:")):
                parts = urlsplit(address := urljoin(here, link.address))
                query, view = parse_qs(parts.query), view_of(address)
                key = view if view in LISTED else parts.path, *query, *query.get("version", ())
                links.setdefault(key, []).append((address, link.text))
        for alike in links.values():
            # A list of changes ends with the removed rows, which have a line of their own.
            for address, text in [alike[0], alike[-1]] if "changes" in shown_by(page) else alike[:1]:
                self.follow(page, address, text)
        for form in parsed.forms:
            address = urljoin(here, form.address)
            if not view_of(address):
                self.fault(page, "a form", f"{address} is no page")
            elif form.method == "post":
                # Those of other pages have no place to stay with, and may sign the crawler out.
                if places_on(page):
                    self.send(page, address, form)
            elif view_of(address) != "corpus:export":
                self.follow(page, f"{urlsplit(address).path}?{urlencode(form.values)}", "its form")

    def follow(self, page, address, text):
        answer = self.get(address)
        if answer.status_code not in (200, 204):
            return self.fault(page, text, f"{address} answers {answer.status_code}")
        self.check_page(page, text, answer)
        if view_of(address) == "corpus:export":
            self.check_downloads(page, text, answer)
        elif view_of(address) == "seal_overview:report-download":
            self.downloads += 1
            if places_on(page)[0].run.name not in answer.text:
                self.fault(page, text, "the file is about another run")
            return None
        return self.enqueue(answer)

    def send(self, page, address, form):
        """With each of its buttons. Nothing that it does is kept."""
        values = dict(form.values)
        if "source" in form.choices:
            values["source"] = form.choices["source"][-1]
        for button in form.buttons or [{}]:
            # Every listed row has a button that makes a slice like it, and one stands for all.
            key = address, "row" in button or tuple(button.items()), *places_on(page)[:1]
            if key in self.tried or view_of(address) == "account_logout":
                continue
            self.tried.add(key)
            files = {form.file_field: sent("id,prediction\n1,positive\n")} if form.file_field else {}
            what = f"sending {address} {button}"
            with transaction.atomic():
                last = {model: model.objects.order_by("pk").last().pk for model in (Selection, Queue, ModelRun, Job)}
                answer = self.client.post(address, values | button | files, follow=True)
                # An untouched form may be refused, as when nothing is ticked.
                if answer.status_code not in (200, 204, 400, 409):
                    self.fault(page, what, f"it answers {answer.status_code}")
                elif answer.redirect_chain and not files and view_of(address) != "corpus:dataset-delete":
                    self.check_page(page, what, answer)
                # A new training set bears on every run of the project, and an erased text on every run that has it.
                if view_of(address) in ("corpus:dataset-role", "corpus:erase"):
                    del last[Job]
                for made in (each for model, pk in last.items() for each in model.objects.filter(pk__gt=pk)):
                    self.check_place(page, what, Place.of(self.subject_of(made) if isinstance(made, Job) else made))
                transaction.set_rollback(True)

    @staticmethod
    def subject_of(job):
        models = {"analysis": Analysis, "run": ModelRun, "version": DatasetVersion}
        return next((model.objects.get(pk=job.params[key]) for key, model in models.items() if key in job.params), None)

    def check_page(self, page, text, answer):
        view, is_whole_page = answer.resolver_match.view_name, '<main id="content"' in answer.text
        if found := places_on(answer):
            self.check_place(page, text, found[0])
        elif places_on(page) and is_whole_page and not view.startswith(ABOUT_THE_WHOLE_PROJECT):
            self.fault(page, text, f"{view} does not know the version")

    def check_place(self, page, text, place):
        on_screen = places_on(page)
        if not (place and on_screen) or any(map(place.agrees_with, on_screen)):
            return
        if not place.is_named_in(text, coming_from=on_screen[0]):
            self.fault(page, text, f"it leaves {on_screen[0]} for {place}")

    def check_downloads(self, page, text, export_page):
        """Each kind of content that the export page offers, by the rows in the file."""
        [form] = [form for form in PageParser(export_page.text).forms if "format" in form.values]
        place, shown = places_on(page)[0], shown_by(page)
        if (key := (export_page.wsgi_request.get_full_path(), place)) in self.tried:
            return
        self.tried.add(key)
        for content in form.choices["content"]:
            query = form.values | {"content": content, "format": "jsonl"}
            rows = downloaded(self.client.get(export_page.wsgi_request.path, query))
            self.downloads += 1
            what, ids = f"{text}, as {content}", {row["id"] for row in rows}
            if {row["file"] for row in rows} - {file_of(place.version)}:
                self.fault(page, what, "it has rows of another version")
            if "slice" in shown:
                own = set(slices_by_row(shown["analysis"], pk=shown["slice"].pk))
                if ids - own or (own - ids and content in ("rows", "corrected", "slices")):
                    self.fault(page, what, f"it has {len(ids)} rows, and the slice {len(own)}")
            elif place.run and content == "slices":
                if {row["id"]: row["slices"] for row in rows} != slices_by_row(place.run.analysis):
                    self.fault(page, what, "it has the slices of another run")
            elif "queue=" in export_page.wsgi_request.get_full_path() and len(ids) > shown["queue"].tasks.count():
                self.fault(page, what, "it has rows that are not in the queue")

    def fault(self, page, text, problem):
        self.faults.append(f"{page.wsgi_request.get_full_path()}: “{text[:60]}”: {problem}")


@pytest.mark.long
def test_every_link_form_and_download_stays_with_what_is_on_screen(owner, project, tmp_path):
    old = import_version(project, tmp_path, "Reviews", {"alpha": 1, "beta": 2})
    new = import_version(project, tmp_path, "Reviews", {"alpha": 3, "beta": 4}, rows=range(199, 19, -1))
    other = import_version(project, tmp_path, "Tickets", {"alpha": 5})
    selection = create_selection(owner, project, "A few", "rows", picks_at(old, range(30, 36)), version=old)
    work(owner, create_queue(owner, project, "A few", selection=selection, answers_per_item=1), ["positive"] * 2)
    decide(owner, old.rows.get(position=30).item, "labelled", ["negative"])
    run_jobs()

    crawler = Crawler(client_for(owner))
    crawler.crawl(project.get_absolute_url())

    assert not crawler.faults, "\n".join(dict.fromkeys(crawler.faults))
    for version in (old, new, other):
        for view in ("corpus:dataset", "corpus:versions", "corpus:item", "corpus:export", "analysis:run-new"):
            assert any(key[0] == view and key[-1].version == version for key in crawler.seen if key[1:]), view
    for run in project.runs.all():
        assert {(view, Place.of(run)) for view in ("analysis:slices", "analysis:slice", "analysis:run")} <= crawler.seen
    assert crawler.downloads > 50
