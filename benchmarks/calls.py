"""How close the runner comes to what its concurrency allows, against a server that takes 200 ms a call."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.runner_speed import make_suite
from seal_runner.files import render_suite
from seal_runner.suite import Gate
from suites.export.archive import RUNNER, build_runner
from tests.support.chat_stand_in import chat_server, reply_with_logprobs
from tests.support.stand_ins import Request, Service, serving

ROWS, SECONDS_A_CALL, MOST_OVERHEAD = 1000, 0.2, 1.3
REPLY = reply_with_logprobs('{"', "label", '":"', {"positive": 0.8, "negative": 0.2}, '"}')


def timed_run(folder: Path, server: Service, *flags: str) -> tuple[float, int]:
    """Seconds on the clock from starting ``run.pyz`` to its exit, and the calls that it made."""
    server.requests.clear()
    start = time.perf_counter()
    subprocess.run([sys.executable, "-I", RUNNER, "--json", *flags], cwd=folder, capture_output=True, check=True)
    return time.perf_counter() - start, len(server.requests)


def slow_service(request: Request) -> dict[str, list[str]]:
    time.sleep(SECONDS_A_CALL)
    return {"predictions": ["positive"]}


def main() -> None:
    ratios = []
    with (
        tempfile.TemporaryDirectory() as name,
        chat_server(lambda _: REPLY, delay=SECONDS_A_CALL) as chat,
        serving(slow_service) as service,
    ):
        folder = Path(name)
        for file, text in render_suite(make_suite(ROWS, Gate())).items():
            (folder / file).write_text(text, "utf-8")
        (folder / RUNNER).write_bytes(build_runner())
        prompted = ("--chat", chat.url, "--chat-model", "stand-in")
        runs = [(chat, [*prompted, "--no-cache"], concurrency) for concurrency in (4, 16, 32)]
        runs.append((service, ["--url", service.url, "--batch-size", "1"], 16))
        for server, flags, concurrency in runs:
            seconds, calls = timed_run(folder, server, *flags, "--concurrency", str(concurrency))
            allowed = ROWS * SECONDS_A_CALL / concurrency
            ratios.append(seconds / allowed)
            print(
                f"{flags[0]}, {concurrency} at once: {calls} calls, {seconds:.1f} s of {allowed:.2f}; {ratios[-1]:.2f}"
            )
        seconds, calls = timed_run(folder, chat, *prompted)
        print(f"--chat again: {calls} calls, {seconds:.1f} s")
    if max(ratios) > MOST_OVERHEAD:
        sys.exit(f"A run took more than {MOST_OVERHEAD} times what its concurrency allows.")


if __name__ == "__main__":
    main()
