"""Private PostgreSQL and Redis servers on spare loopback ports, which a test may kill.

`python -m tests.support.services COMMAND...` runs a command with DATABASE_URL pointing at one.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def spare_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=180, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(pause)
    return outcome


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def postgres_programs():
    on_path = shutil.which("initdb")
    return Path(on_path).parent if on_path else max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


class Postgres:
    def __init__(self, durable=False):
        self.fsync = "on" if durable else "off"

    @property
    def pid(self):
        return int(Path(self.folder, "postmaster.pid").read_text().split()[0])

    def __enter__(self):
        self.folder = tempfile.mkdtemp(prefix="seal-postgres-")
        self.port = spare_port()
        self.url = f"postgres://seal@127.0.0.1:{self.port}/postgres"
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "--username=seal", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *error):
        self.crash(check=False)
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync={self.fsync}"
        self._run("pg_ctl", "start", "--wait", "--log", f"{self.folder}/log", "-o", options)

    def crash(self, check=True):
        self._run("pg_ctl", "stop", "--mode=immediate", check=check)

    def _run(self, program, *arguments, check=True):
        command = [postgres_programs() / program, "-D", self.folder, *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=check, **QUIET)


class Redis:
    def __enter__(self):
        self.port = spare_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()
        return self

    def __exit__(self, *error):
        self.crash()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, **QUIET)
        wait_until(lambda: is_listening(self.port), "Redis")

    def crash(self):
        self.process.kill()
        self.process.wait()


if __name__ == "__main__":
    with Postgres() as postgres:
        sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "DATABASE_URL": postgres.url}))
