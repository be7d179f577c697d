import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.files.storage import FileSystemStorage


class DurableFolder(FileSystemStorage):
    """A file is on the disk before the row that names it is committed, so a power cut cannot leave one without it."""

    def save(self, name: str | None, content: Any, max_length: int | None = None) -> str:
        name = self.get_available_name(name or content.name, max_length)
        path = Path(self.path(name))
        try:
            super().save(name, content, max_length)
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        except OSError:
            # On a full disk, half a file would keep it full.
            path.unlink(missing_ok=True)
            raise
        # Windows cannot open a folder, and does not need to.
        with suppress(OSError):
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        return name
