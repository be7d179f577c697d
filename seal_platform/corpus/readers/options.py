"""What a person can say about a file. Whatever is left as None is detected; an empty string means "there is none"."""

from dataclasses import dataclass

from seal_platform.errors import BadInput

FORMATS = ("table", "lines", "json", "yaml")
SIDES = ("start", "end", "none")
LABELS_BY = ("name", "position", "share", "count")
SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|"}


@dataclass(frozen=True)
class Options:
    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    quotes: bool | None = None
    header_line: int | None = None  # counted from 1; 0 when there is no header
    sheet: str | None = None  # or a file inside an archive
    records: str | None = None  # a path into JSON or YAML, such as `intents.*.examples`
    label_at: str | None = None  # the side of each text on which its label stands
    id_at: str | None = None  # the same for its id
    label_file: str | None = None  # the file beside the texts that holds their labels
    label_path: str | None = None  # the same, anywhere on this machine. Only a command may set it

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

    labels_by: str | None = None
    cutoff: float | None = None  # the least share or count that gives a label; without one, the largest wins
    label_separator: str | None = None
    label_names: tuple[str, ...] = ()  # the names of ids 0, 1, 2 …
    known_labels: tuple[str, ...] = ()  # the project's: their spelling wins
    multi_label: bool | None = None  # the project's too: it decides how logits become probabilities

    strict: bool = False  # refuse a file with a problem line, instead of leaving that line out
    max_rows: int | None = None  # stop early, for a quick look at a huge file
    former_labels: tuple[str, ...] = ()  # names that the project's labels once had
    # After a merge or a split, the label that each id had in the project's last file of ids.
    earlier_ids: tuple[tuple[int, str], ...] = ()

    @property
    def chosen_labels(self) -> tuple[str, ...] | None:
        return self.label_columns if self.label_column is None else tuple(filter(None, [self.label_column]))

    def check(self) -> None:
        given = (self.format, self.label_at, self.id_at, self.labels_by)
        for value, allowed in zip(given, (FORMATS, SIDES, SIDES, LABELS_BY), strict=True):
            if value not in (None, *allowed):
                raise BadInput(f"“{value}” is none of {', '.join(allowed)}. Choose one, or leave it to be detected.")
        if self.cutoff is not None and not 0 < self.cutoff < 1e9:
            raise BadInput("The cut-off must be a number above 0, such as 0.5 for half of the votes.")
