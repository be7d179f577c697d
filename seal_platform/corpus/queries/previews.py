"""How a file would be imported, worked out without storing a row."""

from dataclasses import dataclass, replace
from itertools import islice

from seal_platform.corpus.actions.imports import Choices, Fit, fit, reading_of
from seal_platform.corpus.models.uploads import Upload
from seal_platform.corpus.readers import Reading, Record

# Enough for nearly every file, and answered in a few seconds. The import itself checks every row.
PREVIEW_ROWS = 100_000
SHOWN_ROWS = 8


@dataclass(frozen=True)
class Preview:
    reading: Reading
    fit: Fit
    records: list[Record]


def preview(upload: Upload, choices: Choices) -> Preview:
    quick = replace(choices, options=replace(choices.options, max_rows=PREVIEW_ROWS))
    with reading_of(upload, quick) as reading:
        return Preview(reading, fit(upload.project, reading, choices.mode), list(islice(reading.records(), SHOWN_ROWS)))
