"""A throwaway Label Studio on loopback, to be timed beside SEAL. Install it in a virtual environment of its own."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests

OFFLINE = {
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
}


class Server:
    def __init__(self, process: "subprocess.Popen[bytes]", client: requests.Session, address: str) -> None:
        self._process, self._client, self._address = process, client, address

    def call(self, method: str, path: str, **options: Any) -> tuple[requests.Response, float]:
        """The answer, and the server's CPU seconds."""
        before = self._cpu_seconds()
        headers = {"X-CSRFToken": self._client.cookies.get("csrftoken") or ""}
        response = self._client.request(method, self._address + path, headers=headers, allow_redirects=False, **options)
        assert response.status_code < 400, response.text[:500]
        return response, self._cpu_seconds() - before

    def create_project(self, labels: list[str]) -> int:
        choices = "".join(f'<Choice value="{label}"/>' for label in labels)
        setup = f'<View><Text name="text" value="$text"/><Choices name="label" toName="text">{choices}</Choices></View>'
        return self.call("POST", "/api/projects", json={"title": "Benchmark", "label_config": setup})[0].json()["id"]

    def import_file(self, project: int, path: Path) -> float:
        with path.open("rb") as stream:
            return self.call("POST", f"/api/projects/{project}/import", files={"file": (path.name, stream)})[1]

    def export_file(self, project: int, path: Path) -> float:
        response, seconds = self.call("GET", f"/api/projects/{project}/export?exportType=JSON")
        path.write_bytes(response.content)
        return seconds

    def _cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def label_studio(command: str, folder: Path) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [
        command,
        "start",
        "--no-browser",
        "--internal-host",
        "127.0.0.1",
        "-p",
        str(port),
        "--data-dir",
        str(folder),
    ]
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **OFFLINE}
    folder.mkdir()
    process = subprocess.Popen(
        arguments, env=environment, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        with requests.Session() as client:
            client.trust_env = False
            server = Server(process, client, f"http://127.0.0.1:{port}")
            while True:
                assert process.poll() is None, "Label Studio did not start."
                try:
                    server.call("GET", "/user/signup/")
                    break
                except requests.ConnectionError:
                    time.sleep(2)
            account = {"email": "benchmark@example.com", "password": os.urandom(12).hex(), "how_find_us": "Other"}
            server.call("POST", "/user/signup/", data=account)
            yield server
    finally:
        process.terminate()
        process.wait()
