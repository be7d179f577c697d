"""A recipe says how a behavioural test's cases are made. It is plain data, stored and sent as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field
from typing import Any

from seal_platform.errors import BadInput
from seal_runner.suite import CLASSIFICATION, PAIRS, QUESTION_ANSWERING
from suites.methods.perturbations import PERTURBATIONS

# CheckList's names, and what each is about.
CAPABILITIES = {
    "Vocabulary": "the words that matter",
    "Taxonomy": "synonyms and opposites",
    "Robustness": "typos and idle changes",
    "NER": "names, places and numbers",
    "Fairness": "groups of people",
    "Temporal": "before and after",
    "Negation": "not, never, nobody",
    "Coreference": "who “she” or “it” is",
    "Roles": "who does what to whom",
    "Logic": "and, or, if, questions",
}
# What each task calls the parts of an input.
PARTS = {
    CLASSIFICATION: ("Text",),
    PAIRS: ("First text", "Second text"),
    QUESTION_ANSWERING: ("Context", "Question"),
}
MAX_CASES = 5000
MAX_TEMPLATE_TEXT, MAX_LISTS, MAX_LIST_TEXT = 400_000, 500, 2_000_000


@dataclass(frozen=True)
class Pattern:
    """One template for each part of an input. `changed` is the input after a change, and `expect` the right answers."""

    parts: Sequence[str]
    changed: Sequence[str] = ()
    expect: Sequence[str] = ()


@dataclass(frozen=True)
class Recipe:
    """Cases come from `patterns`, or from a dataset's rows when there are none.

    An invariance or directional case is changed by its pattern's `changed`, by putting other words in the slot
    `vary`, or by `perturbations`. `groups` names a slot or linked form, such as "name.gender": each filling is
    then repeated for every group. `words` holds the test's own word lists, as text.
    """

    kind: str = "mft"
    patterns: Sequence[Pattern] = ()
    _: KW_ONLY
    expect: Sequence[str] = ()
    words: Mapping[str, str] = field(default_factory=dict)
    perturbations: Sequence[str] = ()
    part: str = "auto"
    vary: str = ""
    groups: str = ""
    only_label: str = ""
    include_training: bool = False
    label: str = ""
    direction: str = ""
    tolerance: float = 0.1
    size: int = 100
    seed: int = 0

    @property
    def has_right_answers(self) -> bool:
        """Whether every case has an expected answer. Rows bring their own labels, unless a change can alter them."""
        if self.patterns or self.expect:
            return bool(self.expect) or all(pattern.expect for pattern in self.patterns)
        return all(PERTURBATIONS[name].keeps_meaning for name in self.perturbations)

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Recipe":
        return cls(**{**fields, "patterns": [Pattern(**pattern) for pattern in fields.get("patterns", ())]})

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def check_size(recipe: Recipe) -> None:
    """Refuse a recipe that would take long even to read."""
    templates = (
        text for each in recipe.patterns for text in (*each.parts, *each.changed, *(each.expect or recipe.expect))
    )
    if (length := sum(map(len, templates))) > MAX_TEMPLATE_TEXT:
        raise BadInput(
            f"The templates have {length:,} characters with their answers, and a test can hold {MAX_TEMPLATE_TEXT:,}. "
            "Share them among several tests."
        )
    if len(recipe.words) > MAX_LISTS or sum(map(len, recipe.words.values())) > MAX_LIST_TEXT:
        raise BadInput(f"A test can have {MAX_LISTS} word lists of its own, with {MAX_LIST_TEXT:,} characters in all.")


def check_recipe(recipe: Recipe, task: str, labels: Sequence[str]) -> None:
    """Refuse a recipe whose parts do not fit together. Its templates are checked when they are filled."""
    for pattern in recipe.patterns:
        for parts in filter(None, (pattern.parts or [""], pattern.changed)):
            if len(parts) != len(PARTS[task]) or not all(part.strip() for part in parts):
                raise BadInput(f"Each template needs its {' and its '.join(PARTS[task]).lower()}.")
    for name in recipe.perturbations:
        if name not in PERTURBATIONS:
            raise BadInput(f"There is no perturbation “{name}”. Choose from: {', '.join(PERTURBATIONS)}.")
        if name == "swap" and task != PAIRS:
            raise BadInput("Only a suite of sentence pairs can swap the two texts.")
    if not recipe.patterns and (recipe.vary or recipe.groups):
        raise BadInput("Varying a slot and comparing groups both need a template.")
    if recipe.vary and recipe.vary == recipe.groups.partition(".")[0]:
        raise BadInput(f"{{{recipe.vary}}} cannot both vary within a case and give the case its group.")
    if recipe.kind == "mft":
        _check_expectation(recipe, task)
    elif not (recipe.perturbations or recipe.vary or (recipe.patterns and all(p.changed for p in recipe.patterns))):
        raise BadInput("Choose what changes: a perturbation, a slot to vary, or a changed version of each template.")
    if recipe.kind == "dir":
        if task == QUESTION_ANSWERING:
            raise BadInput("A directional test follows one label's probability, and answers have no labels.")
        if recipe.label not in labels or recipe.direction not in ("up", "down"):
            raise BadInput(f"Choose the label to follow ({', '.join(labels)}) and whether it should go up or down.")


def _check_expectation(recipe: Recipe, task: str) -> None:
    if recipe.vary or any(pattern.changed for pattern in recipe.patterns):
        raise BadInput("Only invariance and directional tests compare a text with a changed version.")
    if not recipe.has_right_answers:
        if task == QUESTION_ANSWERING:
            raise BadInput("Write the right answer. It can be a template, such as {name1}.")
        raise BadInput("Tick the label that the model should give.")
