"""Fifty people, each answering every three seconds, while a file is imported and another is analysed."""

import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests

from benchmarks.speed.seal import Person, Seal

PEOPLE = 50
PAUSE_SECONDS = 3
LONGEST_SECONDS = 900


def crowd(seal: Seal, file: Path) -> str:
    api = seal.api
    link = api("POST", f"projects/{seal.project}/invitations/", {"role": "annotator"})["link"]
    people = [Person(seal.site.address).join(link, f"annotator{number}") for number in range(PEOPLE)]
    before = len(api.all(f"queues/{seal.queue}/answers/"))
    finished = threading.Event()
    waits: list[float] = []
    acknowledged: list[int] = []
    errors: list[Exception] = []

    def label(number: int) -> None:
        time.sleep(PAUSE_SECONDS * number / PEOPLE)
        people[number].start_labelling(seal.queue)
        while not finished.wait(PAUSE_SECONDS):
            started = time.perf_counter()
            try:
                acknowledged.append(people[number].answer_and_get_next())
            except requests.RequestException as error:
                errors.append(error)
            waits.append(time.perf_counter() - started)

    with ThreadPoolExecutor(PEOPLE) as pool:
        working = [pool.submit(label, number) for number in range(PEOPLE)]
        try:
            other = api.new_project()
            run = api("POST", f"datasets/{seal.dataset}/runs/", {"baseline": True})
            outcomes = [api.wait(api.upload(other, file)["job"], LONGEST_SECONDS)]
            api.cancel_jobs(other)
            outcomes.append(api.wait(run["job"], LONGEST_SECONDS))
            while outcomes[-1]["next_job"]:
                outcomes.append(api.wait(outcomes[-1]["next_job"], LONGEST_SECONDS))
        finally:
            finished.set()
        for each in working:
            each.result()
    seal.settle()
    assert all(job["state"] == "done" for job in outcomes), outcomes

    stored = [answer["task"] for answer in api.all(f"queues/{seal.queue}/answers/")][before:]
    lost, doubled = len(set(acknowledged) - set(stored)), len(stored) - len(set(stored))
    median, p95 = statistics.median(waits), statistics.quantiles(waits, n=20)[-1]
    return (
        f"{len(acknowledged):,} answers, {len(errors)} errors, {lost} lost, {doubled} doubly assigned; "
        f"median {median * 1e3:.0f} ms, p95 {p95 * 1e3:.0f} ms, slowest {max(waits) * 1e3:.0f} ms"
    )
