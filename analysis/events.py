"""What analyses tell the apps above them."""

from analysis.models.runs import ModelRun
from seal_platform.events import AppEvent

# A finished run has another label mapping or other thresholds, so the same scores give other answers.
answers_changed: AppEvent[[ModelRun]] = AppEvent()
