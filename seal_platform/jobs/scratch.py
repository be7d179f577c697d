"""Each job process has a folder for its temporary files, so that they can be removed after it is killed."""

import os
import shutil
import socket
import tempfile
from pathlib import Path

_PREFIX = f"seal-job-{socket.gethostname()}-"


def make_scratch() -> str:
    return tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-")


def remove_scratch(ended: int) -> None:
    """That of a process which has ended, and those of any that were killed together with their worker."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        pid, _, rest = folder.name.removeprefix(_PREFIX).partition("-")
        if pid.isdecimal() and "-" not in rest and (int(pid) == ended or _has_ended(int(pid))):
            shutil.rmtree(folder, ignore_errors=True)


def _has_ended(pid: int) -> bool:
    """Only Linux is asked."""
    return Path("/proc/self").exists() and not Path(f"/proc/{pid}").exists()
