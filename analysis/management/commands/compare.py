from argparse import ArgumentParser
from typing import Any

from rich.table import Table

from analysis.api.comparisons import RunComparisonSerializer
from analysis.management.lookups import numbered_analysis
from analysis.queries.comparisons import RunComparison
from seal_platform.commands import SealCommand
from seal_platform.web.tags import count, percent


class Command(SealCommand):
    help = "Show what a later model run fixed and broke, overall and on each slice and label."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("earlier", type=int, help="an analysis's number, as in the address that `analyze` prints")
        parser.add_argument("later", type=int, help="another, of the same texts")
        self.add_json_flag(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        runs = RunComparison(numbered_analysis(options["earlier"]), numbered_analysis(options["later"]))
        if options["json"]:
            rows = {f"{show}_rows": sorted(runs.rows(show).tolist()) for show in ("fixed", "broken")}
            self.print_json({**RunComparisonSerializer(runs).data, **rows})
            return
        table = Table("", "Rows", "Before", "Now", "Fixed", "Broke", "Verdict", title=f"{runs.earlier} → {runs.later}")
        others = [runs.elsewhere, *runs.other_groups] if runs.targets else runs.other_groups
        lines = [
            *((f"Target: {target.name}", target.change, target.verdict) for target in runs.targets),
            ("All rows", runs.overall, runs.verdict),
            *((group.name, group.change, group.verdict) for group in others),
        ]
        for name, change, verdict in lines:
            accuracies = percent(change.accuracy_before), percent(change.accuracy_after)
            table.add_row(name, f"{change.rows:,}", *accuracies, f"{change.fixed:,}", f"{change.broken:,}", verdict)
        self.out.print(table)
        if runs.threshold_change:
            self.out.print(f"These runs have different thresholds: {runs.threshold_change}.", soft_wrap=True)
        if runs.random_rows is not None:
            sample = count(runs.random_rows, "row")
            self.out.print(f"This batch is partly labelled, so only its random sample of {sample} is judged.")
        for run in (runs.earlier.run, runs.later.run):
            if run.is_sampled:
                self.out.print(f"{run} is a {run.coverage}. Only the rows that both have are compared.", soft_wrap=True)
