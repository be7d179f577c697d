"""Make a recipe's cases. The same recipe, words and rows always give the same cases."""

import random
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from seal_platform.errors import BadInput
from seal_runner.suite import QUESTION_ANSWERING
from suites.methods.perturbations import Parts, perturb
from suites.methods.recipes import Pattern, Recipe, check_recipe, check_size
from suites.methods.sampling import Filling, Fillings, shuffled
from suites.methods.template import TemplateError, slots
from suites.methods.word_lists import Entry, WordList, read_list

MAX_GROUPS, MAX_GROUP_NAME = 40, 200
VARIED_WORDS = 4
# Fillings that repeat a text or fit no perturbation are passed over. After this many in a row, there are no more.
PATIENCE = 1000
# Cases are made while someone waits, so effort is limited. It is counted in characters that are written or changed.
# Fillings that are passed over in a row may take this much, shared among the templates.
EFFORT_ON_MISSES = 2_000_000
# Rows that are passed over in a row may take this much. A change can fit very few of a dataset's.
EFFORT_ON_ROWS = 20_000_000
# All the work on a recipe's templates may take this much, and so much more for each case that it asks for.
EFFORT, EFFORT_PER_CASE = 4_000_000, 8000


@dataclass(frozen=True)
class SourceRow:
    """A row of a dataset."""

    parts: Parts
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class MadeCase:
    """One generated case of a behavioural test. `words` maps each slot to what filled it.

    Invariance and directional cases start with the unchanged input. Other perturbed cases keep it in `changed_from`.
    """

    inputs: tuple[Parts, ...]
    expect: tuple[str, ...] = ()
    group: str = ""
    words: Mapping[str, str] = field(default_factory=dict)
    changed_from: Parts = ()


@dataclass(frozen=True)
class Generated:
    """A recipe's cases, with how many fillings or rows were `possible`, and how many were `skipped` as unchangeable."""

    cases: list[MadeCase]
    possible: int
    skipped: int


@dataclass(frozen=True)
class Setting:
    """What a recipe draws on: its suite's task and labels, the project's word lists, and a dataset's rows."""

    task: str
    labels: Sequence[str]
    lists: Mapping[str, WordList]
    rows: Sequence[SourceRow] = ()
    # The label that each old name stands for. A word list that gives each word a label may still have those.
    former: Mapping[str, str] = field(default_factory=dict)
    # How many rows were left out of `rows` because a training set holds them.
    in_training: int = 0


def lists_for(recipe: Recipe, lists: Mapping[str, WordList]) -> dict[str, WordList]:
    """Merge the project's word lists with the recipe's own, which win unless they are blank."""
    own = {name: read_list(name, text) for name, text in recipe.words.items()}
    return {**lists, **{name: words for name, words in own.items() if words.entries}}


def fillings_of(recipe: Recipe, pattern: Pattern, lists: Mapping[str, WordList]) -> Fillings:
    """Prepare the fillings of one pattern, and refuse it if its text lacks a slot that the recipe relies on."""
    fillings = Fillings([*pattern.parts, *pattern.changed, *(pattern.expect or recipe.expect)], lists)
    in_text = {slot.name for template in pattern.parts for slot in slots(template)}
    for template in pattern.expect or recipe.expect:
        for slot in slots(template):
            if slot.name not in in_text:
                problem = f"{{{slot.name}}} is not in the text, so the model could not know this answer."
                raise TemplateError(problem, template, slot.start, slot.end)
    for name in filter(None, (recipe.vary, recipe.groups.partition(".")[0])):
        if name not in in_text:
            raise BadInput(f"Every template needs the slot {{{name}}}, and “{next(iter(pattern.parts), '')}” lacks it.")
    return fillings


