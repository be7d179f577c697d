"""Which columns hold labels or people's answers, judged by their names and a sample of their values."""

import re
from collections import Counter, defaultdict

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns.profiles import NO_NUMBER, OFF, Profile
from seal_platform.corpus.readers.labels.cells import NO_WORDS, YES_WORDS, label_key
from seal_platform.corpus.readers.predictions.columns import is_prediction_name

Columns = dict[str, Profile]
# The columns, the reason for choosing them, and other columns that could as well be meant.
Choice = tuple[list[str], str, list[str]]

BY_NAME = "its name says so"
NUMBERED_LABEL = re.compile(r"(labels?|tags?|category|class|emotion|topic|intent)_?\d+")
NUMBERED_PERSON = re.compile(
    r"(annotator|rater|coder|worker|judge|labell?er|reviewer|observer|annotation|annot|ann|answer|vote)"
    r"(_?\d+|_[^\W\d_]+)(_label)?"
)
PERSONS_LABEL = re.compile(r"label_\D.*|.+_label")
SCORE_PREFIX = re.compile(r"^(p|prob|logit)_")
LABEL_WORDS = set(names.LABEL) - {"y", "actual", "expected"}
NEVER_PERSON = {*names.NEVER_LABEL, "original", "model", "text", "name", "gold", "maj", "majority", "counter", "counts"}


def named_labels(free: Columns) -> Choice | None:
    """Choose the label columns by their names, if those leave no doubt."""
    exact = [column for column in names.named(list(free), names.SURE_LABEL) if free[column].values]
    usual = [column for column in names.named(list(free), names.LABEL) if free[column].could_be_label]
    if candidates := exact or usual:
        first = candidates[0]
        spelled = [column for column in names.named(list(free), names.LABEL_TEXT) if free[column].values]
        if spelled and free[first].numeric:
            return spelled[:1], f"it spells out the ids in “{first}”", []
        further = re.compile(rf"{re.escape(first)}[ _]?(\(\d+\)|[2-9])")
        return [first, *filter(further.fullmatch, free)], BY_NAME, [] if exact else candidates[1:]
    if len(numbered := _numbered(free)) > 1:
        return numbered, "numbered label columns", []
    # An empty column called `label` says that the rows are still to be labelled.
    return ([], "", []) if names.named(list(free), names.SURE_LABEL) else None


def _numbered(free: Columns) -> list[str]:
    return [column for column in free if NUMBERED_LABEL.fullmatch(names.fold(column)) and not free[column].fractional]


def guessed_labels(free: Columns, has_header: bool) -> Choice:
    """Choose the label columns by their values."""
    usable = {column: profile for column, profile in free.items() if may_be_label(column)}
    categorical = [column for column, profile in usable.items() if profile.categorical]
    hinted = [column for column in categorical if names.words(column) & LABEL_WORDS]
    # Crowd platforms put the right answers to a few test items in `x_gold`, beside everyone's answers in `x`.
    sparse = [
        c for c in hinted if c.removesuffix("_gold") in categorical and 2 * len(free[c].values) < len(free[c].cells)
    ]
    hinted = list(dict.fromkeys(c.removesuffix("_gold") if c in sparse else c for c in hinted))
    weak = [c for c in names.named(list(usable), names.WEAK_LABEL) if free[c].short or free[c].scale or free[c].phrases]
    flags = _flag_columns(usable, free)
    if has_header and len(flags) > (2 if weak or set(hinted) - set(flags) else 1):
        return flags, "one 0/1 column a label", []
    scored = {SCORE_PREFIX.sub("", names.fold(column)) for column, profile in free.items() if profile.fractional}
    for column in categorical:
        if set(map(names.fold, free[column].parts)) <= scored:
            return [column], "the probability columns are named after its values", []
    if by_name := hinted or weak:
        return by_name[:1], BY_NAME, [column for column in by_name[1:] if _rivals(free[by_name[0]], free[column])]
    varied = [column for column in categorical if len(usable[column].distinct) > 1] or categorical
    if len(varied) > 1 and has_header:
        return [], "", varied
    verdicts = YES_WORDS | NO_WORDS
    varied.sort(key=lambda c: (verdicts.isdisjoint(free[c].parts), not free[c].numeric, len(free[c].parts)))
    if not varied and len(free) == 1 and not has_header:
        # Too few rows for labels to repeat.
        varied = [column for column, profile in usable.items() if 0 < len(profile.values) < 30 and profile.words < 3]
        varied = [column for column in varied if len(usable[column].values) == 2 or not usable[column].numbers_rows]
    return varied[:1], "it holds a few short values that repeat", varied[1:]


def _rivals(first: Profile, second: Profile) -> bool:
    """Whether a second column with a label's name says something else, and not the same in other words."""
    pairs = len(set(zip(map(str, first.cells), map(str, second.cells), strict=True)))
    is_alike = first.numeric == second.numeric and not all(map(names.is_split, second.distinct))
    return is_alike and pairs > max(len(first.distinct), len(second.distinct))


