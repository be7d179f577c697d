from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from analysis.queries.metric_tables import metric_table
from analysis.queries.scoreboard import scoreboard
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.rows import version_of
from seal_platform.projects.access import Can
from seal_platform.projects.pages import PageRequest, page
from seal_platform.web.paging import page_of
from seal_runner.decision import AnswerKind


@page(Can.VIEW, Dataset)
def models_side_by_side(request: PageRequest, dataset: Dataset) -> HttpResponse:
    version = version_of(dataset, request.GET.get("version"))
    board = scoreboard(
        version, everything=request.GET.get("rows") == "all", shared=request.GET.get("shared") != "false"
    )
    shown = page_of(request, board.hardest_first(), 25)
    texts = board.table.texts
    rows = [
        {
            "item": board.table.item_ids[board.rows[index]],
            "text": texts[board.rows[index]],
            "single": board.singles[index],
            "accepted": board.accepted[index],
            "answers": [_answer(*entrant.answer(index)) for entrant in board.entrants],
        }
        for index in shown
    ]
    context = {"dataset": dataset, "version": version, "board": board, "page": shown, "rows": rows}
    context["metrics"] = metric_table(
        [each.run.name for each in board.entrants], [each.counts for each in board.entrants]
    )
    return render(request, "analysis/scoreboard/board.html", context)


def _answer(kind: AnswerKind, label: str) -> dict[str, str]:
    return {"kind": kind.key, "label": label}


urlpatterns = [path("datasets/<int:pk>/scoreboard/", models_side_by_side, name="scoreboard")]
