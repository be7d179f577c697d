"""Takes the sample once round the loop, with the actions that the pages call."""

import json

from django.core.files.base import ContentFile
from django.db import transaction

from analysis.actions.analyses import refresh
from analysis.actions.causes import set_training
from analysis.actions.mislabels import select_candidates
from analysis.actions.runs import can_train_linear_model, rename_run, start_run
from analysis.actions.sending import select_rows
from analysis.job_params import AnalysisOptions
from analysis.models.analyses import Analysis
from analysis.models.runs import ModelRun, RunSource, RunState
from annotations.actions.queues import create_queue, set_state
from annotations.models.queues import Queue
from seal_overview.sample import MODEL, REVIEWS, TRAFFIC, TRAINING, SampleParams
from seal_overview.sample.reviewers import CARE, simulate_review
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.models.datasets import DatasetRole, DatasetVersion
from seal_platform.corpus.models.selections import Selection
from seal_platform.errors import REFUSALS, Refusal
from seal_platform.extras import has_extra
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.lifecycle import hand_back
from seal_platform.jobs.models import Job, Lane, State
from seal_platform.jobs.runner import drain
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.models import Project, User
from seal_runner.suite import NOISE, Limit
from suites.actions import runs as suite_runs
from suites.actions.behaviour.tests import add_starter
from suites.actions.curating import add_random_rows, start_suite
from suites.actions.limits import set_limits
from suites.models.suites import Suite
from suites.queries.drafts import load_draft
from suites.queries.sources import of_queue

NAME = "Sample: customer reviews"
DESCRIPTION = (
    "Model-written, model-labelled sentences, with a few wrong labels and a misleading word put in on purpose. "
    "The reviewers are simulated. Every figure is computed from these sentences."
)
REVIEWED_SLICES = 2
ORDINARY_ROWS = 40
# Fewer than a starter suite has, so that the matrix is filled within the first minute.
SAMPLED_ROWS = 200
CASES_PER_TEST = 24


@transaction.atomic
def start_sample(user: User) -> Job:
    """The job that builds the person's sample project, started now unless they already have one.

    It is one transaction, so that an interrupted start leaves no project without its job.
    """
    jobs = Job.objects.filter(kind=SampleParams.kind, project__memberships__user=user)
    if existing := jobs.exclude(state__in=(State.FAILED, State.CANCELLED)).last():
        # Jobs that were under way when the last demo was stopped start again now, and not after a minute's silence.
        if existing.is_active:
            for stopped in Job.objects.filter(project=existing.project_id, state=State.RUNNING):
                hand_back(stopped)
        return existing
    project = create_project(user, NAME, preset="sentiment", description=DESCRIPTION)
    # The reviews come last, because the Data tab opens on the newest dataset.
    import_path(user, TRAFFIC, project=project, name="New reviews", run_hooks=False, role=DatasetRole.TRAFFIC)
    import_path(user, TRAINING, project=project, name="Training", run_hooks=False, role=DatasetRole.TRAINING)
    version = import_path(user, REVIEWS, project=project, name="Reviews", run_hooks=False)
    return enqueue(SampleParams(version=version.pk), project, user, "Building the sample project")


