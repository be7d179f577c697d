"""Telling when a case's text is also in a training file."""

from collections.abc import Iterable, Iterator

from seal_analysis.fingerprints import fingerprint
from seal_platform.corpus.readers import Reading
from seal_runner.suite import Input


def training_inputs(reading: Reading) -> Iterator[Input]:
    return ((row.text, row.text_pair) if row.text_pair else row.text for row in reading.records())


def overlaps(inputs: Iterable[Input], training: set[bytes]) -> bool:
    return bool(training) and any(fingerprint(one) in training for one in inputs)
