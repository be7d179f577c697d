from __future__ import annotations

from typing import Any, Literal

from seal_client.datasets import Dataset
from seal_client.errors import NotFound
from seal_client.handles import Handle, find, given
from seal_client.queues import Queue
from seal_client.runs import Run
from seal_client.suites import Suite
from seal_client.tables import Rows, file_of


class Project(Handle):
    """One task, with its labels, datasets, queues and suites."""

    _collection = "projects"

    @property
    def labels(self) -> list[str]:
        return list(self.info()["labels"])

    def upload(
        self,
        rows: Rows,
        name: str | None = None,
        *,
        role: Literal["training", "test", "traffic"] | None = None,
        **reading: Any,
    ) -> Dataset:
        """Import a DataFrame, a Hugging Face dataset, a list of dicts or texts, or the file at a path, and wait.

        If a dataset has this `name`, the rows become its next version. The columns are detected, and `reading`
        overrides that, as in `text_column="review"`.
        """
        route = f"{self._route}datasets/"
        if name and any(each.name == name.strip() for each in self.datasets()):
            route = f"{self.dataset(name)._route}versions/"
        imported = self._site.post(route, given(name=name, role=role, **reading), {"file": file_of(rows)})
        return Dataset(self._site, self._api.get(f"datasets/{imported['dataset']}/"))

    def datasets(self) -> list[Dataset]:
        return [Dataset(self._site, record) for record in self._api.pages(f"{self._route}datasets/")]

    def dataset(self, name: str | int) -> Dataset:
        return find(self.datasets(), name, "dataset")

    def runs(self) -> list[Run]:
        """Newest first."""
        return [Run(self._site, record) for record in self._api.pages(f"{self._route}runs/")]

    def queues(self) -> list[Queue]:
        return [Queue(self._site, record) for record in self._api.pages(f"{self._route}queues/")]

    def queue(self, name: str | int) -> Queue:
        return find(self.queues(), name, "queue")

    def suites(self) -> list[Suite]:
        return [Suite(self._site, record) for record in self._api.pages(f"{self._route}suites/")]

    def suite(self, name: str | int, *, create: bool = False) -> Suite:
        suites = self.suites()
        try:
            return find(suites, name, "suite")
        except NotFound:
            if not (create and isinstance(name, str)):
                raise
        return Suite(self._site, self._site.post(f"{self._route}suites/", {"name": name}))
