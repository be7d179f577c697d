"""Loading a dataset from the Hugging Face hub: one of the gallery's set-ups, or any other by name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from django.db import transaction
from django.urls import reverse

from analysis.actions.model_access import check_model_allowed
from seal_analysis.gallery import GALLERY, SetUp
from seal_analysis.hub_datasets import HubSource
from seal_platform.errors import BadInput, MissingExtra, NotAllowed
from seal_platform.extras import has_extra
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.models import Job
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.models import Mode, Project, User
from seal_runner.adapters.hub import is_folder

MOST_ROWS = 200_000


@dataclass(frozen=True, kw_only=True)
class HubDatasetParams(JobParams):
    kind = "analysis.load_hub_dataset"

    name: str
    source: HubSource
    model: str = ""
    label_names: tuple[str, ...] = ()


@transaction.atomic
def load_set_up(user: User, project: Project, key: str, model: str = "", rows: int | None = None) -> Job:
    """Into this project if the labels suit it, else into a new one. `model` is a short name; by default the first."""
    require(user, project, Can.EDIT)
    if key not in GALLERY:
        raise BadInput(f"The gallery has no “{key}”. Choose from: {', '.join(GALLERY)}.")
    set_up = GALLERY[key]
    models = {short.lower(): name for short, name in set_up.models.items()}
    if model and model.lower() not in models:
        raise BadInput(f"{set_up.title} has no model “{model}”. Choose from: {', '.join(set_up.models)}.")
    if not suits(set_up, project, project.label_names()):
        project = create_project(user, set_up.title)
    source = replace(set_up.source, rows=rows) if rows else set_up.source
    name = models[model.lower()] if model else next(iter(models.values()))
    return load_dataset(user, project, source, name, title=set_up.title, label_names=set_up.label_names)


def missing_hub_extra() -> MissingExtra | None:
    return None if has_extra("hub") else MissingExtra("hub", "Loading a Hugging Face dataset")


def suits(set_up: SetUp, project: Project, project_labels: Sequence[str]) -> bool:
    if not project_labels:
        return project.mode == Mode.SINGLE and not project.items.exists()
    return set(project_labels) == set(set_up.label_names) and project.mode == Mode.SINGLE


@transaction.atomic
def load_dataset(
    user: User, project: Project, source: HubSource, model: str = "", title: str = "", label_names: Sequence[str] = ()
) -> Job:
    """Import a sample, then run `model` or the linear model. `label_names` names the data's and the model's ids."""
    require(user, project, Can.EDIT)
    if refusal := missing_hub_extra():
        raise refusal
    name = source.name.strip().removeprefix("https://huggingface.co/datasets/").rstrip("/")
    if is_folder(name):
        if not user.is_admin or user.confined_to_project is not None:
            raise NotAllowed(
                f"“{name}” is not a hub name like “owner/dataset”. Only an administrator may load a folder."
            )
        if not name or not Path(name).is_dir():
            raise BadInput(f"“{name}” is neither a hub name, such as “stanfordnlp/imdb”, nor a folder.")
    elif "/" not in name or "@" in name:
        # A bare name such as “csv” would make the loader read this machine's working folder.
        raise BadInput("Give the dataset's full name, such as “stanfordnlp/imdb”.")
    if not 1 <= source.rows <= MOST_ROWS:
        raise BadInput(f"Ask for between 1 and {MOST_ROWS:,} rows.")
    if model:
        check_model_allowed(user, model)
    title = title or " ".join(filter(None, (name.rsplit("/", 1)[-1], source.config)))
    record(project, user, "dataset.requested", f"asked for the Hugging Face dataset {name}")
    params = HubDatasetParams(
        name=title,
        source=replace(source, name=name),
        model=model,
        label_names=tuple(label_names),
        back_url=reverse("analysis:gallery", args=[project.pk]),
    )
    return enqueue(params, project, user, f"Loading {title}")
