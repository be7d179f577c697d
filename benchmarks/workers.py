"""One model run on one single-threaded worker and on two, over PostgreSQL, Redis and Celery."""

import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.speed.rows import write_csv
from tests.support.live_site import LiveSite
from tests.support.services import Postgres, Redis
from tests.support.tiny_models import SST2_MODEL

# Two shards.
ROWS = 900


def run_on(workers: int) -> tuple[float, list[dict[str, Any]]]:
    """On a new site each time, so that nothing is cached."""
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres, Redis() as redis:
        shared = {"DATABASE_URL": postgres.url, "CELERY_BROKER_URL": redis.url, "SEAL_STORAGE": f"{folder}/storage"}
        with LiveSite(f"{folder}/web", OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false", **shared) as site:
            site.serve("web")
            for number in range(workers):
                site.start("worker", home=f"{folder}/worker{number}")
            api = site.admin()
            project = api.new_project()
            upload = api.upload(project, write_csv(Path(folder, "rows.csv"), ROWS))
            api.wait(upload["job"])
            api.cancel_jobs(project)
            started = time.perf_counter()
            run = api("POST", f"datasets/{upload['id']}/runs/", {"model": SST2_MODEL})
            job = api.wait(run["job"], seconds=3600)
            assert job["state"] == "done", job["error"]
            return time.perf_counter() - started, api.all(f"runs/{run['id']}/predictions/")


if __name__ == "__main__":
    (one, alone), (two, together) = run_on(1), run_on(2)
    print(f"{ROWS:,} rows: {one:.0f} s on one worker, {two:.0f} s on two, {one / two:.2f} times as fast.")
    print("The predictions are identical." if alone == together else "The predictions DIFFER.")
