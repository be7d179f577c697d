from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from analysis.actions.calls import Estimate
from analysis.actions.causes import set_training
from analysis.actions.copies import search_copies
from analysis.actions.judges import start_judging
from analysis.actions.own_runs import run_own_model
from analysis.actions.runs import start_run
from analysis.job_params import AnalysisOptions
from analysis.management.file_import import imported, imported_training, joined_scores, sample_of
from analysis.management.model_flags import add_model_arguments, model_from
from analysis.management.report import print_clusters, print_findings, report
from analysis.models.runs import ModelRun
from analysis.queries.analyses import ANALYSES
from analysis.queries.judges import JudgeParams, JudgeState, most_judged, why_no_judge
from analysis.queries.mislabels import search_of
from seal_analysis.clustering import ClusterOptions
from seal_analysis.sampling import sample_rows
from seal_platform.commands import SealCommand
from seal_platform.corpus.management.lookups import existing, owner_of
from seal_platform.corpus.models.datasets import DatasetVersion, RowArray
from seal_platform.corpus.readers.arguments import add_reading_arguments, options_from
from seal_platform.errors import BadInput
from seal_platform.jobs.models import Lane
from seal_platform.jobs.terminal import jobs_from_now, run_jobs
from seal_platform.projects.actions.labels import add_labels, update_label
from seal_platform.projects.models import Mode, Project, SiteSettings, User
from seal_runner.adapters.file import KIND as PREDICTIONS
from seal_runner.adapters.hub import missing_libraries
from seal_runner.adapters.interface import ModelSpec
from seal_runner.adapters.kinds import KINDS
from seal_runner.adapters.zero_shot import with_descriptions
from seal_runner.arguments import add_threshold_arguments, parse_label_map, parse_thresholds
from seal_runner.labels import parse_mapping


class _OnlyEstimating(Exception):
    """Leaves the run before its first call."""


class Command(SealCommand):
    help = "Import a file, and find where a model fails on it and which labels look wrong."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("file", type=Path, metavar="FILE")
        add("--project", metavar="ID", help="the id or name of a project to work in (default: a new one)")
        add(
            "--train",
            type=Path,
            metavar="FILE",
            help="the rows that the model was trained on, to find out why it fails",
        )
        add_model_arguments(parser, "the model (by default the file's predictions, else a linear model)")
        add("--sample", type=int, metavar="N", help="ask the model about only N rows; a larger sample holds a smaller")
        add("--seed", type=int, default=0, metavar="N", help="which sample (default 0)")
        add("--sampled", action="store_true", help="the --predictions file covers only some of the rows")
        add("--estimate", action="store_true", help="only count the calls and tokens that --chat or --url would take")
        add("--no-cache", action="store_true", help="ask --chat or --url again for the answers that are kept")
        add("--labels", metavar="A,B", help="labels to choose among, beside any that the file has")
        add("--map", action="append", default=[], metavar="MODEL=DATA", help="match a model's label to the data's")
        add("--label-map", action="append", default=[], metavar="FILE", help="the same, as run.pyz takes it")
        add_threshold_arguments(add)
        add("--mode", choices=Mode.values, default="", help="one label a row, all that apply, or any of a row's")
        add("--quick", action="store_true", help="keyword names and no map; the findings are the same")
        add("--mislabels", type=int, metavar="N", help="list the N least sure labels (default: up to 100 in doubt)")
        add("--judge", type=int, default=0, metavar="N", help="have a pretrained model check about N rows' labels")
        add("--embedding", default="", help="what to cluster on: encoder, table, tfidf, final, layer:N or column:NAME")
        add("--quantile", type=float, metavar="Q", help="cluster the rows above this loss quantile (default: errors)")
        add("--clusters", type=int, metavar="K", help="how many clusters (default: √(n/2), split until under 25)")
        add("--no-clustering", action="store_true", help="one group for each error type")
        self.add_json_flag(parser)
        add_reading_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        # The judge reads descriptions too, so with it they need no zero-shot model.
        only_for_judge = {} if options["zero_shot"] else {"describe": None}
        spec, wanted = model_from(options | only_for_judge), _analysis_options(options)
        _check(spec, options)
        project = existing(Project, options["project"]) if options["project"] else None
        user, reading = _acting_in(project), options_from(options)
        try:
            with (
                imported(user, options["file"], reading, project, options["mode"]) as (version, scores),
                imported_training(user, options["train"], reading, version) as training,
            ):
                others = [f"In {training.source_name}: {each}" for each in training.warnings] if training else []
                self.warn(warnings := version.warnings + others)
                jobs = jobs_from_now(version.project, user)
                run = self.start(user, version, spec, scores, training, wanted, options)
                if training and not run.is_linear_model:
                    set_training(user, run, [training.pk])
                # Up to the findings. The map and the names are left queued.
                run_jobs(jobs, self.err, [Lane.LONG, Lane.SHORT])
        except _OnlyEstimating:
            return
        analysis = ANALYSES.get(run=run)
        judge = JudgeState(analysis, search_of(analysis))
        # With SEAL_HELPER_MODELS off, no judge starts by itself.
        if judge.unavailable and judge.has_work:
            start_judging(user, analysis)
        run_jobs(jobs.filter(kind=JudgeParams.kind), self.err)
        search_copies(version.project, only=version)
        analysis.version.warnings = warnings
        if not options["json"]:
            print_findings(self.out, analysis, report(analysis, options["mislabels"]))
        run_jobs(jobs.exclude(kind=JudgeParams.kind), self.err)
        result = report(analysis, options["mislabels"])
        if options["json"]:
            self.print_json(result)
        else:
            print_clusters(self.out, result)
            self.err.print(f"To compare another model on these rows, add --project {result['project']}.", style="dim")

    def start(
        self,
        user: User,
        version: DatasetVersion,
        spec: ModelSpec | None,
        scores: RowArray | None,
        training: DatasetVersion | None,
        wanted: AnalysisOptions,
        options: dict[str, Any],
    ) -> ModelRun:
        """Of the model if there is one, else of the file's own `scores`, else of the linear model."""
        project, sample, seed = version.project, options["sample"], options["seed"]
        if options["labels"]:
            add_labels(user, project, list(filter(str.strip, options["labels"].split(","))))
        if options["judge"] and options["describe"]:
            _describe_labels(user, project, options["describe"])
        shared: dict[str, Any] = {
            "mapping": {**parse_label_map(options["label_map"]), **parse_mapping(options["map"])} or None,
            # A team's project gains a model's labels only where --map says so.
            "adopt_labels": not options["project"],
            "thresholds": parse_thresholds(
                options["threshold"], project.label_names(), project.mode == Mode.MULTI, project.naming().former
            ),
            "abstain_below": options["abstain_below"],
            "analysis_options": wanted,
        }
        if spec and spec.kind != PREDICTIONS.name:
            with self.err.status("Asking the model") as status:
                return run_own_model(
                    user,
                    version,
                    spec,
                    sample=sample,
                    seed=seed,
                    ignore_cache=options["no_cache"],
                    on_cost=lambda estimate: self.announce(estimate, options),
                    on_progress=lambda done, total: status.update(f"Answered {done:,} of {total:,}"),
                    **shared,
                )
        if spec:
            scores, warnings = joined_scores(version, Path(spec.name), options["sampled"])
            self.warn(warnings)
        if sample and not scores:
            raise BadInput("--sample chooses the rows that a model is asked about. Give a model, as with --model NAME.")
        if sample and scores and sample < version.row_count:
            scores = sample_of(scores, sample, seed)
        if scores:
            return start_run(user, version, predictions=scores.name, **shared)
        return start_run(user, version, linear_model=True, trained=bool(training), training=training, **shared)

    def announce(self, estimate: Estimate, options: dict[str, Any]) -> None:
        if not options["estimate"]:
            self.err.print(f"{estimate}{' --no-cache asks again.' if estimate.cached else ''}", soft_wrap=True)
            return
        if options["json"]:
            self.print_json({"calls": estimate.calls, "tokens": estimate.tokens, "cached": estimate.cached})
        else:
            self.out.print(str(estimate), soft_wrap=True)
        raise _OnlyEstimating


