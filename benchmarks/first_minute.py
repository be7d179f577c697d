"""How long a newcomer waits, on the clock: for each part of the demo, and for a file's first findings.

Run it twice: the first run may download the models.
"""

import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from benchmarks.shared_data import DATA
from tests.support.live_site import Api, LiveSite

FILES = ("yelp/reviews.csv", "noisy_news/news.csv")


def report(title: str, started: float, milestones: Mapping[str, Callable[[], Any]]) -> None:
    waiting = dict(milestones)
    while waiting:
        for name in [name for name, is_reached in waiting.items() if is_reached()]:
            print(f"{title}: {name} at {time.monotonic() - started:.0f} s", flush=True)
            del waiting[name]
        time.sleep(1)


def jobs_done(api: Api, kind: str) -> bool:
    states = {job["state"] for job in api.all("projects/1/jobs/") if job["kind"] == kind}
    assert "failed" not in states, kind
    return states == {"done"}


def demo(site: LiveSite) -> None:
    started = time.monotonic()
    site.serve("demo")
    api = Api(site.address, site.run("token", "admin@localhost"))
    kinds = {
        "slices, candidates, queues and agreement": "sample",
        "the map": "analysis.draw_map",
        "the matrix and the history": "suite_run",
        "the last model-written name": "analysis.name_groups",
    }
    report("demo", started, {name: partial(jobs_done, api, kind) for name, kind in kinds.items()})


def first_findings(site: LiveSite, file: str) -> None:
    site.serve()
    api = site.admin()
    project, started = api.new_project(labels=()), time.monotonic()
    api.upload(project, DATA / file)

    def is_ready() -> bool:
        analyses = api.all(f"projects/{project}/analyses/")
        return any(each["finished_at"] and not each["preliminary"] for each in analyses)

    report(file, started, {"the findings": is_ready})


if __name__ == "__main__":
    measures: list[Callable[[LiveSite], None]] = [demo, *(partial(first_findings, file=file) for file in FILES)]
    for measure in measures:
        with tempfile.TemporaryDirectory() as home, LiveSite(home, SEAL_HELPER_MODELS="1") as live:
            measure(live)