class Builder:
    """Each step looks for what it makes before making it, so that an interrupted build carries on."""

    def __init__(self, context: JobContext[SampleParams]) -> None:
        assert context.user
        self.context, self.user = context, context.user
        self.project: Project = context.project
        self.version = DatasetVersion.objects.get(pk=context.params.version)

    def build(self) -> None:
        self.context.progress(note="Fetching the models, which takes a minute the first time")
        # The model comes second, because the Errors tab opens on the newest run.
        linear = self._run(linear_model=True)
        run = self._model_run()
        analysis = Analysis.objects.get(run=run or linear)
        if not self.project.queues.exists():
            self.context.progress(note="Simulating three reviewers")
            self._open_queues(analysis)
        reviewed = list(self.project.queues.filter(answers_per_item=len(CARE)).order_by("pk"))
        for queue in reviewed:
            if queue.state == Queue.State.OPEN:
                simulate_review(queue, self.version)
                set_state(self.user, queue, Queue.State.CLOSED)
        # The map and the names take longest, so they are made once: after the review, and only for the model.
        Analysis.objects.filter(pk=analysis.pk).update(quick=False)
        for each in Analysis.objects.filter(project=self.project).order_by("-pk"):
            refresh(self.user, each)
        self._work()
        if not self.project.suites.exists():
            behavioural = self._make_suites(reviewed, run, linear)
            # Outside that transaction, since it asks the hub.
            if run:
                suite_runs.start_run(self.user, behavioural, MODEL, as_baseline=True)

    def _work(self) -> None:
        """Run the jobs that a step started: they share this job's lane, so no worker may be free for them."""

        def relay(job: Job, fraction: float | None, note: str) -> None:
            self.context.progress(fraction or 0, fraction is not None, job.title)

        drain(self.project.jobs.exclude(pk=self.context.job.pk), [Lane.LONG], relay)

    def _run(self, model: str = "", linear_model: bool = False) -> ModelRun:
        made = self.version.runs.filter(source=RunSource.LINEAR if linear_model else RunSource.MODEL)
        if not made.exists():
            trained = linear_model and can_train_linear_model(self.version)
            options: AnalysisOptions = {"quick": True}
            start_run(
                self.user,
                self.version,
                model=model,
                linear_model=linear_model,
                trained=trained,
                analysis_options=options,
            )
        if run := made.filter(state=RunState.RUNNING).first():
            rename_run(self.user, run, "DistilBERT" if model else "Linear model")
            if model:
                set_training(self.user, run, [])
        self._work()
        if (analysed := made.filter(analysis__isnull=False).first()) is None:
            failed = self.project.jobs.exclude(error="").last()
            raise Refusal(failed.error if failed else "The run was cancelled.")
        return analysed

    def _model_run(self) -> ModelRun | None:
        try:
            return self._run(model=MODEL)
        except REFUSALS as why:
            reason = str(why) if has_extra("models") else "PyTorch and transformers are not installed."
            self.project.description = (
                f"{DESCRIPTION} A linear model stands in for DistilBERT. {reason} "
                "To try again, delete this project and start the demo again."
            )
            self.project.save(update_fields=["description"])
            return None

    @transaction.atomic
    def _open_queues(self, analysis: Analysis) -> None:
        def queue(name: str, rows: Selection, answers: int) -> None:
            create_queue(
                self.user, self.project, name, selection=rows, kind=Queue.Kind.VERDICT, answers_per_item=answers
            )

        for weak in analysis.slices.filter(confirmed=True).order_by("rank")[:REVIEWED_SLICES]:
            rows = select_rows(self.user, analysis, weak.rows, weak.name, "slice", weak.get_absolute_url())
            queue(f"{weak.name} (simulated review)", rows, len(CARE))
        rows = select_rows(self.user, analysis, range(ORDINARY_ROWS), "Everyday reviews", "rows")
        queue("Everyday reviews (simulated review)", rows, len(CARE))
        queue("Suspect labels, waiting for you", select_candidates(self.user, analysis, size=25, audit=5), 1)

    @transaction.atomic
    def _make_suites(self, reviewed: list[Queue], run: ModelRun | None, linear: ModelRun) -> Suite:
        """Returns the behavioural one, which has not been run."""
        behavioural = add_starter(self.user, self.project, "sentiment", CASES_PER_TEST, NOISE)
        sources = [of_queue(queue) for queue in reviewed]
        curated = start_suite(self.user, self.project, "Reviewed sentences", sources, run or linear, rule=NOISE).suite
        add_random_rows(self.user, curated, SAMPLED_ROWS)
        # Today's model, a worse one tried in its place, and today's again.
        if run:
            for build in (run, linear, run):
                suite_runs.start_run(self.user, curated, run=build)
        else:
            # On these cases the linear model does no better than a constant answer, if only failures are counted.
            set_limits(self.user, curated, [Limit("macro_f1", max_drop=0.05)])
            suite_runs.start_run(self.user, curated, run=linear)
            suite_runs.start_run(self.user, curated, predictions=_always_positive(curated))
            suite_runs.start_run(self.user, curated, run=linear)
        return behavioural


def _always_positive(suite: Suite) -> ContentFile:
    lines = [json.dumps({"input": text, "label": "positive"}) for text in load_draft(suite).inputs()]
    return ContentFile("\n".join(lines).encode(), name="always-positive.jsonl")
