from __future__ import annotations

from typing import Any

from seal_client.handles import Handle
from seal_client.queues import Queue, open_queue
from seal_client.sites import Site
from seal_client.tables import Record, Table


class Round(Handle):
    """The rows that were picked for labelling at one time."""

    _collection = "rounds"

    def __init__(self, site: Site, record: Record, project_id: int) -> None:
        super().__init__(site, {**record, "name": f"Round {record['number']}"})
        self._project, self._selection = project_id, record["selection"]

    def table(self) -> Table:
        """Each row with the `reason` why it was picked."""
        return self._site.table(self.info()["rows"], ("row", "text", "text_pair", "reason"))

    def open_queue(self, name: str | None = None, **settings: Any) -> Queue:
        """Ask people to label these rows. `settings` are such as `answers_per_item=2`."""
        return open_queue(self._site, self._project, name or self.name, selection=self._selection, **settings)
