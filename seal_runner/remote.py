"""Pull a version from the SEAL server, and push a result back to it."""

from __future__ import annotations

import json
import os
import subprocess
import uuid
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from seal_runner.baseline import baseline_record
from seal_runner.builds import build_record
from seal_runner.errors import RunError
from seal_runner.exports import read_archive, read_export
from seal_runner.files import BASELINE, CARD, CASES, MANIFEST
from seal_runner.reports.report import Report
from seal_runner.suite import quote
from seal_runner.textio import decode, parse_json, write_text
from seal_runner.web import request

URL_VARIABLE, TOKEN_VARIABLE = "SEAL_URL", "SEAL_TOKEN"


class Server:
    """One suite on a server. The address and token come from the environment, and never from the suite's files."""

    def __init__(self, suite_id: object) -> None:
        url, self._token = (os.environ.get(name, "").strip() for name in (URL_VARIABLE, TOKEN_VARIABLE))
        if not url or not self._token:
            raise RunError(f"Set {URL_VARIABLE} to the SEAL server's address, and {TOKEN_VARIABLE} to a CI token.")
        if type(suite_id) is not int:
            raise RunError("This suite was not exported from a SEAL server. Name one there with --suite-id.")
        self._url = f"{url.rstrip('/')}/api/v1/suites/{suite_id}"

    def fetch(self, version: str) -> bytes:
        """A version's export, once it is known to hold a sound suite."""
        if version != "latest" and not version.isdecimal():
            raise RunError(f"A version is a number or latest, not {quote(version)}.")
        body = request(f"{self._url}/versions/{version}/export/", token=self._token)
        try:
            read_archive(body)
        except (zipfile.BadZipFile, KeyError):
            raise RunError(f"The server did not send a suite. Is {URL_VARIABLE} a SEAL server's address?") from None
        return body

    def pull(self, version: str, folder: Path) -> None:
        """Replace the folder's data files. No code is taken, so a pull cannot change what CI executes."""
        for name, text in read_export(self.fetch(version), [MANIFEST, CASES, BASELINE, CARD]).items():
            write_text(folder / name, text)

    def push(self, report: Report, digest: str, commit: str | None, branch: str | None) -> str:
        """Store the run, and return its page's address. ``digest`` is the suite's before flags changed its gate."""
        payload: dict[str, Any] = {
            "key": uuid.uuid4().hex,  # A retried request stores nothing new.
            "version": report.suite.origin.get("version"),
            "digest": digest,
            "model": report.model,
            "commit": commit or _commit(),
            "branch": branch
            or _first_set("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME", "GIT_BRANCH")
            or _git("--abbrev-ref", "HEAD"),
            "gate": asdict(report.suite.gate),
            "baseline": baseline_record(report.baseline) if report.baseline else {"model": "", "cases": {}},
            "build": build_record(report.as_build()),
            "thresholds": report.thresholds,
            "outcomes": report.outcomes,
            "notes": report.notes,
        }
        body = request(f"{self._url}/results/", payload, token=self._token)
        reply = parse_json(decode(body, "The server's reply"), "The server's reply")
        return str(reply.get("url", "")) if isinstance(reply, dict) else ""


def _commit() -> str:
    """For a pull request, CI builds a merge commit that is on no branch. The branch's head is what people know."""
    variables = ("GITHUB_SHA", "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "CI_COMMIT_SHA", "GIT_COMMIT")
    return _pull_request_head() or _first_set(*variables) or _git("HEAD")


def _pull_request_head() -> str:
    try:
        event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        return str(event["pull_request"]["head"]["sha"])
    except (OSError, ValueError, LookupError, TypeError):
        return ""


def _first_set(*names: str) -> str:
    return next((os.environ[name] for name in names if os.environ.get(name)), "")


def _git(*arguments: str) -> str:
    try:
        done = subprocess.run(["git", "rev-parse", *arguments], capture_output=True, check=True, timeout=10)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode("utf-8", "replace").strip()
