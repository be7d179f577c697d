"""Opens a file, archive or folder as one table. The content decides the format; the name only breaks ties."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from seal_platform.corpus.readers import limits, names
from seal_platform.corpus.readers.formats import tools
from seal_platform.corpus.readers.formats.archives import Member, Unpacker
from seal_platform.corpus.readers.formats.decoding import open_text
from seal_platform.corpus.readers.formats.delimited import delimited_table
from seal_platform.corpus.readers.formats.json_records import STARTS_AS_JSON, json_objects, objects_table
from seal_platform.corpus.readers.formats.sheets import parquet_table, workbook_table
from seal_platform.corpus.readers.labels.id_names import looks_like_names_file, read_label_names
from seal_platform.corpus.readers.options import FORMATS, Options
from seal_platform.corpus.readers.records import Line, Notes, Table, Unreadable, counted, excerpt, listing
from seal_platform.errors import BadInput

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
DATA_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", "")
OTHER_FORMATS = {
    b"%PDF-": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"SQLite format 3": "a SQLite database",
    b"\x80\x04\x95": "a Python pickle, which could run code",
    b"\x80\x05\x95": "a Python pickle, which could run code",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!\x1a": "a RAR archive",
    b"{\\rtf": "rich text",
    b"version https://git-lfs": "a Git LFS pointer, not the data that it points to",
}
MARKUP = re.compile(r"\s*<(!doctype html|html[\s>]|\?xml)", re.IGNORECASE)
ABOUT = re.compile(r"readme|licen[sc]e|changelog|citation|dataset_infos?|state", re.IGNORECASE)


class OpenedFile:
    """A table, the notes on how it was opened, and the options with whatever its format settles filled in."""

    def __init__(self, path: Path, options: Options, name: str = "") -> None:
        name = excerpt(name or path.name, 300)
        if options.format not in (None, *FORMATS):
            raise BadInput(
                f"“{options.format}” is not a format. Choose {' or '.join(FORMATS)}, or leave it to be detected."
            )
        self.notes = Notes()
        self._unpacker = Unpacker()
        try:
            if path.stat().st_size > limits.FILE_BYTES:
                raise BadInput(
                    f"“{name}” is over {limits.megabytes(limits.FILE_BYTES)}. Compress it with gzip, or split it."
                )
            members = self._unpacker.members(Member(PurePosixPath(name or "file"), path))
            self.table = _bundle_table(members, options, self.notes)
        except OSError as error:
            raise BadInput(f"“{name}” cannot be opened: {(error.strerror or str(error)).lower()}.") from error
        if options.label_columns is not None:
            self.table.roles.pop("label_column", None)
        unset = {
            key: value for key, value in self.table.roles.items() if getattr(options, key) == getattr(Options, key)
        }
        self.options = replace(options, **unset)

    def close(self) -> None:
        """Remove the unpacked files now, and not only when this is garbage."""
        self._unpacker.close()


def _bundle_table(members: list[Member], options: Options, notes: Notes) -> Table:
    if len(members) == 1:
        return _file_table(members[0], options, notes)
    data = [
        member
        for member in members
        if member.name.suffix.lower() in DATA_SUFFIXES
        and ".argilla" not in member.name.parts
        and not ABOUT.fullmatch(member.name.stem)
    ]
    if not data:
        raise BadInput("There is no data file inside. It should hold CSV, TSV, JSON, text, xlsx or Parquet files.")
    if table := _class_folders(data, notes):
        return table
    names_file = next((member for member in data if len(data) > 1 and looks_like_names_file(member.name)), None)
    data = [member for member in data if member != names_file]
    table = _files_table(data, options, notes)
    if names_file and not options.label_names:
        table.roles["label_names"] = read_label_names(names_file.path)
        notes.found("Label names", str(names_file.name), "it lies beside the data")
    return table


def _files_table(members: list[Member], options: Options, notes: Notes) -> Table:
    choices = [str(member.name) for member in members]
    if len(members) == 1:
        return _file_table(members[0], options, notes)
    inner = replace(options, sheet=None)
    if options.sheet:
        if options.sheet not in choices:
            raise BadInput(f"There is no file “{options.sheet}” inside. There are {listing(choices, 20)}.")
        notes.found("File", options.sheet, "you chose it")
        return replace(_file_table(members[choices.index(options.sheet)], inner, notes), sheets=choices)
    largest = max(members, key=lambda member: member.path.stat().st_size)
    main = _file_table(largest, inner, notes)
    alike: list[tuple[Member, Table]] = []
    others = []
    for member in members:
        try:
            table = main if member == largest else _file_table(member, inner, Notes(warnings=notes.warnings))
        except BadInput as refusal:
            if member.path.stat().st_size > 2:
                notes.warn(f"“{member.name}” was left out: {refusal}")
            continue
        if set(table.columns) == set(main.columns):
            alike.append((member, table))
        elif table.columns:
            others.append(str(member.name))
    if others:
        notes.warn(
            f"{listing(others)} left out, because the columns differ from those of “{largest.name}”. "
            "Choose one (--sheet)."
        )
    if len(alike) == 1:
        return replace(main, sheets=choices)
    stems = [member.name.stem for member, _ in alike]
    if tools.is_doccano(main.columns, stems):
        return tools.doccano_table(_stacked(alike, main, "annotator"), notes)
    notes.found(
        "Files", listing([str(member.name) for member, _ in alike]), "they have the same columns, and are read as one"
    )
    is_split = any(set(names.fold(stem).split("_")) & {*names.SPLITS, "part"} for stem in stems)
    column = "split" if is_split else "label" if main.columns == ["text"] else "file"
    return replace(_stacked(alike, main, column), sheets=choices)


def _stacked(parts: list[tuple[Member, Table]], main: Table, column: str) -> Table:
    """The files one below the other, with a column that says which one a row came from."""

    def rows() -> Iterator[Line]:
        for member, table in parts:
            order = [table.columns.index(name) for name in main.columns]
            for line, cells in table.rows():
                if isinstance(cells, Unreadable):
                    yield line, Unreadable(f"of “{member.name}” {cells.reason}", cells.content)
                else:
                    yield line, [*(cells[position] for position in order), member.name.stem]

    return replace(main, columns=[*main.columns, f"{column} name" if column in main.columns else column], rows=rows)


def _class_folders(members: list[Member], notes: Notes) -> Table | None:
    """Make a table of files that each hold one text, in folders named after their labels, if that is the layout."""
    texts = [member for member in members if member.name.suffix.lower() in (".txt", "") and member.name.parent.name]
    deepest = max((len(member.name.parts) for member in texts), default=0)
    texts = [member for member in texts if len(member.name.parts) == deepest]
    folders = {member.name.parent.name for member in texts}
    if len(folders) < 2 or len(texts) < len(members) / 2 or all(folder.lower() in names.SPLITS for folder in folders):
        return None
    notes.found(
        "Format", "a folder per class", f"{counted(len(texts), 'text file')} in {counted(len(folders), 'folder')}"
    )
    if others := sorted(str(member.name) for member in set(members) - set(texts)):
        notes.warn(f"{listing(others)} left out: only text files inside the class folders are read.")

    def rows() -> Iterator[Line]:
        for number, member in enumerate(texts, 1):
            try:
                with open_text(member.path, None, Notes(warnings=notes.warnings)).open(None) as stream:
                    text = stream.read(limits.TEXT_CHARACTERS + 2).removesuffix("\n")
                yield number, [text, [member.name.parent.name], str(member.name)]
            except BadInput:
                yield number, Unreadable("is not text", str(member.name))

    return Table(["text", "label", "file"], rows, unit="file")


def _file_table(member: Member, options: Options, notes: Notes) -> Table:
    start, suffix = member.start(), member.name.suffix.lower()
    for magic, kind in OTHER_FORMATS.items():
        if start.startswith(magic):
            raise BadInput(f"“{member.name}” is {kind}. Save the data as CSV, JSON Lines, xlsx or Parquet.")
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return tools.recognise_table(workbook_table(member.path, options, notes), notes)
    if start.startswith(b"PAR1") and (suffix == ".parquet" or b"\x15" in start):
        return parquet_table(member.path, options, notes)
    file = open_text(member.path, options.encoding, notes)
    head = file.head()
    if not re.search(r"[^\s,;]", head):
        raise BadInput(f"“{member.name}” is empty.")
    if options.format is None and MARKUP.match(head):
        raise BadInput(f"“{member.name}” is a web page or XML, not a table. Download the raw file, or save it as CSV.")
    named_json = suffix in JSON_SUFFIXES and re.match(r'\s*([\[{"]|//|(.*\n){1,3}\{")', head)
    if options.format == "json" or (options.format is None and (named_json or _is_json(head, suffix))):
        objects, unit = json_objects(file, notes)
        return tools.recognise_objects(objects, unit, options, notes) or tools.recognise_table(
            objects_table(objects, unit, options.max_rows), notes
        )
    return tools.recognise_table(delimited_table(file, suffix, options, notes), notes)


def _is_json(head: str, suffix: str) -> bool:
    """Whether a file that starts with `head` is JSON, and not a table whose first cell is a list such as ["joy"]."""
    first_line = head.lstrip().partition("\n")[0].rstrip()
    return bool(STARTS_AS_JSON.match(head)) and (first_line[-1] in "[]{}," or len(first_line) > 10_000 or not suffix)
