"""What a piece of work costs the server: all of its processes together."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    seconds: float
    peak_megabytes: float


def _total(roots: Sequence[psutil.Process], reading: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for process in (member for root in roots for member in (root, *root.children(recursive=True))):
        with suppress(psutil.Error):
            total += reading(process)
    return total


def _cpu(process: psutil.Process) -> float:
    # The last two are children that have ended.
    return float(sum(process.cpu_times()[:4]))


def measure(roots: Sequence[psutil.Process], work: Callable[[int], object], times: int = 1) -> Cost:
    """The mean cost of `work(0)` to `work(times - 1)`."""
    finished, peak = threading.Event(), 0.0

    def watch_memory() -> None:
        nonlocal peak
        while not finished.wait(0.25):
            peak = max(peak, _total(roots, lambda process: process.memory_info().rss))

    threading.Thread(target=watch_memory, daemon=True).start()
    cpu, started = _total(roots, _cpu), time.perf_counter()
    try:
        for turn in range(times):
            work(turn)
    finally:
        finished.set()
    seconds = time.perf_counter() - started
    return Cost((_total(roots, _cpu) - cpu) / times, seconds / times, peak / 2**20)
