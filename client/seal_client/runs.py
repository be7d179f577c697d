from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import islice
from typing import Any

from seal_client.errors import JobFailed, NotFound, SealError, warn
from seal_client.handles import NAMES_SHOWN, Handle, given
from seal_client.queues import Queue, open_queue
from seal_client.sites import Site, failure_of
from seal_client.tables import Record, Table

SLICE_COLUMNS = ("id", "name", "size", "errors", "accuracy", "confirmed", "weak_label", "p_value", "rows")
CAUSE_COLUMNS = ("slice", "name", "kind", "evidence")
ERROR_COLUMNS = ("row", "text", "text_pair", "labels", "predicted", "probability", "loss")
SUSPECT_COLUMNS = ("row", "text", "text_pair", "given", "suggested", "score", "reasons", "gold")
LABEL_COLUMNS = ("label", "rows", "precision", "recall", "f1")
# With fewer rows, a fair model cannot be told from a guess.
ROWS_TO_JUDGE = 100
OUT_OF_ORDER = (
    "These predictions do about as well as chance. If they are in another order than the dataset's rows, "
    "add them again with `texts`."
)


class Run(Handle):
    """One model's answers on one version of a dataset. Reading its findings waits until they are ready."""

    _collection = "runs"

    def __init__(self, site: Site, record: Record, *, by_position: bool = False) -> None:
        super().__init__(site, record)
        self._by_position = by_position
        self._told: set[str] = set()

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
        if analysis["missed_label_changes"]:
            warn([f"The project's labels have changed since “{self.name}” was analysed. Call refresh() first."])
        doubts = analysis["warnings"] + [OUT_OF_ORDER] * (self._by_position and _is_like_chance(analysis))
        warn(doubt for doubt in doubts if doubt not in self._told)
        self._told.update(doubts)
        return analysis

    def label_scores(self) -> Table:
        return self._site.table(self.scores()["labels"] or (), LABEL_COLUMNS)

    def slices(self) -> Table:
        """The kinds of input on which it is weak. Those that are `confirmed` are so beyond chance."""
        return self._site.table(self._slices(self.scores()["id"]), SLICE_COLUMNS)

    def causes(self) -> Table:
        """Why the slices are weak: a row for each cause, with each slice's likeliest first."""
        analysis = self.scores()["id"]
        if failed := self._settled(f"analyses/{analysis}/causes/")[1]:
            raise failed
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
        analysis = self.scores()["id"]
        if slice_id is None:
            found = self._api.pages(f"analyses/{analysis}/examples/", show="wrong")
        elif any(each["id"] == slice_id for each in self._slices(analysis)):
            found = self._api.pages(f"slices/{slice_id}/rows/", show="errors")
        else:
            raise NotFound(f"“{self.name}” has no slice {slice_id}. Take the id from its slices().")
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

    def compare(self, earlier: Run | int) -> Record:
        """What it fixed and broke against an earlier run, `overall` and in `groups`, with a `verdict`."""
        comparison: Record = self._api.get(
            f"analyses/{self.scores()['id']}/comparison/", against=run_of(self._site, earlier).scores()["id"]
        )
        return comparison

    def refresh(self) -> Run:
        """Analyse again with today's gold labels. The model is not run again."""
        self._site.post(f"analyses/{self._analysis_id()}/refresh/")
        return self

    def map_labels(self, mapping: Mapping[Any, str | None]) -> Run:
        """Say which of the project's labels each of the model's is. None leaves one out."""
        self._api.send("PATCH", self._route, {"mapping": {str(label): ours for label, ours in mapping.items()}})
        return self

    def wait(self) -> Run:
        """Until its answers are stored, although its findings may not be ready yet."""
        self._analysis_id()
        return self

    def _analysis_id(self) -> int:
        run = self.info()
        if run["state"] == "unmapped":
            raise SealError(unmapped_advice(run))
        if run["analysis"] is None and run["job"]:
            self._site.result_of(run["job"])
            run = self.info()
        if run["analysis"] is None:
            raise JobFailed(f"“{self.name}” did not finish. Run it again.")
        return int(run["analysis"])

    def _analysis(self) -> Record:
        analysis, failed = self._settled(f"analyses/{self._analysis_id()}/")
        if failed and (analysis["preliminary"] or not analysis["ready"]):
            raise failed
        return analysis

    def _settled(self, route: str) -> tuple[Record, JobFailed | None]:
        """What the route says once its `job` has ended, and that job's failure."""
        reply, job = self._api.get(route), None
        # A change of labels, thresholds or training rows cancels the job and starts another.
        while reply["job"] not in (None, job and job["id"]):
            job = self._site.wait(reply["job"])
            reply = self._api.get(route)
        if job is None or job["state"] == "done":
            return reply, None
        return reply, JobFailed(f"{failure_of(job)} Call refresh() to start it again.")


def run_of(site: Site, run: Run | int) -> Run:
    return run if isinstance(run, Run) else Run(site, site.api.get(f"runs/{run}/"))


def unmapped_advice(run: Record) -> str:
    unclear = [label for label in run["model_labels"] if run["mapping"].get(label) != label] or run["model_labels"]
    guess = {label: run["mapping"].get(label) or "…" for label in unclear[:NAMES_SHOWN]}
    more = f", and so on for {len(unclear) - len(guess):,} more" * (len(unclear) > len(guess))
    return f"The labels of “{run['name']}” are not the project's. Say which is which, as in map_labels({guess}){more}."


def _is_like_chance(analysis: Record) -> bool:
    """Whether Cohen's kappa is within about two standard errors of 0, as that of shuffled predictions is."""
    rows, labels = analysis["scored"] or 0, analysis["labels"]
    if rows < ROWS_TO_JUDGE or not labels:
        return False
    hits, most = sum(each["hits"] for each in labels), sum(each["rows"] for each in labels)
    by_chance = sum(each["rows"] * (each["hits"] + each["extra"]) for each in labels) / rows
    return bool(abs(hits - by_chance) < (most - by_chance) * 2 / math.sqrt(rows))
