"""The sample project. A language model wrote and labelled its sentences; all else in it is computed from them."""

from pathlib import Path

# The job that builds it.
KIND = "sample"
REVIEWS = Path(__file__).with_name("reviews.csv")
# The rows whose label is wrong on purpose. Only the simulated reviewers are told.
WRONG_ROWS = frozenset({12, 87, 112, 140, 160, 174, 181, 197, 242, 265, 274, 284, 311, 351})
MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
