"""A connection that also waits for jobs and makes tables, as one client's settings say."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tqdm.auto import tqdm

from seal_client.connection import Connection, Fields
from seal_client.errors import JobFailed, SealError, warn
from seal_client.tables import Record, Table, data_frame

NO_WORKER = "No worker is running on the site, so this waits until one is started with `seal worker`."
BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
NO_BAR = "{desc} {elapsed}{postfix}"
LONGEST_PAUSE = 2


@dataclass(frozen=True)
class Site:
    api: Connection
    progress: bool
    max_wait: float | None
    dataframes: bool

    def table(self, records: Iterable[Record], columns: Sequence[str]) -> Table:
        chosen = [{column: record[column] for column in columns} for record in records]
        return data_frame(chosen, columns) if self.dataframes else chosen

    def post(self, route: str, body: Fields = None, files: Fields = None) -> Record:
        """The reply, with the result of the job that it started. Their warnings are passed on."""
        response = self.api.send("POST", route, body, files=files)
        reply: Record = response.json()
        if response.status_code == 202:
            reply = {**reply, **self.result_of(reply["job"])}
        warn(reply.get("warnings", ()))
        return reply

    def result_of(self, job_id: int, route: str = "jobs") -> Record:
        job = self.wait(job_id, route)
        if job["state"] != "done":
            raise failure_of(job)
        return job["result"] or {}

    def wait(self, job_id: int, route: str = "jobs") -> Record:
        """The job, once it has ended in any way."""
        address, started, pause = f"{route}/{job_id}/", time.monotonic(), 0.05
        job: Record = self.api.get(address)
        if not _is_active(job):
            return job
        is_told = False
        with tqdm(desc=job["title"], total=1, bar_format=BAR, disable=not self.progress, delay=0.5, miniters=0) as bar:
            while _is_active(job):
                if job.get("lacks_worker") and not is_told:
                    is_told = True
                    warn([NO_WORKER])
                if self.max_wait is not None and time.monotonic() - started > self.max_wait:
                    waited = f"“{job['title']}” is still {job['state']} after {self.max_wait:g} seconds"
                    raise SealError(f"{waited}. It goes on as job {job_id}.")
                time.sleep(pause)
                job, pause = self.api.get(address), min(pause * 1.3, LONGEST_PAUSE)
                bar.bar_format = BAR if job["fraction"] or job["state"] == "done" else NO_BAR
                bar.set_postfix_str(_status(job), refresh=False)
                bar.update((1 if job["state"] == "done" else job["fraction"] or 0) - bar.n)
        return job


def failure_of(job: Record) -> JobFailed:
    return JobFailed(job["error"] or f"“{job['title']}” was {job['state']}.")


def _is_active(job: Record) -> bool:
    return job["state"] in ("queued", "running")


def _status(job: Record) -> str:
    if job["state"] != "running":
        return str(job["state"])
    left = f"{tqdm.format_interval(job['seconds_left'])} left" if job["seconds_left"] else ""
    return ", ".join(filter(None, (job["note"], left)))
