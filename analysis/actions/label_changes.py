"""Carrying a change of labels through runs and slices. A run keeps its model's own labels, and is mapped anew."""

from typing import Any

from analysis.actions.analyses import start_analysis
from analysis.models.mislabels import MislabelCandidate
from analysis.models.runs import ModelRun, RunSource, RunState
from analysis.models.slices import Slice
from seal_platform.corpus.actions.label_changes import renamed_reasons
from seal_platform.projects.label_columns import LabelColumn, LabelUse, Relabelling
from seal_platform.projects.models import Label, LabelChange, Project
from seal_platform.projects.naming import Renaming
from seal_runner.labels import label_finder


def renamed_rule(renaming: Renaming, rule: dict[str, Any]) -> dict[str, Any]:
    """A slice's rule, as `seal_analysis.slices.rules.to_json` writes it."""
    renamed = renaming.within(rule, "label", "labels", "predicted")
    if rule.get("rule"):
        renamed["rule"] = renamed_rule(renaming, rule["rule"])
    if rule.get("rules"):
        renamed["rules"] = [renamed_rule(renaming, each) for each in rule["rules"]]
    return renamed


def _renamed_targets(renaming: Renaming, mapping: dict[str, str | None]) -> dict[str, str | None]:
    return {
        label: None if target is None or renaming.was_deleted(target) else renaming.name(target)
        for label, target in mapping.items()
    }


def _mappings(project: Project) -> LabelColumn:
    return LabelColumn(project.runs.all(), "mapping", _renamed_targets)


def _rules(project: Project) -> LabelColumn:
    return LabelColumn(Slice.objects.filter(analysis__project=project), "rule", renamed_rule)


def carry(relabelling: Relabelling) -> None:
    project = relabelling.project
    relabelling.carry(_mappings(project))
    if relabelling.is_undoing:
        _part_again(relabelling)
    relabelling.carry(LabelColumn(project.runs.all(), "thresholds", Renaming.settings))
    relabelling.carry(_rules(project))
    candidates = MislabelCandidate.objects.filter(search__analysis__project=project)
    for field in ("given", "suggested", "opinion"):
        relabelling.carry(LabelColumn(candidates, field))
    relabelling.carry(LabelColumn(candidates, "reasons", renamed_reasons))


def _part_again(relabelling: Relabelling) -> None:
    """A model that was run while two labels were merged had its own name for one of them mapped to the other."""
    before, after = relabelling.before, relabelling.after
    find = label_finder(after.ids)

    def parted(label: str, target: str | None) -> str | None:
        name = find(label)
        return after.today(name) if name in before.former and before.today(name) == target else target

    for pk, mapping in relabelling.project.runs.values_list("pk", "mapping"):
        if (again := {label: parted(label, target) for label, target in mapping.items()}) != mapping:
            ModelRun.objects.filter(pk=pk).update(mapping=again)


def follow(relabelling: Relabelling) -> None:
    """A split changes no figure until its rows are answered, and then the analysis says that it is out of date."""
    change = relabelling.change
    if change is None or (change.kind == LabelChange.Kind.SPLIT and not change.undone_at):
        return
    for run in relabelling.project.runs.filter(state=RunState.DONE, analysis__isnull=False):
        relabelling.jobs += filter(None, [start_analysis(run, relabelling.user).job_id])


def add_uses(label: Label, uses: list[LabelUse]) -> None:
    project, naming = label.project, label.project.naming()
    thresholds = LabelColumn(project.runs.all(), "thresholds", Renaming.settings)
    runs = set(_mappings(project).ids_naming(label.name, naming))
    # The linear model has a column for each of the project's labels, also for one that it had no row to learn from.
    if not any(use.count for use in uses):
        runs -= set(project.runs.filter(source=RunSource.LINEAR).values_list("pk", flat=True))
    runs.update(thresholds.ids_naming(label.name, naming))
    uses += [LabelUse(len(runs), "run"), LabelUse(len(_rules(project).ids_naming(label.name, naming)), "slice")]
