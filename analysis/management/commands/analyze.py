from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from analysis.actions.runs import start_run
from analysis.job_params import AnalysisOptions
from analysis.management.report import print_clusters, print_findings, report
from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES
from seal_analysis.clustering import ClusterOptions
from seal_platform.commands import SealCommand
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.readers.arguments import add_reading_arguments, options_from
from seal_platform.errors import BadInput
from seal_platform.jobs.models import Lane
from seal_platform.jobs.terminal import run_jobs
from seal_platform.projects.actions.accounts import local_admin
from seal_platform.projects.actions.projects import delete_project
from seal_platform.projects.models import Mode, User
from seal_runner.adapters.interface import ModelSpec
from seal_runner.adapters.kinds import site_kinds, spec_from_flags
from seal_runner.arguments import add_threshold_arguments, parse_thresholds
from seal_runner.labels import parse_mapping


class Command(SealCommand):
    help = "Import a file, and find where a model fails on it and which labels look wrong."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("file", type=Path, metavar="FILE")
        model = parser.add_argument_group("the model (by default the file's predictions, else a linear model)")
        one_of = model.add_mutually_exclusive_group()
        for kind in site_kinds().values():
            one_of.add_argument(kind.flag, metavar=kind.metavar, help=kind.help)
        add("--map", action="append", default=[], metavar="MODEL=DATA", help="match a model's label to the data's")
        add_threshold_arguments(add)
        add("--mode", choices=Mode.values, default="", help="one label a row, all that apply, or any of a row's")
        add("--quick", action="store_true", help="keyword names and no map; the findings are the same")
        add("--mislabels", type=int, default=100, metavar="N", help="how many suspect labels to list (default 100)")
        add("--embedding", default="", help="what to cluster on: encoder, tfidf, final, layer:N or column:NAME")
        add("--quantile", type=float, metavar="Q", help="cluster the rows above this loss quantile (default: errors)")
        add("--clusters", type=int, metavar="K", help="how many clusters (default: √(n/2), split until under 25)")
        add("--no-clustering", action="store_true", help="one group for each error type")
        self.add_json_flag(parser)
        add_reading_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["mislabels"] < 0:
            raise BadInput("--mislabels cannot be negative.")
        clustering = ClusterOptions(options["quantile"], options["clusters"], not options["no_clustering"])
        user = local_admin()
        version = import_path(user, options["file"], options_from(options), mode=options["mode"], run_hooks=False)
        for warning in version.warnings:
            self.err.print(f"Warning: {warning}", style="yellow", soft_wrap=True)
        try:
            analysis = self.analyse(user, version, clustering, options)
        except BaseException:
            # The project was made for this file alone, and is of no use without its analysis.
            delete_project(user, version.project)
            raise
        if not options["json"]:
            print_findings(self.out, analysis, report(analysis, options["mislabels"]))
        run_jobs(version.project, self.err)
        result = report(analysis, options["mislabels"])
        if options["json"]:
            self.print_json(result)
        else:
            print_clusters(self.out, result)

    def analyse(
        self, user: User, version: DatasetVersion, clustering: ClusterOptions, options: dict[str, Any]
    ) -> Analysis:
        """Up to the findings. The map and the names are left queued."""
        wanted: AnalysisOptions = {
            "first_look": False,
            "quick": options["quick"],
            "embedding": options["embedding"],
            "quantile": clustering.quantile,
            "cluster_count": clustering.count,
            "clustering": clustering.enabled,
        }
        mapping = parse_mapping(options["map"]) or None
        spec = spec_from_flags(options, site_kinds()) or ModelSpec("")
        project = version.project
        thresholds = parse_thresholds(options["threshold"], project.label_names(), project.mode == Mode.MULTI)
        run = start_run(
            user,
            version,
            model=spec.name,
            model_kind=spec.kind,
            mapping=mapping,
            adopt_labels=True,
            thresholds=thresholds,
            abstain_below=options["abstain_below"],
            analysis_options=wanted,
        )
        run_jobs(version.project, self.err, [Lane.LONG, Lane.SHORT])
        return ANALYSES.get(run=run)
