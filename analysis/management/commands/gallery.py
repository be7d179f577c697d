from argparse import ArgumentParser
from contextlib import ExitStack
from typing import Any

from analysis.actions.gallery import load_dataset, load_set_up
from seal_analysis.gallery import GALLERY
from seal_analysis.hub_datasets import HubSource
from seal_platform.commands import SealCommand
from seal_platform.jobs.terminal import run_jobs
from seal_platform.projects.actions.accounts import local_admin, sign_in_path
from seal_platform.projects.actions.projects import create_project, discard_project
from seal_platform.web.links import absolute_url


class Command(SealCommand):
    help = "Load one of the paper's set-ups, or any Hugging Face dataset, into a new project and analyse it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help=f"{', '.join(GALLERY)}; or a hub dataset as owner/name; or a folder")
        parser.add_argument("--model", default="", help="for a set-up, distilbert or albert; otherwise a hub name")
        parser.add_argument("--rows", type=int, default=HubSource.rows, help="the size of the random sample")
        for option in ("config", "split", "text-column", "label-column"):
            parser.add_argument(f"--{option}", default="", help="for a hub dataset; by default it is detected")
        self.add_json_flag(parser)

    def handle(self, name: str, model: str, rows: int, **options: Any) -> None:
        user = local_admin()
        project = create_project(user, GALLERY[name].title if name in GALLERY else name.rstrip("/").rsplit("/")[-1])
        with ExitStack() as undo:
            undo.callback(discard_project, project)
            if name in GALLERY:
                job = load_set_up(user, project, name, model, rows)
            else:
                columns = (options["text_column"], options["label_column"])
                job = load_dataset(
                    user, project, HubSource(name, options["config"], options["split"], rows, *columns), model
                )
            run_jobs(project.jobs.all(), self.err)
            undo.pop_all()
        job.refresh_from_db()
        url = absolute_url(sign_in_path(user, job.result["url"]))
        if options["json"]:
            self.print_json({"project": project.pk, **job.result, "url": url})
        else:
            self.out.print(f"Loaded {job.result['rows']:,} rows. Run “seal serve”, then open {url}", soft_wrap=True)
