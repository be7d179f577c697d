"""Looks at a finished reading, whatever produced it, and asks where it seems wrong. What was chosen is not doubted."""

import re
from collections import Counter
from typing import Any

from seal_analysis.cell_numbers import parse_score
from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns.label_columns import LABEL_WORDS, may_be_label, share_columns
from seal_platform.corpus.readers.columns.layout import Detector, numbered_alike
from seal_platform.corpus.readers.columns.profiles import Profile, word_count
from seal_platform.corpus.readers.formats.lines import find_edge
from seal_platform.corpus.readers.labels.cells import as_list, raw_label
from seal_platform.corpus.readers.options import SIDES
from seal_platform.corpus.readers.records import Alternatives, Question, listing

LEAST_ROWS = 6  # Fewer show no pattern.
MARKUP = re.compile(r"""<[!?/\w].*>|\{\s*+["'].*|[\]\[{},]++|"\w++":.*|##++ .*|(- )?\w++:( [|>]| \S++)?""", re.DOTALL)
CODE = re.compile(r"(?=[^\s\d]{0,40}\d)(?!@|\(?\d++[.)]\s)\S{1,60}+(?=\s)")  # not a mention, nor a list's "1."
NOT_A_CLASS = re.compile("|".join(sorted(names.SPLITS, reverse=True)) + r"|[\W\d_]")
NO_LABEL: Alternatives = {"There is no label": {"label_column": ""}}


def check_reading(detector: Detector, label_sets: Counter[tuple[str, ...]]) -> None:
    """Ask at most one question about the texts and one about the labels."""
    if detector.options.text_column is None and (question := _text_rivals(detector) or _odd_texts(detector)):
        detector.notes.ask(*question)
    check_labels(detector, label_sets)


def check_labels(detector: Detector, label_sets: Counter[tuple[str, ...]]) -> None:
    options = detector.options
    if options.chosen_labels is None and not (options.labels_by or options.cutoff or options.answer_columns):
        found = _odd_labels(detector, label_sets) if detector.layout.labels else _missed_labels(detector)
        if question := _label_rivals(detector) or found:
            detector.notes.ask(*question)


def _each(role: str, columns: list[str]) -> Alternatives:
    return {f"“{column}” is the {role}": {f"{role}_column": column} for column in columns[:4]}


def _chosen(columns: tuple[str, ...]) -> dict[str, Any]:
    return {"label_columns": columns} if columns[1:] else {"label_column": columns[0]}


def _which(role: str, taken: list[str], rivals: list[str], others: Alternatives) -> Question:
    outcome = f"“{taken[0]}” was taken; choose another" if taken else "None was taken; choose one"
    message = f"Which column is the {role}: {listing(taken + rivals)}? {outcome} (--{role}-column)."
    return Question(message, _each(role, taken + rivals) | others)


def _text_rivals(detector: Detector) -> Question | None:
    text, rivals = detector.layout.text or "", detector.layout.text_rivals
    if detector.table.has_header and len(family := sorted(numbered_alike(text, [text, *rivals]))) > 2:
        cause = f"Each row holds several texts, {listing(family)}, and only “{text}” is read"
        return Question(f"{cause}. Put one text on each row, or choose one (--text-column).", _each("text", family))
    if rivals and not detector.layout.pair and detector.options.pair_column is None:
        return _which("text", [text], rivals, {"They are a pair": {"text_column": text, "pair_column": rivals[0]}})
    return None


