"""The Hugging Face hub on loopback, with an empty cache."""

import hashlib
import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch
from urllib.parse import unquote

from tests.support.stand_ins import serving

MAIN, PROPOSED = "a" * 40, "b" * 40


@dataclass
class Repository:
    """`proposed` holds the files of pull request 4, if there is one."""

    files: dict
    proposed: dict = field(default_factory=dict)
    main: str = MAIN
    author: str = "SFconvertbot"
    status: str = "open"
    parent: str = MAIN


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@contextmanager
def local_hub(repositories, home):
    """Serves `repositories` by name, until `down` is set."""
    from huggingface_hub import constants

    def answer(request):
        if service.down:
            return 503, {}
        name, route, rest = re.match(r"(?:/api/models)?/(\w+/\w+)/?(\w*)/?([^?]*)", request.path).groups()
        if name not in repositories:
            return 404, {}, {"X-Error-Code": "RepoNotFound"}
        return _answer(name, repositories[name], route, rest)

    with serving(answer) as service:
        service.down = False
        with patch.multiple(
            constants,
            ENDPOINT=service.url,
            HUGGINGFACE_CO_URL_TEMPLATE=service.url + "/{repo_id}/resolve/{revision}/{filename}",
            HF_HUB_CACHE=str(home / "hub"),
            HF_ASSETS_CACHE=str(home / "assets"),
        ):
            yield service


def _answer(name, repository, route, rest):
    date = "2024-01-01T00:00:00.000Z"
    if route == "discussions":
        proposal = {"title": "", "status": repository.status, "num": 4, "isPullRequest": True, "createdAt": date}
        proposal |= {"author": {"name": repository.author}, "repo": {"name": name, "type": "model"}}
        return {"count": 1, "start": 0, "discussions": [proposal]}
    revision, _, file = rest.partition("/")
    is_proposed = unquote(revision) in ("refs/pr/4", PROPOSED)
    commit, files = (PROPOSED, repository.proposed) if is_proposed else (repository.main, repository.files)
    if route == "commits":
        history = [commit, repository.parent]
        return [{"id": one, "authors": [], "date": date, "title": "", "message": ""} for one in history]
    if route == "tree":
        return [{"type": "file", "path": path, "size": len(files[path]), "oid": commit} for path in files]
    if route != "resolve":
        return {"id": name, "sha": commit, "siblings": [{"rfilename": path} for path in files]}
    if file not in files:
        return 404, {}, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}
    return 200, files[file], {"X-Repo-Commit": commit, "ETag": hashlib.sha256(files[file]).hexdigest()}