def _check(spec: ModelSpec | None, options: dict[str, Any]) -> None:
    if (options["mislabels"] or 0) < 0:
        raise BadInput("--mislabels cannot be negative.")
    if options["judge"]:
        _check_judge(options["judge"])
    elif options["describe"] and not options["zero_shot"]:
        raise BadInput("--describe goes with --zero-shot NAME or --judge N.")
    sample_rows(0, options["sample"], options["seed"])
    if options["estimate"] and not (spec and KINDS[spec.kind].is_remote):
        raise BadInput("--estimate counts the calls to a server, so give --chat or --url.")
    if options["sampled"] and not (spec and spec.kind == PREDICTIONS.name):
        raise BadInput("--sampled describes a --predictions file. To ask a model about some rows, give --sample N.")


def _check_judge(rows: int) -> None:
    site = SiteSettings.load()
    if not site.judge_rows:
        raise BadInput(f"{why_no_judge(site)} Leave --judge out.")
    if not 0 <= rows <= most_judged(site):
        raise BadInput(f"--judge takes from 0 to {most_judged(site):,} rows.")
    if missing_libraries() and not site.judge_by_chat:
        raise BadInput("--judge runs a pretrained model. Install SEAL's “models” extra, or leave it out.")


def _describe_labels(user: User, project: Project, pairs: list[str]) -> None:
    """Store the descriptions where the judge reads them. What a team has written is not replaced in passing."""
    labels = {label.name: label for label in project.labels.all()}
    described = with_descriptions({name: label.description for name, label in labels.items()}, pairs)
    changed = [label for name, label in labels.items() if described[name] != label.description]
    if taken := [label.name for label in changed if label.description]:
        raise BadInput(f"“{taken[0]}” has a description in this project. Change it there, or leave --describe out.")
    for label in changed:
        update_label(user, label, description=described[label.name])


def _analysis_options(options: dict[str, Any]) -> AnalysisOptions:
    clustering = ClusterOptions(options["quantile"], options["clusters"], not options["no_clustering"])
    return {
        "first_look": False,
        "quick": options["quick"],
        "judge_rows": options["judge"],
        "embedding": options["embedding"],
        "quantile": clustering.quantile,
        "cluster_count": clustering.count,
        "clustering": clustering.enabled,
    }


def _acting_in(project: Project | None) -> User:
    """Whoever can run commands controls the machine, so they act as the project's owner, and may run any model."""
    user = owner_of(project)
    user.is_admin = True  # For this process. It is never saved.
    return user
