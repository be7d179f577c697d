"""The folder that holds a site's database, files and secret key."""

import os
import secrets
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from platformdirs import user_data_path


def prepare_home() -> Path:
    home = Path(os.environ.get("SEAL_HOME") or user_data_path("seal", appauthor=False)).expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"The data folder {home} cannot be made ({error.strerror}). Set SEAL_HOME to a folder you can write to."
        ) from error
    return home


def stored_secret_key(home: Path) -> str:
    path = home / "secret_key"
    if not path.exists():
        # Two first commands at once must end with the same key.
        with FileLock(home / "setup.lock"):
            if not path.exists():
                draft = path.with_suffix(".new")
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(50))
                draft.replace(path)
    return path.read_text().strip()
