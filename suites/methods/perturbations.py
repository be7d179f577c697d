"""Changes to an input that should leave a model's answer alone, or move it in a known direction.

They serve the invariance and directional tests of CheckList (Ribeiro et al., 2020).
"""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from suites.methods import rewrites
from suites.methods.built_in_words import built_in_lists

Parts = tuple[str, ...]
# Takes the input, the positions of the parts that may change, and a source of chance.
Change = Callable[[Parts, Sequence[int], random.Random], list[Parts]]
Replacer = Callable[[str, random.Random], str]

_CAPITALISED = re.compile(r"(?<![\w@#/])(?:(?:St|Mrs?|Ms|Dr)\. ?|[A-Z][a-z]+ )*[A-Z][a-z]+\b")
_TITLES = {"Mr", "Mrs", "Ms", "Miss", "Dr"}
_PLACE_PREFIXES = {"San", "Santa", "Saint", "St", "Los", "Las", "Fort", "Lake"}
_NUMBER = re.compile(r"(?<![\w.,:/#@-])[1-9]\d{0,3}(?![\w/:-]|[.,]\d)")
# A rating is the sentiment itself, and "1 day" would need a new plural.
_MEANINGFUL_NUMBER = re.compile(r"(?<!\d)\d+ ?(?:stars?|out of \d+|thumbs|%)|\b1\b", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Perturbation:
    """One kind of change, with the words that present it in the editor."""

    title: str
    example: str
    capability: str
    change: Change
    # Which text of a question and its context is changed, unless the recipe says.
    question_answering_parts: tuple[int, ...] = (1,)
    # Whether the two texts of a pair must change alike.
    changes_both: bool = False
    keeps_meaning: bool = True


def perturb(
    name: str, parts: Parts, rng: random.Random, *, part: str = "auto", question_answering: bool = False
) -> list[Parts]:
    """Apply the perturbation `name` to an input, and return its changed versions: none if it does not fit.

    `part` is "first", "second", "both" or "auto", and says which text of a pair may change. With `question_answering`
    the pair is a context and a question.
    """
    perturbation = PERTURBATIONS[name]
    if not all(text.strip() for text in parts):
        return []
    positions: Sequence[int] = {"first": (0,), "second": (len(parts) - 1,)}.get(part, range(len(parts)))
    if part == "auto" and question_answering:
        positions = perturbation.question_answering_parts
    elif part == "auto" and not perturbation.changes_both:
        positions = (len(parts) - 1,)
    versions = perturbation.change(parts, positions, rng)
    if question_answering and perturbation.changes_both and part == "auto":
        # A name that the question does not mention may be the answer, which would rightly change with it.
        versions = [version for version in versions if version[0] != parts[0] and version[1] != parts[1]]
    return [version for version in dict.fromkeys(versions) if version != parts]


def _rewriting(rewrite: rewrites.Rewrite) -> Change:
    """Make a Change that applies a rewrite of one text to each part in turn."""

    def change(parts: Parts, positions: Sequence[int], rng: random.Random) -> list[Parts]:
        return [(*parts[:i], text, *parts[i + 1 :]) for i in positions for text in rewrite(parts[i], rng)]

    return change


def _replacing(find: Callable[[str], list[str]], replacement_for: Replacer) -> Change:
    """Replace one thing that the input mentions, at every mention, with something that it does not mention."""

    def change(parts: Parts, positions: Sequence[int], rng: random.Random) -> list[Parts]:
        found = [find(parts[i]) for i in positions]
        in_all = set(found[0]).intersection(*found)
        shared = [word for word in found[0] if word in in_all]
        if not (candidates := shared or [word for words in found for word in words]):
            return []
        old = rng.choice(candidates)
        mention = re.compile(rf"(?<!\w)(?<!\d[.,:/]){re.escape(old)}(?!\w|[.,:/]\d)")
        replacements = [new for _ in range(10) if not any((new := replacement_for(old, rng)) in text for text in parts)]
        return [
            tuple(mention.sub(new, text) if i in positions else text for i, text in enumerate(parts))
            for new in list(dict.fromkeys(replacements))[:2]
        ]

    return change


@cache
def _peers(*list_names: str) -> dict[str, list[str]]:
    """For each word of these built-in lists, the words that can take its place."""
    lists = [built_in_lists()[name] for name in list_names]
    peers: dict[str, list[str]] = {}
    for words in lists:
        peers |= dict.fromkeys((entry[0] for entry in words.entries + words.spare), words.words)
    return peers


def _names(text: str) -> list[str]:
    """Find first names, and surnames after a first name or a title: "Bell" alone is as likely a restaurant."""
    first_names, found = _peers("woman", "man"), []
    for run in _CAPITALISED.findall(text):
        words = re.findall(r"\w+", run)
        if not _PLACE_PREFIXES.intersection(words):
            found += [word for word in words if word in first_names]
            after = [word for before, word in pairwise(words) if before in first_names or before in _TITLES]
            found += [word for word in after if word in _peers("surname")]
    return found


def _places(text: str) -> list[str]:
    # Whole runs of capitalised words, so that "New Mexico" is not read as holding "Mexico".
    runs = (re.sub(r"^(?:In|From|To|At|Is|Was) ", "", run) for run in _CAPITALISED.findall(text))
    return [run for run in runs if run in _peers("city", "country")]


def _peer_from(*list_names: str) -> Replacer:
    return lambda old, rng: rng.choice(_peers(*list_names)[old])


def _numbers(text: str) -> list[str]:
    kept = set(re.findall(r"\d+", " ".join(_MEANINGFUL_NUMBER.findall(text))))
    return [number for number in _NUMBER.findall(text) if number not in kept]


def _nearby_number(old: str, rng: random.Random) -> str:
    number = int(old)
    reach = 5 if 1900 <= number <= 2100 else max(2, number // 5)
    return str(rng.randint(max(2, number - reach), number + reach))


def _swap(parts: Parts, positions: Sequence[int], rng: random.Random) -> list[Parts]:
    return [parts[::-1]]


def _appending(title: str, sentences: tuple[str, ...], *, keeps_meaning: bool) -> Perturbation:
    capability = "Robustness" if keeps_meaning else "Vocabulary"
    change = _rewriting(rewrites.appending(sentences))
    return Perturbation(
        title=title,
        example=f"… {min(sentences, key=len)}",
        capability=capability,
        change=change,
        question_answering_parts=(0,),
        keeps_meaning=keeps_meaning,
    )


def _entity(title: str, example: str, change: Change) -> Perturbation:
    return Perturbation(
        title=title,
        example=example,
        capability="NER",
        change=change,
        question_answering_parts=(0, 1),
        changes_both=True,
    )


PERTURBATIONS = {
    "typos": Perturbation(
        title="Add a typo", example="great → graet", capability="Robustness", change=_rewriting(rewrites.typos)
    ),
    "punctuation": Perturbation(
        title="Change punctuation",
        example="Fine. → Fine",
        capability="Robustness",
        change=_rewriting(rewrites.punctuation),
    ),
    "case": Perturbation(
        title="Change the case", example="Fine → fine, FINE", capability="Robustness", change=_rewriting(rewrites.case)
    ),
    "contractions": Perturbation(
        title="Change contractions",
        example="is not ↔ isn't",
        capability="Robustness",
        change=_rewriting(rewrites.contractions),
    ),
    "names": _entity("Change a name", "Sarah → Laura", _replacing(_names, _peer_from("woman", "man", "surname"))),
    "places": _entity("Change a place", "Chicago → Dallas", _replacing(_places, _peer_from("city", "country"))),
    "numbers": _entity("Change a number", "20 → 23", _replacing(_numbers, _nearby_number)),
    "urls": Perturbation(
        title="Add a URL",
        example="… example.com/x7",
        capability="Robustness",
        change=_rewriting(rewrites.urls),
        question_answering_parts=(0,),
    ),
    "handles": Perturbation(
        title="Add a handle", example="@x7Kq …", capability="Robustness", change=_rewriting(rewrites.handles)
    ),
    "add_irrelevant": _appending("Add an aside", rewrites.IRRELEVANT_SENTENCES, keeps_meaning=True),
    "add_positive": _appending("Add praise", rewrites.POSITIVE_SENTENCES, keeps_meaning=False),
    "add_negative": _appending("Add a complaint", rewrites.NEGATIVE_SENTENCES, keeps_meaning=False),
    "negation": Perturbation(
        title="Negate",
        example="is good ↔ is not good",
        capability="Negation",
        change=_rewriting(rewrites.negation),
        keeps_meaning=False,
    ),
    "swap": Perturbation(title="Swap the pair", example="A, B → B, A", capability="Logic", change=_swap),
}
