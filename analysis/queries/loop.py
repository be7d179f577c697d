from django.urls import reverse

from analysis.queries.analyses import finished_analyses, leading, reviewed_since
from analysis.queries.batch_wording import brief_accuracy
from analysis.queries.slices import weaknesses
from seal_platform.corpus.models.datasets import DatasetRole
from seal_platform.corpus.queries.rows import datasets_of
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
        figure, caption = str(len(weak.slices)), "slices on which the model is unsure"
    if analysis.run.is_sampled:
        caption += f", on a {analysis.run.coverage}"
    if reviewed_since(analysis):
        return Step(figure, f"{caption}; newer gold labels are not counted yet")
    if project.selections.exists():
        return Step(figure, caption)
    return Step(figure, caption, "See where the model fails", analysis.get_absolute_url())