def generate(recipe: Recipe, setting: Setting) -> Generated:
    """Make up to `recipe.size` different cases. Templates take turns, and every group gets the same number of cases."""
    check_size(recipe)
    lists = lists_for(recipe, setting.lists)
    # A mistake in a template is shown first, since it is what the person is typing.
    fillings = [fillings_of(recipe, pattern, lists) for pattern in recipe.patterns]
    check_recipe(recipe, setting.task, setting.labels)
    maker = _CaseMaker(recipe, setting)
    if recipe.patterns:
        streams = deque(maker.from_pattern(*pair) for pair in zip(recipe.patterns, fillings, strict=True))
        possible = sum(each.count for each in fillings)
    else:
        rows = [row for row in setting.rows if not recipe.only_label or recipe.only_label in row.labels]
        streams, possible = deque([maker.from_rows(rows)]), len(rows)

    cases: list[MadeCase] = []
    while streams and len(cases) < recipe.size:
        if batch := next(streams[0], None):
            if cases and len(cases) + len(batch) > recipe.size:
                break
            cases += batch
            streams.rotate(-1)
        else:
            streams.popleft()
    if not cases:
        raise BadInput(_why_empty(recipe, possible, maker.skipped))
    return Generated(cases=cases, possible=possible, skipped=maker.skipped)


def _why_empty(recipe: Recipe, possible: int, skipped: int) -> str:
    if not possible:
        labelled = f" labelled “{recipe.only_label}”" if recipe.only_label else ""
        return f"There are no rows{labelled} to make cases from. Write a template, or choose other rows."
    if skipped:
        return f"The chosen change fits none of the texts ({skipped:,} tried). Choose another."
    return "No case could be made. Add words to the lists, or tick the label that the model should give."


