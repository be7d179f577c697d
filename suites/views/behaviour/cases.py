"""A case as the preview and the results both show it: its texts with the telling words marked, and the answers."""

from collections.abc import Sequence
from typing import Any

from seal_runner.judge import SKIP, Outcome
from suites.methods.generation import MadeCase
from suites.methods.highlights import changed_words, filled_words, shortened


def shown_case(kind: str, case: MadeCase, outcomes: Sequence[Outcome | None] = ()) -> dict[str, Any]:
    """For `suites/behaviour/case_list.html`. There is one outcome for each model."""
    inputs, lines = case.inputs, []
    for at, parts in enumerate(inputs):
        if kind == "mft" and not case.changed_from:
            marked = [filled_words(text, case.words.values()) for text in parts]
        else:
            compared = [case.changed_from] if case.changed_from else inputs[:1] if at else inputs[1:2]
            others = [other for other in compared if len(other) == len(parts)]
            marked = [shortened(changed_words(text, (o[i] for o in others))) for i, text in enumerate(parts)]
        answers = [_answer(outcome, at, is_judged=at > 0 or kind == "mft") for outcome in outcomes]
        lines.append({"parts": marked, "is_changed": at > 0 and kind != "mft", "answers": answers})
    uncounted = bool(outcomes) and all(outcome and outcome.status == SKIP for outcome in outcomes)
    return {
        "lines": lines,
        "expect": case.expect if kind == "mft" else (),
        "trains_as": case.expect[:1] if kind == "inv" else (),
        "group": case.group,
        "is_uncounted": uncounted,
    }


def _answer(outcome: Outcome | None, at: int, is_judged: bool) -> dict[str, Any] | None:
    # A build that CI pushed may carry outcomes without the answers.
    if outcome is None or at >= len(outcome.answers):
        return None
    label, probability = outcome.answers[at]
    tone = "bad" if at in outcome.failed_at else "good" if is_judged and outcome.status != SKIP else ""
    return {"label": label, "probability": probability, "tone": tone}
