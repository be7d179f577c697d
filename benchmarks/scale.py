"""`seal analyze` on 10,000 and 100,000 rows that bring their embeddings, then the controls and the map at 100,000.

Times are CPU seconds on one thread. Each row joins halves of two real Yelp reviews.
"""

import json
import os
import re
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from playwright.sync_api import sync_playwright

from benchmarks.shared_data import DATA
from benchmarks.speed.meter import measure
from seal_analysis.encoders import TfidfEncoder, unit_rows
from tests.support.live_site import LiveSite
from tests.support.processes import SEAL, launch_chromium, site_environment

SIZES = (100, 10_000, 100_000)  # the first shows what starting the command costs
DIMENSIONS = 384
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
FRAMES = 30

# Pans the real plot with the real points, and reads a pixel back so that each frame is really painted.
DRAW = """async (frames) => {
  const { Plot } = await import(new URL("map_plot.js", document.querySelector("script[src*='/map']").src));
  const data = await (await fetch(document.querySelector("[data-map]").dataset.map)).json();
  const plot = new Plot(document.querySelector("[data-map-canvas]"), data, data.clusters.map(({ name }) => name));
  const grey = "rgb(128, 128, 128)";
  plot.colours = { grey, accent: grey, surface: grey, text: grey, series: [grey], font: "sans-serif" };
  window.panFrames = () => {
    for (let frame = 0; frame < frames; frame++) {
      plot.view.x += 0.001;
      plot.draw();
      plot.context.getImageData(0, 0, 1, 1);
    }
  };
  return data.x.length;
}"""


def write_rows(path: Path, count: int, embedded: bool = True) -> Path:
    yelp, random = pd.read_csv(DATA / "yelp" / "reviews.csv"), np.random.default_rng(0)
    first = random.integers(len(yelp), size=count)
    second = np.empty(count, dtype=int)
    for label, rows in yelp.groupby("label").indices.items():
        same = yelp.label.to_numpy()[first] == label
        second[same] = random.choice(rows, same.sum())
    words = [text.split() for text in yelp.text]
    halves = zip((words[row] for row in first), (words[row] for row in second), strict=True)
    texts = [" ".join(start[: len(start) // 2] + end[len(end) // 2 :]) for start, end in halves]
    topics = TfidfEncoder.fit(list(yelp.text)).encode(list(yelp.text))
    vectors = unit_rows(topics @ random.normal(size=(topics.shape[1], DIMENSIONS)))
    vectors = unit_rows(vectors[first] + vectors[second] + random.normal(0, 0.02, (count, DIMENSIONS)))
    logits = np.log(yelp.p_positive / yelp.p_negative).to_numpy()
    positive = 1 / (1 + np.exp(-0.75 * logits[first] - 0.25 * logits[second]))
    columns = {
        "text": texts,
        "label": yelp.label.to_numpy()[first],
        "category": yelp.category.to_numpy()[first],
        "p_negative": 1 - positive,
        "p_positive": positive,
        "embedding": pa.FixedSizeListArray.from_arrays(vectors.ravel(), DIMENSIONS),
    }
    pq.write_table(pa.table(columns).drop_columns([] if embedded else ["embedding"]), path, row_group_size=5000)
    return path


def analyze(site: LiveSite, path: Path, **variables: str) -> tuple[dict[str, Any], float, float]:
    """The command's result, its CPU seconds and its peak gigabytes."""
    command = [*SEAL, "analyze", str(path), "--quick", "--json"]
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, env=site_environment(site.home, **ONE_THREAD, **variables), stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"`seal analyze` failed on {path.name}.")
        output.seek(0)
        return json.load(output), usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def time_controls(site: LiveSite, analysis: int) -> None:
    server, api = site.serve("web"), site.admin()

    def move(quantile: float, turn: int) -> None:
        api("PUT", f"analyses/{analysis}/clustering/", {"quantile": quantile})

    for caption, quantile in (("0.985, in a new server", 0.985), ("0.99", 0.99), ("0.95", 0.95), ("0.98", 0.98)):
        print(f"Moving the quantile to {caption}: {measure([server], partial(move, quantile)).cpu_seconds:.2f} s")


def time_map(site: LiveSite, analysis: int) -> None:
    worker, api = site.start("worker"), site.admin()
    cost = measure([worker], lambda _: api.wait(api("POST", f"analyses/{analysis}/map/")["job"], seconds=3600))
    print(f"Laying out the map and measuring the clusters, in the background: {cost.cpu_seconds:.0f} s")
    link = re.search(r"/sign-in/\S+", site.run("link"))
    assert link
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(600_000)
        page.goto(site.address + link[0])
        page.goto(f"{site.address}/analyses/{analysis}/map/")
        page.locator("[data-map-status]").wait_for(state="hidden")
        points = page.evaluate(DRAW, FRAMES)
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def seconds() -> float:
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

        page.evaluate("panFrames()")
        before = seconds()
        page.evaluate("panFrames()")
        print(f"Redrawing {points:,} points in Chromium with no GPU: {1000 * (seconds() - before) / FRAMES:.0f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, LiveSite(f"{folder}/home", **ONE_THREAD) as site:
        site.admin()
        seconds = []
        for size in SIZES:
            # In a process of its own, because a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as writer:
                path = writer.submit(write_rows, Path(folder, f"{size}.parquet"), size).result()
            result, cpu, gigabytes = analyze(site, path)
            seconds.append(cpu)
            found = f"{result['errors']:,} errors, {len(result['clusters'])} clusters, {len(result['slices'])} slices"
            print(f"{size:>7,} rows: {cpu:5.1f} s, {gigabytes:.2f} GB ({found})", flush=True)
        start, small, large = seconds
        net = (large - start) / (small - start)
        print(f"Ten times the rows take {large / small:.1f} times as long; {net:.1f} without the cost of starting.")
        time_controls(site, len(SIZES))
        time_map(site, len(SIZES))


if __name__ == "__main__":
    main()
