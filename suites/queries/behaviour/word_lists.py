from collections.abc import Collection
from typing import Any

from seal_platform.projects.models import Project
from suites.methods.built_in_words import built_in_lists, with_built_ins
from suites.methods.word_lists import WordList, read_list, write_list


def _own_lists(project: Project) -> dict[str, WordList]:
    return {row.name: read_list(row.name, row.text, row.about) for row in project.word_lists.all()}


def lists_of(project: Project) -> dict[str, WordList]:
    """Every list that the project's templates can name."""
    return with_built_ins(_own_lists(project))


def catalogue(project: Project) -> list[dict[str, Any]]:
    """The project's own lists, then the built-in ones."""
    own = _own_lists(project)
    built_in = [words for name, words in built_in_lists().items() if name not in own]
    return [describe(words, own) for words in (*own.values(), *built_in)]


def describe(words: WordList, own: Collection[str] = ()) -> dict[str, Any]:
    return {
        "name": words.name,
        "about": words.about,
        "origin": "built in" if words.name not in own else "edited" if words.name in built_in_lists() else "project",
        "count": len(words.entries),
        "sample": words.words[:8],
        "linked_forms": words.linked_forms,
        "text": write_list(words.entries, words.forms),
    }
