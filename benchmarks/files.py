"""CPU time and peak memory of importing and exporting rows of 600 characters, on SQLite.

python -m benchmarks.files [--rows 100000 1000000]

An import is the upload through all of Django, though over no socket, and then its job. Each size has its own process.
"""

import argparse
import csv
import multiprocessing
import os
import random
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

LABELS = ["billing", "delivery", "refund", "account"]
EXPORTED_ROWS = 10_000
BOUNDARY = "seal-benchmark"


def write_rows(path: Path, rows: int) -> None:
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlucm", k=chance.randint(2, 8))) for _ in range(5000)]
    prose = " ".join(
        word + chance.choice(["", "", "", "", "", "", ",", "."]) for word in chance.choices(words, k=99_999)
    )
    with path.open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["id", "text", "label"])
        for row in range(rows):
            start = chance.randrange(len(prose) - 600)
            writer.writerow([row, f"{prose[start : start + 590]} {row:09}", chance.choice(LABELS)])


def cpu_seconds(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(folder: Path, rows: int) -> dict[str, float]:
    import django

    os.environ.update(SEAL_HOME=str(folder / "home"), DJANGO_SETTINGS_MODULE="seal_platform.settings", DATABASE_URL="")
    django.setup()
    from django.test import Client

    from seal_platform.corpus.writers.formats import FORMATS
    from seal_platform.jobs.models import Lane
    from seal_platform.jobs.runner import drain
    from seal_platform.operations.migrating import ensure_migrated
    from seal_platform.projects.actions.accounts import create_token, local_admin
    from seal_platform.projects.actions.projects import create_project

    ensure_migrated()
    user = local_admin()
    project = create_project(user, "Benchmark", labels=LABELS)
    client = Client(SERVER_NAME="localhost", HTTP_AUTHORIZATION=f"Bearer {create_token(user, 'benchmark')[1]}")
    client.get(f"/api/v1/projects/{project.pk}/datasets/")
    body = folder / "body"
    with body.open("wb") as stream, (folder / "rows.csv").open("rb") as source:
        stream.write(
            f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="rows.csv"\r\n\r\n'.encode()
        )
        stream.writelines(source)
        stream.write(f"\r\n--{BOUNDARY}--\r\n".encode())

    def import_rows() -> None:
        with body.open("rb") as stream:
            request: dict[str, Any] = {
                "REQUEST_METHOD": "POST",
                "PATH_INFO": f"/api/v1/projects/{project.pk}/datasets/",
                "CONTENT_TYPE": f"multipart/form-data; boundary={BOUNDARY}",
                "CONTENT_LENGTH": body.stat().st_size,
                "wsgi.input": stream,
            }
            client.request(**request)
        drain(project.jobs.all(), [Lane.FILES])

    def export_rows(form: str) -> None:
        response: Any = client.get(f"/api/v1/datasets/{project.datasets.get().pk}/export/", {"format": form})
        with (folder / f"export.{form}").open("wb") as target:
            target.writelines(response.streaming_content)

    def peak_megabytes() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    results = {"import s": cpu_seconds(import_rows), "import MB": peak_megabytes()}
    assert project.datasets.get().versions.get(ready=True).row_count == rows
    for form in FORMATS if rows <= 100_000 else ["csv"]:
        results[f"{form} export s"] = cpu_seconds(partial(export_rows, form))
    return results | {"MB after exports": peak_megabytes()}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, nargs="+", default=[EXPORTED_ROWS, 100_000, 1_000_000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for rows in arguments.rows:
            folder = Path(scratch, str(rows))
            folder.mkdir()
            write_rows(folder / "rows.csv", rows)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                results = process.submit(measure, folder, rows).result()
            print(
                f"SEAL, {rows:,} rows:", ", ".join(f"{name} {value:.2f}" for name, value in results.items()), flush=True
            )


if __name__ == "__main__":
    main()
