"""Text with one item a line, and labels or ids that stand at the start or the end of each text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import Any, NamedTuple

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns.profiles import Profile
from seal_platform.corpus.readers.formats.decoding import TextFile
from seal_platform.corpus.readers.formats.dialects import physical_lines
from seal_platform.corpus.readers.labels.cells import FASTTEXT_LABEL, INTEGER, NO_WORDS, YES_WORDS, label_key
from seal_platform.corpus.readers.options import SIDES, Options
from seal_platform.corpus.readers.records import Cell, Line, Notes, Table, listing

# No sentence has the first three between its words.
MARKS = ("\t", "|||", "::", "@", "|", ";", "=>", "->", "###", ",", ": ", " - ", " ", "#", "/")
VERDICTS = {*YES_WORDS, *NO_WORDS, "neutral"} - {"yes", "no"}
OPENER = re.compile(r"\W*@|(i|we|you|s?he|it|th(e|ey|is|at|ere)|an?|my|wh\w+|how|is|are|can|do(es)?|please|hi|rt)\b")


class Edge(NamedTuple):
    """Where a label stands in a text, and the `mark` between the two."""

    side: str
    mark: str = " "
    tokens: Sequence[str] = ()  # the few that were seen there
    sure: bool = False

    def split(self, text: str) -> tuple[str, str]:
        """The text and its label, which is empty if there is none."""
        mark = self.mark.strip(" ") and self.mark  # Any white space counts as a space.
        parts = (
            text.strip().split(mark or None, 1) if self.side == "start" else text.strip().rsplit(mark or None, 1)[::-1]
        )
        if len(parts) < 2 or len(parts[0]) > 60 or parts[0].count(" ") > 4:
            return text, ""
        return parts[1].strip(), parts[0].strip("[]()<>: ")


def lines_table(file: TextFile, head: str, options: Options, notes: Notes, fasttext: bool = False) -> Table:
    first = re.split("[\r\n]", head.lstrip(), maxsplit=1)[0]
    has_header = names.fold(first[:99]) in names.SURE_TEXT if options.header_line is None else options.header_line > 0
    reason = "lines hold __label__" if fasttext else "you chose it" if options.format else "it has no steady columns"
    notes.found("Format", "fastText" if fasttext else "one item a line", reason)
    if has_header:
        notes.found("Header", f"line {options.header_line or 1}", "it names the column")

    def rows() -> Iterator[Line]:
        # Among line feeds, a rare carriage return is part of a text.
        with file.open("\n" if 4 * (head.count("\r") - head.count("\r\n")) < head.count("\n") else None) as stream:
            filled = ((n, line.rstrip("\r\n\x1a")) for n, line in enumerate(physical_lines(stream), 1) if line.strip())
            for n, text in islice(filled, int(has_header and not options.header_line), None):
                if n > (options.header_line or 0):
                    yield n, _untagged(text) if fasttext else [text]

    return Table(["text", "label"] if fasttext else ["text"], rows)


def _untagged(line: str) -> list[Cell]:
    text = FASTTEXT_LABEL.sub("", line)
    return [text if line.endswith(text) else text.rstrip(), FASTTEXT_LABEL.findall(line) or ""]


def find_edge(texts: Sequence[str], options: Options) -> Edge | None:
    """Find the side on which nearly all texts have one of a few tokens that are no part of a sentence."""
    texts, chosen = list(dict.fromkeys(texts[:: len(texts) // 300 + 1])), list[Edge]()
    known = {*map(label_key, (*options.known_labels, *options.label_names))}
    for mark, side in product(MARKS, [options.label_at] if options.label_at else ["start", "end"]):
        pairs = list(map(Edge(side, mark).split, texts))
        pairs = [(rest, token) for rest, token in pairs if any(map(str.isalnum, token)) and any(map(str.isalpha, rest))]
        seen = Counter(label_key(token) for _, token in pairs)
        if not pairs or len(pairs) < 0.9 * len(texts):
            continue
        is_few = 1 < len(seen) <= len(pairs) / 3 and list(seen.values()).count(1) <= max(2, len(pairs) / 10)
        if options.label_at and is_few:
            return Edge(side, mark, list(seen), sure=True)
        if options.label_at:
            chosen += [Edge(side, mark, sure=True)] * (mark not in ";,")
            continue
        if not ((is_few and seen.most_common(2)[1][1] > 1) or (len(seen) > 1 and known >= seen.keys())):
            continue
        seen = seen - Counter(seen.keys()) if is_few else seen  # A title or a line with no label is no evidence.
        is_whole = all(rest[:1].isupper() if side == "start" else rest.endswith((*".!?",)) for rest, _ in pairs[1:20])
        are_ids = all(map(INTEGER.fullmatch, seen)) and ((side == "start" and min(map(int, seen)) < 1) or is_whole)
        is_glued = (
            mark == "@" and side == "end" and not any(" @" in text[-60:] or text[-4:-2].count(".") for text in texts)
        )
        sure = are_ids or is_glued or mark in MARKS[:3] or seen.keys() <= known | VERDICTS
        # Many words that each keep their neighbours are parts of stock phrases, not labels.
        beside = {(token, *(rest.split()[:3] if side == "start" else rest.split()[-3:])) for rest, token in pairs}
        is_worded = any(OPENER.match(token) if side == "start" else token[-1:] in ".!?" for token in seen)
        if sure or not (is_worded or (mark == " " and len(seen) > max(5, len(beside) / 2))):
            return Edge(side, mark, list(seen), sure)
    return next(iter(chosen), Edge(options.label_at, sure=True)) if options.label_at else None


def with_edges(table: Table, options: Options, notes: Notes) -> Table:
    """Take the id and the label off each text, where the person says so or a lone column leaves no doubt."""
    is_open = len(table.columns) == 1 and options.format != "lines" and options.chosen_labels != ()
    has_id, has_label = options.id_at in SIDES[:2], options.label_at != "none" and (options.label_at or is_open)
    if not ((has_id or has_label) and (sample := table.sample(options.max_rows))):
        return table
    profiles = list(map(Profile, zip(*sample, strict=True)))
    at = max(range(len(profiles)), key=lambda at: profiles[at].words)
    at = table.position[table.column(options.text_column)] if options.text_column and profiles[1:] else at
    texts = profiles[at].values
    if has_id:
        ids = Edge(options.id_at or "")
        table, texts = _taken_off(table, at, ids, "id", "item_column"), [ids.split(text)[0] for text in texts]
    if not (has_label and (edge := find_edge(texts, options)) and edge.sure):
        return table
    reason = "you chose it" if options.label_at else f"each has one of {listing(edge.tokens)} there"
    notes.found("Labels", f"at the {edge.side} of each text", reason)
    # A line that lacks its label must not lose its first word.
    numbers_only = not options.label_at and edge.mark == " " and edge.tokens[0].isdigit()
    return _taken_off(table, at, edge, "label", "label_column", numbers_only)


def _taken_off(table: Table, at: int, edge: Edge, column: str, role: str, numbers_only: bool = False) -> Table:
    def split(line: int, cells: list[Any]) -> list[Cell]:
        text, token = edge.split(cells[at]) if isinstance(cells[at], str) else (cells[at], "")
        if numbers_only and not INTEGER.fullmatch(token):
            return [*cells, ""]
        return [*cells[:at], text, *cells[at + 1 :], token]

    taken = table.changed(split, column)
    return replace(taken, roles=table.roles | {role: taken.columns[-1]}) if table.columns[1:] else taken