def _odd_texts(detector: Detector) -> Question | None:
    layout, options, table, column = detector.layout, detector.options, detector.table, detector.layout.text or ""
    texts, is_alone = detector.profiles[column].values, len(table.columns) == 1 + (options.id_at in SIDES[:2])
    wordy = [other for other, profile in detector.free.items() if profile.wordy]
    others = _each("text", [column, *sorted(wordy, key=lambda other: -detector.free[other].words)])
    others |= {f"The texts are in “{path}”": {"records": path} for path in table.paths}
    advice = "Is that right? If not, choose the texts (--text-column" + ", --records" * bool(table.paths) + ")."
    if layout.lacks_sentences:
        return Question(f"No column holds sentences, so “{column}” was taken as the text. {advice}", others)
    if len(texts) == 1 and table.paths:
        return Question(f"The file gives only one row, though it holds lists of texts. {advice}", others)
    if len(texts) < LEAST_ROWS or options.format == "lines":
        return None
    digits = sum(2 * sum(map(str.isdigit, text[:99])) > len(text[:99].replace(" ", "")) for text in texts)
    # Among files that are read as one, a file of labels shows as short texts that keep coming back.
    files = [file for file in table.sheets if "." in file]
    repeats = sum(n for text, n in Counter(texts).items() if n > 2 and word_count(text) < 3) if files[1:] else 0
    if 3 * max(digits, repeats) > len(texts):
        others |= {f"“{file}” holds the labels": {"label_file": file} for file in files[:4]}
        advice += " If one file holds the labels of another, name it (--label-file)." * (len(files) > 1)
        kind = "mostly digits" if digits >= repeats else "one of a few words"
        return Question(f"Many texts in “{column}” are {kind}. {advice}", others)
    markup = sum(bool(MARKUP.fullmatch(text[:2000])) for text in texts)
    markup += sum(text.startswith("- ") for text in texts) * (markup > 1)
    if 2 * markup > len(texts) and (is_alone or names.fold(column) not in names.TEXT):
        others |= {f"It is {name}": {"format": name.lower()} for name in ("YAML", "JSON") if is_alone}
        advice = "Choose the format (--read-as)." if is_alone else advice
        return Question(f"Most texts are markup or code, such as {listing(texts[:1])}. {advice}", others)
    firsts = {match[0] for text in texts if is_alone and options.id_at is None and (match := CODE.match(text))}
    if len(firsts) >= 0.9 * len(texts):
        cause = f"Nearly every text starts with a code of its own, such as {listing(texts[0].split()[:1])}"
        others = {"That is the id": {"id_at": "start"}, "It is part of the text": {"id_at": "none"}}
        return Question(f"{cause}. Is that its id? If so, say so (--id-at start).", others)
    edge = find_edge(texts, options) if options.label_at is None and options.chosen_labels is None else None
    # In a table, templated texts are likelier than a label inside them, and more so beside a label column.
    if edge and edge.sure + (edge.mark != " ") >= (not is_alone) + bool(layout.labels):
        cause = f"Nearly every text {edge.side}s with one of {listing(edge.tokens)}"
        others = {"That is the label": {"label_at": edge.side}, "It is part of the text": {"label_at": "none"}}
        return Question(f"{cause}. Is that its label? If so, say so (--label-at {edge.side}).", others)
    return None


def _label_rivals(detector: Detector) -> Question | None:
    taken, rivals = detector.layout.labels[:1], detector.layout.label_rivals
    rivals = rivals if detector.table.has_header else [column for column in detector.table.columns if column in rivals]
    at = [detector.table.position[column] for column in rivals] or [0]
    counts = tuple(c for c in detector.table.columns[min(at) : max(at) + 1] if detector.profiles[c].scale)
    votes: Alternatives = {"They count votes": {"label_columns": counts, "labels_by": "count"}}
    return _which("label", taken, rivals, (votes if counts[1:] and not taken else {}) | NO_LABEL) if rivals else None


