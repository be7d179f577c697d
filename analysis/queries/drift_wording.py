"""The three tests of drift in a tester's words, for the page and the command."""

from dataclasses import dataclass
from typing import Any

from seal_analysis.drift.detection import ALPHA
from seal_platform.web.tags import count, p_value, percent


@dataclass(frozen=True)
class VerdictLine:
    title: str
    verdict: str
    drifted: bool = False
    evidence: str = ""


def describe_tests(report: dict[str, Any]) -> list[VerdictLine]:
    """`report` is the `drift_report` of a finished check."""
    return [_labels(report["labels"]), _confidence(report["confidence"]), _topics(report)]


def _labels(mix: dict[str, Any] | None) -> VerdictLine:
    if mix is None:
        return VerdictLine("Predicted labels", "Not compared")
    gaps = f"{percent(mix['distance'], 0)}, where chance gives about {percent(mix['chance_distance'], 0)}"
    evidence = f"The mixes differ by {gaps} ({p_value(mix['p_value'])})"
    return VerdictLine("Predicted labels", "Another mix" if mix["drifted"] else _calm(mix), mix["drifted"], evidence)


def _confidence(shift: dict[str, Any] | None) -> VerdictLine:
    if shift is None:
        return VerdictLine("Confidence", "Not compared")
    means = f"{percent(shift['batch_mean'])} on average, against {percent(shift['reference_mean'])}"
    verdict = ("Less sure" if shift["less_sure"] > 0.5 else "More sure") if shift["drifted"] else _calm(shift)
    return VerdictLine("Confidence", verdict, shift["drifted"], f"{means} ({p_value(shift['p_value'])})")


def _topics(report: dict[str, Any]) -> VerdictLine:
    topics, chance = report["topics"], p_value(report["topics_p_value"])
    if not topics:
        return VerdictLine("Topics", "None new", evidence=f"No topic is clearly three times as common ({chance})")
    ours, theirs = (percent(sum(topic[side] for topic in topics)) for side in ("batch_share", "reference_share"))
    evidence = f"{ours} of the batch, against {theirs} of the reference ({chance})"
    return VerdictLine("Topics", count(len(topics), "new topic"), True, evidence)


def _calm(test: dict[str, Any]) -> str:
    return "Too small to matter" if test["p_value"] <= ALPHA else "Could be chance"
