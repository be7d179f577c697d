from argparse import ArgumentParser
from typing import Any

from seal_platform.commands import SealCommand
from seal_platform.corpus.actions.finished import start_sending
from seal_platform.corpus.management.lookups import existing, owner_of
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.finished import DESTINATIONS, FinishedLabels
from seal_platform.corpus.readers.records import counted
from seal_platform.jobs.models import Job
from seal_platform.jobs.terminal import run_jobs
from seal_platform.web.links import absolute_url


class Command(SealCommand):
    help = "Add a dataset's finished labels to the training set or to the test set."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("dataset", help="the id or name of the dataset whose rows were labelled")
        parser.add_argument("--to", choices=[role.value for role in DESTINATIONS], required=True)
        parser.add_argument("--into", metavar="ID", help="a dataset in that role (default: the newest, or a new one)")
        for name in ("selection", "queue"):
            parser.add_argument(f"--{name}", metavar="ID", type=int, help=f"only the rows of this {name}")
        parser.add_argument("--random", action="store_true", help="only the rows that a round drew at random")
        self.add_json_flag(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        source = existing(Dataset, options["dataset"])
        labels = FinishedLabels.of(source, None, options["selection"], options["queue"], options["random"])
        into = existing(Dataset, options["into"]) if options["into"] else None
        dataset, job = start_sending(owner_of(source.project), labels, options["to"], into)
        run_jobs(Job.objects.filter(pk=job.pk), self.err)
        job.refresh_from_db()
        result = {key: value for key, value in job.result.items() if key != "next_job"}
        result["url"] = absolute_url(result["url"])
        if options["json"]:
            self.print_json(result)
            return
        for warning in result["warnings"]:
            self.err.print(warning, style="yellow", soft_wrap=True)
        done = f"Added {counted(result['added'], 'row')}, which makes {result['rows']:,} in {dataset}"
        self.out.print(f"{done}, dataset {dataset.pk}.\n{result['url']}", soft_wrap=True)
