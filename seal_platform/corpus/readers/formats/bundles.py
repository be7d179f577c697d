"""Opens a file, an archive or a folder as one table, whichever of its files hold the texts and the labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from seal_platform.corpus.readers import limits, names
from seal_platform.corpus.readers.columns.profiles import Profile
from seal_platform.corpus.readers.formats import tools
from seal_platform.corpus.readers.formats.archives import Member, Unpacker
from seal_platform.corpus.readers.formats.decoding import open_text
from seal_platform.corpus.readers.formats.sources import DATA_SUFFIXES, TEXT_SUFFIXES, YAML_SUFFIXES, file_table
from seal_platform.corpus.readers.labels.id_names import looks_like_names_file, read_label_names
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.records import Cell, Line, Notes, Table, Unreadable, counted, excerpt, listing
from seal_platform.errors import BadInput

ABOUT = re.compile(r"readme|licen[sc]e|changelog|citation|dataset_infos?|state", re.IGNORECASE)
LABEL_WORDS = {*names.LABEL, "targets", "tags", "categories"}
TEXT_WORDS = {*names.TEXT, "sentences", "tweets", "reviews", "docs", "x", "data", "seq"}


class OpenedFile:
    """A table, the notes on how it was opened, and the options with whatever its format settles filled in."""

    def __init__(self, path: Path, options: Options, name: str = "") -> None:
        name = excerpt(name or path.name, 300)
        options.check()
        self.notes = Notes()
        self._unpacker = Unpacker()
        try:
            if path.stat().st_size > limits.FILE_BYTES:
                most = limits.megabytes(limits.FILE_BYTES)
                raise BadInput(f"“{name}” is over {most}. Compress it with gzip, or split it.")
            members = self._unpacker.members(Member(PurePosixPath(name or "file"), path))
            if options.label_path and options.label_file not in [str(member.name) for member in members]:
                members += self._unpacker.members(Member(PurePosixPath(options.label_path), Path(options.label_path)))
                options = replace(options, label_file=str(members[-1].name))
            self.table = _bundle_table(members, options, self.notes)
        except OSError as error:
            raise BadInput(f"“{name}” cannot be opened: {(error.strerror or str(error)).lower()}.") from error
        if options.label_columns is not None:
            self.table.roles.pop("label_column", None)
        roles = self.table.roles
        self.options = replace(options, **{k: roles[k] for k in roles if getattr(options, k) == getattr(Options, k)})

    def close(self) -> None:
        """Remove the unpacked files now, and not only when this is garbage."""
        self._unpacker.close()


def _bundle_table(members: list[Member], options: Options, notes: Notes) -> Table:
    if len(members) == 1 and not options.label_file:
        return file_table(members[0], options, notes)
    files = [m for m in members if ".argilla" not in m.name.parts and not ABOUT.fullmatch(m.name.stem)]
    data = [m for m in files if m.name.suffix.lower() in DATA_SUFFIXES or options.label_file or options.sheet]
    data = data or [member for member in files if member.name.suffix.lower() in YAML_SUFFIXES]
    parallel = _parallel_files(files, options)
    if not (data := list(dict.fromkeys([*data, *parallel]))):
        raise BadInput("There is no data file inside. It should hold CSV, TSV, JSON, text, xlsx or Parquet files.")
    if not parallel and (table := _indexed_texts(data, options, notes) or _class_folders(data, notes)):
        return table
    data = [member for member in data if member not in parallel.values()]
    names_file = next((m for m in data if data[1:] and looks_like_names_file(m.name) and not _lists_labels(m)), None)
    table = _files_table([member for member in data if member != names_file], parallel, options, notes)
    if names_file and not options.label_names:
        table.roles["label_names"] = read_label_names(names_file.path)
        notes.found("Label names", str(names_file.name), "it lies beside the data")
    return table


def _files_table(members: list[Member], parallel: dict[Member, Member], options: Options, notes: Notes) -> Table:
    choices, inner = [str(member.name) for member in members], replace(options, sheet=None)

    def opened(member: Member, options: Options, notes: Notes) -> Table:
        if member not in parallel:
            return file_table(member, options, notes)
        table = file_table(member, replace(options, label_at="none"), notes)
        return _with_labels(table, member, parallel[member], options, notes)

    if len(members) == 1:
        return opened(members[0], options, notes)
    if options.sheet:
        notes.found("File", options.sheet, "you chose it")
        return replace(opened(_member(members, options.sheet), inner, notes), sheets=choices)
    largest = max(parallel or members, key=lambda member: member.path.stat().st_size)
    main = opened(largest, inner, notes)
    alike: list[tuple[Member, Table]] = []
    others = []
    for member in members:
        try:
            table = main if member == largest else opened(member, inner, Notes(warnings=notes.warnings))
        except BadInput as refusal:
            if member.path.stat().st_size > 2:
                notes.warn(f"“{member.name}” was left out: {refusal}")
            continue
        if set(table.columns) == set(main.columns):
            alike.append((member, table))
        elif table.columns:
            others.append(str(member.name))
    if others:
        cause = f"the columns differ from those of “{largest.name}”"
        hint = ", or name the file of labels (--label-file)" * any(names.words(o) & LABEL_WORDS for o in others)
        notes.warn(f"{listing(others)} left out, because {cause}. Choose one (--sheet){hint}.")
    if len(alike) == 1:
        return replace(main, sheets=choices)
    shared = set.intersection(*(set(_rest(member)) for member, _ in alike))
    stems = ["_".join(w for w in _rest(m) if w not in shared) if m in parallel else m.name.stem for m, _ in alike]
    if tools.is_doccano(main.columns, stems):
        return tools.doccano_table(_stacked(alike, stems, main, "annotator"), notes)
    notes.found("Files", listing([str(member.name) for member, _ in alike]), "they have the same columns")
    is_split = any(names.is_split(stem) or "part" in names.words(stem) for stem in stems)
    column = "split" if is_split else "label" if main.columns == ["text"] else "file"
    return replace(_stacked(alike, stems, main, column), sheets=choices)


def _member(members: list[Member], name: str) -> Member:
    by_name = {member.name.name: member for member in members} | {str(member.name): member for member in members}
    if name not in by_name:
        raise BadInput(f"There is no file “{name}” inside. There are {listing([str(m.name) for m in members], 20)}.")
    return by_name[name]


def _stacked(parts: list[tuple[Member, Table]], stems: list[str], main: Table, column: str) -> Table:
    """The files one below the other, with a column that says which one a row came from."""

    def rows() -> Iterator[Line]:
        for (member, table), stem in zip(parts, stems, strict=True):
            order = [table.position[name] for name in main.columns]
            for line, cells in table.rows():
                if isinstance(cells, Unreadable):
                    yield line, Unreadable(f"of “{member.name}” {cells.reason}", cells.content)
                else:
                    yield line, [*(cells[position] for position in order), stem]

    return replace(main, columns=[*main.columns, f"{column} name" if column in main.columns else column], rows=rows)


def _rest(member: Member) -> tuple[str, ...]:
    """What is left of a file's name, with its folder's, without the words that say whether it holds texts or labels."""
    words = names.fold(f"{member.name.parent.name}/{member.name.stem}").split("_")
    return tuple(word for word in words if word not in LABEL_WORDS and word not in TEXT_WORDS)


def _parallel_files(members: list[Member], options: Options) -> dict[Member, Member]:
    """Pair each file of texts with the file of their labels, as `val_text.txt` with `val_labels.txt`."""
    chosen = [_member(members, options.label_file)] if options.label_file else []
    namesakes = defaultdict(list)
    for member in members if options.label_file != "" and len(members) < 1000 else ():
        namesakes[_rest(member)].append(member)
    pairs = {}
    for group in namesakes.values():
        unusual = [m for m in group if m.name.suffix.lower() not in DATA_SUFFIXES]
        labels = [m for m in group if (m in chosen if chosen else names.words(m.name.name) & LABEL_WORDS)]
        labels = labels or [m for m in unusual if group[1:] and not chosen and _lists_labels(m, lone=True)]
        texts = [m for m in group if m not in labels]
        texts = [m for m in texts if m not in unusual] or texts
        if chosen and labels and (options.sheet or not texts):
            texts = [m for m in members if m not in chosen and not looks_like_names_file(m.name)]
            texts = [m for m in texts if len(texts) == 1 or options.sheet in (str(m.name), m.name.name)]
        if len(texts) == len(labels) == 1 and (chosen or _lists_labels(labels[0])):
            pairs[texts[0]] = labels[0]
    if chosen and not pairs:
        raise BadInput(f"Say which file holds the texts that “{options.label_file}” has the labels of (--sheet).")
    return pairs


def _lists_labels(member: Member, lone: bool = False) -> bool:
    """Whether a file holds labels that repeat, unlike a list of their names, and no texts."""
    with suppress(BadInput):
        sample = file_table(member, Options(label_at="none", max_rows=5000), Notes()).sample(5000)
        columns = list(map(Profile, zip(*sample, strict=True)))
        repeats = any(c.categorical and len(c.distinct) < len(c.values) for c in columns)
        return repeats and columns[-1].words < 3 and not (lone and columns[1:])
    return False


def _with_labels(table: Table, texts: Member, source: Member, options: Options, notes: Notes) -> Table:
    """Add the labels of a parallel file: by an id column that both files have, or else row by row."""
    if not options.label_file and names.named(table.columns, names.LABEL):
        notes.warn(f"“{source.name}” was left out, because “{texts.name}” has its own labels.")
        return table
    own = file_table(source, Options(encoding=options.encoding, label_at="none"), Notes())
    if not own.has_header and len(own.columns) == 2 and (ids := names.named(table.columns, names.ITEM)):
        given = {str(cells[table.position[ids[0]]]) for _, cells in table.readable()}
        if given >= (found := Counter(str(cells[0]) for _, cells in own.readable())).keys() and found.total() == len(
            found
        ):
            own = replace(own, columns=[ids[0], "label"])
    key = next((column for column in names.named(own.columns, names.ITEM) if column in table.columns), None)
    if not (key or own.has_header):
        own = file_table(source, Options(encoding=options.encoding, format="lines"), Notes())
    rows = list(own.readable())
    if own.columns == ["text"]:
        own.columns, rows = ["label"], rows[bool(rows) and names.fold(str(rows[0][1][0])) in names.LABEL :]
    kept = [at for at, column in enumerate(own.columns) if column != key]
    lines = [] if key else [line for line, _ in table.rows()]
    # A blank line is a row with no text or no label, so files that end on the same line are matched by line.
    by_line = bool(rows and lines) and rows[-1][0] == lines[-1] and own.columns == ["label"] and len(rows) != len(lines)
    if not (key or by_line or len(rows) == len(lines)):
        sizes = f"{counted(len(rows), 'label')} for the {counted(len(lines), 'row')} of “{texts.name}”"
        raise BadInput(f"“{source.name}” has {sizes}. Give each row one, or choose no file of labels (--label-file).")
    keys = [str(cells[own.position[key]]) if key else line for line, cells in rows] if key or by_line else lines
    labels = {name: [cells[at] for at in kept] for name, (_, cells) in zip(keys, rows, strict=True)}
    notes.found("Labels", f"in “{source.name}”", f"matched by “{key}”" if key else "matched row by row")
    blank: list[Cell] = [""] * len(kept)
    return table.changed(
        lambda line, cells: cells + labels.get(str(cells[table.position[key]]) if key else line, blank),
        *(own.columns[at] for at in kept),
    )


def _with_contents(table: Table, at: int, files: dict[str, Member], notes: Notes) -> Table:
    """Put in front of each row the text of the file that it names."""
    opened = cache(lambda name: open_text(files[name].path, None, Notes(warnings=notes.warnings)))

    def read(line: int, cells: list[Cell]) -> list[Cell]:
        if str(cells[at]) not in files:
            return Unreadable("names a file that is not there", str(cells[at]))
        try:
            with opened(str(cells[at])).open(None) as stream:
                return [stream.read(limits.TEXT_CHARACTERS + 2).removesuffix("\n"), *cells]
        except BadInput:
            return Unreadable("is not text", str(cells[at]))

    return replace(table.changed(read), columns=["text", *table.columns])


def _indexed_texts(members: list[Member], options: Options, notes: Notes) -> Table | None:
    """Make a table of files that each hold one text, if another file lists them."""
    texts = [member for member in members if member.name.suffix.lower() == ".txt"]
    files = {key: m for m in texts for key in (m.name.stem, m.name.name, "/".join(m.name.parts[-2:]), str(m.name))}
    for index in [m for m in members if m.name.suffix.lower() not in TEXT_SUFFIXES][:5] if len(texts) > 1 else ():
        with suppress(BadInput):
            table = file_table(index, options, Notes())
            for at, column in enumerate(zip(*table.sample(1000), strict=True)):
                if "text" not in table.columns and 2 * len(files.keys() & set(map(str, column))) > len(column):
                    notes.found("Texts", "one a file", f"“{index.name}” names them in “{table.columns[at]}”")
                    return _with_contents(file_table(index, options, notes), at, files, notes)
    return None


def _class_folders(members: list[Member], notes: Notes) -> Table | None:
    """Make a table of files that each hold one text, in folders named after their labels, if that is the layout."""
    texts = [member for member in members if member.name.suffix.lower() in (".txt", "") and member.name.parent.name]
    deepest = max((len(member.name.parts) for member in texts), default=0)
    files = {str(member.name): member for member in texts if len(member.name.parts) == deepest}
    folders = {member.name.parent.name for member in files.values()}
    if len(folders) < 2 or len(files) < len(members) / 2 or all(folder.lower() in names.SPLITS for folder in folders):
        return None
    notes.found("Format", "a folder per class", f"{counted(len(files), 'text file')} in {len(folders):,} folders")
    if others := sorted({str(member.name) for member in members} - files.keys()):
        notes.warn(f"{listing(others)} left out: only text files inside the class folders are read.")
    rows: list[list[Cell]] = [[[member.name.parent.name], name] for name, member in files.items()]
    return _with_contents(Table(["label", "file"], lambda: enumerate(rows, 1), unit="file"), 1, files, notes)
