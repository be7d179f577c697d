"""SEAL, driven by the requests that its pages make."""

import secrets
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import psutil
import psycopg
import requests

from tests.support.live_site import LiveSite
from tests.support.services import wait_until

# How many items the labelling screen holds ahead.
HOLD = 3


class Person:
    """A browser session."""

    def __init__(self, address: str) -> None:
        self.address, self.session = address, requests.Session()
        self.session.trust_env = False
        self.held: list[int] = []

    def join(self, link: str, name: str) -> "Person":
        self.session.get(link)
        form = {"name": name, "email": f"{name}@example.com", "password": secrets.token_urlsafe(12)}
        self.session.post(link, form, headers=self._csrf()).raise_for_status()
        return self

    def _csrf(self) -> dict[str, str]:
        return {"X-CSRFToken": self.session.cookies["seal_csrf"]}

    def get(self, path: str, headers: dict[str, str] | None = None, **query: Any) -> Any:
        response = self.session.get(self.address + path, params=query, headers=headers)
        response.raise_for_status()
        return response

    def _hold(self, route: str, **body: Any) -> None:
        response = self.session.post(
            f"{self.address}/api/v1/{route}", json={**body, "hold": HOLD}, headers=self._csrf()
        )
        response.raise_for_status()
        self.held = [item["task"] for item in response.json()["held"]]

    def start_labelling(self, queue: int) -> None:
        self._hold(f"queues/{queue}/leases/")

    def answer_and_get_next(self) -> int:
        task = self.held[0]
        self._hold(f"tasks/{task}/answers/", labels=["positive"], seconds=3, revision=None)
        return task


class Seal:
    def __init__(self, site: LiveSite, database: list[psutil.Process]) -> None:
        self.api, self.lead = site.admin(), Person(site.address)
        self.site, self.processes = site, [site.serve(), *database]
        self.lead.session.get(site.run("link")).raise_for_status()
        self.project = self.dataset = self.queue = 0

    def import_file(self, path: Path) -> None:
        self.project = self.api.new_project()
        upload = self.api.upload(self.project, path)
        job = self._watch(upload["job"])
        assert job["state"] == "done", job["error"]
        self.dataset = upload["id"]

    def _watch(self, job: int) -> Any:
        """Ask once a second, as a job's page does. Its end is seen at once, so that the next jobs are not counted."""
        active = f"SELECT count(*) FROM jobs_job WHERE id = {job} AND state IN ('queued', 'running')"
        asked_at = time.monotonic()
        with self._database() as database:
            while database.execute(active).fetchone()[0]:
                time.sleep(0.2)
                if time.monotonic() - asked_at > 1:
                    asked_at = time.monotonic()
                    self.api("GET", f"jobs/{job}/")
        return self.api("GET", f"jobs/{job}/")

    def settle(self) -> None:
        self.api.cancel_jobs(self.project)

    def wait_for_index(self) -> None:
        self.settle()
        active = "SELECT count(*) FROM jobs_job WHERE kind = 'index-texts' AND state IN ('queued', 'running')"
        with self._database() as database:
            wait_until(lambda: not database.execute(active).fetchone()[0], "the index", seconds=3600, pause=1)

    def index_megabytes(self) -> float:
        sizes = "SELECT sum(pgsize) FROM dbstat WHERE name LIKE 'corpus_texts%'"
        if "DATABASE_URL" in self.site.variables:
            sizes = "SELECT sum(pg_table_size(oid)) FROM pg_class WHERE relname LIKE 'corpus_texts%'"
        with self._database() as database:
            return float(database.execute(sizes).fetchone()[0] or 0) / 2**20

    def _database(self) -> Any:
        if url := self.site.variables.get("DATABASE_URL"):
            return psycopg.connect(url, autocommit=True)
        return closing(sqlite3.connect(self.site.home / "seal.sqlite3"))

    def start_labelling(self) -> None:
        body = {"name": "Everything", "dataset": self.dataset, "answers_per_item": 1}
        self.queue = self.api("POST", f"projects/{self.project}/queues/", body)["id"]
        self.lead.start_labelling(self.queue)

    def answer_and_get_next(self) -> None:
        self.lead.answer_and_get_next()

    def table(self, page: int, search: str = "") -> None:
        assert 'class="text"' in self.lead.get(f"/datasets/{self.dataset}/", page=page, q=search).text

    def search(self, phrase: str) -> None:
        """As the search box does it, which replaces only the table."""
        headers = {"HX-Request": "true", "HX-Target": "rows"}
        assert "<mark>" in self.lead.get(f"/datasets/{self.dataset}/", headers, q=phrase).text

    def export(self) -> int:
        return len(self.lead.get(f"/api/v1/datasets/{self.dataset}/export/", format="label-studio").json())

    def labelling_page_bytes(self) -> int:
        """All that a browser with an empty cache downloads, until it shows the first item."""
        from playwright.sync_api import sync_playwright

        from tests.support.processes import launch_chromium

        with sync_playwright() as playwright:
            context = launch_chromium(playwright).new_context()
            context.add_cookies(
                [
                    {"name": name, "value": value, "url": self.site.address}
                    for name, value in self.lead.session.cookies.items()
                ]
            )
            page = context.new_page()
            page.goto(f"{self.site.address}/queues/{self.queue}/label/", wait_until="networkidle")
            return int(page.evaluate("performance.getEntries().reduce((sum, e) => sum + (e.transferSize ?? 0), 0)"))
