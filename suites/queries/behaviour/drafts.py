"""What a behavioural test draws on: word lists, rows, and a model to try it with."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from django.db.models import BigIntegerField, OuterRef, QuerySet, Subquery
from django.db.models.functions import Cast, Coalesce

from seal_platform.corpus.models.datasets import DatasetRole, DatasetVersion, Row
from seal_platform.corpus.models.items import SET_ASIDE
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.queries.roles import fingerprints_in_role
from seal_platform.corpus.queries.rows import EFFECTIVE_LABELS
from seal_platform.errors import BadInput
from seal_platform.projects.access import find
from seal_platform.projects.fields import LabelSetField
from seal_runner.suite import CLASSIFICATION, PAIRS, QUESTION_ANSWERING
from suites.export.overlap import overlaps
from suites.methods.for_runner import as_input
from suites.methods.generation import Setting, SourceRow
from suites.methods.proposals import MAX_EXAMPLES, Proposal, propose
from suites.methods.recipes import Recipe
from suites.methods.shortcuts import propose_for_shortcut
from suites.models.behaviour import BehaviourTest
from suites.models.suites import Suite
from suites.queries.behaviour.word_lists import lists_of
from suites.queries.old_names import renamed_recipe

# A test holds far fewer cases than this, so an even sample of a larger dataset serves as well.
MAX_ROWS = 20_000
# Steps of the golden ratio spread evenly. Every nth row could be all one label, in a file whose labels take turns.
_STEP, _TURN = 1327217885, 2**31


@dataclass(frozen=True)
class Draft:
    """A test as the editor and the API state it."""

    recipe: Recipe
    name: str = ""
    capability: str = ""
    max_failure_rate: float | None = None
    version: DatasetVersion | None = None
    selection: Selection | None = None

    @classmethod
    def from_json(cls, suite: Suite, fields: dict[str, Any]) -> "Draft":
        rest = dict(fields)
        recipe, version, selection = rest.pop("recipe"), rest.pop("version", None), rest.pop("selection", None)
        versions = DatasetVersion.objects.filter(dataset__project=suite.project, ready=True)
        if former := suite.former_labels():
            naming = suite.project.naming()
            recipe = renamed_recipe(naming.renaming({name: naming.ids[name] for name in former}), recipe)
        return cls(
            Recipe.from_json(recipe),
            version=None if version is None else find(versions, version),
            selection=None if selection is None else find(suite.project.selections.all(), selection),
            **rest,
        )

    @classmethod
    def of(cls, stored: BehaviourTest) -> "Draft":
        test, recipe = stored.test, Recipe.from_json(stored.recipe)
        return cls(recipe, test.name, test.capability, test.max_failure_rate, stored.version, stored.selection)

    @property
    def revision(self) -> str:
        """It changes with every edit, so a save can name the state that it replaces."""
        return hashlib.sha256(json.dumps(self.to_json(), sort_keys=True).encode()).hexdigest()[:16]

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "capability": self.capability,
            "max_failure_rate": self.max_failure_rate,
            "version": self.version and self.version.pk,
            "selection": self.selection and self.selection.pk,
            "recipe": self.recipe.to_json(),
        }


def behaviour_tests(suite: Suite) -> QuerySet[BehaviourTest]:
    return BehaviourTest.objects.filter(test__suite=suite).select_related("test", "version", "selection")


def setting_for(suite: Suite, draft: Draft) -> Setting:
    source = draft.selection or draft.version
    rows = kept = [] if draft.recipe.patterns else _examples(suite.task, source)
    if rows and not draft.recipe.include_training:
        training = fingerprints_in_role(suite.project, DatasetRole.TRAINING)
        # A question and its context may stand in the other order in their file.
        turns = (1, -1) if suite.task == QUESTION_ANSWERING else (1,)
        kept = [row for row in rows if not overlaps((as_input(row.parts[::turn]) for turn in turns), training)]
        if not kept:
            raise BadInput(f"Every row of “{source}” is in a training set. Choose others, or include training rows.")
    lists = lists_of(suite.project)
    return Setting(suite.task, suite.label_names(), lists, kept, suite.former_labels(), len(rows) - len(kept))


def _examples(task: str, source: DatasetVersion | Selection | None, limit: int = MAX_ROWS) -> list[SourceRow]:
    if source is None:
        raise BadInput("Write a template, or choose the rows to change.")
    values: Any
    if isinstance(source, Selection):
        labels = Coalesce("item__gold", "given", output_field=LabelSetField())
        entries = source.entries.exclude(item__gold_status__in=SET_ASIDE)
        in_file = Row.objects.filter(version=source.version_id or 0, item=OuterRef("item")).order_by("position")
        values = entries.values_list("item__text", "item__text_pair", labels, Subquery(in_file.values("metadata")[:1]))[
            :limit
        ]
    else:
        rows = source.rows.exclude(item__gold_status__in=SET_ASIDE).order_by("position")
        if source.row_count > limit:
            phase = Cast("position", BigIntegerField()) * _STEP % _TURN
            rows = rows.alias(phase=phase).filter(phase__lt=_TURN * limit // source.row_count)
        values = rows.values_list("item__text", "item__text_pair", EFFECTIVE_LABELS, "metadata")
    examples = [_example(task, *row) for row in values if bool(row[1]) == (task != CLASSIFICATION)]
    if not examples:
        needed = "single texts" if task == CLASSIFICATION else "pairs of texts"
        raise BadInput(f"This suite tests {needed}, and “{source}” has none.")
    return examples


def _example(task: str, text: str, pair: str, labels: list[str] | None, metadata: dict[str, Any] | None) -> SourceRow:
    if task != QUESTION_ANSWERING:
        return SourceRow((text, pair) if pair else (text,), tuple(labels or ()))
    # Files put the question before or after its context.
    context, question = sorted((text, pair), key=lambda part: (part.rstrip().endswith("?"), -len(part)))
    answers = (metadata or {}).get("answers")
    return SourceRow((context, question), tuple(map(str, answers)) if isinstance(answers, list) else ())


def task_of(selection: Selection) -> str:
    return PAIRS if selection.entries.exclude(item__text_pair="").exists() else CLASSIFICATION


def proposals_for(selection: Selection) -> tuple[list[Proposal], Setting]:
    task, project = task_of(selection), selection.project
    examples = _examples(task, selection)
    inside = {example.parts for example in examples}
    sample = _examples(task, selection.version, 2 * MAX_EXAMPLES) if selection.version else []
    setting = Setting(task, project.label_names(), lists_of(project), examples)
    others, first = [row for row in sample if row.parts not in inside], []
    if shortcut := selection.info.shortcut:
        first = propose_for_shortcut(shortcut.word, project.naming().today(shortcut.label), examples, others)
    return [*first, *propose(examples, others, setting)], setting
