"""Pairs of labels that the model and the team mix up, and the figures that merging each would give."""

from collections import Counter
from dataclasses import dataclass

from analysis.models.analyses import Analysis
from analysis.queries.runs import decision_rule, own_scores
from seal_analysis.merging import MergeTrial
from seal_platform.corpus.events import AgreementIfMerged, team_answers
from seal_platform.corpus.queries.relabelling import relabelled_pairs
from seal_platform.corpus.queries.tables import load_scored_labels
from seal_platform.errors import Conflict
from seal_platform.projects.models import Label, Project
from seal_platform.projects.queries.splits import split_parts, stand_ins, standing_splits

MOST_PAIRS = 6

Pair = frozenset[str]


@dataclass(frozen=True, kw_only=True)
class MergeCandidate:
    """`label` is the one with fewer rows."""

    label: Label
    into: Label
    model_errors: int
    differing_answers: int
    relabelled: int
    accuracy_if_merged: float | None
    agreement: AgreementIfMerged | None

    @property
    def by_team(self) -> bool:
        return bool(self.differing_answers or self.relabelled)


@dataclass(frozen=True, kw_only=True)
class MergeCandidates:
    pairs: list[MergeCandidate]
    # On today's gold labels, since a merge analyses again.
    accuracy: float | None
    # Whether people have answered the same items, or reviewed labels.
    has_team_evidence: bool

    @property
    def by_team(self) -> bool:
        return any(pair.by_team for pair in self.pairs)


def has_labels_to_spare(project: Project) -> bool:
    """Merging the only two labels would leave nothing to tell apart."""
    return project.labels.filter(retired=False).count() > 2


def merge_candidates(analysis: Analysis) -> MergeCandidates:
    """Those that both mix up come first, by the product of the two counts. The model's own fill the list."""
    if not analysis.ready:
        raise Conflict("This analysis has not finished. Wait for its job, or start it from the Errors tab.")
    project, trial = analysis.project, _trial(analysis)
    # The model takes a split label's parts for it only because it is older than they are.
    splits = standing_splits(project)
    labels = {label.name: label for label in project.labels.exclude(retired=True, pk__in=splits.values("label"))}
    mistakes = _mistakes(analysis, labels) if has_labels_to_spare(project) else Counter()
    team, relabelled = team_answers.ask(project), relabelled_pairs(project)
    for part, whole in stand_ins(project, set(analysis.run.mapping.values())).items():
        del mistakes[frozenset((part, whole))]
    # Moving rows to the parts is what a split asks of people, so it is no sign that they mix the labels up.
    for whole_and_part in split_parts(project):
        del relabelled[frozenset(whole_and_part)]
    rows = {score["label"]: score["rows"] for score in analysis.scores["labels"]}

    def weight(pair: Pair) -> tuple[int, int]:
        return mistakes[pair] * (team.differing[pair] + relabelled[pair]), mistakes[pair]

    def candidate(pair: Pair) -> MergeCandidate:
        both = (labels[name] for name in pair)
        into, label = sorted(both, key=lambda each: (each.retired, -rows[each.name], each.position, each.pk))
        return MergeCandidate(
            label=label,
            into=into,
            model_errors=mistakes[pair],
            differing_answers=team.differing[pair],
            relabelled=relabelled[pair],
            accuracy_if_merged=trial.accuracy_if_merged(label.name, into.name),
            agreement=team.agreement_if_merged(label.name, into.name),
        )

    return MergeCandidates(
        pairs=[candidate(pair) for pair in sorted(mistakes, key=weight, reverse=True)[:MOST_PAIRS]],
        accuracy=trial.outcomes.accuracy(),
        has_team_evidence=bool(team.queues or relabelled),
    )


def _mistakes(analysis: Analysis, labels: dict[str, Label]) -> Counter[Pair]:
    """Both directions together. Until it is made again, an analysis may name labels that are gone."""
    mistakes: Counter[Pair] = Counter()
    for cell in analysis.scores["confusions"]:
        pair = frozenset((cell["expected"], cell["got"]))
        if len(pair) == 2 and all(name in labels for name in pair) and not all(labels[name].retired for name in pair):
            mistakes[pair] += cell["rows"]
    return mistakes


def _trial(analysis: Analysis) -> MergeTrial:
    run = analysis.run
    return MergeTrial(
        own_scores(run),
        decision_rule(run),
        load_scored_labels(run.version),
        analysis.project.mode,
        model_labels=run.model_labels,
        mapping=run.mapping,
        strays=run.stray_counts,
    )
