"""How long someone's saves wait while a lead applies a rule to, or deletes, many items on a real site."""

import argparse
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tests.support.live_site import Api, LiveSite
from tests.support.services import Postgres, wait_until


def imported(api: Api, project: int, file: Path, count: int, people: tuple[str, ...] = ()) -> int:
    endings = [f",{person},positive" for person in people] or [""]
    lines = [f"{file.stem} review {n}{ending}" for n in range(count) for ending in endings]
    file.write_text("\n".join(["text,annotator,label" if people else "text", *lines]))
    upload = api.upload(project, file)
    assert api.wait(upload["job"])["state"] == "done"
    wait_for_files(api, project)
    return upload["id"]


def wait_for_files(api: Api, project: int) -> None:
    """The one worker takes its jobs in order, so when a new import is done, all before it are."""
    file = {"file": ("last.csv", f"text\n{time.time()} words")}
    api.wait(api("POST", f"projects/{project}/datasets/", files=file)["job"], seconds=900)


def slowest_save(api: Api, queue: int, action: Callable[[], Any]) -> tuple[float, int]:
    waits: list[float] = []
    finished = threading.Event()

    def timed(route: str, body: Any = None) -> Any:
        start = time.monotonic()
        reply = api("POST", route, body)
        waits.append(time.monotonic() - start)
        return reply

    def label() -> None:
        while not finished.wait(0.2):
            timed(f"tasks/{timed(f'queues/{queue}/next/')['task']}/answers/", {"labels": ["positive"]})

    person = threading.Thread(target=label)
    person.start()
    try:
        wait_until(lambda: waits, "the first save")
        action()
        assert person.is_alive(), "A save was refused."
    finally:
        finished.set()
        person.join()
    return max(waits), len(waits) // 2


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.long_actions")
    parser.add_argument("--items", type=int, default=50_000)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = {"DATABASE_URL": stack.enter_context(Postgres()).url} if options.postgres else {}
        site = stack.enter_context(LiveSite(folder / "home", **database))
        site.serve("web")
        site.start("worker", "--lane", "files")
        lead, person = site.admin(), site.admin()
        own, large = lead.new_project(), lead.new_project()
        body = {"name": "Work", "dataset": imported(lead, own, folder / "own.csv", 5000)}
        work = lead("POST", f"projects/{own}/queues/", body)["id"]

        def measure(name: str, method: str, route: str, body: Any = None) -> None:
            def act() -> None:
                lead(method, route, body)
                times.append(time.monotonic() - start)
                # Jobs are taken in order, so this one ends last. An older checkout has no sweeper, and gets an import.
                if (sweep := lead.send("POST", "site/sweeps/")).ok:
                    wait_until(lambda: state(sweep.json()["id"]) == "done", "the sweep", seconds=900, pause=0.4)
                else:
                    wait_for_files(lead, own)
                times.append(time.monotonic() - start)

            times: list[float] = []
            start = time.monotonic()
            wait, saves = slowest_save(person, work, act)
            print(f"{name}: slowest of {saves} saves {wait:.2f} s, reply {times[0]:.2f} s, all {times[1]:.1f} s")

        def state(job: int) -> str:
            return lead("GET", f"site/jobs/{job}/")["state"]

        imported(lead, large, folder / "answered.csv", options.items, ("ana", "ben"))
        [answered] = lead.all(f"projects/{large}/queues/")
        measure("Apply a rule", "POST", f"queues/{answered['id']}/gold/", {"rule": "majority"})
        dataset = imported(lead, large, folder / "plain.csv", options.items)
        queue = lead("POST", f"projects/{large}/queues/", {"name": "All", "dataset": dataset})["id"]
        measure("Delete a queue", "DELETE", f"queues/{queue}/")
        measure("Delete a dataset", "DELETE", f"datasets/{dataset}/")
        measure("Delete the project", "DELETE", f"projects/{large}/")


if __name__ == "__main__":
    main()
