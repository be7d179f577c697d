"""Label Studio, driven by the requests that its pages make. Never by a browser, which makes it call out."""

import json
import os
import secrets
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
import requests

from benchmarks.speed.rows import LABELS, choice
from tests.support.services import is_listening, spare_port, wait_until

NO_CALLS_OUT = {
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
}
CHOICES = "".join(f'<Choice value="{label}"/>' for label in LABELS)
CONFIG = f'<View><Text name="text" value="$text"/><Choices name="sentiment" toName="text">{CHOICES}</Choices></View>'


class LabelStudio:
    def __init__(self, address: str, server: psutil.Process) -> None:
        self.address, self.processes, self.session = address, [server], requests.Session()
        self.session.get(f"{address}/user/signup/")
        account = {"email": "lead@example.com", "password": secrets.token_urlsafe(12)}
        self._send("POST", "/user/signup/", data=account, allow_redirects=False)
        self.project = self.task = 0

    def _send(self, method: str, path: str, **options: Any) -> Any:
        headers = {"X-CSRFToken": self.session.cookies["csrftoken"]}
        response = self.session.request(method, self.address + path, headers=headers, **options)
        response.raise_for_status()
        return response

    def import_file(self, path: Path) -> None:
        self.project = self._send("POST", "/api/projects", json={"title": path.stem, "label_config": CONFIG}).json()[
            "id"
        ]
        with path.open("rb") as file:
            self._send("POST", f"/api/projects/{self.project}/import", files={"file": file})

    def settle(self) -> None:
        """It starts nothing after an import."""

    def start_labelling(self) -> None:
        route = f"/api/dm/actions?id=next_task&project={self.project}"
        self.task = self._send("POST", route, json={"project": str(self.project)}).json()["id"]

    def answer_and_get_next(self) -> None:
        answer = {"result": choice("positive"), "lead_time": 3, "unique_id": str(uuid.uuid4())}
        self._send("POST", f"/api/tasks/{self.task}/annotations?project={self.project}", json=answer)
        self.start_labelling()

    def table(self, page: int, search: str = "") -> None:
        query: dict[str, Any] = {"page": page, "page_size": 30, "project": self.project}
        if search:
            rule = {"filter": "filter:tasks:data.text", "operator": "contains", "type": "String", "value": search}
            query["query"] = json.dumps({"filters": {"conjunction": "and", "items": [rule]}})
        assert self._send("GET", "/api/tasks", params=query).json()["tasks"]

    def search(self, phrase: str) -> None:
        self.table(1, phrase)

    def export(self) -> int:
        return len(self._send("GET", f"/api/projects/{self.project}/export?exportType=JSON").json())


@contextmanager
def running_label_studio(program: str, folder: Path) -> Iterator[LabelStudio]:
    port = spare_port()
    command = [
        program,
        "start",
        "--no-browser",
        "--internal-host",
        "127.0.0.1",
        "-p",
        str(port),
        "--data-dir",
        str(folder),
    ]
    ours = ("DJANGO_SETTINGS_MODULE", "PYTHONPATH", "DATABASE_URL")
    environment = {name: value for name, value in os.environ.items() if name not in ours} | NO_CALLS_OUT
    server = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: is_listening(port), "Label Studio", seconds=900)
        yield LabelStudio(f"http://127.0.0.1:{port}", server)
    finally:
        server.kill()
