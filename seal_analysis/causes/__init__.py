"""Why a model is weak on a group of rows. `Explainer` asks each of the other modules about its own cause."""

from seal_analysis.causes.cause import Cause, CauseKind
from seal_analysis.causes.explainer import Explainer
from seal_analysis.causes.training import Training, nearest_training_rows

__all__ = ["Cause", "CauseKind", "Explainer", "Training", "nearest_training_rows"]
