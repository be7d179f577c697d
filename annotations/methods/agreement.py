"""The whole agreement report: the figures, and what they mean in words."""

from collections.abc import Hashable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from annotations.methods.alpha import Alpha, Level
from annotations.methods.answers import AnswerTable
from annotations.methods.kappa import cohen_kappas, confused_labels, fleiss_kappa, raw_agreement
from annotations.methods.label_alpha import alpha_per_label
from annotations.methods.verdicts import ASIDE_MARKS

HEAT_MAP_PEOPLE = 20
# With this share of all answers the same, a low alpha says more about the items than about the people.
LOPSIDED = 0.8

# Krippendorff relies on data from 0.8 and draws tentative conclusions from 0.667.
READINGS = (
    (0.8, "strong", "People apply the labels the same way, so you can turn these answers into gold labels."),
    (0.667, "fair", "People mostly agree; settle the items where they differ before you rely on the labels."),
    (0.4, "weak", "People often differ; discuss the worst items and describe the labels that get confused."),
    (0.0, "poor", "People read these items differently; sharpen the guidelines, or accept several labels per item."),
    (-np.inf, "poor", "People disagree more than chance would; check that nobody has misread the labels."),
)


@dataclass(frozen=True, kw_only=True)
class Headline:
    """Alpha, with a sentence on what it means. `grade` is strong, fair, weak, poor, lopsided or undefined."""

    level: Level
    alpha: float | None
    alpha_interval: tuple[float, float] | None
    raw_agreement: float | None
    # How often two answers drawn at random are the same.
    chance_agreement: float | None
    grade: str
    meaning: str
    items: int
    answers: int


@dataclass(frozen=True, kw_only=True)
class PersonAgreement:
    """How well one person agrees with the others."""

    person: Any
    answers: int
    alpha: float | None
    labels_per_answer: float


@dataclass(frozen=True, kw_only=True)
class PairAgreement:
    """Cohen's kappa between two people, over the items that both answered."""

    first: Any
    second: Any
    kappa: float | None
    items: int


@dataclass(frozen=True, kw_only=True)
class AgreementReport:
    """Every figure of agreement for one table. The `coarse` ones are over groups of labels, if there are any."""

    headline: Headline
    alphas: dict[str, float | None]
    fleiss_kappa: float | None
    fleiss_note: str
    per_label: dict[str, float | None]
    label_counts: dict[str, int]
    per_person: list[PersonAgreement]
    pairs: list[PairAgreement]
    per_group: dict[str, Headline]
    confused: list[tuple[str, str, int]]
    coarse: Headline | None
    coarse_per_label: dict[str, float | None]

    def as_json(self) -> dict[str, Any]:
        """Return the report as plain JSON, with the headline's figures at the top level."""
        details = asdict(self)
        return details.pop("headline") | details

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "AgreementReport":
        """Rebuild a report from what `dataclasses.asdict` made of it."""
        nested: dict[str, Any] = {
            "headline": Headline(**fields["headline"]),
            "per_person": [PersonAgreement(**each) for each in fields["per_person"]],
            "pairs": [PairAgreement(**each) for each in fields["pairs"]],
            "per_group": {name: Headline(**each) for name, each in fields["per_group"].items()},
            "coarse": fields["coarse"] and Headline(**fields["coarse"]),
        }
        return cls(**fields | nested)


def fitting_levels(table: AnswerTable, ordered: bool) -> list[Level]:
    """List the distances for alpha that suit these answers, the best first. `ordered` says that labels form a scale."""
    if table.has_sets:
        return ["masi", "jaccard", "nominal"]
    on_the_scale = all(table.values) and set(ASIDE_MARKS.values()).isdisjoint(table.labels)
    return ["ordinal", "nominal"] if ordered and on_the_scale else ["nominal"]


def headline(table: AnswerTable, level: Level, *, interval: bool = True) -> Headline:
    """Compute alpha at `level`, and grade it. The bootstrap `interval` takes most of the time."""
    return _headline(Alpha(table.comparable(), level), interval)


