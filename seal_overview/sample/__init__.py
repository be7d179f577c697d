"""The sample project. A language model wrote and labelled its sentences; all else in it is computed from them."""

from dataclasses import dataclass
from pathlib import Path

from seal_platform.jobs.params import JobParams

REVIEWS = Path(__file__).with_name("reviews.csv")
# The linear model learns from these, in which "expected" comes only in complaints, on purpose.
TRAINING = REVIEWS.with_name("training.csv")
TRAFFIC = REVIEWS.with_name("traffic.csv")
# The rows whose label is wrong on purpose. Only the simulated reviewers are told.
WRONG_ROWS = frozenset({12, 87, 112, 140, 160, 174, 181, 197, 242, 265, 274, 284, 311, 351})
MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


@dataclass(frozen=True, kw_only=True)
class SampleParams(JobParams):
    kind = "sample"

    version: int
