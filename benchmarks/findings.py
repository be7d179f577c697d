"""What a file's findings cost when it brings no embeddings, beside an earlier release and cleanlab's Datalab.

python -m benchmarks.findings [yelp] [released] [datalab] [scale]

Times are CPU seconds on one thread, with the models already downloaded. `datalab` needs sentence-transformers.
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

from benchmarks.judged import RELEASED, checkout
from benchmarks.parts import run_parts
from benchmarks.scale import ONE_THREAD, analyze, write_rows
from benchmarks.shared_data import DATA
from benchmarks.speed.meter import measure
from seal_analysis.encoders import DEFAULT_ENCODER
from tests.support.live_site import LiveSite

REVIEWS = DATA / "yelp/reviews.csv"


def from_upload(title: str, **variables: str) -> None:
    """All of a new site's processes, until the findings are final. Names, the map and the judge come after that."""
    with (
        tempfile.TemporaryDirectory() as home,
        LiveSite(home, SEAL_HELPER_MODELS="1", **ONE_THREAD, **variables) as site,
    ):
        server, api = site.serve(), site.admin()
        project = api.new_project(labels=())

        def final() -> list[dict[str, str]]:
            analyses = api.all(f"projects/{project}/analyses/")
            return [each for each in analyses if each["finished_at"] and not each["preliminary"]]

        def upload_and_wait(turn: int) -> None:
            api.upload(project, REVIEWS)
            while not final():
                time.sleep(2)

        cost = measure([server], upload_and_wait)
        embedding = api("GET", f"analyses/{final()[0]['id']}/")["embedding_description"]
        print(f"{title}: {cost.cpu_seconds:.1f} s, with {embedding}", flush=True)


def yelp() -> None:
    from_upload("This checkout")


def released() -> None:
    with checkout(RELEASED) as folder:
        from_upload(RELEASED, PYTHONPATH=folder)


def datalab() -> None:
    """As cleanlab's text tutorial does it, with the file's own predictions. Imports are not counted."""
    import torch
    from cleanlab import Datalab
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(1)
    started, table = time.process_time(), pd.read_csv(REVIEWS)
    features = SentenceTransformer(DEFAULT_ENCODER).encode(table.text.tolist())
    embedded, scores = time.process_time(), table[["p_negative", "p_positive"]].to_numpy()
    lab = Datalab(table[["text", "label"]], label_name="label", verbosity=0)
    lab.find_issues(pred_probs=scores / scores.sum(axis=1, keepdims=True), features=features)
    print(f"Datalab: {time.process_time() - started:.1f} s, of which {embedded - started:.1f} s embed", flush=True)


def scale() -> None:
    """`seal analyze --quick`, import included, on rows that each join halves of two Yelp reviews."""
    seconds = []
    with tempfile.TemporaryDirectory() as folder, LiveSite(f"{folder}/home", **ONE_THREAD) as site:
        site.admin()
        for size in (10_000, 100_000):
            # In a process of its own, because a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as writer:
                path = writer.submit(write_rows, Path(folder, f"{size}.parquet"), size, embedded=False).result()
            _, cpu, gigabytes = analyze(site, path, SEAL_HELPER_MODELS="1")
            seconds.append(cpu)
            print(f"{size:>7,} rows: {cpu:5.1f} s, {gigabytes:.2f} GB", flush=True)
    print(f"Ten times the rows take {seconds[1] / seconds[0]:.1f} times as long.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    run_parts(parser, [scale, yelp, released, datalab])


if __name__ == "__main__":
    main()