def report(
    table: AnswerTable,
    levels: list[Level],
    *,
    teams: Mapping[Hashable, str] | None = None,
    label_groups: Mapping[str, str] | None = None,
) -> AgreementReport:
    """Compute every figure of agreement, with the headline at `levels[0]`.

    `teams` gives the group of people that answered each item, and `label_groups` the coarser label of each label.
    """
    compared = table.comparable()
    alpha = Alpha(compared, levels[0])
    overall = _headline(alpha, interval=True)
    fleiss = fleiss_kappa(compared)
    fleiss_note = ""
    if fleiss is None:
        fleiss_note = overall.meaning if overall.alpha is None else "It needs the same number of answers on every item."
    coarse = compared.coarsened(label_groups) if label_groups else None
    team_of = np.array([teams.get(item, "") for item in compared.items] if teams else [], dtype=str)
    return AgreementReport(
        headline=overall,
        alphas={levels[0]: overall.alpha} | {level: Alpha(compared, level).value for level in levels[1:]},
        fleiss_kappa=fleiss,
        fleiss_note=fleiss_note,
        per_label=alpha_per_label(compared),
        label_counts=dict(zip(table.labels, table.votes.sum(axis=0).astype(int).tolist(), strict=True)),
        per_person=_per_person(table, alpha),
        pairs=_pairs(compared),
        per_group={
            team: headline(compared.where(team_of[compared.item] == team), levels[0])
            for team in dict.fromkeys((teams or {}).values())
        },
        confused=confused_labels(compared),
        coarse=None if coarse is None else headline(coarse, fitting_levels(coarse, ordered=False)[0]),
        coarse_per_label={} if coarse is None else alpha_per_label(coarse),
    )


def _headline(alpha: Alpha, interval: bool) -> Headline:
    table, value = alpha.table, alpha.value
    raw = raw_agreement(table)
    shares = alpha.value_totals / max(1, len(table))
    chance = None if raw is None else float(shares @ shares)
    if raw is None:
        grade, meaning = "undefined", "No item has answers from two people yet, so there is nothing to compare."
    elif value is None:
        grade = "undefined"
        meaning = "Everyone gave one and the same answer to every item, so agreement cannot be told from chance."
    else:
        grade, meaning = next((grade, meaning) for floor, grade, meaning in READINGS if round(value, 9) >= floor)
        if raw >= 0.75 and value < 0.667 and shares.max() >= LOPSIDED:
            usual = ", ".join(sorted(table.values[shares.argmax()])) or "none of these"
            grade = "lopsided"
            meaning = (
                f"People agree {raw:.0%} of the time, but {shares.max():.0%} of the answers are “{usual}”, so guessing "
                f"would agree {chance:.0%} of the time. Alpha counts only what is beyond that, and so rests on the "
                "few other answers. Look at those, and add items of the rarer labels before you trust it."
            )
    return Headline(
        level=alpha.level,
        alpha=value,
        alpha_interval=alpha.interval() if interval else None,
        raw_agreement=raw,
        chance_agreement=chance,
        grade=grade,
        meaning=meaning,
        items=len(table.items),
        answers=len(table),
    )


def _per_person(table: AnswerTable, alpha: Alpha) -> list[PersonAgreement]:
    answers = np.bincount(table.person, minlength=len(table.people))
    ticks = np.bincount(table.person, np.diff(table.membership.indptr)[table.value], minlength=len(table.people))
    return [
        PersonAgreement(person=person, answers=int(count), alpha=agreement, labels_per_answer=float(ticked / count))
        for person, count, agreement, ticked in zip(table.people, answers, alpha.per_person(), ticks, strict=True)
        if count
    ]


def _pairs(table: AnswerTable) -> list[PairAgreement]:
    """Among the people who answered most, every pair that shares an item."""
    people = sorted(np.argsort(-np.bincount(table.person), kind="stable")[:HEAT_MAP_PEOPLE].tolist())
    kappas, shared = cohen_kappas(table, people)
    return [
        PairAgreement(
            first=table.people[people[one]],
            second=table.people[people[other]],
            kappa=None if np.isnan(kappas[one, other]) else float(kappas[one, other]),
            items=int(shared[one, other]),
        )
        for one, other in zip(*np.nonzero(np.triu(shared)), strict=True)
    ]
