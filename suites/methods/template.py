"""The template language: plain text with slots in braces. It looks words up and can evaluate nothing.

{name}             a word from the list "name"; the same word wherever it is repeated
{name1} {name2}    different words from that list
{adj.comparative}  a linked form of the word, by name or by number ({adj.2})
{a:job} {A:job}    with its article; {cap:job} with a capital
{is|was}           one of these
{{ and }}          a literal brace
"""

import re
from dataclasses import dataclass

from seal_platform.errors import BadInput

MODIFIERS = ("a", "A", "cap")
LIST_NAME = re.compile(r"[^\W\d_]\w*")
_MARKUP = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")
_MODIFIER = re.compile(r"\s*(\w+):")


class TemplateError(BadInput):
    """A mistake at `template[start:end]`. `missing` names a word list that would mend it by existing."""

    def __init__(self, problem: str, template: str, start: int, end: int, missing: str = "") -> None:
        before, after = template[max(0, start - 30) : start], template[end : end + 30]
        super().__init__(f"{problem} At character {start + 1}: {before}→{template[start:end]}←{after}")
        self.problem, self.template, self.start, self.end, self.missing = problem, template, start, end, missing


@dataclass(frozen=True)
class Slot:
    """One pair of braces, at `template[start:end]`. `choices` is set for a choice such as {is|was}."""

    name: str
    start: int
    end: int
    form: str = ""
    modifier: str = ""
    choices: tuple[str, ...] = ()

    @property
    def reference(self) -> str:
        """The slot as it is written without its modifier, such as "adj.comparative"."""
        return f"{self.name}.{self.form}" if self.form else self.name


def parse(template: str) -> list[str | Slot]:
    """Split a template into its literal text and its slots, or raise TemplateError at the first mistake."""
    pieces: list[str | Slot] = []
    position = 0
    for mark in _MARKUP.finditer(template):
        pieces.append(template[position : mark.start()])
        position = mark.end()
        if mark[1] is not None:
            pieces.append(_slot(template, mark))
        elif len(mark[0]) == 2:
            pieces.append(mark[0][0])
        elif mark[0] == "{":
            word = re.compile(r"[\w:.|]*").match(template, mark.end())
            problem = "This { is never closed. Add a }, or write {{ for a brace in the text."
            raise TemplateError(problem, template, mark.start(), word.end() if word else mark.end())
        else:
            problem = "This } closes nothing. Add a { before it, or write }} for a brace in the text."
            raise TemplateError(problem, template, *mark.span())
    pieces.append(template[position:])
    return [piece for piece in pieces if piece != ""]


def slots(template: str) -> list[Slot]:
    """List a template's slots, in order."""
    return [piece for piece in parse(template) if isinstance(piece, Slot)]


def escape(text: str) -> str:
    """Double the braces, to make the template that gives exactly this text."""
    return text.replace("{", "{{").replace("}", "}}")


def _slot(template: str, mark: re.Match[str]) -> Slot:
    def mistake(problem: str) -> TemplateError:
        return TemplateError(problem, template, *mark.span())

    body, modifier = mark[1], ""
    prefix = _MODIFIER.match(body)
    if prefix and prefix[1] in MODIFIERS:
        body, modifier = body[prefix.end() :], prefix[1]
    elif prefix and "|" not in body:
        raise mistake(f"“{prefix[1]}:” means nothing here. Use a: or A: for an article, or cap: for a capital.")
    if "|" in body:
        choices = tuple(dict.fromkeys(choice.strip() for choice in body.split("|")))
        if len(choices) < 2:
            raise mistake("A choice needs two different options, as in {is|was}.")
        return Slot("|".join(choices), *mark.span(), modifier=modifier, choices=choices)

    name, dot, form = body.strip().partition(".")
    if not name:
        raise mistake("This slot has no name. Put a word list in it, as in {name}.")
    if "[" in name:
        raise mistake("Write a linked form with a dot, counting from 1: {adj.2} is the second form of {adj}.")
    if not LIST_NAME.fullmatch(name):
        raise mistake("A list's name starts with a letter and has only letters, digits and _. A choice is {is|was}.")
    if dot and not re.fullmatch(r"[^\W_]\w*", form):
        raise mistake("After the dot comes one linked form, by name or number, as in {adj.comparative} or {adj.2}.")
    return Slot(name, *mark.span(), form=form, modifier=modifier)
