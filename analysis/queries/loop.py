from django.template.defaultfilters import pluralize
from django.urls import reverse

from analysis.queries.analyses import finished_analyses, leading, reviewed_since
from analysis.queries.batch_wording import brief_accuracy
from analysis.queries.rounds import available_rows
from analysis.queries.runs import new_run_url
from analysis.queries.slices import weaknesses
from analysis.queries.training import current_training, is_behind_training
from seal_platform.corpus.models.datasets import DatasetRole
from seal_platform.corpus.queries.roles import versions_in_role
from seal_platform.corpus.queries.rows import datasets_of, version_of
from seal_platform.projects.models import Project
from seal_platform.projects.queries.loop import Step
from seal_platform.web.tags import count, percent


def step(project: Project) -> Step:
    analysis = leading(finished_analyses(project))
    if analysis is None:
        caption = "Run a model to find where it fails"
        if project.runs.exists():
            return Step("", caption, "Follow the analysis", reverse("analysis:errors", args=[project.pk]))
        dataset = datasets_of(project).exclude(role=DatasetRole.TRAINING).first() or datasets_of(project).first()
        # Accuracy needs labels, so for a file without them the review comes first.
        if (
            dataset
            and dataset.current
            and (dataset.current.label_counts or project.items.exclude(gold_status="").exists())
        ):
            return Step("", caption, "Run a model", reverse("analysis:run-new", args=[dataset.pk]))
        return Step("", caption)
    weak = weaknesses(analysis)
    figure, caption = percent(analysis.accuracy), f"accuracy, {weak}"
    if analysis.batch and analysis.batch.interval and not analysis.labelled:
        figure, caption = brief_accuracy(analysis), f"accuracy, by {count(analysis.batch.sampled, 'random row')}"
    elif not analysis.labelled:
        figure, caption = str(len(weak.slices)), f"slice{pluralize(weak.slices)} on which the model is unsure"
    if analysis.run.is_sampled:
        caption += f", on a {analysis.run.coverage}"
    subject = f"{analysis.run} on {analysis.version.title}" if project.runs.count() > 1 else ""
    if reviewed_since(analysis):
        return Step(figure, f"{caption}; newer gold labels are not counted yet", subject=subject)
    if project.selections.exists():
        return Step(figure, caption, subject=subject)
    return Step(figure, caption, "See where the model fails", analysis.get_absolute_url(), subject)


def retraining(project: Project) -> Step:
    """It has an action once the training set has changed since the leading model was first run."""
    analysis = leading(finished_analyses(project))
    if analysis is None or analysis.run.is_cross_validated or not is_behind_training(analysis.run):
        return Step("", "")
    if analysis.run.is_linear_model:
        url = new_run_url(version_of(analysis.version.dataset))
    else:
        url = current_training(analysis.version)[0].url_of("corpus:export")
    return Step("", "", "Retrain the model", url)


def next_round(project: Project) -> Step:
    """With nothing else to do, the loop starts again from the newest traffic."""
    traffic = next(iter(versions_in_role(project, DatasetRole.TRAFFIC)), None)
    if traffic is None or not available_rows(traffic).exists():
        return Step("", "")
    return Step("", "", "Pick rows to label", traffic.url_of("analysis:pick"))
