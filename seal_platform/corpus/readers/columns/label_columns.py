"""Which columns hold labels or people's answers, judged by their names and a sample of their values."""

import re
from collections import Counter, defaultdict

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns.profiles import OFF, Profile
from seal_platform.corpus.readers.labels.cells import label_key
from seal_platform.corpus.readers.predictions.columns import is_prediction_name
from seal_platform.corpus.readers.records import Notes, listing

Columns = dict[str, Profile]
# The columns, and the reason for choosing them.
Choice = tuple[list[str], str]

BY_NAME = "its name says so"
NUMBERED_LABEL = re.compile(r"(labels?|tags?|category|class|emotion|topic|intent)_?\d+")
NUMBERED_PERSON = re.compile(
    r"(annotator|rater|coder|worker|judge|labell?er|reviewer|observer|annotation|ann|answer|vote)"
    r"(_?\d+|_[^\W\d_]+)(_label)?"
)
PERSONS_LABEL = re.compile(r"label_\D.*|.+_label")
SCORE_PREFIX = re.compile(r"^(p|prob|logit)_")
LABEL_WORDS = set(names.LABEL) - {"y", "actual", "expected"}
NEVER_PERSON = {*names.NEVER_LABEL, "original", "model", "text", "name"}


def _words(column: str) -> set[str]:
    return set(names.fold(column).split("_"))


def named_labels(free: Columns, notes: Notes) -> Choice | None:
    """Choose the label columns by their names, if those leave no doubt."""
    exact = [column for column in names.named(list(free), names.SURE_LABEL) if free[column].values]
    usual = [column for column in names.named(list(free), names.LABEL) if free[column].could_be_label]
    if candidates := exact or usual:
        first = candidates[0]
        spelled = [column for column in names.named(list(free), names.LABEL_TEXT) if free[column].values]
        if spelled and free[first].numeric:
            return spelled[:1], f"it spells out the ids in “{first}”"
        if len(candidates) > 1 and not exact:
            notes.warn(
                f"Which column is the label: {listing(candidates)}? "
                "The first was taken; choose another (--label-column)."
            )
        further = re.compile(rf"{re.escape(first)}[ _]?(\(\d+\)|[2-9])")
        return [first, *filter(further.fullmatch, free)], BY_NAME
    numbered = [
        column for column in free if NUMBERED_LABEL.fullmatch(names.fold(column)) and not free[column].fractional
    ]
    if len(numbered) > 1:
        return numbered, "numbered label columns"
    # An empty column called `label` says that the rows are still to be labelled.
    return ([], "") if names.named(list(free), names.SURE_LABEL) else None


def guessed_labels(free: Columns, has_header: bool, notes: Notes) -> Choice:
    """Choose the label columns by their values. Where several could be meant, the person is asked."""
    usable = {column: profile for column, profile in free.items() if _may_be_label(column)}
    categorical = [column for column, profile in usable.items() if profile.categorical]
    hinted = [column for column in categorical if _words(column) & LABEL_WORDS]
    weak = [
        column
        for column in names.named(list(usable), names.WEAK_LABEL)
        if usable[column].short or usable[column].scale or usable[column].phrases
    ]
    flags = _flag_columns(usable, free)
    if has_header and len(flags) > (2 if weak or set(hinted) - set(flags) else 1):
        return flags, "one 0/1 column a label"
    scored = {SCORE_PREFIX.sub("", names.fold(column)) for column, profile in free.items() if profile.fractional}
    for column in categorical:
        if set(map(names.fold, free[column].parts)) <= scored:
            return [column], "the probability columns are named after its values"
    if by_name := hinted or weak:
        return by_name[:1], BY_NAME
    varied = [column for column in categorical if len(usable[column].distinct) > 1] or categorical
    if len(varied) > 1:
        question = f"Which column is the label: {listing(varied)}?"
        if has_header:
            notes.warn(f"{question} None was taken; choose one (--label-column).")
            return [], ""
        varied.sort(key=lambda column: (not usable[column].numeric, len(usable[column].parts)))
        notes.warn(f"{question} “{varied[0]}” was taken; choose another (--label-column).")
    if not varied and len(free) == 1 and not has_header:
        # Too few rows for labels to repeat.
        varied = [column for column, profile in usable.items() if 0 < len(profile.values) < 30 and profile.words < 3]
        varied = [column for column in varied if len(usable[column].values) == 2 or not usable[column].numbers_rows]
    return varied[:1], "it holds a few short values that repeat"


def _may_be_label(column: str) -> bool:
    if _words(column) & set(names.EMBEDDING):
        return False
    if column in names.OWN_REVIEW or is_prediction_name(column) or SCORE_PREFIX.match(names.fold(column)):
        return False
    return not _words(column) & set(names.NEVER_LABEL) or bool(_words(column) & LABEL_WORDS)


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
    return [
        column
        for column, profile in free.items()
        if column in family
        or (
            _words(column) & set(names.NEVER_LABEL)
            and profile.flags
            and profile.numeric == free[family[0]].numeric
            and not is_prediction_name(column)
            and (column in between or (len(profile.distinct) > 1 and not _words(column) <= set(names.NEVER_LABEL)))
        )
    ]


def answer_columns(free: Columns, has_label: bool) -> list[str]:
    """Find the columns that each hold one person's answers.

    Two or more columns with the same labels: `rater1` and `rater2`, `label_ana` and `label_ben`, `ana` and `ben`.
    """
    short = [
        column
        for column, profile in free.items()
        if (profile.short or profile.numeric)
        and not (profile.fractional or is_prediction_name(column) or names.is_known(column))
    ]
    unnamed = [
        column
        for column in short
        if not _words(column) & NEVER_PERSON and not NUMBERED_LABEL.fullmatch(names.fold(column))
    ]
    unnamed = [column for column in unnamed if not free[column].flags]
    for group in (
        [column for column in short if NUMBERED_PERSON.fullmatch(names.fold(column))],
        [column for column in unnamed if PERSONS_LABEL.fullmatch(names.fold(column))],
        [column for column in unnamed if free[column].categorical and not free[column].numeric and not has_label],
    ):
        if len(people := sharing_labels({column: free[column] for column in group})) > 1:
            # `rater3` is a person even if nobody agrees with them.
            return group if NUMBERED_PERSON.fullmatch(names.fold(group[0])) else people
    return []


def sharing_labels(columns: Columns) -> list[str]:
    """List the columns whose values mostly occur in another of them too, unlike a remark or a time taken."""
    values = {column: set(map(label_key, profile.parts)) for column, profile in columns.items()}
    uses = Counter(value for own in values.values() for value in own)
    return [column for column, own in values.items() if 2 * sum(uses[value] > 1 for value in own) >= len(own)]
