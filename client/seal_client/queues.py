from __future__ import annotations

from typing import Any, Literal

from seal_client.errors import NotFound
from seal_client.exports import exported
from seal_client.handles import Handle, given
from seal_client.sites import Site
from seal_client.tables import Record, Table


class Queue(Handle):
    """Items that people label or review."""

    _collection = "queues"

    def join_link(self) -> str:
        """An address that takes a colleague with no account to their first item."""
        return str(self._site.post(f"{self._route}join-link/")["url"])

    def progress(self) -> Record:
        """The queue's board: how much is done, how well people agree, and what each has answered."""
        board: Record = self._api.get(f"{self._route}board/")
        return board

    def apply_rule(
        self, rule: Literal["weighted", "majority", "any", "at_least", "unanimous"] | None = None, **options: Any
    ) -> Record:
        """Turn the finished items' answers into gold labels. Those that a person has decided stay as they are."""
        return self._site.post(f"{self._route}gold/", given(rule=rule, **options))

    def gold(self) -> Table:
        """Its rows that have a gold label. It warns if some answers have not become gold labels yet."""
        return self._exported("gold")

    def answers(self) -> Table:
        """Each person's latest answer to each item."""
        return self._exported("answers")

    def _exported(self, content: str) -> Table:
        queue = self.info()
        if queue["dataset"] is None:
            raise NotFound(f"“{self.name}” belongs to no dataset, so it has no rows to give.")
        return exported(self._site, queue["dataset"], content, version=queue["version"], queue=self.id)

    def close(self) -> None:
        self._api.send("PATCH", self._route, {"state": "closed"})


def open_queue(site: Site, project_id: int, name: str, **fields: Any) -> Queue:
    return Queue(site, site.post(f"projects/{project_id}/queues/", given(name=name, **fields)))
