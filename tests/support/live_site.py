"""A whole site in processes of its own, driven over HTTP as its users drive it."""

import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import requests

from tests.support.processes import SEAL, site_environment
from tests.support.services import is_listening, spare_port, wait_until


class Api:
    def __init__(self, address, token):
        self.address = address
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.headers["Authorization"] = f"Bearer {token}"

    def send(self, method, route, body=None, **options):
        url = route if route.startswith("http") else f"{self.address}/api/v1/{route}"
        return self.session.request(method, url, json=body, timeout=600, **options)

    def __call__(self, method, route, body=None, **options):
        response = self.send(method, route, body, **options)
        assert response.ok, f"{method} {route}: {response.status_code} {response.text[:500]}"
        return response.json() if response.content else None

    def all(self, route):
        results = []
        while route:
            page = self("GET", route)
            results, route = results + page["results"], page["next"]
        return results

    def wait(self, job, seconds=300):
        def finished():
            response = self.send("GET", f"jobs/{job}/")
            return response.ok and response.json()["state"] not in ("queued", "running") and response.json()

        # Gently, since asking costs the server time too.
        return wait_until(finished, f"job {job}", seconds, pause=0.4)

    def new_project(self, labels=("negative", "positive")):
        return self("POST", "projects/", {"name": "Reviews", "mode": "single", "labels": list(labels)})["id"]

    def upload(self, project, path):
        with Path(path).open("rb") as file:
            return self("POST", f"projects/{project}/datasets/", files={"file": file})

    def cancel_jobs(self, project):
        """Stop what an import starts by itself."""
        while active := [job for job in self.all(f"projects/{project}/jobs/") if job["state"] in ("queued", "running")]:
            for job in active:
                self("POST", f"jobs/{job['id']}/cancel/")
                self.wait(job["id"])


class LiveSite:
    """Keywords are environment variables. On leaving, every process that it started is ended."""

    def __init__(self, home, **variables):
        self.home, self.variables = Path(home), variables
        self.port = spare_port()
        self.address = f"http://127.0.0.1:{self.port}"
        self.started = []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.started:
            family = []
            with suppress(psutil.NoSuchProcess):
                family = [*process.children(recursive=True), process]
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            process.wait()

    def start(self, *arguments, home=None, before=(), **variables):
        environment = site_environment(home or self.home, **{**self.variables, **variables})
        return self.adopt([*before, *SEAL, *arguments], env=environment, stdout=subprocess.DEVNULL)

    def adopt(self, command, **options):
        self.started.append(psutil.Popen(command, **options))
        return self.started[-1]

    def serve(self, command="serve", **options):
        server = self.start(command, "--port", str(self.port), **options)
        wait_until(lambda: server.poll() is not None or is_listening(self.port), "the server")
        requests.get(f"{self.address}/healthz", timeout=300).raise_for_status()
        return server

    def run(self, *arguments):
        environment = site_environment(self.home, **self.variables)
        return subprocess.check_output([*SEAL, *map(str, arguments)], env=environment, encoding="utf-8").strip()

    def admin(self):
        return Api(self.address, self.run("token", "lead@example.com", "--admin"))


def job_processes(worker, lane):
    found = []
    for child in worker.children(recursive=True):
        with suppress(psutil.Error):
            if child.cmdline()[-2:] == ["seal_platform.jobs.child", lane]:
                found.append(child)
    return found
