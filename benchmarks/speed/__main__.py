import argparse
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from benchmarks.speed.crowd import crowd
from benchmarks.speed.label_studio import LabelStudio, running_label_studio
from benchmarks.speed.meter import Cost, measure
from benchmarks.speed.rows import write_csv, write_labelled
from benchmarks.speed.seal import Seal
from tests.support.live_site import LiveSite
from tests.support.services import Postgres

SMALL, EXPORTED, CROWD_ROWS = 1000, 10_000, 100_000
SEARCHES = ["parking", "never again", "pizza", "dentist", "friendly staff"]
WARMING_UP = "waiter"
INDEXING = "Text index, after the import"


def exercise(tool: Seal | LabelStudio, folder: Path, answers: int, brief: bool) -> dict[str, Cost]:
    costs = {}

    def note(work: str, do: Callable[[int], object], times: int = 1) -> None:
        cost = costs[work] = measure(tool.processes, do, times)
        memory = f"{cost.peak_megabytes:>8,.0f} MB" if work == "Import" else ""
        print(f"  {work:<36}{cost.cpu_seconds * 1e3:>12,.1f} ms CPU{cost.seconds * 1e3:>12,.1f} ms{memory}", flush=True)

    def answer(work: str) -> None:
        tool.settle()
        tool.start_labelling()
        for _ in range(10):
            tool.answer_and_get_next()
        note(work, lambda _: tool.answer_and_get_next(), answers)

    # First, so that the memory is that of a server that has done nothing else.
    note("Import", lambda _: tool.import_file(folder / "large.csv"))
    if isinstance(tool, Seal):
        note(INDEXING, lambda _: tool.wait_for_index())
        print(f"  Its size: {tool.index_megabytes():,.0f} MB", flush=True)
    tool.table(1, WARMING_UP)
    note("Table page", lambda turn: tool.table(turn + 1), 20)
    # CPU time is counted in hundredths of a second, so quick searches are repeated.
    searches = SEARCHES * (10 if isinstance(tool, Seal) and tool.index_megabytes() else 2)
    note("Text search", lambda turn: tool.search(searches[turn]), len(searches))
    note("Text search, as a whole page", lambda turn: tool.table(1, searches[turn]), len(searches))
    if brief:
        return costs
    answer("Answer and get the next")
    tool.import_file(folder / "labelled.json")
    tool.settle()

    def export(_: int) -> None:
        assert tool.export() == EXPORTED

    note(f"Export {EXPORTED:,} labelled rows", export)
    tool.import_file(folder / "small.csv")
    answer(f"Answer and get the next, {SMALL:,} rows")
    return costs


@contextmanager
def running_seal(home: Path, on_postgres: bool, **variables: str) -> Iterator[Seal]:
    with ExitStack() as stack:
        database = []
        if on_postgres:
            postgres = stack.enter_context(Postgres(durable=True))
            variables["DATABASE_URL"], database = postgres.url, [psutil.Process(postgres.pid)]
        yield Seal(stack.enter_context(LiveSite(home, **variables)), database)


def compare(theirs: dict[str, Cost], ours: dict[str, Cost]) -> None:
    print("Its cost over ours")
    for work, cost in theirs.items():
        if work != INDEXING:
            cpu, clock = cost.cpu_seconds / ours[work].cpu_seconds, cost.seconds / ours[work].seconds
            print(f"  {work:<36}{cpu:>8.1f}× CPU{clock:>8.1f}× time", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--postgres", action="store_true", help="run SEAL on a PostgreSQL server of its own")
    parser.add_argument("--label-studio", metavar="PROGRAM", help="the label-studio command, from a venv of its own")
    parser.add_argument("--crowd", action="store_true", help="also 50 people at once, during an import and an analysis")
    parser.add_argument("--earlier", metavar="FOLDER", type=Path, help="also the release of SEAL in this folder")
    parser.add_argument("--brief", action="store_true", help="only the import, the table and the search")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_csv(folder / "large.csv", options.rows)
        write_csv(folder / "small.csv", SMALL, seed=2)
        write_labelled(folder / "labelled.json", EXPORTED)
        print(f"SEAL, {options.rows:,} rows, {'PostgreSQL' if options.postgres else 'SQLite'}")
        with running_seal(folder / "home", options.postgres) as seal:
            ours = exercise(seal, folder, 300, options.brief)
            if not options.brief:
                print(f"  Labelling page, cold: {seal.labelling_page_bytes() / 1000:.0f} KB", flush=True)
            if options.crowd:
                seal.import_file(write_csv(folder / "analysed.csv", min(options.rows, CROWD_ROWS), seed=3))
                seal.settle()
                seal.start_labelling()
                print(f"  50 people: {crowd(seal, folder / 'large.csv')}", flush=True)
        if options.earlier:
            print("The earlier release")
            with running_seal(folder / "earlier", options.postgres, PYTHONPATH=str(options.earlier.resolve())) as seal:
                compare(exercise(seal, folder, 300, options.brief), ours)
        if options.label_studio:
            print("Label Studio")
            with running_label_studio(options.label_studio, folder / "label-studio") as other:
                compare(exercise(other, folder, 30, options.brief), ours)


main()
