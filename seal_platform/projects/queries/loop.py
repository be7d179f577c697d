"""The loop as a project's home page draws it. Each app reports its own step."""

from dataclasses import dataclass

from django.conf import settings
from django.utils.module_loading import import_string

from seal_platform.projects.models import Project


@dataclass(frozen=True)
class Step:
    # What has been reached, such as "93.4%" and "accuracy, 3 weak slices". `figure` is blank before anything has.
    figure: str
    caption: str
    # What to do here next, such as "Review 40 candidates". Blank when the step needs nothing.
    action: str = ""
    action_url: str = ""


def loop_steps(project: Project) -> list[Step]:
    return [import_string(step)(project) for step in settings.SEAL_LOOP_STEPS]