def share_columns(free: Columns) -> list[str]:
    """The columns of fractions that are not a model's: those are named as scores, and seldom repeat."""
    scores = {*names.CONFIDENCE, "p", "scores", "probs", "probabilities"}
    named = [c for c in free if names.words(c) & scores and not ("_score" in names.fold(c) and free[c].few)]
    return [c for c, profile in free.items() if profile.shares and may_be_label(c) and c not in named]


def may_be_label(column: str) -> bool:
    # Tools put an underscore before their own bookkeeping.
    if names.words(column) & set(names.EMBEDDING) or (column[0] == "_" and not names.words(column) & LABEL_WORDS):
        return False
    if column in names.OWN_REVIEW or is_prediction_name(column) or SCORE_PREFIX.match(names.fold(column)):
        return False
    return not names.words(column) & set(names.NEVER_LABEL) or bool(names.words(column) & LABEL_WORDS)


def are_flags(columns: Columns) -> bool:
    """Whether each column is one label, marked 0 or 1."""
    if len(columns) < 2 or not all(profile.flags or not profile.values for profile in columns.values()):
        return False
    if not all(NUMBERED_LABEL.fullmatch(names.fold(column)) for column in columns):
        return True
    # `label1` to `label7` are filled from the left, and `0` or `no` may be a label in them.
    rows = [[bool(str(cell).strip()) for cell in row] for row in zip(*(p.cells for p in columns.values()), strict=True)]
    from_left = all(row == sorted(row, reverse=True) for row in rows) and any(any(row) > all(row) for row in rows)
    return not (from_left and any(OFF & profile.marks for profile in columns.values()))


def _flag_columns(usable: Columns, free: Columns) -> list[str]:
    """The largest family of yes/no columns: a true/false remark beside 0/1 labels is not one of them."""
    families = defaultdict(list)
    for column, profile in usable.items():
        if profile.flags:
            families[column.rpartition(".")[0], profile.numeric].append(column)
    family = max(families.values(), key=len, default=[])
    if len(family) < 2:
        return family
    # Among 0/1 labels, `status` and `bad_language` are labels too, though elsewhere such names are not.
    order = list(free)
    between = order[order.index(family[0]) : order.index(family[-1])]
    never = set(names.NEVER_LABEL)

    def belongs(column: str, own: Profile) -> bool:
        is_alike = own.flags and own.numeric == free[family[0]].numeric and not is_prediction_name(column)
        is_plausible = column in between or (len(own.distinct) > 1 and not names.words(column) <= never)
        return bool(names.words(column) & never) and is_alike and is_plausible

    return [column for column, profile in free.items() if column in family or belongs(column, profile)]


def answer_columns(free: Columns, has_label: bool) -> list[str]:
    """Find columns of one person each, which share their labels: `rater1`, `label_ana`, or just `ana` and `ben`."""
    if len(numbered := _numbered(free)) > 1 and _repeat_each_other(numbered, free):
        return numbered
    short = [c for c, profile in free.items() if (profile.short or profile.numeric) and not profile.fractional]
    short = [column for column in short if not (is_prediction_name(column) or names.is_known(column))]
    unnamed = [c for c in short if not (names.words(c) & NEVER_PERSON or c in numbered or free[c].flags or c[0] == "_")]
    for group in (
        [column for column in short if NUMBERED_PERSON.fullmatch(names.fold(column))],
        [column for column in unnamed if PERSONS_LABEL.fullmatch(names.fold(column))],
        [column for column in unnamed if free[column].categorical and not free[column].numeric and not has_label],
    ):
        if len(people := sharing_labels({column: free[column] for column in group})) > 1:
            # `rater3` is a person even if nobody agrees with them.
            return group if NUMBERED_PERSON.fullmatch(names.fold(group[0])) else people
    return []


def _repeat_each_other(columns: list[str], free: Columns) -> bool:
    """Whether `label_1` and `label_2` are people: they often agree, while a row's own labels all differ."""
    if are_flags({column: free[column] for column in columns}) and not names.named(list(free), names.GOLD):
        return False
    rows = [[str(cell) for cell in row if cell] for row in zip(*(free[c].cells for c in columns), strict=True)]
    said = [[cell for cell in row if not NO_NUMBER.fullmatch(cell)] for row in rows]
    return 3 * sum(len(set(row)) < len(row) for row in said) > len(said)


def sharing_labels(columns: Columns) -> list[str]:
    """List the columns whose values mostly occur in another of them too, unlike a remark or a time taken."""
    values = {column: set(map(label_key, profile.parts)) for column, profile in columns.items()}
    uses = Counter(value for own in values.values() for value in own)
    return [column for column, own in values.items() if 2 * sum(uses[value] > 1 for value in own) >= len(own)]
