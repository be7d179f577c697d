"""Scores and embeddings that come from files."""

import tempfile
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from django.core.files import File
from django.db import transaction

from seal_platform.corpus.actions.uploads import keep_file
from seal_platform.corpus.models.datasets import DatasetVersion, RowArray
from seal_platform.corpus.readers import Options
from seal_platform.corpus.readers.predictions.joining import JoinedScores, PredictionFile
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.artifacts import save_file
from seal_platform.jobs.models import Artifact, Job, Lane
from seal_platform.jobs.params import JobParams
from seal_platform.names import numbered
from seal_platform.projects.access import Can, require
from seal_platform.projects.models import Mode, User


class ArrayFile:
    """A float32 .npy file that is written a batch of rows at a time."""

    def __init__(self, width: int) -> None:
        self.width = width
        self._values = 0

    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile()
        if self.width:
            self._write_header()
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def _write_header(self) -> None:
        """NumPy pads it so that the number of rows can grow in place."""
        from numpy.lib.format import write_array_header_1_0

        shape = (self._values // self.width, self.width)
        self._file.seek(0)
        write_array_header_1_0(self._file, {"descr": "=f4", "fortran_order": False, "shape": shape})

    def append(self, values: "array[float] | bytes") -> None:
        self._values += self._file.write(values) // 4

    def save(self, version: DatasetVersion, kind: str, name: str, **fields: Any) -> RowArray:
        self._write_header()
        self._file.seek(0)
        artifact = save_file(version.project, name, self._file)
        return RowArray.objects.create(version=version, kind=kind, name=name[:200], artifact=artifact, **fields)

    @staticmethod
    def remove_all(version: DatasetVersion) -> None:
        Artifact.objects.filter(pk__in=list(version.arrays.values_list("artifact", flat=True))).delete()


def match_predictions(
    version: DatasetVersion, path: Path, name: str, labels: Sequence[str], mode: str, sampled: bool = False
) -> tuple[list[JoinedScores], list[str]]:
    """A second file's scores in the order of the version's rows, and the warnings about it.

    With `sampled`, the file may cover only some of the rows. While rows are being appended, it is about only those.
    """
    id_column = version.reading.get("id_column")
    known = tuple(dict.fromkeys([*version.project.label_names(), *labels]))
    former = tuple(version.project.naming().former)
    options = Options(known_labels=known, former_labels=former, multi_label=mode == Mode.MULTI)
    file = PredictionFile(path, options, name, id_column)
    start = version.appended_to.row_count if version.appended_to and not version.ready else 0
    wanted = version.rows.filter(position__gte=start).order_by("position")
    rows = wanted.values_list("metadata", "item__text", "item__text_pair").iterator(5000)
    scores = file.join(((str(metadata.get(id_column, "")), text, pair) for metadata, text, pair in rows), sampled)
    return scores, file.warnings


def free_name(version: DatasetVersion, name: str) -> str:
    return numbered(name, set(version.arrays.values_list("name", flat=True)))


def save_scores(version: DatasetVersion, found: Sequence[JoinedScores]) -> list[RowArray]:
    saved = []
    for scores in found:
        name = free_name(version, scores.name)
        with ArrayFile(len(scores.labels)) as file:
            file.append(scores.values)
            saved.append(
                file.save(version, RowArray.Kind.SCORES, name, labels=scores.labels, labels_only=scores.labels_only)
            )
    return saved


def join_predictions(
    version: DatasetVersion, path: Path, name: str, labels: Sequence[str], mode: str, sampled: bool = False
) -> list[str]:
    """Store a second file's predictions with a version that is being imported, and return the warnings."""
    scores, warnings = match_predictions(version, path, name, labels, mode, sampled)
    save_scores(version, scores)
    return warnings


@dataclass(frozen=True, kw_only=True)
class PredictionsParams(JobParams):
    kind = "add-predictions"
    lane = Lane.FILES

    version: int
    # The artifact that holds the uploaded file.
    file: int
    sampled: bool = False
    # What to call the file's only model, in place of the file's name.
    name: str = ""


def start_adding_predictions(
    user: User, version: DatasetVersion, file: File, sampled: bool = False, name: str = ""
) -> Job:
    require(user, version.project, Can.EDIT)
    artifact = keep_file(version.project, file)
    with transaction.atomic():
        title = f"Adding the predictions of {name}" if name else f"Adding the predictions in {artifact.name}"
        back_url = version.url_of("corpus:add-predictions")
        params = PredictionsParams(version=version.pk, file=artifact.pk, sampled=sampled, name=name, back_url=back_url)
        return enqueue(params, version.project, user, title)