def _odd_labels(detector: Detector, label_sets: Counter[tuple[str, ...]]) -> Question | None:
    layout, rows, columns = detector.layout, label_sets.total(), tuple(detector.layout.labels)
    source, cells = listing(columns, 4), detector.profiles[columns[0]]
    labels = Profile(label for own in label_sets for label in own)
    likely = [c for c, own in detector.free.items() if may_be_label(c) and own.categorical and len(own.distinct) > 1]
    is_map = any(value[0] == "{" and ":" in value and "choices" not in value for value in cells.values[:300])
    if not layout.by and (labels.shares or any(len(set(own)) < len(own) for own in cells.vectors)):
        return _numbers(columns, {"They are names": _chosen(columns) | {"labels_by": "name"}})
    # Shares are likelier meant than a guessed label, if their name says so or that label never varies.
    shares = [] if names.named(list(columns), names.LABEL) else share_columns(detector.free)
    if shares := shares if len(label_sets) == 1 else names.named(shares, ("target", "y", *names.GOLD)):
        return _numbers(tuple(shares), {f"{source} is the label": _chosen(columns)})
    lists = [members for cell in cells.cells[:300] if (members := as_list(raw_label(cell)))]
    if not layout.by and 3 * sum(len(set(members)) < len(members) for members in lists) > len(lists):
        cause = f"The lists in {source} repeat labels, as if they were people's votes"
        ways = {"The most votes win": {"labels_by": "count"}, "Every label in a list holds": {"labels_by": "name"}}
        return Question(f"{cause}. If so, let the most votes win (--labels-by count).", ways)
    if is_map and (not labels.values or any(":" in label for label in labels.values)):
        cause = f"The labels in {source} are objects, not names"
    elif layout.flags and all(re.search(r"(?<!\d)\d{3,}$", column) for column in columns):
        cause = f"The label columns {source} are named by ids"
    elif layout.flags and not cells.numeric and len(detector.free) > len(columns) + 10:
        cause = f"Among many other fields, the true or false {source} were taken as labels"
    elif rows >= len(labels.values) and len(labels.distinct) >= max(0.9 * rows, 12 if labels.codes else 30):
        cause = f"Nearly every row has its own label in {source}, as if those were ids"
    elif len(label_sets) == 1 and rows >= LEAST_ROWS and (labels.values[1:] or (likely and not layout.models)):
        cause = f"Every row has the same labels in {source}: {listing(labels.values) or 'none'}"
    else:
        return None
    others: Alternatives = {"These are the labels": _chosen(columns), **_each("label", likely), **NO_LABEL}
    return Question(f"{cause}. Is that right? If not, choose the label (--label-column).", others)


def _missed_labels(detector: Detector) -> Question | None:
    free = detector.free
    people = [detector.profiles[column] for column in detector.layout.answers]
    if people and all(own.scale for own in people):
        totals = {sum(map(parse_score, row)) for row in zip(*(own.cells for own in people), strict=True)}
        if len(totals) == 1 and len(people[0].distinct) > 1 and len(people[0].cells) >= LEAST_ROWS:
            cause = f"{listing(detector.layout.answers)} have the same sum on every row, as if they count votes"
            chosen: Alternatives = {"They are people": {"answer_columns": tuple(detector.layout.answers)}}
            return Question(f"{cause}. If each is one person's answers, say so (--answer-columns).", chosen)
    # An empty column called `label` says that the rows are still to be labelled.
    if people or detector.named(names.SURE_LABEL):
        return None
    # Beside other metadata, fractions may be any measurement, unless they come in the steps that votes give.
    shares = share_columns(free)
    if shares and (len(shares) == len(free) or any(free[c].few or free[c].marks & {"0", "1"} for c in shares)):
        return _numbers(tuple(shares), NO_LABEL)
    named = [c for c in free if names.words(c) & LABEL_WORDS and may_be_label(c) and free[c].could_be_label]
    # The names of files, such as `train_pos` and `train_neg`.
    named += detector.named(("split",), lambda own: len({NOT_A_CLASS.sub("", value) for value in own.distinct}) > 1)
    if len(free) == 1:
        named += detector.named(("language", "lang", "author"), lambda own: own.categorical and len(own.distinct) > 2)
    message = f"No label was found, but {listing(named)} may hold one. If so, choose it (--label-column)."
    return Question(message, _each("label", named) | NO_LABEL) if named else None


def _numbers(columns: tuple[str, ...], others: Alternatives) -> Question:
    cutoffs: Alternatives = {f"Cut off at {n}": _chosen(columns) | {"cutoff": n} for n in (0.5, 0.75)}
    cause = f"The numbers in {listing(columns)} seem to be shares or counts of votes, not labels"
    return Question(f"{cause}. To make labels of them, give a cut-off (--cutoff 0.5).", cutoffs | others)
