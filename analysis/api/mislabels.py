from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.mislabels import ask_second_opinion, choose_evidence, select_candidates
from analysis.models.analyses import Analysis
from analysis.models.mislabels import MislabelCandidate, MislabelSearch
from analysis.queries.analyses import ANALYSES
from analysis.queries.evidence import evidence_runs, possible_evidence
from analysis.queries.mislabels import candidates_of, finished_search
from analysis.queries.true_score import true_score
from seal_platform.corpus.api.rows import SelectionSerializer
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, label_list, pages_of


class SimilarRowSerializer(serializers.Serializer):
    row = serializers.IntegerField()
    text = serializers.CharField()
    labels = label_list()


class MislabelCandidateSerializer(serializers.ModelSerializer):
    text = serializers.CharField(source="item.text")
    text_pair = serializers.CharField(source="item.text_pair")
    score = serializers.FloatField(source="chance", help_text="The chance that the label is wrong, given the verdicts.")
    given = label_list()
    suggested = label_list()
    reasons = serializers.ListField(source="sentences", child=serializers.CharField())
    words = serializers.ListField(source="reasons.words", child=serializers.CharField())
    similar = SimilarRowSerializer(source="reasons.similar", many=True)
    opinion = label_list(allow_null=True)
    gold = label_list(source="item.gold", allow_null=True)
    gold_status = serializers.CharField(source="item.gold_status")

    class Meta:
        model = MislabelCandidate
        fields = [
            *["rank", "row", "item", "text", "text_pair", "score", "given", "suggested", "reasons", "words"],
            *["similar", "opinion", "opinion_by", "gold", "gold_status"],
        ]


class MislabelFilterSerializer(serializers.Serializer):
    given = serializers.CharField(default="", help_text="A label that the suggestion drops.")
    suggested = serializers.CharField(default="", help_text="A label that the suggestion adds.")
    status = serializers.ChoiceField(["open", "reviewed"], required=False)


class LabelPairSerializer(serializers.Serializer):
    given = serializers.CharField(allow_null=True, help_text="Null for a missing label.")
    true = serializers.CharField(allow_null=True, help_text="Null for an extra label.")
    errors = serializers.FloatField()  # type: ignore[assignment]


class JudgeSerializer(serializers.Serializer):
    name = serializers.CharField()
    weight = serializers.FloatField()


class LabelNoiseSerializer(serializers.ModelSerializer):
    pairs = LabelPairSerializer(many=True)
    judges = JudgeSerializer(many=True)
    warnings = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = MislabelSearch
        fields = ["checked", "expected_errors", "disputed", "pairs", "judges", "in_sample", "warnings"]


class MislabelReviewSerializer(serializers.Serializer):
    size = serializers.IntegerField(required=False, max_value=10**6, help_text="By default, every candidate.")
    audit = serializers.IntegerField(required=False, help_text="Random rows to mix in. By default, up to 100.")


class SecondOpinionSerializer(serializers.Serializer):
    count = serializers.IntegerField(default=50, write_only=True)
    job = serializers.IntegerField(read_only=True)


class EvidenceSerializer(serializers.Serializer):
    runs = serializers.ListField(
        child=serializers.IntegerField(),
        allow_null=True,
        help_text="The other runs that are evidence. Send null for the newest three on the same version.",
    )
    possible = serializers.ListField(child=serializers.IntegerField(), read_only=True)
    job = serializers.IntegerField(read_only=True, allow_null=True)


class CorrectionSerializer(serializers.Serializer):
    name = serializers.CharField()
    rows = serializers.IntegerField()
    reviewed = serializers.IntegerField()
    original = serializers.FloatField(allow_null=True, help_text="Accuracy on the file’s labels.")
    corrected = serializers.FloatField(allow_null=True, help_text="Accuracy with the gold decisions applied.")
    errors = serializers.IntegerField(help_text="Against the file’s labels.")  # type: ignore[assignment]
    errors_reviewed = serializers.IntegerField()
    labels_fault = serializers.IntegerField(help_text="Errors that a corrected label made right.")
    set_aside = serializers.IntegerField(help_text="Errors on rows that are now ambiguous or excluded.")
    uncovered = serializers.IntegerField(help_text="Errors that a wrong label had hidden.")


