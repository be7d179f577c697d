"""Training data for a suite's failing tests."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

from django.http import FileResponse
from django.utils.text import slugify

from seal_platform.corpus.writers.formats import FORMATS, Sheet
from seal_platform.errors import BadInput
from seal_runner.suite import PAIRS, QUESTION_ANSWERING
from suites.methods.for_runner import as_parts
from suites.methods.generation import Setting, SourceRow, generate
from suites.methods.recipes import Recipe
from suites.methods.training import Tested, TrainingWords, training_rows, vocabularies, why_untrainable
from suites.models.behaviour import BehaviourTest
from suites.models.results import SuiteResult
from suites.models.suites import Suite
from suites.queries.behaviour.drafts import Draft, behaviour_tests, setting_for
from suites.queries.behaviour.preview import PREVIEW_CASES
from suites.queries.behaviour.word_lists import lists_of

DEFAULT_ROWS = 200
EXAMPLES = 3
TRAINING_FORMATS = ("csv", "jsonl", "parquet", "xlsx")


@dataclass(frozen=True)
class Candidate:
    """A test, how the model did on it, and the words that its training data would use. Or why it can give none."""

    behaviour: BehaviourTest
    failures: int
    cases: int
    obstacle: str
    vocabularies: Sequence[TrainingWords]
    # A text of the test for each label that its rows would get. Empty where rows bring their own labels.
    examples: Sequence[tuple[str, str]]

    @property
    def lacks_words(self) -> bool:
        return not all(vocabulary.fresh for vocabulary in self.vocabularies)

    @property
    def is_recommended(self) -> bool:
        return bool(self.failures) and not self.obstacle and not self.lacks_words


def candidates(suite: Suite, result: SuiteResult | None) -> list[Candidate]:
    """The suite's behavioural tests, the worst first."""
    ran = result.tests_by_name(suite.test_names()) if result else {}
    scores = {name: (test["failures"], test["cases"]) for name, test in ran.items()}
    tested = _tested(suite)
    setting = Setting(suite.task, suite.label_names(), lists_of(suite.project), former=suite.former_labels())
    found = []
    for behaviour in behaviour_tests(suite):
        recipe = Recipe.from_json(behaviour.recipe)
        try:
            obstacle, words = why_untrainable(recipe), vocabularies(recipe, setting, tested)
            examples = [] if obstacle else _labelled_examples(behaviour, recipe, setting)
        except BadInput as problem:
            obstacle, words, examples = str(problem), [], []
        if behaviour.has_lost_its_rows:
            obstacle = "The rows that it was made from have been deleted. Choose others in its editor."
        if recipe.patterns and not words:
            obstacle = obstacle or "Its templates have no word lists, so there are no other words to train on."
        failures, cases = scores.get(behaviour.test.name, (0, 0))
        found.append(Candidate(behaviour, failures, cases, obstacle, words, examples))
    return sorted(found, key=lambda each: (bool(each.obstacle), -each.failures / max(each.cases, 1)))


def _labelled_examples(behaviour: BehaviourTest, recipe: Recipe, setting: Setting) -> list[tuple[str, str]]:
    if not recipe.patterns:
        case = behaviour.test.cases.first() if recipe.expect else None
        return [(" / ".join(case.origin), recipe.expect[0])] if case else []
    made = generate(replace(recipe, size=min(recipe.size, PREVIEW_CASES)), setting).cases
    by_label = {case.expect[0]: " / ".join(case.inputs[0]) for case in made if case.expect}
    return [(text, label) for label, text in by_label.items()][:EXAMPLES]


def training_file(
    suite: Suite, tests: Mapping[BehaviourTest, Mapping[str, str]], rows_per_test: int, format_name: str
) -> FileResponse:
    """`tests` gives each chosen test a person's own training words, by list, where they do not want those proposed."""
    if not tests:
        raise BadInput("Choose at least one test to make training data for.")
    tested = _tested(suite)
    rows: dict[tuple[str, ...], dict[str, Any]] = {}
    for behaviour, words in tests.items():
        draft = Draft.of(behaviour)
        # Training rows are kept out of tests, and not out of training data.
        draft = replace(draft, recipe=replace(draft.recipe, include_training=True))
        try:
            made = training_rows(
                draft.recipe, setting_for(suite, draft), tested=tested, size=rows_per_test, words=words
            )
        except BadInput as problem:
            raise BadInput(f"{draft.name}: {problem}") from None
        records = {example.parts: record for example in made if (record := _record(suite.task, example))}
        if not records:
            raise BadInput(f"{draft.name}: Its answers are not in their contexts, so a model cannot learn them.")
        for parts, record in records.items():
            rows.setdefault(parts, {**record, "test": draft.name})
    kind, sheet = FORMATS[format_name], Sheet(list(next(iter(rows.values()))), rows.values(), suite.label_names())
    name = f"{slugify(suite.name) or 'suite'}-training{kind.suffix}"
    content = BytesIO(b"".join(kind.write(sheet)))
    return FileResponse(content, as_attachment=True, filename=name, content_type=kind.content_type)


def _record(task: str, example: SourceRow) -> dict[str, Any] | None:
    """None for an answer that is no span of its context."""
    if task == QUESTION_ANSWERING:
        (context, question), (answer,) = example.parts, example.labels
        # As a whole word where it can be: "Ann" is also the start of "Anna".
        word = rf"(?<!\w){re.escape(answer)}(?!\w)"
        spans = (re.search(pattern, context) for pattern in (word, f"(?i){word}", re.escape(answer)))
        if not (span := next(filter(None, spans), None)):
            return None
        return {"context": context, "question": question, "answer": span[0], "answer_start": span.start()}
    pair = {"text_pair": example.parts[1]} if task == PAIRS else {}
    return {"text": example.parts[0], **pair, "label": list(example.labels)}


def _tested(suite: Suite) -> Tested:
    templated = {each.pk for each in behaviour_tests(suite) if each.recipe["patterns"]}
    inputs = [
        (test, as_parts(one))
        for test, several, source in suite.cases.values_list("test", "inputs", "source")
        for one in (*several, source.get("changed_from", ()))
    ]
    return Tested((parts for test, parts in inputs if test in templated), (parts for _, parts in inputs))
