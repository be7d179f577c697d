"""Opens one file as a table. The content decides the format; the name only breaks ties."""

import re

from seal_platform.corpus.readers.formats import tools
from seal_platform.corpus.readers.formats.archives import Member
from seal_platform.corpus.readers.formats.decoding import open_text
from seal_platform.corpus.readers.formats.delimited import delimited_table
from seal_platform.corpus.readers.formats.json_records import STARTS_AS_JSON, json_values, yaml_values
from seal_platform.corpus.readers.formats.lines import with_edges
from seal_platform.corpus.readers.formats.sheets import parquet_table, workbook_table
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.records import Notes, Table
from seal_platform.errors import BadInput

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
YAML_SUFFIXES = (".yml", ".yaml")
TEXT_SUFFIXES = (".txt", "", ".text", ".in", ".label", ".labels", ".lst")
DATA_SUFFIXES = (*JSON_SUFFIXES, *TEXT_SUFFIXES, ".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
OTHER_FORMATS = {
    rb"%PDF-": "a PDF",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"SQLite format 3": "a SQLite database",
    rb"\x80[\x04\x05]\x95": "a Python pickle, which could run code",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7-Zip or RAR archive",
    rb"\{\\rtf": "rich text",
    rb"version https://git-lfs": "a Git LFS pointer, not the data that it points to",
    rb"(?i)(?:%.*+\n|\s)*+@relation\s": "in Weka's ARFF format",
}
MARKUP = re.compile(r"\s*+<(!doctype html|html[\s>]|\?xml)", re.IGNORECASE)


def file_table(member: Member, options: Options, notes: Notes) -> Table:
    return with_edges(_by_format(member, options, notes), options, notes)


def _by_format(member: Member, options: Options, notes: Notes) -> Table:
    start, suffix = member.start(20_000), member.name.suffix.lower()
    for magic, kind in OTHER_FORMATS.items():
        if re.match(magic, start):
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
    if options.format == "json" or (options.format is None and _is_json(head, suffix)):
        return tools.records_table(*json_values(file, notes), options, notes)
    if options.format == "yaml" or (options.format is None and (suffix in YAML_SUFFIXES or options.records)):
        return tools.records_table(*yaml_values(file, notes), options, notes)
    return tools.recognise_table(delimited_table(file, suffix, options, notes), notes)


def _is_json(head: str, suffix: str) -> bool:
    """Whether a file that starts with `head` is JSON, and not a table whose first cell is a list such as ["joy"]."""
    if suffix in JSON_SUFFIXES and re.match(r'\s*+([\[{"]|//|(.*+\n){1,3}\{")', head):
        return True
    first_line = head.lstrip().partition("\n")[0].rstrip()
    return bool(STARTS_AS_JSON.match(head)) and (first_line[-1] in "[]{}," or len(first_line) > 10_000 or not suffix)
