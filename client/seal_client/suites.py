from __future__ import annotations

import io
import os
import zipfile
from pathlib import Path
from typing import Any

from seal_client.handles import Handle, given
from seal_client.queues import Queue
from seal_client.runs import Run, run_of
from seal_client.tables import Record


class Suite(Handle):
    """Tests that gate a model. You change its draft, and CI runs a frozen version."""

    _collection = "suites"

    def add_reviewed(self, queue: Queue | int | None = None, *, name: str | None = None, **options: Any) -> Record:
        """Add a queue's reviewed items as a test, or else all of the project's. It tells how many were `added`."""
        return self._site.post(f"{self._route}tests/", given(queue=queue, name=name, **options))

    def add_sample(self, size: int | None = None) -> Record:
        """Add random labelled rows of the baseline's dataset, which show a model that is worse all round."""
        return self._site.post(f"{self._route}sample/", given(size=size))

    def set_baseline(self, run: Run | int) -> None:
        """Compare later models with this run, from the next version on."""
        self._site.post(f"{self._route}baseline/", {"run": run_of(self._site, run).wait().id})

    def freeze(self, note: str = "", *, update: bool = False) -> int:
        """Freeze the draft if it has changed, and return the latest version's number.

        With `update`, cases whose gold label has changed take the new one first.
        """
        frozen = self._site.post(f"{self._route}versions/", {"note": note, "update": update})
        return int(frozen["number"] if "number" in frozen else frozen["version"])

    def pull(self, folder: str | os.PathLike[str], version: int | None = None) -> Path:
        """Write a frozen version, by default the latest, into `folder`. It runs with `python FOLDER/run.pyz`."""
        content = self._api.send("GET", f"{self._route}versions/{version or 'latest'}/export/").content
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for entry in archive.infolist():
                # The archive's own folder is left out. `extract` writes nothing outside the given one.
                entry.filename = entry.filename.partition("/")[2]
                if entry.filename:
                    archive.extract(entry, folder)
        return Path(folder)
