"""What a person can say about a file. Whatever is left as None is detected; an empty string means "there is none"."""

from dataclasses import dataclass

FORMATS = ("table", "lines", "json")
SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|"}


@dataclass(frozen=True)
class Options:
    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    quotes: bool | None = None
    header_line: int | None = None  # counted from 1; 0 when there is no header
    sheet: str | None = None  # or a file inside an archive

    text_column: str | None = None
    pair_column: str | None = None
    label_column: str | None = None
    label_columns: tuple[str, ...] | None = None
    item_column: str | None = None
    annotator_column: str | None = None
    answer_columns: tuple[str, ...] | None = None
    prediction_columns: tuple[str, ...] | None = None
    embedding_column: str | None = None
    ignore_columns: tuple[str, ...] = ()

    label_separator: str | None = None
    label_names: tuple[str, ...] = ()  # the names of ids 0, 1, 2 …
    known_labels: tuple[str, ...] = ()  # the project's: their spelling wins
    multi_label: bool | None = None  # the project's too: it decides how logits become probabilities

    strict: bool = False  # refuse a file with a problem line, instead of leaving that line out
    max_rows: int | None = None  # stop early, for a quick look at a huge file
    former_labels: tuple[str, ...] = ()  # names that the project's labels once had
    # After a merge or a split, the label that each id had in the project's last file of ids.
    earlier_ids: tuple[tuple[int, str], ...] = ()
