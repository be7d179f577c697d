"""How often the reader and two libraries tell a file's separator, on public texts saved in ordinary ways.

pip install clevercsv && python -m benchmarks.dialects
"""

import csv
import io
import random
from collections import Counter
from importlib import import_module
from itertools import product

from benchmarks.shared_data import DATA
from seal_platform.corpus.readers import Options
from seal_platform.corpus.readers.formats.dialects import ONE_COLUMN, choose_dialect

SEPARATORS = ",;\t|"
SOURCES = {"banking77/test.csv": ",", "sst2/dev.tsv": "\t", "goemotions/test.tsv": "\t"}
TOPS = {"header": [["text", "label"]], "no header": [], "title": [["Reviews, March"], [], ["text", "label"]]}
KINDS = [*TOPS, "unquoted", "one text a line"]


def saved(rows: list[list[str]], kind: str, separator: str) -> str:
    if kind not in TOPS:
        lines = [["text", "label"], *rows] if kind == "unquoted" else [row[:1] for row in rows]
        return "".join(separator.join(row).replace("\n", " ") + "\n" for row in lines)
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows([*TOPS[kind], *rows])
    return stream.getvalue()


def separators_of(content: str, suffix: str) -> dict[str, str]:
    try:
        sniffed = csv.Sniffer().sniff(content, SEPARATORS).delimiter
    except csv.Error:
        sniffed = ""
    clever = import_module("clevercsv").Detector().detect(content, delimiters=list(SEPARATORS))
    own = choose_dialect(content, suffix, Options(), None)[0].separator.strip(ONE_COLUMN)
    return {"SEAL": own, "csv.Sniffer": sniffed, "CleverCSV": clever.delimiter if clever else ""}


def main() -> None:
    chance, right, files = random.Random(0), Counter[tuple[str, str]](), Counter[str]()
    for name, own_separator in SOURCES.items():
        with (DATA / name).open(encoding="utf-8") as stream:
            rows = [row[:2] for row in csv.reader(stream, delimiter=own_separator)][1:]
        for kind, separator, size in product(KINDS, SEPARATORS, (6, 12, 60, 200)):
            suffix, wanted = (".txt", "") if kind == KINDS[-1] else (".csv", separator)
            files[kind] += 1
            for finder, found in separators_of(saved(chance.sample(rows, size), kind, separator), suffix).items():
                right[kind, finder] += found == wanted
    for (kind, finder), count in right.items():
        print(f"{kind}, {finder}: {count} of {files[kind]}")


if __name__ == "__main__":
    main()
