"""What a suite's chosen baseline model makes of its cases."""

from dataclasses import dataclass, field

from seal_runner import suite as runner
from seal_runner.baseline import Baseline
from suites.models.suites import Suite
from suites.queries.results import load_outcomes


@dataclass(frozen=True)
class BaselineModel:
    """With what the export's snippets need to run that same model, where it is on the hub."""

    baseline: Baseline | None = None
    hub_model: str = ""
    label_map: dict[str, str | None] = field(default_factory=dict)


def baseline_for(suite: Suite, draft: runner.Suite) -> BaselineModel:
    """Cases that the model has not seen are left out, and the gate then does not compare them."""
    if result := suite.baseline_result:
        outcomes = load_outcomes(result)
        statuses = {case.id: outcomes[case.id].status for case in draft.cases if case.id in outcomes}
        return BaselineModel(Baseline(str(result), statuses) if statuses else None, result.hub_model, result.label_map)
    return BaselineModel()
