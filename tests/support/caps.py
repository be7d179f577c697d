"""A cap on time and memory, under which input that would take for ever fails instead."""

import os
import resource
import signal
from contextlib import contextmanager

import psutil
from hypothesis import settings

# SEAL_FUZZ_EXAMPLES=20000 looks much further than CI does.
fuzzing = settings(max_examples=int(os.environ.get("SEAL_FUZZ_EXAMPLES", 100)))


@contextmanager
def capped(seconds=5, megabytes=500):
    """It counts processor time, so a busy machine changes nothing. This finds runaways, and measures no speed."""

    def give_up(*_):
        raise AssertionError(f"It was still running after {seconds} seconds of processor time.")

    handler, memory = signal.signal(signal.SIGVTALRM, give_up), resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + megabytes * 2**20, memory[1]))
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        resource.setrlimit(resource.RLIMIT_AS, memory)
        signal.signal(signal.SIGVTALRM, handler)
