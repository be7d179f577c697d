"""The sample project's list of things to see."""

from dataclasses import dataclass

from django.db.models import Model
from django.urls import reverse

from analysis.models.slices import Slice
from analysis.queries.analyses import finished_analyses, leading
from analysis.queries.causes import causes_of
from seal_overview.sample import SampleParams
from seal_platform.projects.models import Project


@dataclass(frozen=True)
class Stop:
    icon: str
    title: str
    caption: str
    url: str


def tour_of(project: Project) -> list[Stop]:
    """Empty for any other project. It leaves out what is not built yet, and what a visitor has deleted."""
    if not project.jobs.filter(kind=SampleParams.kind).exists():
        return []
    analysis = leading(finished_analyses(project))
    weak = Slice.objects.filter(analysis__project=project, confirmed=True, dismissed=False).select_related(
        "explanation"
    )
    explained = next((each for each in weak if any(cause.word for cause in causes_of(each) or ())), None)
    waiting = project.queues.filter(answers_per_item=1).order_by("pk").first()
    # The last of the simulated queues has both labels, as a queue must for its agreement to mean much.
    simulated = project.queues.filter(name__endswith="(simulated review)").order_by("pk").last()
    suites = project.suites.order_by("pk")
    behavioural, reviewed = (suites.filter(tests__behaviour__isnull=curated).first() for curated in (False, True))
    stops: list[tuple[str, str, str, str, Model | None]] = [
        ("errors", "Weak slices", "The kinds of input on which the model fails.", "analysis:slices", analysis),
        ("search", "Why it fails", "A word that misled the linear model.", "analysis:slice", explained),
        ("eye", "The map", "Every sentence as a point.", "analysis:map", analysis),
        ("tag", "Suspect labels", "Where the label is wrong, and not the model.", "analysis:mislabels", analysis),
        ("review", "Your queue", "Judge a few of those labels.", "annotations:verdict-work", waiting),
        ("team", "Agreement", "How well the reviewers agree.", "annotations:agreement", simulated),
        ("flask", "Behavioural tests", "Negation, typos and names, by capability.", "suites:matrix", behavioural),
        ("chart", "History of builds", "What each model fixed and broke.", "suites:history", reviewed),
    ]
    return [
        Stop(icon, title, caption, reverse(page, args=[subject.pk]))
        for icon, title, caption, page, subject in stops
        if subject
    ]
