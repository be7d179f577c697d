from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from seal_platform.commands import SealCommand
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.management.lookups import existing, owner_of
from seal_platform.corpus.models.datasets import Dataset, DatasetRole
from seal_platform.corpus.queries.changes import KINDS, Changes, previous_version
from seal_platform.corpus.readers.arguments import add_reading_arguments, options_from
from seal_platform.corpus.readers.records import counted
from seal_platform.projects.models import Mode, Project
from seal_platform.web.links import absolute_url


class Command(SealCommand):
    help = "Import a file into a project, or into a new one. Its analysis runs when a worker does."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="a file, an archive or a folder")
        target = parser.add_mutually_exclusive_group()
        target.add_argument("--project", metavar="ID", help="the project's id or name")
        target.add_argument("--dataset", metavar="ID", help="make it a new version of this dataset, by id or name")
        parser.add_argument("--append", action="store_true", help="keep the rows of --dataset, and add the file's")
        parser.add_argument("--keep-duplicates", action="store_true", help="append even the texts that it has")
        parser.add_argument("--name", default="", help="the dataset's name (default: the file's)")
        parser.add_argument(
            "--role", choices=DatasetRole.values, default="", help="default: test, or traffic if it has no labels"
        )
        parser.add_argument("--mode", choices=Mode.values, default="", help="the label mode of a project with no data")
        parser.add_argument("--predictions", metavar="FILE", type=Path, help="a second file, joined by id or text")
        parser.add_argument("--sampled", action="store_true", help="the second file covers only some of the rows")
        parser.add_argument("--add-labels", action="store_true", help="import even if no label is the project's")
        self.add_json_flag(parser)
        add_reading_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        dataset = existing(Dataset, options["dataset"]) if options["dataset"] else None
        project = existing(Project, options["project"]) if options["project"] else dataset.project if dataset else None
        with self.err.status("Checking the file") as status:
            version = import_path(
                owner_of(project),
                options["file"],
                options_from(options),
                project,
                options["name"],
                dataset,
                progress=lambda done, total, note: status.update(f"{note}: {done / total:.0%}" if total else note),
                mode=options["mode"],
                add_labels=options["add_labels"],
                predictions=options["predictions"],
                sampled=options["sampled"],
                append=options["append"],
                keep_duplicates=options["keep_duplicates"],
                role=options["role"],
            )
        self.warn(version.warnings)
        before = None if options["append"] and not options["json"] else previous_version(version)
        changes = Changes(before, version) if before else None
        url = absolute_url(version.get_absolute_url())
        if options["json"]:
            ids = {"project": version.project.pk, "dataset": version.dataset_id, "version": version.number}
            counts = {
                "role": version.dataset.role,
                "rows": version.row_count,
                "appended": version.appended_rows,
                "label_counts": version.label_counts,
                "changes": None if changes is None else changes.counts,
                "added_columns": [] if changes is None else changes.added_columns,
                "dropped_columns": [] if changes is None else changes.dropped_columns,
            }
            self.print_json(ids | counts | {"warnings": version.warnings, "url": url})
            return
        where = f"dataset {version.dataset_id} of project {version.project.pk}"
        done = f"Imported {counted(version.row_count, 'row')} as"
        if options["append"]:
            done = f"Appended {counted(version.appended_rows, 'row')}, which makes {version.row_count:,} in"
        self.out.print(f"{done} {version}, {where}.", soft_wrap=True)
        if changes is not None:
            by_kind = ", ".join(f"{KINDS[kind]}: {count:,}" for kind, count in changes.counts.items())
            self.out.print(f"{by_kind}. {changes.describe_columns()}".strip(), soft_wrap=True)
        self.out.print(url, soft_wrap=True)
