"""Says why a row was picked."""

from collections.abc import Sequence

import numpy as np

from seal_runner.decision import DEFAULT_THRESHOLD

AT_RANDOM = "Drawn at random, to measure the batch’s accuracy."
RARE_ROWS = 10
SURE = 0.8


def explain(
    *,
    labels: Sequence[str],
    multi_label: bool,
    given: np.ndarray | None,
    belief: np.ndarray,
    training_counts: np.ndarray | None,
    weak_slice: str | None,
    alike: int,
) -> str:
    """Return a sentence or two about one row.

    `given` is the model's answer as bool (c,) or None, `belief` the probability of each label, `training_counts` each
    label's training rows, and `alike` the number of other rows that this one stands for.
    """
    if given is None:
        label, doubt = int(belief.argmax()), "The model has no prediction for it"
    elif multi_label:
        label, doubt = _about_several(labels, given, belief)
    else:
        label, doubt = _about_one(labels, given, belief)
    sentences = [] if weak_slice is None else [f"Like the weak slice “{weak_slice}”."]
    sentences.append(f"{doubt}.")
    if training_counts is not None and training_counts[label] < min(RARE_ROWS, np.median(training_counts)):
        sentences.append(f"“{labels[label]}” has only {_rows(training_counts[label], 'training')}.")
    if alike:
        sentences.append(f"Stands for {_rows(alike, 'similar')}.")
    return " ".join(sentences)


def _about_one(labels: Sequence[str], given: np.ndarray, belief: np.ndarray) -> tuple[int, str]:
    """Return the label that the row probably has, and what is in doubt."""
    best, said = int(belief.argmax()), int(given.argmax())
    if not given.any() or len(labels) == 1:
        return best, "Chosen to spread the picks over the topics"
    if best != said and belief[best] >= DEFAULT_THRESHOLD:
        return best, f"The model says “{labels[said]}”, but it looks more like “{labels[best]}”"
    if belief[said] >= SURE:
        return best, f"Probably “{labels[said]}”, as the model says"
    rival = int(np.where(given, -1, belief).argmax())
    if belief[said] + belief[rival] < DEFAULT_THRESHOLD:
        return best, f"The model says “{labels[said]}”, but no label fits well"
    return best, f"Torn between “{labels[said]}” and “{labels[rival]}”"


def _about_several(labels: Sequence[str], given: np.ndarray, belief: np.ndarray) -> tuple[int, str]:
    """Return the label that is most in doubt, and how."""
    error = np.abs(belief - given)
    label = int(error.argmax())
    if error[label] <= 1 - SURE:
        return int(belief.argmax()), "The model is probably right"
    if error[label] <= DEFAULT_THRESHOLD:
        return label, f"Unclear whether “{labels[label]}” applies"
    if given[label]:
        return label, f"The model gives “{labels[label]}”, which does not seem to apply"
    return label, f"The model leaves out “{labels[label]}”, which seems to apply"


def _rows(count: int, kind: str) -> str:
    return f"{count:,} {kind} row{'' if count == 1 else 's'}"
