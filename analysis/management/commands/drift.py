import sys
from argparse import ArgumentParser
from typing import Any

from django.db.models import Q
from rich.table import Table

from analysis.actions.drift import check_drift
from analysis.management.lookups import numbered_analysis
from analysis.models.analyses import Analysis
from analysis.models.drift import DriftCheck
from analysis.queries.drift import drift_report
from analysis.queries.drift_wording import describe_tests
from seal_analysis.drift.detection import ALPHA
from seal_platform.commands import SealCommand
from seal_platform.corpus.management.lookups import existing, owner_of
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.rows import version_of
from seal_platform.errors import BadInput
from seal_platform.jobs.terminal import run_jobs
from seal_platform.web.links import absolute_url
from seal_platform.web.tags import percent


class Command(SealCommand):
    help = "Test whether a batch has drifted from a reference, and exit 1 if it has."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("analysis", type=int, help="the number of the batch's analysis, as `analyze --json` prints it")
        add("--reference", metavar="DATASET", help="an id or a name (default: a test set that the model has run on)")
        add("--reference-version", type=int, metavar="N", help="a version of that dataset, or of the batch's own")
        self.add_json_flag(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        analysis, reference = numbered_analysis(options["analysis"]), None
        if options["reference"] or options["reference_version"]:
            dataset = _dataset(analysis, options["reference"])
            reference = version_of(dataset, options["reference_version"]).pk
        check = check_drift(owner_of(analysis.project), analysis, reference)
        run_jobs(analysis.project.jobs.filter(Q(pk=check.job_id) | Q(parent=check.job_id)), self.err)
        report = drift_report(DriftCheck.objects.get(pk=check.pk)) | {"url": absolute_url(check.get_absolute_url())}
        if report["problem"] or report["drifted"] is None:
            raise BadInput(report["problem"] or "The comparison was cancelled.")
        if options["json"]:
            self.print_json(report)
        else:
            self.print_report(f"{analysis.version} beside {check.reference}", report)
        if report["drifted"]:
            sys.exit(1)

    def print_report(self, title: str, report: dict[str, Any]) -> None:
        tests = Table("", "Verdict", "Evidence", title=title)
        for line in describe_tests(report):
            tests.add_row(line.title, line.verdict, line.evidence)
        self.out.print(tests)
        answers = report["labels"]["answers"] if report["labels"] else []
        moved = [(f"Predicted {each['label'] or 'no label'}", each) for each in answers if each["p_value"] <= ALPHA]
        if changes := [*moved, *((f"Topic: {each['name']}", each) for each in report["topics"])]:
            table = Table("", "Batch", "Reference")
            for name, each in changes:
                table.add_row(name, percent(each["batch_share"]), percent(each["reference_share"]))
            self.out.print(table)
        verdict = "The batch has drifted." if report["drifted"] else "No drift was found."
        self.out.print(*report["notes"], f"{verdict} {report['url']}", sep="\n", soft_wrap=True)


def _dataset(analysis: Analysis, id_or_name: str | None) -> Dataset:
    """Other projects may have a dataset of the same name, so the batch's own is tried first."""
    if not id_or_name:
        return analysis.version.dataset
    named = analysis.project.datasets.filter(name=id_or_name)
    return named[0] if len(named) == 1 else existing(Dataset, id_or_name)
