"""Older hub models have only pickled weights, but the hub's own bot has often proposed a safetensors copy."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

_BOT = "SFconvertbot"


def find_conversion(repository: str, commit: str) -> str | None:
    """The commit that holds `commit`'s weights as safetensors. A copy of earlier weights would be another model."""
    from huggingface_hub import HfApi

    api = HfApi()
    with suppress(Exception):
        for proposal in api.get_repo_discussions(repository, author=_BOT, discussion_type="pull_request"):
            if proposal.author == _BOT and proposal.status == "open":
                head, parent, *_ = api.list_repo_commits(repository, revision=proposal.git_reference)
                if parent.commit_id == commit:
                    with suppress(OSError):
                        _note(repository, commit).write_text(head.commit_id)
                    return head.commit_id
    return None


def known_conversion(repository: str, commit: str) -> str | None:
    """What `find_conversion` last found, with no network."""
    try:
        return _note(repository, commit).read_text() or None
    except OSError:
        return None


def _note(repository: str, commit: str) -> Path:
    """It is kept among our own assets, since other programs take `main` in the hub's cache to be the hub's main."""
    from huggingface_hub import cached_assets_path, constants

    return cached_assets_path("seal", repository, "conversions", assets_dir=constants.HF_ASSETS_CACHE) / commit
