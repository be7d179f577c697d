"""The command-line flags that override what is detected, the same for every command that reads a file."""

from argparse import ArgumentParser
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from seal_platform.corpus.readers.labels.id_names import parse_label_names, read_label_names
from seal_platform.corpus.readers.options import FORMATS, LABELS_BY, SIDES, Options


def add_reading_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "reading the file", 'All are detected if left out. A column is a name, a number from 1, or "" for none.'
    )
    for flag, meaning in (
        ("--text-column", "the text"),
        ("--pair-column", "the second text of a pair"),
        ("--label-column", "the label, or a list of labels"),
        ("--item-column", "the item's id"),
        ("--annotator-column", "who answered, in a table with one row an answer"),
        ("--embedding-column", "a vector for each row"),
    ):
        group.add_argument(flag, metavar="COLUMN", help=meaning)
    for flag, meaning in (
        ("--label-columns", "one label in each, or one 0/1 column a label"),
        ("--answer-columns", "one column of answers for each person"),
        ("--prediction-columns", "probabilities, logits or predicted labels"),
        ("--ignore-columns", "columns to leave out"),
    ):
        group.add_argument(flag, metavar="A,B", type=_columns, help=meaning)
    group.add_argument("--label-names", metavar="FILE", help="names for label ids: a file, or names joined by commas")
    group.add_argument("--label-separator", metavar="CHAR", help='what joins several labels in a cell; "" for nothing')
    group.add_argument("--label-at", choices=SIDES, help="the side of each line on which its label stands")
    group.add_argument("--id-at", choices=SIDES, help="the side of each line on which its id stands")
    group.add_argument("--label-file", metavar="FILE", help="a file with the label of each row, line by line or by id")
    group.add_argument("--labels-by", choices=LABELS_BY, help="how the label columns give labels")
    group.add_argument("--cutoff", metavar="N", type=float, help="the least share or count that gives a label")
    group.add_argument("--records", metavar="PATH", help="where the rows are in JSON or YAML, such as data.*.examples")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook, or the file inside an archive")
    group.add_argument("--read-as", dest="format", choices=FORMATS, help="columns, one item a line, JSON or YAML")
    group.add_argument("--encoding", help="such as utf-8, cp1252 or shift_jis")
    group.add_argument("--separator", metavar="CHAR", help="comma, tab, semicolon, pipe or any one character")
    group.add_argument(
        "--no-quotes", dest="quotes", action="store_const", const=False, help="quotes are part of the text"
    )
    group.add_argument("--header-line", metavar="N", type=int, help="the header's line, from 1; 0 if there is none")
    group.add_argument("--strict", action="store_true", help="refuse the file if any line cannot be read")


def options_from(arguments: Mapping[str, Any]) -> Options:
    given = {field.name: arguments[field.name] for field in fields(Options) if arguments.get(field.name) is not None}
    if label_names := given.pop("label_names", None):
        is_list = "," in label_names and (len(label_names) > 200 or not Path(label_names).exists())
        given["label_names"] = parse_label_names(label_names) if is_list else read_label_names(Path(label_names))
    if Path(given.get("label_file", "")[:255]).is_file():
        given["label_path"] = given["label_file"]
    return Options(**given)


def _columns(names: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in names.split(",") if name.strip())
