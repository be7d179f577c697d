"""A project's prompts, and the task that its models are given."""

from analysis.chosen_model import ChosenModel, ModelTask
from analysis.models.prompts import Prompt
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.errors import BadInput
from seal_platform.projects.models import Mode, Project
from seal_runner.prompts import check_prompt, default_prompt, with_labels
from seal_runner.suite import CLASSIFICATION, PAIRS

MAX_PROMPT_CHARACTERS = 50_000


def described_labels(project: Project) -> dict[str, str]:
    """The labels that can be chosen, each with its description on one line, or ""."""
    described = project.labels.filter(retired=False).values_list("name", "description")
    return {name: " ".join(description.split()) for name, description in described}


def dataset_task(version: DatasetVersion) -> ModelTask:
    return ModelTask(
        labels=described_labels(version.project),
        multi_label=version.project.mode == Mode.MULTI,
        task=PAIRS if version.has_pairs else CLASSIFICATION,
        former=version.project.naming().former,
    )


def starting_prompt(task: ModelTask) -> str:
    text = default_prompt(task.labels, pairs=task.task == PAIRS, multi_label=task.multi_label)
    return with_labels(text, task.labels)


def unmentioned_labels(chosen: ChosenModel) -> list[str]:
    """Those that a prompt leaves out while it names others, as one does that was written before a label was added."""
    prompt = chosen.prompt.casefold()
    absent = [label for label, _ in chosen.labels if label.casefold() not in prompt]
    return absent if len(absent) < len(chosen.labels) else []


def numbered_prompt(project: Project, number: int) -> Prompt:
    if prompt := project.prompts.filter(number=number).first():
        return prompt
    raise BadInput(f"This project has no prompt {number}.")


def prompt_wanted(project: Project, task: ModelTask, text: str, number: int | None) -> tuple[str, int | None]:
    """The prompt as a version keeps it, and its number if it is a version already."""
    if number is not None and text:
        raise BadInput("Give either a prompt's text or the number of a version.")
    if number is not None:
        text = numbered_prompt(project, number).text
    # A browser sends each line break as two characters.
    text = with_labels((text or starting_prompt(task)).replace("\r\n", "\n"), task.labels).strip()
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise BadInput(f"A prompt can have {MAX_PROMPT_CHARACTERS:,} characters, and this one has {len(text):,}.")
    check_prompt(text, pairs=task.task == PAIRS)
    return text, project.prompts.filter(text=text).values_list("number", flat=True).first()
