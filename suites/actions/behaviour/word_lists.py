from django.db import transaction

from seal_platform.errors import BadInput, NotFound
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import Project, User
from suites.methods.word_lists import read_list
from suites.models.behaviour import ProjectWordList

MAX_NAME = 60


@transaction.atomic
def save_word_list(user: User, project: Project, name: str, text: str, about: str = "") -> ProjectWordList:
    """Make or replace a list. A test takes up the new words when it is next saved."""
    require(user, project, Can.EDIT)
    if len(name) > MAX_NAME:
        raise BadInput(f"A word list's name can have {MAX_NAME} characters at most.")
    if not read_list(name, text).entries:
        raise BadInput("A word list needs at least one word.")
    stored, _ = project.word_lists.update_or_create(name=name, defaults={"text": text, "about": about})
    record(project, user, "word_list.saved", f"saved the word list {name}")
    return stored


@transaction.atomic
def delete_word_list(user: User, project: Project, name: str) -> None:
    """A built-in list of that name comes back. Tests keep the cases that they have."""
    require(user, project, Can.EDIT)
    if not project.word_lists.filter(name=name).delete()[0]:
        raise NotFound(f"This project has no word list of its own called “{name}”.")
    record(project, user, "word_list.deleted", f"deleted the word list {name}")
