"""A likely cause of a weakness, with its evidence and the rows to act on."""

from dataclasses import dataclass, field
from enum import StrEnum

MOST_TRAINING_ROWS = 500


class CauseKind(StrEnum):
    FEW_EXAMPLES = "few_examples"
    TRAINING_LABELS = "training_labels"
    SHORTCUT = "shortcut"
    TEST_LABELS = "test_labels"
    DISAGREEMENT = "disagreement"
    TRUNCATION = "truncation"


@dataclass(frozen=True, kw_only=True)
class Cause:
    kind: CauseKind
    evidence: str  # one sentence, with the counts
    rows: list[int] = field(default_factory=list)  # the frame's rows to review, most suspect first
    training_rows: list[int] = field(default_factory=list)  # likewise, at most MOST_TRAINING_ROWS
    word: str = ""  # of a shortcut
    labels: tuple[str, ...] = ()  # the label that a shortcut's word goes with, or two labels that might be merged
