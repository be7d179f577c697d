"""Taking an erased text out of the findings."""

from django.db.models import QuerySet

from analysis.actions.analyses import start_analysis
from analysis.actions.prompts import PromptPreviewParams
from analysis.models.analyses import Analysis
from analysis.models.endpoints import CachedAnswer
from analysis.models.mislabels import JudgeScore, MislabelCandidate
from analysis.models.runs import FittedTfidf, ModelRun, RunState
from analysis.models.slices import SliceSearch
from analysis.queries.judges import JudgeParams
from seal_analysis.encoder_choice import TABLE, TFIDF
from seal_platform.corpus.actions.selections import drop_quotations
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.models.items import Item
from seal_platform.jobs.lifecycle import cancel_all
from seal_platform.projects.models import User


def drop_copies(item: Item, user: User) -> None:
    # A judge that is at work would write back the similar rows as it read them.
    analyses = list(Analysis.objects.filter(run__in=_runs_on(item)).values_list("pk", flat=True))
    cancel_all(item.project.jobs.filter(kind=JudgeParams.kind, params__analysis__in=analyses))
    candidates = MislabelCandidate.objects.filter(search__analysis__run__in=_runs_on(item))
    drop_quotations(candidates, "reasons", lambda row: row.get("item") == item.pk)
    forget_previews(item)
    # A language model's reply may repeat the text.
    spaces = CachedAnswer.objects.values("space").distinct()
    CachedAnswer.objects.filter(space__in=spaces, key=item.key).delete()


def forget_previews(of: Item | Dataset) -> None:
    """A preview's job keeps the texts that it tried."""
    of.project.jobs.filter(kind=PromptPreviewParams.kind).delete()


def analyse_again(item: Item, user: User) -> None:
    """Keywords, vocabularies and reasons hold its words, until they are made afresh."""
    MislabelCandidate.objects.filter(item=item).delete()
    JudgeScore.objects.filter(item=item).delete()
    FittedTfidf.objects.filter(version__in=item.rows.values("version")).delete()
    # What is learnt afresh is another space, in which the stored topics mean nothing.
    learnt = SliceSearch.objects.filter(analysis__run__in=_runs_on(item), analysis__embedding__in=(TABLE, TFIDF))
    learnt.update(embedding="")
    for run in _runs_on(item).filter(state=RunState.DONE, analysis__isnull=False).order_by("pk"):
        start_analysis(run, user)


def _runs_on(item: Item) -> QuerySet[ModelRun]:
    return ModelRun.objects.filter(version__in=item.rows.values("version"))
