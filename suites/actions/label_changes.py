"""Carrying a change of labels through the drafts of suites. A frozen version is never touched."""

from django.db.models import F, Q, QuerySet

from seal_platform.bulk import batched
from seal_platform.projects.label_columns import LabelColumn, LabelUse, Relabelling
from seal_platform.projects.models import Label, Project
from seal_platform.projects.naming import Renaming
from seal_runner.suite import QUESTION_ANSWERING
from suites.actions.cases import case_key
from suites.models.behaviour import BehaviourTest
from suites.models.limits import MetricLimit
from suites.models.suites import Case, Suite, SuiteTest
from suites.queries.old_names import renamed_recipe


def _suites(project: Project) -> QuerySet[Suite]:
    """What a question-answering case expects is a text, even where it reads like a label."""
    return project.suites.exclude(task=QUESTION_ANSWERING)


def _settings(suites: QuerySet[Suite]) -> dict[str, LabelColumn]:
    """Each under the path from its rows to their suite."""
    return {
        "pk": LabelColumn(suites, "labels", Renaming.in_turn),
        "limits": LabelColumn(MetricLimit.objects.filter(suite__in=suites), "label", Renaming.name),
        "tests__behaviour": LabelColumn(BehaviourTest.objects.filter(test__suite__in=suites), "recipe", renamed_recipe),
    }


def carry(relabelling: Relabelling) -> None:
    suites = _suites(relabelling.project)
    # Edits and freezes of a draft take the same lock.
    list(suites.order_by("pk").select_for_update().values_list("pk"))
    touched = set(suites.filter(labels=None).values_list("pk", flat=True)) if relabelling.change else set()
    for path, column in _settings(suites).items():
        touched.update(suites.filter(**{f"{path}__in": list(relabelling.carry(column))}).values_list("pk", flat=True))
    cases = Case.stored.filter(test__suite__in=suites)
    relabelling.carry(LabelColumn(cases, "given", copies_item=True))
    judged_anew = set(relabelling.carry(LabelColumn(cases, "expect", copies_item=True)))
    tests = relabelling.carry(LabelColumn(SuiteTest.objects.filter(suite__in=suites), "label", Renaming.name))
    judged_anew.update(cases.filter(test__in=list(tests)).values_list("pk", flat=True))
    touched |= _renew_keys(sorted(judged_anew))
    suites.filter(pk__in=touched).update(edits=F("edits") + 1)


def _renew_keys(case_ids: list[int]) -> set[int]:
    """Return the ids of their suites. A case that has become another's twin keeps its key, so that an undo has both."""
    suites = set()
    for ids in batched(case_ids):
        cases = list(Case.stored.filter(pk__in=ids).prefetch_related("test"))
        keys = {case.pk: case_key(case.test, case) for case in cases}
        taken = set(Case.stored.filter(test__in={c.test_id for c in cases}, key__in=keys.values()).values_list("key"))
        for case in cases:
            suites.add(case.test.suite_id)
            if (keys[case.pk],) not in taken:
                taken.add((keys[case.pk],))
                Case.stored.filter(pk=case.pk).update(key=keys[case.pk])
    return suites


def add_uses(label: Label, uses: list[LabelUse]) -> None:
    suites, name, naming = _suites(label.project), label.name, label.project.naming()
    cases = Case.stored.filter(Q(expect__has=name) | Q(given__has=name) | Q(test__label=name), test__suite__in=suites)
    holding = Q(pk__in=cases.values("test__suite"))
    for path, column in _settings(suites).items():
        holding |= Q(**{f"{path}__in": column.ids_naming(name, naming)})
    uses += [LabelUse(cases.count(), "suite case"), LabelUse(suites.filter(holding).distinct().count(), "suite")]
