from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from seal_client.errors import NotFound, SealError, warn
from seal_client.exports import exported
from seal_client.handles import Handle, find, given
from seal_client.predictions import predictions_file
from seal_client.queues import Queue, open_queue
from seal_client.rounds import Round
from seal_client.runs import Run, run_of, unmapped_advice
from seal_client.sites import Site
from seal_client.tables import Record, Rows, Table, as_list, file_of

USE_TEXTS = "Give `texts` too, one for each prediction, and they are matched by text."


class Dataset(Handle):
    """Rows of text, in versions. Its methods work on the current version."""

    _collection = "datasets"

    def __init__(self, site: Site, record: Record) -> None:
        super().__init__(site, record)
        self._project: int = record["project"]
        # The version whose order the caller knows, which is what predictions without texts follow.
        self._version_seen: int = record["version"]

    @property
    def version(self) -> int:
        return int(self.info()["version"])

    @property
    def size(self) -> int:
        return int(self.info()["rows"])

    def rows(self, *, run: Run | int | None = None, **filters: Any) -> list[Record]:
        """Each has its `text`, and its `labels`: the gold ones, or else the file's, or None.

        `filters` are the Data tab's, as in `q="refund"` or `status="corrected"`. A `run` adds its `prediction`,
        and the rows are then those of its version.
        """
        return list(self._api.pages(f"{self._route}rows/", **self._reading(given(run=run, **filters))))

    def table(self, **filters: Any) -> Table:
        """The rows with their `text`, `label` and other columns, and the predictions that you have added."""
        return exported(self._site, self.id, "rows", **self._reading(filters))

    def _reading(self, filters: Record) -> Record:
        """Every page is of one version, even if someone appends meanwhile."""
        query = self._query(filters)
        self._version_seen = int(query.get("version") or self.version)
        return {**query, "version": self._version_seen}

    def _query(self, filters: Record) -> Record:
        query = given(**filters)
        if "run" in query:
            query.setdefault("version", run_of(self._site, filters["run"]).wait().info()["version"])
        return query

    def gold(self, **filters: Any) -> Table:
        """The rows whose label people have confirmed or corrected, with their `original_label`."""
        return exported(self._site, self.id, "gold", **self._query(filters))

    def training_rows(self) -> Table:
        """Your own columns with the corrections, less the rows that are set aside or that a suite tests."""
        return exported(self._site, self.id, "training")

    def export(self, path: str | os.PathLike[str], content: str = "rows", **filters: Any) -> Path:
        """Write a csv, xlsx, jsonl or parquet file, by the suffix of `path`."""
        path = Path(path)
        query = {"format": path.suffix[1:].lower(), "content": content, **self._query(filters)}
        path.write_bytes(self._api.send("GET", f"{self._route}export/", query=query).content)
        return path

    def append(self, rows: Rows, *, keep_duplicates: bool = False, **reading: Any) -> int:
        """Add rows as a new version, and return how many. Texts that the dataset has are left out."""
        fields = given(keep_duplicates=keep_duplicates, **reading)
        imported = self._site.post(f"{self._route}rows/", fields, {"file": file_of(rows)})
        if imported["version"] == self._version_seen + 1:
            self._version_seen += 1
        return int(imported["appended"])

    def add_run(
        self, predictions: Any, labels: Iterable[Any] | None = None, *, name: str = "Predictions", texts: Any = None
    ) -> Run:
        """Store a model's output, which the site then analyses.

        `predictions` is an array of probabilities or logits with a column for each of `labels`, a DataFrame whose
        columns are the labels, the output of a transformers pipeline, or a list of predicted labels. They follow
        the order of `rows()`, unless `texts` says which text, or pair of texts, each is for. Give `texts` if your rows
        have been shuffled or filtered since you uploaded them. Rows with no prediction are left out, with a warning.
        """
        outputs, version = as_list(predictions), self.version
        inputs = self._texts(version, len(outputs)) if texts is None else as_list(texts)
        if len(inputs) != len(outputs):
            raise SealError(f"There are {len(outputs):,} predictions for {len(inputs):,} texts.")
        files = {"file": ("predictions.jsonl", predictions_file(outputs, labels, inputs))}
        fields = {"name": name, "version": version, "sampled": True}
        [stored] = self._site.post(f"{self._route}predictions/", fields, files)["models"]
        record = next(each for each in self._runs() if (each["version"], each["model_name"]) == (version, stored))
        run = Run(self._site, record, by_position=texts is None)
        if record["state"] != "unmapped":
            return run.wait()
        warn([unmapped_advice(record)])
        return run

    def _texts(self, version: int, count: int) -> list[Any]:
        if version != self._version_seen:
            changed = f"“{self.name}” has changed from version {self._version_seen} to {version}"
            raise SealError(f"{changed} since you last read its rows. {USE_TEXTS}")
        rows = self.rows(version=version)
        if len(rows) != count:
            raise SealError(f"There are {count:,} predictions, but “{self.name}” has {len(rows):,} rows. {USE_TEXTS}")
        return [(row["text"], row["text_pair"]) if row["text_pair"] else row["text"] for row in rows]

    def run_model(self, model: str | None = None, **options: Any) -> Run:
        """Have the site run a Hugging Face classifier, or whatever else `POST datasets/{id}/runs/` takes."""
        return Run(self._site, self._site.post(f"{self._route}runs/", given(model=model, **options)))

    def runs(self) -> list[Run]:
        """Those on any of its versions, newest first."""
        return [Run(self._site, record) for record in self._runs()]

    def run(self, name: str | int | None = None) -> Run:
        """The newest run, or the newest of this name, or the one with this id."""
        runs = self.runs()
        if name is None and not runs:
            raise NotFound(f"No model has been run on “{self.name}” yet.")
        # The site stores a second “v1” as “v1 (2)”.
        named = (run for run in runs if name in (None, run.name, re.sub(r" \(\d+\)$", "", run.name)))
        return next(named, None) or find(runs, name or "", "run")

    def _runs(self) -> list[Record]:
        return [run for run in self._api.pages(f"projects/{self._project}/runs/") if run["dataset"] == self.id]

    def pick(
        self, budget: int = 100, *, run: Run | int | None = None, slices: Iterable[int] = (), **options: Any
    ) -> Round:
        """Choose the unlabelled rows that are most worth labelling, with more of those like the weak `slices`."""
        body = given(budget=budget, run=run, slices=as_list(slices), **options)
        picked = self._site.post(f"{self._route}rounds/", body)
        return Round(self._site, self._api.get(f"rounds/{picked['round']}/"), self._project)

    def open_queue(self, name: str, *, rows: Iterable[int] | None = None, **settings: Any) -> Queue:
        """Ask people to label every row, or those with these numbers in the version that you last read.

        `settings` are such as `answers_per_item=2`.
        """
        if rows is None:
            return open_queue(self._site, self._project, name, dataset=self.id, **settings)
        chosen = {"rows": as_list(rows), "name": name, "version": settings.pop("version", self._version_seen)}
        selection = self._site.post(f"{self._route}selections/", chosen)
        return open_queue(self._site, self._project, name, selection=selection["id"], **settings)

    def send_labels(
        self, to: Literal["training", "test"], *, into: Dataset | int | None = None, queue: Queue | int | None = None
    ) -> Dataset:
        """Add the finished labels to the training or test set, which is returned. `into` chooses among several."""
        sent = self._site.post(f"{self._route}finished/", given(to=to, into=into, queue=queue))
        return Dataset(self._site, self._api.get(f"datasets/{sent['dataset']}/"))
