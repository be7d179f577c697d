"""An analysis's rows in memory, from the arrays that its job stored."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

import numpy as np
from django.core.files.storage import default_storage

from analysis.models.analyses import Analysis, StoredArrays
from seal_analysis.frame import Frame
from seal_analysis.keywords import Terms
from seal_analysis.outcomes import Outcomes
from seal_platform.corpus.queries.tables import load_table
from seal_platform.errors import Conflict
from seal_runner.decision import AnswerKind

Kind = StoredArrays.Kind
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class BatchRows:
    """Masks (n,) of the rows that have a label, whether or not they are scored."""

    labelled: np.ndarray
    wrong: np.ndarray
    sample: np.ndarray  # those that may speak for the version


def load_batch_rows(analysis: Analysis, outcomes: Outcomes) -> BatchRows:
    """They are stored only for a partly labelled version. For any other they follow from its `outcomes`."""
    if "left_out" in analysis.scores:
        return _load(analysis, Kind.BATCH)
    return BatchRows(labelled=outcomes.scored, wrong=outcomes.wrong, sample=outcomes.scored)


def load_outcomes(analysis: Analysis) -> Outcomes:
    return _load(analysis, Kind.OUTCOMES)[0]


def load_probabilities(analysis: Analysis) -> np.ndarray:
    return _load(analysis, Kind.OUTCOMES)[1]


def load_terms(analysis: Analysis) -> Terms:
    return _load(analysis, Kind.TERMS)


def load_embeddings(analysis: Analysis) -> np.ndarray:
    return _load(analysis, Kind.EMBEDDINGS)


def load_places(analysis: Analysis) -> np.ndarray:
    return _load(analysis, Kind.MAP)


def load_frame(analysis: Analysis) -> Frame:
    """It reads every text, so pages prefer the loaders above. The outcomes are as analysed; the table is live."""
    outcomes, probabilities = _load(analysis, Kind.OUTCOMES)
    table = load_table(analysis.version)
    clusters = [np.array(rows) for rows in analysis.clusters.values_list("rows", flat=True)]
    frame = Frame(table.inputs, probabilities, outcomes, load_embeddings(analysis), table.metadata, clusters, table)
    frame.terms = load_terms(analysis)
    return frame


def arrays_of(frame: Frame) -> dict[str, Arrays]:
    """What the loaders read back, by kind."""
    outcomes = {field.name: np.asarray(getattr(frame.outcomes, field.name)) for field in fields(Outcomes)}
    terms = frame.terms
    return {
        Kind.OUTCOMES: {**outcomes, "probabilities": frame.probabilities},
        Kind.EMBEDDINGS: {"array": frame.embeddings},
        Kind.TERMS: {
            "vocabulary": np.frombuffer("".join(f"{term}\n" for term in terms.vocabulary).encode(), np.uint8),
            "indices": terms.matrix.indices.astype(np.int32, copy=False),
            "starts": terms.matrix.indptr,
            "parts": terms.parts,
            "lengths": terms.lengths,
            "weights": terms.weights,
        },
    }


def _outcomes_from(arrays: Arrays) -> tuple[Outcomes, np.ndarray]:
    labels, mode, probabilities = arrays.pop("labels"), arrays.pop("mode"), arrays.pop("probabilities")
    if "kinds" not in arrays:
        # Arrays stored without kinds give a row with no prediction even probabilities, and a label as its answer.
        is_blank = ~arrays["usable"] & (probabilities == np.float32(1 / len(labels))).all(axis=1)
        arrays["kinds"] = np.where(is_blank, AnswerKind.NO_PREDICTION, AnswerKind.LABELS)
        arrays["predicted"][is_blank] = False
    return Outcomes(labels=tuple(labels.tolist()), mode=str(mode), **arrays), probabilities


def _terms_from(arrays: Arrays) -> Terms:
    from scipy import sparse

    vocabulary = arrays["vocabulary"].tobytes().decode().split("\n")[:-1]
    cells = (np.ones(len(arrays["indices"]), np.float32), arrays["indices"], arrays["starts"])
    matrix = sparse.csr_matrix(cells, shape=(len(arrays["lengths"]), len(vocabulary)))
    return Terms(
        vocabulary=vocabulary,
        matrix=matrix,
        parts=arrays["parts"],
        lengths=arrays["lengths"],
        weights=arrays["weights"],
    )


_READERS: dict[str, Callable[[Arrays], Any]] = {
    Kind.OUTCOMES: _outcomes_from,
    Kind.TERMS: _terms_from,
    Kind.BATCH: lambda arrays: BatchRows(**arrays),
}


def _load(analysis: Analysis, kind: str) -> Any:
    path = analysis.arrays.filter(kind=kind).values_list("artifact__path", flat=True).first()
    if path is None:
        missing = "The map has not been drawn yet" if kind == Kind.MAP else "This analysis has not finished"
        raise Conflict(f"{missing}. Wait for its job, or start it from the Errors tab.")
    return _read(path, kind)


# Two analyses' worth. A path is never reused, so an entry cannot go stale.
@lru_cache(maxsize=2 * len(Kind))
def _read(path: str, kind: str) -> Any:
    with default_storage.open(path, "rb") as file, np.load(file, allow_pickle=False) as stored:
        arrays = dict(stored)
    return _READERS[kind](arrays) if kind in _READERS else arrays["array"]
