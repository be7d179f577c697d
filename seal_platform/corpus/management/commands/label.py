from argparse import ArgumentParser
from typing import Any

from seal_platform.commands import SealCommand
from seal_platform.corpus.management.lookups import existing, owner_of
from seal_platform.errors import BadInput
from seal_platform.projects.actions import label_changes as actions
from seal_platform.projects.actions.labels import in_project_order
from seal_platform.projects.api.label_changes import LabelChangePreviewSerializer, LabelChangeSerializer
from seal_platform.projects.models import Label, LabelChange, Project
from seal_platform.projects.queries import label_changes as queries

# For each action: what follows its name, how many of those, its preview, and the change itself.
ACTIONS: dict[str, tuple[str, range, Any, Any]] = {
    "rename": ("LABEL NEW_NAME", range(2, 3), queries.preview_rename, actions.rename_label),
    "merge": ("LABEL INTO", range(2, 3), queries.preview_merge, actions.merge_label),
    "split": ("LABEL PART PART …", range(3, 10_000), queries.preview_split, actions.split_label),
    "delete": ("LABEL", range(1, 2), queries.preview_deletion, actions.delete_label),
    "undo": ("CHANGE_ID", range(1, 2), queries.preview_undo, actions.undo_change),
}


class Command(SealCommand):
    help = "Rename, merge, split or delete a label, or list and undo such changes. Analyses follow when a worker runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project", help="its id or name")
        parser.add_argument("action", choices=[*ACTIONS, "changes"])
        usage = "; ".join(f"{action} {each[0]}" for action, each in ACTIONS.items())
        parser.add_argument("names", nargs="*", help=usage)
        parser.add_argument("--preview", action="store_true", help="say what it would touch, and change nothing")
        self.add_json_flag(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        project, action, names = existing(Project, options["project"]), options["action"], options["names"]
        if action == "changes":
            changes = list(queries.changes_of(project))
            self._print(options, {"changes": LabelChangeSerializer(changes, many=True).data}, list(map(_line, changes)))
            return
        usage, counts, preview, change = ACTIONS[action]
        if len(names) not in counts:
            raise BadInput(f"Write it as: seal label PROJECT {action} {usage}")
        arguments = _arguments(project, action, names)
        if options["preview"]:
            shown = preview(*arguments)
            touches = [f"It touches {shown.touches}."] if shown.uses else []
            self._print(options, LabelChangePreviewSerializer(shown).data, touches + shown.notes)
        elif made := change(owner_of(project), *arguments).change:
            self._print(options, LabelChangeSerializer(made).data, [_line(made)])
        else:
            self._print(options, {}, ["The label has that name already."])

    def _print(self, options: dict[str, Any], result: dict[str, Any], lines: list[str]) -> None:
        if options["json"]:
            self.print_json(result)
        else:
            self.out.print("\n".join(lines) or "No label has been changed.", soft_wrap=True)


def _line(change: LabelChange) -> str:
    state = " It has been undone." if change.undone_at else ""
    queue = f" Its rows are in queue {change.queue}." if change.queue and not change.undone_at else ""
    return f"Change {change.pk}: {change.made_by} {change}.{state}{queue}"


def _arguments(project: Project, action: str, names: list[str]) -> list[Any]:
    if action == "undo":
        changes = {str(change.pk): change for change in project.label_changes.all()}
        if names[0] not in changes:
            raise BadInput(f"This project has no change “{names[0]}”. `seal label PROJECT changes` lists them.")
        return [changes[names[0]]]
    label = _label(project, names[0])
    if action == "merge":
        return [label, _label(project, names[1])]
    return [label, names[1:]] if action == "split" else [label, *names[1:]]


def _label(project: Project, name: str) -> Label:
    """An old name gives the very label that had it, so that a script can be run again."""
    in_project_order(project, [name])
    return Label.stored.get(pk=project.naming().ids[name])
