"""What a suite is: tests, their cases, and the rule that turns failures into a red build."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Union

from seal_runner.errors import RunError
from seal_runner.metrics import METRICS

Input = Union[str, tuple[str, str]]

CLASSIFICATION, PAIRS, QUESTION_ANSWERING = TASKS = ("classification", "pairs", "question_answering")
KINDS = ("mft", "inv", "dir")
MORE_FAILURES, ANY_NEW, MARGIN, SIGNIFICANT = ONE_BUILD_RULES = ("more-failures", "any-new", "margin", "significant")
NOISE, NO_RULE = "noise", "none"
RULES = (*ONE_BUILD_RULES, NOISE, NO_RULE)


@dataclass(frozen=True)
class Test:
    """A named group of cases that are judged in one way. ``chosen_by`` names the model whose answers chose them."""

    __test__ = False  # Keeps pytest from collecting this class.

    name: str
    kind: str = "mft"
    capability: str = ""
    max_failure_rate: float | None = None
    match: str = "any"
    tolerance: float = 0.1
    label: str = ""
    direction: str = ""
    description: str = ""
    chosen_by: str = ""


@dataclass(frozen=True)
class Case:
    """Inputs that pass or fail together. ``group`` names a fairness group; ``source`` says where the case came from."""

    id: str
    test: str
    inputs: tuple[Input, ...]
    expect: tuple[str, ...] = ()
    pinned: bool = False
    group: str = ""
    source: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Limit:
    """A floor on a metric, the most that it may drop from the baseline's, or both. With no ``test``, over them all."""

    metric: str
    label: str = ""
    test: str = ""
    min: float | None = None
    max_drop: float | None = None

    @property
    def title(self) -> str:
        label, test = f" of “{self.label}”" if self.label else "", f" in “{self.test}”" if self.test else ""
        return f"{METRICS[self.metric].title}{label}{test}"

    @property
    def bounds(self) -> str:
        floor = [] if self.min is None else [f"at least {METRICS[self.metric].show(self.min)}"]
        drop = [] if self.max_drop is None else [f"at most {self.max_drop * 100:g} points under the baseline"]
        return ", and ".join(floor + drop)

    def describe(self) -> str:
        return f"{self.title}: {self.bounds}"


@dataclass(frozen=True)
class Gate:
    """How a run is compared with the baseline. Pins, ceilings and the limits on ``metrics`` apply under every rule."""

    rule: str = MORE_FAILURES
    margin: float = 0.02
    alpha: float = 0.05
    metrics: tuple[Limit, ...] = ()

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Gate:
        """The reverse of ``dataclasses.asdict``."""
        return cls(**{**record, "metrics": tuple(Limit(**limit) for limit in record.get("metrics", ()))})

    def describe(self) -> str:
        """The rule in words, to follow "The build fails when"."""
        return {
            MORE_FAILURES: "a test has more failures than in the baseline",
            ANY_NEW: "any case fails that did not fail in the baseline",
            MARGIN: f"a test's failure rate rises by more than {self.margin * 100:g} percentage points",
            SIGNIFICANT: f"a test gets significantly worse (exact McNemar, Holm's correction, α = {self.alpha:g})",
            NOISE: f"it is worse than retraining explains (α = {self.alpha:g})",
            NO_RULE: "a limit that was set is broken, whatever the baseline did",
        }[self.rule]


@dataclass(frozen=True)
class Suite:
    """``origin`` holds the server's suite id and version number, for pulling and pushing.

    ``former_labels`` gives the label that each of its old names now stands for, so that older models still run.
    """

    name: str
    labels: tuple[str, ...]
    tests: tuple[Test, ...]
    cases: tuple[Case, ...]
    task: str = CLASSIFICATION
    gate: Gate = Gate()
    neutral_band: tuple[float, float] | None = None
    origin: dict[str, Any] = field(default_factory=dict)
    former_labels: dict[str, str] = field(default_factory=dict)

    @property
    def multi_label(self) -> bool:
        return any(test.match == "exact" for test in self.tests)

    def inputs(self) -> list[Input]:
        """Every distinct input, in order of first use."""
        return list(dict.fromkeys(one for case in self.cases for one in case.inputs))


def parse_input(raw: object, where: str) -> Input:
    if isinstance(raw, str):
        return raw
    if isinstance(raw, (list, tuple)) and len(raw) == 2 and isinstance(raw[0], str) and isinstance(raw[1], str):
        return (raw[0], raw[1])
    raise RunError(f"{where}: an input is a string or a list of two strings, not {quote(raw)}.")


def quote(value: object, limit: int = 100) -> str:
    """A value as short one-line JSON, for a message."""
    text = json.dumps(value, ensure_ascii=False, default=repr)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