class AuditEstimateSerializer(serializers.Serializer):
    accuracy = serializers.FloatField()
    low = serializers.FloatField()
    high = serializers.FloatField()
    audited = serializers.IntegerField()


class WrongLabelsSerializer(serializers.Serializer):
    count = serializers.IntegerField()
    low = serializers.IntegerField()
    high = serializers.IntegerField()
    audited = serializers.IntegerField()


class TrueScoreSerializer(serializers.Serializer):
    overall = CorrectionSerializer()
    slices = CorrectionSerializer(many=True)
    estimate = AuditEstimateSerializer(allow_null=True, help_text="The model’s true accuracy, with a 95% interval.")
    wrong_labels = WrongLabelsSerializer(allow_null=True, help_text="How many of the file’s labels are wrong.")


class _OfAnalysis(Resource[Analysis]):
    model = ANALYSES
    rules = {"GET": Can.VIEW}


class Mislabels(_OfAnalysis):
    @extend_schema(parameters=[MislabelFilterSerializer], responses=pages_of(MislabelCandidateSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """The rows whose labels are most in doubt, with a suggestion and the evidence."""
        candidates = candidates_of(finished_search(self.subject), **self.query(MislabelFilterSerializer))
        return self.pages(candidates, MislabelCandidateSerializer)


class LabelNoise(_OfAnalysis):
    @extend_schema(responses=LabelNoiseSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """How many labels are expected to be wrong, for each pair of labels."""
        return Response(LabelNoiseSerializer(finished_search(self.subject)).data)


class TrueScore(_OfAnalysis):
    @extend_schema(responses=TrueScoreSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Accuracy on the original and the corrected labels, and the random audit’s estimate of the true one."""
        return Response(TrueScoreSerializer(true_score(self.subject)).data)


class MislabelSelection(_OfAnalysis):
    rules = {"POST": Can.EDIT}

    @extend_schema(request=MislabelReviewSerializer, responses={201: SelectionSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Choose the candidates and a random audit, to make a queue of the kind `verdict` from."""
        selection = select_candidates(self.user, self.subject, **self.body(MislabelReviewSerializer))
        return Response(SelectionSerializer(selection).data, status=201)


class Evidence(_OfAnalysis):
    rules = {"GET": Can.VIEW, "PUT": Can.EDIT}

    @extend_schema(responses=EvidenceSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The other model runs that are evidence for suspect labels, and those that could be."""
        return Response(self._state(self.subject.job_id))

    @extend_schema(request=EvidenceSerializer, responses={202: EvidenceSerializer})
    def put(self, request: Request, pk: int) -> Response:
        """Choose the runs that are evidence, and rank the labels again. No run changes a label or counts as a vote."""
        job = choose_evidence(self.user, self.subject, self.body(EvidenceSerializer)["runs"])
        return Response(self._state(job.pk), status=202)

    def _state(self, job: int | None) -> dict[str, object]:
        possible = list(possible_evidence(self.subject).values_list("pk", flat=True))
        return {"runs": [run.pk for run in evidence_runs(self.subject)], "possible": possible, "job": job}


class SecondOpinion(_OfAnalysis):
    rules = {"POST": Can.EDIT}

    @extend_schema(request=SecondOpinionSerializer, responses={202: SecondOpinionSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Have the site’s chat endpoint label the top candidates. It changes no label."""
        job = ask_second_opinion(self.user, self.subject, **self.body(SecondOpinionSerializer))
        return Response({"job": job.pk}, status=202)


urlpatterns = [
    path("analyses/<int:pk>/mislabels/", Mislabels.as_view(), name="mislabels"),
    path("analyses/<int:pk>/mislabels/noise/", LabelNoise.as_view(), name="label-noise"),
    path("analyses/<int:pk>/mislabels/selections/", MislabelSelection.as_view(), name="mislabel-selections"),
    path("analyses/<int:pk>/mislabels/evidence/", Evidence.as_view(), name="mislabel-evidence"),
    path("analyses/<int:pk>/mislabels/second-opinion/", SecondOpinion.as_view(), name="second-opinion"),
    path("analyses/<int:pk>/true-score/", TrueScore.as_view(), name="true-score"),
]