class _CaseMaker:
    """Yields a recipe's cases in batches, one case for each group, and never the same inputs twice."""

    def __init__(self, recipe: Recipe, setting: Setting) -> None:
        self.recipe, self.setting = recipe, setting
        self.rng = random.Random(recipe.seed)
        self.seen: set[frozenset[Parts]] = set()
        self.skipped = self.effort = 0
        names = [*setting.former.items(), *((label, label) for label in setting.labels)]
        self.spelling = {key: label for name, label in names for key in (name.casefold(), name)}

    def from_rows(self, rows: Sequence[SourceRow]) -> Iterator[list[MadeCase]]:
        if any(slots(template) for template in self.recipe.expect):
            raise BadInput("Rows have no slots, so the expected label cannot be a template.")
        fixed = [Fillings([template], {}).render(template, {}) for template in self.recipe.expect]
        fruitless_since = 0
        for index in shuffled(len(rows), self.rng):
            expect = self._spelled_labels(fixed or rows[index].labels)
            case = self._perturbed(MadeCase(inputs=(rows[index].parts,), expect=expect))
            if case and (case.expect or self.recipe.kind != "mft") and self._claim_if_new([case]):
                fruitless_since = self.effort
                yield [case]
            elif self.effort - fruitless_since > EFFORT_ON_ROWS:
                return

    def from_pattern(self, pattern: Pattern, fillings: Fillings) -> Iterator[list[MadeCase]]:
        groups = self._groups(fillings)
        misses, fruitless_since = 0, self.effort
        for filling in fillings.sample(self.rng):
            if groups:
                found = [self._for_group(pattern, fillings, filling, *group) for group in groups.items()]
            else:
                found = [self._case(pattern, fillings, filling)]
            batch = [case for case in found if case]
            if len(batch) == len(found) and self._claim_if_new(batch):
                yield batch
                misses, fruitless_since = 0, self.effort
                continue
            misses += len(found)
            if misses >= PATIENCE or self.effort - fruitless_since > EFFORT_ON_MISSES / len(self.recipe.patterns):
                return

    def _spend(self, effort: int) -> None:
        self.effort += effort
        if self.recipe.patterns and self.effort > EFFORT + EFFORT_PER_CASE * self.recipe.size:
            raise BadInput("These templates make too much text. Use shorter ones, or fewer changes and groups.")

    def _claim_if_new(self, batch: list[MadeCase]) -> bool:
        """Record the batch's inputs as used, and return True, unless any of them has been used before."""
        keys = {frozenset(case.inputs) for case in batch}
        if len(keys) < len(batch) or keys & self.seen:
            return False
        self.seen |= keys
        return True

    def _groups(self, fillings: Fillings) -> dict[str, list[Entry]]:
        if not self.recipe.groups:
            return {}
        slot_name, _, form = self.recipe.groups.partition(".")
        words = fillings.lists[fillings.list_of[slot_name]]
        if (column := words.column(form)) is None:
            raise BadInput(f"“{words.name}” has no form “{form}” to make groups from.")
        groups: dict[str, list[Entry]] = {}
        for entry in words.entries:
            groups.setdefault(entry[column][:MAX_GROUP_NAME], []).append(entry)
        if not 2 <= len(groups) <= MAX_GROUPS:
            raise BadInput(f"{{{self.recipe.groups}}} makes {len(groups)} groups. Compare from 2 to {MAX_GROUPS}.")
        return groups

    def _for_group(
        self, pattern: Pattern, fillings: Fillings, filling: Filling, group: str, entries: list[Entry]
    ) -> MadeCase | None:
        drawn = (entries[index] for index in shuffled(len(entries), self.rng))
        for swapped in islice(fillings.swaps(filling, self.recipe.groups.partition(".")[0], drawn), 20):
            case = self._case(pattern, fillings, swapped)
            if case is None or frozenset(case.inputs) not in self.seen:
                return case and replace(case, group=group)
        return None

    def _case(self, pattern: Pattern, fillings: Fillings, filling: Filling) -> MadeCase | None:
        def render(templates: Sequence[str], words: Filling) -> Parts:
            texts = tuple(fillings.render(template, words) for template in templates)
            self._spend(sum(map(fillings.effort, templates, texts)))
            return texts

        inputs = [render(pattern.parts, filling)]
        if not all(inputs[0]):
            return None
        if pattern.changed:
            inputs.append(render(pattern.changed, filling))
        if vary := self.recipe.vary:
            entries = fillings.lists[fillings.list_of[vary]].entries
            others = (entries[i] for i in shuffled(len(entries), self.rng) if entries[i] != filling[vary])
            inputs += [render(pattern.parts, f) for f in islice(fillings.swaps(filling, vary, others), VARIED_WORDS)]
        expect = self._spelled_labels(render(pattern.expect or self.recipe.expect, filling))
        return self._perturbed(
            MadeCase(inputs=tuple(inputs), expect=expect, words=fillings.words(pattern.parts, filling))
        )

    def _perturbed(self, case: MadeCase) -> MadeCase | None:
        """Add the recipe's perturbations to a case, or return None if that leaves it nothing to test."""
        recipe, question_answering = self.recipe, self.setting.task == QUESTION_ANSWERING
        versions: list[Parts] = []
        self._spend(len(recipe.perturbations) * sum(map(len, case.inputs[0])))
        for name in recipe.perturbations:
            versions += perturb(name, case.inputs[0], self.rng, part=recipe.part, question_answering=question_answering)
        if recipe.kind == "mft" and recipe.perturbations:
            inputs, case = tuple(dict.fromkeys(versions)), replace(case, changed_from=case.inputs[0])
        else:
            inputs = tuple(dict.fromkeys([*case.inputs, *versions]))
        if len(inputs) < (1 if recipe.kind == "mft" else 2):
            self.skipped += 1
            return None
        return replace(case, inputs=inputs)

    def _spelled_labels(self, expect: Sequence[str]) -> tuple[str, ...]:
        """The expected labels as the suite spells them."""
        if self.setting.task == QUESTION_ANSWERING:
            return tuple(dict.fromkeys(" ".join(answer.split()) for answer in expect if answer.strip()))
        known = [self.spelling.get(label, self.spelling.get(label.casefold())) for label in expect]
        if None in known and self.recipe.kind == "mft":
            label = expect[known.index(None)]
            raise BadInput(f"“{label}” is not one of this suite's labels: {', '.join(self.setting.labels)}.")
        return tuple(dict.fromkeys(label for label in known if label is not None))
