from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from typing import Any

from seal_client.errors import JobFailed, SealError, warn
from seal_client.handles import Handle, given
from seal_client.queues import Queue, open_queue
from seal_client.sites import failure_of
from seal_client.tables import Record, Table

SLICE_COLUMNS = ("id", "name", "size", "errors", "accuracy", "confirmed", "weak_label", "p_value", "rows")
CAUSE_COLUMNS = ("slice", "name", "kind", "evidence")
ERROR_COLUMNS = ("row", "text", "text_pair", "labels", "predicted", "probability", "loss")
SUSPECT_COLUMNS = ("row", "text", "text_pair", "given", "suggested", "score", "reasons", "gold")
LABEL_COLUMNS = ("label", "rows", "precision", "recall", "f1")


class Run(Handle):
    """One model's answers on one version of a dataset. Reading its findings waits until they are ready."""

    _collection = "runs"

    @property
    def url(self) -> str:
        """The page of its findings."""
        return self._api.url + str(self._analysis()["url"])

    @property
    def accuracy(self) -> float | None:
        """None if no row has a label."""
        accuracy: float | None = self.scores()["accuracy"]
        return accuracy

    def scores(self) -> Record:
        """Its `accuracy` with the 95% `interval`, `macro_f1`, `errors`, `confusions` and more."""
        analysis = self._analysis()
        if count := analysis["reviewed_since"]:
            warn([f"The findings of “{self.name}” leave out newer gold labels ({count:,}). Call refresh() first."])
        return analysis

    def label_scores(self) -> Table:
        return self._site.table(self.scores()["labels"] or (), LABEL_COLUMNS)

    def slices(self) -> Table:
        """The kinds of input on which it is weak. Those that are `confirmed` are so beyond chance."""
        return self._site.table(self._slices(self.scores()["id"]), SLICE_COLUMNS)

    def causes(self) -> Table:
        """Why the slices are weak: a row for each cause, with each slice's likeliest first."""
        analysis = self.scores()["id"]
        if job := self._api.get(f"analyses/{analysis}/causes/")["job"]:
            self._site.result_of(job)
        found = (
            {"slice": each["id"], "name": each["name"], **cause}
            for each in self._slices(analysis)
            for cause in each["causes"]
        )
        return self._site.table(found, CAUSE_COLUMNS)

    def _slices(self, analysis_id: int) -> list[Record]:
        return list(self._api.pages(f"analyses/{analysis_id}/slices/"))

    def errors(self, slice_id: int | None = None) -> Table:
        """The rows that it gets wrong, in all or in one of its slices."""
        if slice_id is None:
            found = self._api.pages(f"analyses/{self.scores()['id']}/examples/", show="wrong")
        else:
            found = self._api.pages(f"slices/{slice_id}/rows/", show="errors")
        return self._site.table(found, ERROR_COLUMNS)

    def suspect_labels(self, limit: int | None = 100) -> Table:
        """The rows whose labels are most likely wrong, with what they should be."""
        found = self._api.pages(f"analyses/{self._analysis()['id']}/mislabels/", **given(page_size=limit))
        return self._site.table(islice(found, limit), SUSPECT_COLUMNS)

    def review(self, name: str, *, size: int | None = None, audit: int | None = None, **settings: Any) -> Queue:
        """Ask people to check `size` suspect labels, and `audit` random ones, which give the true score."""
        analysis = self._analysis()
        selection = self._site.post(f"analyses/{analysis['id']}/mislabels/selections/", given(size=size, audit=audit))
        project = self._api.get(f"datasets/{analysis['dataset']}/")["project"]
        return open_queue(self._site, project, name, selection=selection["id"], kind="verdict", **settings)

    def true_score(self) -> Record:
        """Its accuracy on the original and the corrected labels, and the audit's `estimate` of the true one."""
        score: Record = self._api.get(f"analyses/{self._analysis()['id']}/true-score/")
        return score

    def compare(self, earlier: Run) -> Record:
        """What it fixed and broke against an earlier run, `overall` and in `groups`, with a `verdict`."""
        comparison: Record = self._api.get(
            f"analyses/{self.scores()['id']}/comparison/", against=earlier.scores()["id"]
        )
        return comparison

    def refresh(self) -> Run:
        """Analyse again with today's gold labels. The model is not run again."""
        self._site.post(f"analyses/{self._analysis_id()}/refresh/")
        return self

    def map_labels(self, mapping: Mapping[str, str | None]) -> Run:
        """Say which of the project's labels each of the model's is. None leaves one out."""
        self._api.send("PATCH", self._route, {"mapping": dict(mapping)})
        return self

    def wait(self) -> Run:
        """Until its answers are stored, although its findings may not be ready yet."""
        self._analysis_id()
        return self

    def _analysis_id(self) -> int:
        run = self.info()
        if run["state"] == "unmapped":
            unclear = f"The labels of “{self.name}” ({', '.join(run['model_labels'])}) do not match the project's."
            raise SealError(f"{unclear} Call map_labels() to say which is which.")
        if run["analysis"] is None and run["job"]:
            self._site.result_of(run["job"])
            run = self.info()
        if run["analysis"] is None:
            raise JobFailed(f"“{self.name}” did not finish. Run it again.")
        return int(run["analysis"])

    def _analysis(self) -> Record:
        route, job = f"analyses/{self._analysis_id()}/", None
        analysis: Record = self._api.get(route)
        # A change of labels or thresholds cancels the analysis's job and starts another.
        while analysis["job"] not in (None, job and job["id"]):
            job = self._site.wait(analysis["job"])
            analysis = self._api.get(route)
        if job and job["state"] != "done" and (analysis["preliminary"] or not analysis["ready"]):
            raise failure_of(job)
        return analysis
