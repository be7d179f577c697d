from dataclasses import asdict

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.queries.scoreboard import scoreboard
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.rows import version_of
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource
from seal_runner.metrics import measure, measure_intervals


class ScoreboardScopeSerializer(serializers.Serializer):
    version = serializers.IntegerField(default=None, help_text="Its number. Default: the current one.")
    rows = serializers.ChoiceField(["gold", "all"], default="gold")
    shared = serializers.BooleanField(default=True, help_text="Only the rows that every run has a prediction for.")


class DatasetScoreboard(Resource[Dataset]):
    model = Dataset
    rules = {"GET": Can.VIEW}

    @extend_schema(parameters=[ScoreboardScopeSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """Every finished run, scored against the single label and any accepted label, with intervals and chance."""
        scope = self.query(ScoreboardScopeSerializer)
        board = scoreboard(
            version_of(self.subject, scope["version"]), everything=scope["rows"] == "all", shared=scope["shared"]
        )
        guesses = {"single": board.single_guess, "any": board.any_guess}
        return Response(
            {
                "rows": len(board.rows),
                "gold_only": board.gold_only,
                "unshared_rows": board.unshared_rows,
                "speaks_for": board.speaks_for,
                "labels_per_row": board.labels_per_row,
                "guessing": {name: guess and asdict(guess) for name, guess in guesses.items()},
                "models": [
                    {
                        "run": each.run.pk,
                        "name": each.run.name,
                        "sampled": each.run.is_sampled,
                        "single": asdict(each.single),
                        "any": asdict(each.any),
                        "metrics": measure(each.counts),
                        "metric_intervals": measure_intervals(each.counts),
                    }
                    for each in board.entrants
                ],
            }
        )


urlpatterns = [path("datasets/<int:pk>/scoreboard/", DatasetScoreboard.as_view(), name="scoreboard")]
