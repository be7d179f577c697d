"""Keeping a prompt as a version, and trying one on a few texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction
from django.db.models import Max

from analysis.chosen_model import ChosenModel
from analysis.models.prompts import Prompt
from seal_platform.errors import BadInput
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.models import Job, Lane, State
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import Project, User
from seal_runner.suite import Input


@dataclass(frozen=True, kw_only=True)
class PromptPreviewParams(JobParams):
    kind = "prompt_preview"
    lane = Lane.SHORT

    model: ChosenModel
    # Each a text, or a list of two.
    inputs: list[Any]


@transaction.atomic
def keep_prompt(user: User, project: Project, chosen: ChosenModel) -> ChosenModel:
    """The same model, with its prompt made a version. The same text is always the same version."""
    require(user, project, Can.EDIT)
    if not chosen.prompt or chosen.prompt_version:
        return chosen
    Project.objects.select_for_update().get(pk=project.pk)
    prompt = project.prompts.filter(text=chosen.prompt).first()
    if prompt is None:
        number = (project.prompts.aggregate(last=Max("number"))["last"] or 0) + 1
        prompt = Prompt.objects.create(project=project, number=number, text=chosen.prompt, created_by=user)
        record(project, user, "prompt.saved", f"wrote prompt {number}", prompt=number)
    return replace(chosen, prompt_version=prompt.number)


@transaction.atomic
def start_preview(user: User, project: Project, chosen: ChosenModel, inputs: Sequence[Input]) -> Job:
    """Have an endpoint answer a few texts. The prompt does not become a version."""
    require(user, project, Can.EDIT)
    if not chosen.is_remote:
        raise BadInput("A preview is for a model at an endpoint.")
    params = PromptPreviewParams(model=replace(chosen, answers_after=0), inputs=list(inputs))
    # Each pause in typing outdates the last request, which is then not paid for if it has not begun.
    project.jobs.filter(kind=params.kind, created_by=user).exclude(state=State.RUNNING).delete()
    return enqueue(params, project, user, f"Trying {chosen}")
