"""Making, changing and removing suites and their tests' settings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import F

from seal_platform.bulk import batched
from seal_platform.deleting import persistently
from seal_platform.errors import BadInput
from seal_platform.jobs.lifecycle import cancel_all
from seal_platform.jobs.models import Artifact
from seal_platform.projects.access import Can, find, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.labels import check_label_name
from seal_platform.projects.models import Project, User
from seal_runner.suite import CLASSIFICATION, QUESTION_ANSWERING, TASKS, Gate
from seal_runner.validation import check_band, check_gate, check_test
from suites.models.results import SuiteResult
from suites.models.suites import Suite, SuiteTest
from suites.models.versions import SuiteVersion

MAX_NAME = 200


@contextmanager
def editing(user: User, suite: Suite) -> Iterator[None]:
    """One change to the draft: permitted, alone, all or nothing, and counted."""
    require(user, suite.project, Can.EDIT)
    with transaction.atomic():
        find(Suite.objects.select_for_update(), suite.pk)
        yield
        Suite.objects.filter(pk=suite.pk).update(edits=F("edits") + 1)
    suite.refresh_from_db(fields=["edits"])


def clean_name(name: str, what: str) -> str:
    name = " ".join(name.replace("\0", "").split())
    if not name or len(name) > MAX_NAME:
        raise BadInput(f"A {what} needs a name of 1 to {MAX_NAME} characters.")
    return name


@transaction.atomic
def create_suite(
    user: User,
    project: Project,
    name: str,
    *,
    description: str = "",
    task: str = CLASSIFICATION,
    labels: Sequence[str] | None = None,
    neutral_band: Sequence[float] | None = None,
    gate_rule: str = Gate.rule,
) -> Suite:
    """With no `labels`, the suite follows the project's."""
    require(user, project, Can.EDIT)
    if task not in TASKS:
        raise BadInput(f"The task must be one of {', '.join(TASKS)}.")
    for label in labels or ():
        check_label_name(label)
    suite = Suite(project=project, name=name, description=description, task=task, gate_rule=gate_rule, created_by=user)
    suite.labels = [] if task == QUESTION_ANSWERING else list(dict.fromkeys(labels or ())) or None
    suite.neutral_band = list(neutral_band) if neutral_band else None
    _check_settings(suite)
    suite.save()
    record(project, user, "suite.created", f"created the suite {suite.name}", suite=suite.pk)
    return suite


def update_suite(user: User, suite: Suite, **changes: Any) -> Suite:
    """Change `name`, `description`, `neutral_band`, `gate_rule`, `gate_margin` or `gate_alpha`."""
    with editing(user, suite):
        for field, value in changes.items():
            setattr(suite, field, value)
        _check_settings(suite)
        suite.save(update_fields=list(changes))
        record(suite.project, user, "suite.changed", f"changed the settings of the suite {suite.name}", **changes)
    return suite


def _check_settings(suite: Suite) -> None:
    suite.name = clean_name(suite.name, "suite")
    check_gate(suite.gate)
    if suite.neutral_band is not None:
        check_band(suite.neutral_band)
        if len(suite.label_names()) != 3:
            raise BadInput("A neutral band needs a suite with three labels, one of them for the unsure answers.")


def delete_suite(user: User, suite: Suite) -> None:
    """With its versions and their history, so only an owner may."""
    require(user, suite.project, Can.MANAGE)
    cancel_all(suite.project.jobs.filter(params__suite=suite.pk))

    def delete() -> None:
        files = [
            find(Suite.objects.select_for_update(), suite.pk).training_id,
            *SuiteVersion.stored.filter(suite=suite).values_list("archive", flat=True),
            *SuiteResult.objects.filter(version__suite=suite).values_list("outcomes", flat=True),
        ]
        record(suite.project, user, "suite.deleted", f"deleted the suite {suite.name}")
        Suite.objects.filter(pk=suite.pk).delete()
        for batch in batched(filter(None, files)):
            Artifact.objects.filter(pk__in=batch).delete()

    persistently(delete)


def save_test(test: SuiteTest) -> None:
    """Store a test if it is well formed. Call it while `editing`."""
    test.name = clean_name(test.name, "test")
    check_test(test.as_runner_test(), test.suite.label_names(), test.suite.task)
    if test.suite.tests.filter(name=test.name).exclude(pk=test.pk).exists():
        raise BadInput(f"This suite already has a test called “{test.name}”. Choose another name.")
    test.save()


def update_test(user: User, test: SuiteTest, **changes: Any) -> SuiteTest:
    """Change `name`, `capability`, `description` or `max_failure_rate`. None of them changes a case's outcome."""
    with editing(user, test.suite):
        for field, value in changes.items():
            setattr(test, field, value)
        save_test(test)
        record(test.project, user, "suite.test_changed", f"changed the test {test.name} of {test.suite}", **changes)
    return test


def remove_test(user: User, test: SuiteTest) -> None:
    with editing(user, test.suite):
        record(test.project, user, "suite.test_removed", f"removed the test {test.name} from {test.suite}")
        test.delete()
