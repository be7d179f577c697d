"""What a batch can be set beside, and which of its rows and predictions may fairly be compared."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from analysis.models.analyses import Analysis
from analysis.models.drift import DriftCheck, StoredTopic
from analysis.models.runs import ModelRun, RunSource
from analysis.queries.runs import finished_runs, is_same_model
from analysis.queries.training import training_versions
from seal_platform.corpus.models.datasets import DatasetRole, DatasetVersion
from seal_platform.errors import BadInput, Conflict


def same_model_runs(run: ModelRun) -> dict[int, ModelRun]:
    """By the id of its version, the newest other run of the same model whose labels are read in the same way."""
    others = finished_runs(run.project).filter(source=run.source, model_name=run.model_name).exclude(pk=run.pk)
    return {
        other.version_id: other
        for other in others.defer("truncated_rows").order_by("pk")
        if is_same_model(run, other)
        and all(other.mapping.get(label, target) == target for label, target in run.mapping.items())
    }


def references_for(analysis: Analysis) -> list[DatasetVersion]:
    """The project's other versions, the most fitting first.

    That is a test set that the same model has run on, then an earlier batch that it has run on, and then those that
    only topics can be compared with: the training set first, since it is what the model knows.
    """
    batch, with_run = analysis.version, same_model_runs(analysis.run)
    versions = DatasetVersion.objects.filter(dataset__project=analysis.project, ready=True, has_pairs=batch.has_pairs)

    def unfitness(version: DatasetVersion) -> tuple[bool, bool, bool, bool, int]:
        role = version.dataset.role
        has_predictions = role != DatasetRole.TRAINING and (
            version.pk in with_run or version.pk == batch.appended_to_id
        )
        wanted = DatasetRole.TEST if has_predictions else DatasetRole.TRAINING
        is_later = role == DatasetRole.TRAFFIC and version.pk > batch.pk
        return is_later, not has_predictions, role != wanted, role == DatasetRole.TRAFFIC, -version.pk

    return sorted(versions.exclude(pk=batch.pk).select_related("dataset"), key=unfitness)


def chosen_reference(analysis: Analysis, wanted: object = None) -> DatasetVersion:
    """`wanted` is a version's id that a person sent. With none, it is the most fitting."""
    references = references_for(analysis)
    if not references:
        raise BadInput(
            "The project has no other data of this kind to compare with. Import a test set or an earlier batch."
        )
    if not wanted:
        return references[0]
    if found := next((each for each in references if str(each.pk) == str(wanted)), None):
        return found
    raise BadInput("The reference must be another version in this project, with pairs of texts only if the batch has.")


def topic_of(check: DriftCheck | None, number: object) -> StoredTopic:
    """`number` counts from 0, as a person sent it."""
    if check is None or check.result is None:
        raise Conflict("The batch has not been compared with this reference yet. Compare them first.")
    if found := next((each for at, each in enumerate(check.result.topics) if str(at) == str(number)), None):
        return found
    raise BadInput(f"This comparison has no topic {number}.")


@dataclass(frozen=True)
class Pairing:
    """A batch and a reference."""

    analysis: Analysis
    reference: DatasetVersion

    @cached_property
    def shared_rows(self) -> int:
        """The shorter one's length, if the longer begins with all of its rows, as an appended version does. Else 0."""
        size = min(self.analysis.version.row_count, self.reference.row_count)
        ours, theirs = (
            version.rows.filter(position__lt=size).order_by("position").values_list("item_id", flat=True)
            for version in (self.analysis.version, self.reference)
        )
        return size if ours.first() == theirs.first() and list(ours) == list(theirs) else 0

    @property
    def extends_reference(self) -> bool:
        return 0 < self.shared_rows < self.analysis.version.row_count

    @property
    def batch_rows(self) -> slice:
        """Rows that were appended to traffic are the batch, whatever the reference."""
        version = self.analysis.version
        if self.shared_rows:
            return slice(self.shared_rows if self.extends_reference else 0, None)
        is_appended = version.dataset.role == DatasetRole.TRAFFIC and version.appended_rows
        return slice(version.row_count - version.appended_rows if is_appended else 0, None)

    @property
    def reference_rows(self) -> slice:
        return slice(0 if self.extends_reference else self.shared_rows, self.reference.row_count)

    @cached_property
    def was_trained_on(self) -> bool:
        trained_on = {version.dataset_id for version in training_versions(self.analysis.run)}
        is_training = self.reference.dataset.role == DatasetRole.TRAINING
        is_unknown = self.analysis.run.trained_on is None and not self.analysis.run.learnt_elsewhere
        return self.reference.dataset_id in trained_on or (is_training and is_unknown)

    @cached_property
    def reference_run(self) -> ModelRun | None:
        """The run whose predictions for the reference's rows can be set beside the batch's."""
        if self.was_trained_on:
            return None
        run = self.analysis.run
        return run if self.extends_reference else same_model_runs(run).get(self.reference.pk)

    @property
    def missing_run_url(self) -> str:
        """The form that runs the batch's model on the reference, if that would let predictions be compared."""
        run = self.analysis.run
        if self.reference_run or self.was_trained_on or run.source != RunSource.MODEL:
            return ""
        return self.reference.url_of("analysis:run-new", **run.chosen.as_query())

    @property
    def digest(self) -> str:
        """It changes when checking again could give other figures."""
        run, other = self.analysis.run, self.reference_run
        rule = sorted(run.thresholds.items()), run.abstain_below, sorted(run.mapping.items()), run.unpredicted
        basis = other and (other.pk, other.unpredicted, rule, sorted(run.project.label_names()))
        return hashlib.sha256(repr(basis).encode()).hexdigest()[:16]

    def notes(self) -> list[str]:
        notes = []
        if start := self.batch_rows.start:
            added = self.analysis.version.row_count - start
            notes.append(f"The batch is the {added:,} rows that were added after the first {start:,}.")
        if start := self.reference_rows.start:
            notes.append(f"The reference begins with the batch’s own {start:,} rows, which are left out of it.")
        if self.reference_run is None and self.was_trained_on:
            notes.append("Only topics are compared, since a model is surer of its training rows than of any others.")
        elif self.reference_run is None:
            notes.append(
                "Only topics are compared, since this model has not run on the reference, "
                "and another model’s answers would differ even with no drift."
            )
        elif self.analysis.run.source == RunSource.FILE:
            notes.append("The predictions came in files, and are taken to be from one model. If not, go by the topics.")
        return notes


def drift_report(check: DriftCheck) -> dict[str, Any]:
    """A check as the page, the API and the command give it, with today's names for the labels."""
    result = check.result
    report: dict[str, Any] = {
        "analysis": check.analysis_id,
        "reference": check.reference_id,
        "reference_name": str(check.reference),
        "job": check.job_id,
        "pending": check.is_running,
        "problem": check.job.error if check.job else "",
        "drifted": None,
    }
    if result is None:
        return report
    report |= {"labels": None, "confidence": None} | result.to_json()
    report["out_of_date"] = report.pop("digest") != Pairing(check.analysis, check.reference).digest
    if mix := report["labels"]:
        names = check.analysis.project.naming().names
        for answer in mix["answers"]:
            label_id = answer.pop("label_id", None)
            answer["label"] = label_id and names.get(label_id, "a deleted label")
    return report
