from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

from seal_client.connection import API, Connection, is_json
from seal_client.errors import NotFound, SealError, warn
from seal_client.handles import find, given
from seal_client.predictions import label_names
from seal_client.projects import Project
from seal_client.sites import Site
from seal_client.suites import Suite
from seal_client.tables import file_of


class Client:
    """One site, as one token's owner. By default they are `$SEAL_URL` and `$SEAL_TOKEN`.

    `progress` shows a bar on standard error while a job runs, and `max_wait` limits that wait, in seconds.
    `timeout` limits each request. Tables are DataFrames where pandas is installed, unless `dataframes` is False.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        progress: bool = True,
        max_wait: float | None = None,
        timeout: float = 300,
        retries: int = 7,
        dataframes: bool = True,
    ) -> None:
        url, token = url or os.environ.get("SEAL_URL", ""), token or os.environ.get("SEAL_TOKEN", "")
        self._api = Connection(url.strip(), token.strip(), retries, timeout)
        self._site = Site(self._api, progress, max_wait, dataframes and find_spec("pandas") is not None)

    def __repr__(self) -> str:
        return f"<Client of {self._api.url}>"

    def projects(self) -> list[Project]:
        return [Project(self._site, record) for record in self._api.pages("projects/")]

    def project(
        self,
        name: str | int,
        *,
        create: bool = False,
        labels: Iterable[str] | None = None,
        mode: Literal["single", "multi", "any"] | None = None,
    ) -> Project:
        """By its name or id. A new one takes its `labels` and `mode` from its first upload, unless they are given.

        A project's own token can list no projects, so it needs the id.
        """
        if not isinstance(name, str):
            return Project(self._site, self._api.get(f"projects/{name}/"))
        try:
            return find(self.projects(), name, "project")
        except NotFound:
            if not create:
                raise
        except SealError as refusal:
            if refusal.status != 403:
                raise
            raise SealError(f"{refusal} With a token for a whole project, give the project's id.", 403) from None
        names = None if labels is None else label_names(labels)
        return Project(self._site, self._site.post("projects/", given(name=name, labels=names, mode=mode)))

    def suite(self, suite_id: int) -> Suite:
        """A suite to pull. Nothing is looked up, so it also serves with a CI token, which can list nothing."""
        return Suite(self._site, {"id": suite_id, "name": f"Suite {suite_id}"})

    def request(
        self,
        method: str,
        route: str,
        json: Mapping[str, Any] | None = None,
        *,
        params: Mapping[str, Any] | None = None,
        files: Mapping[str, Any] | None = None,
        wait: bool = True,
    ) -> Any:
        """Reach any route of the API, as in `client.request("PATCH", "labels/3/", {"name": "praise"})`.

        It returns the reply's JSON, or the bytes of a download. A list comes whole, unless `params` names a `page`.
        If the reply names a job, it waits for that and adds the job's `result`, unless `wait` is False.
        `files` gives each field a path, or whatever `requests` takes. The body then goes as a form.
        """
        address = urlsplit(route)
        method, route = method.upper(), f"/{address.path}".rpartition(API)[2].strip("/") + "/"
        query = {**dict(parse_qsl(address.query)), **given(**params or {})}
        files = {
            key: file_of(file) if isinstance(file, (str, os.PathLike)) else file for key, file in (files or {}).items()
        }
        response = self._api.send(method, route, json, query, files)
        if not (response.content and is_json(response)):
            return response.content or None
        reply = response.json()
        if not isinstance(reply, dict):
            return reply
        if method == "GET" and response.status_code != 202:
            if not reply.keys() >= {"next", "results"} or "page" in query:
                return reply
            warn(["This list is not complete, since the site is still working on it."] if reply.get("pending") else [])
            return list(self._api.pages(route, **query)) if reply["next"] else reply["results"]
        # The site's own jobs belong to no project, and the reply is the job itself.
        of_site = route.startswith("site/") and response.status_code == 202
        job = reply["id"] if of_site else reply.get("job")
        if reply.get("analysis") and response.status_code != 202:
            job = None  # A run names the job that once made it.
        if not (job and wait):
            return reply
        result = self._site.result_of(job, "site/jobs" if of_site else "jobs")
        return self.request(method, route, params=query) if method == "GET" else {**reply, "result": result}
