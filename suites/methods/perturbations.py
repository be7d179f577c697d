"""Changes to an input that should leave a model's answer alone, or move it in a known direction."""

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
_MEANINGFUL_NUMBER = re.compile(r"\d+ ?(?:stars?|out of \d+|thumbs|%)|\b1\b", re.IGNORECASE)


@dataclass(frozen=True)
class Perturbation:
    title: str
    example: str
    capability: str
    change: Change
    # Which text of a question and its context is changed, unless the recipe says.
    reading_parts: tuple[int, ...] = (1,)
    # Whether the two texts of a pair must change alike.
    alike: bool = False
    keeps_meaning: bool = True


def perturb(name: str, parts: Parts, rng: random.Random, part: str = "auto", reading: bool = False) -> list[Parts]:
    """The changed versions of an input; none if the perturbation does not fit. `reading`: a context and a question."""
    perturbation = PERTURBATIONS[name]
    if not all(text.strip() for text in parts):
        return []
    positions: Sequence[int] = {"first": (0,), "second": (len(parts) - 1,)}.get(part, range(len(parts)))
    if part == "auto" and reading:
        positions = perturbation.reading_parts
    elif part == "auto" and not perturbation.alike:
        positions = (len(parts) - 1,)
    versions = perturbation.change(parts, positions, rng)
    if reading and perturbation.alike and part == "auto":
        # A name that the question does not mention may be the answer, which would rightly change with it.
        versions = [version for version in versions if version[0] != parts[0] and version[1] != parts[1]]
    return [version for version in dict.fromkeys(versions) if version != parts]


def _rewriting(rewrite: rewrites.Rewrite) -> Change:
    def change(parts: Parts, positions: Sequence[int], rng: random.Random) -> list[Parts]:
        return [(*parts[:i], text, *parts[i + 1 :]) for i in positions for text in rewrite(parts[i], rng)]

    return change


def _replacing(find: Callable[[str], list[str]], other: Replacer) -> Change:
    """Replace one thing that the input mentions, at every mention, with something that it does not mention."""

    def change(parts: Parts, positions: Sequence[int], rng: random.Random) -> list[Parts]:
        found = [find(parts[i]) for i in positions]
        shared = [word for word in found[0] if all(word in others for others in found)]
        if not (candidates := shared or [word for words in found for word in words]):
            return []
        old = rng.choice(candidates)
        mention = re.compile(rf"(?<!\w)(?<!\d[.,:/]){re.escape(old)}(?!\w|[.,:/]\d)")
        fresh = [new for _ in range(10) if not any((new := other(old, rng)) in text for text in parts)]
        return [
            tuple(mention.sub(new, text) if i in positions else text for i, text in enumerate(parts))
            for new in list(dict.fromkeys(fresh))[:2]
        ]

    return change


@cache
def _peers(*list_names: str) -> dict[str, list[str]]:
    """For each word of these built-in lists, the words that can take its place."""
    lists = [built_in_lists()[name] for name in list_names]
    return {entry[0]: same for words in lists for same in [words.words] for entry in words.entries + words.spare}


def _names(text: str) -> list[str]:
    """First names, and surnames that follow a first name or a title: "Bell" alone is as likely a restaurant."""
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


def _appending(title: str, sentences: tuple[str, ...], keeps_meaning: bool) -> Perturbation:
    capability = "Robustness" if keeps_meaning else "Vocabulary"
    change = _rewriting(rewrites.appending(sentences))
    return Perturbation(title, f"… {min(sentences, key=len)}", capability, change, (0,), keeps_meaning=keeps_meaning)


def _entity(title: str, example: str, change: Change) -> Perturbation:
    return Perturbation(title, example, "NER", change, (0, 1), alike=True)


PERTURBATIONS = {
    "typos": Perturbation("Add a typo", "great → graet", "Robustness", _rewriting(rewrites.typos)),
    "punctuation": Perturbation("Change punctuation", "Fine. → Fine", "Robustness", _rewriting(rewrites.punctuation)),
    "case": Perturbation("Change the case", "Fine → fine, FINE", "Robustness", _rewriting(rewrites.case)),
    "contractions": Perturbation(
        "Change contractions", "is not ↔ isn't", "Robustness", _rewriting(rewrites.contractions)
    ),
    "names": _entity("Change a name", "Sarah → Laura", _replacing(_names, _peer_from("woman", "man", "surname"))),
    "places": _entity("Change a place", "Chicago → Dallas", _replacing(_places, _peer_from("city", "country"))),
    "numbers": _entity("Change a number", "20 → 23", _replacing(_numbers, _nearby_number)),
    "urls": Perturbation("Add a URL", "… example.com/x7", "Robustness", _rewriting(rewrites.urls), (0,)),
    "handles": Perturbation("Add a handle", "@x7Kq …", "Robustness", _rewriting(rewrites.handles)),
    "add_irrelevant": _appending("Add an aside", rewrites.IRRELEVANT_SENTENCES, True),
    "add_positive": _appending("Add praise", rewrites.POSITIVE_SENTENCES, False),
    "add_negative": _appending("Add a complaint", rewrites.NEGATIVE_SENTENCES, False),
    "negation": Perturbation(
        "Negate", "is good ↔ is not good", "Negation", _rewriting(rewrites.negation), keeps_meaning=False
    ),
    "swap": Perturbation("Swap the pair", "A, B → B, A", "Logic", _swap),
}
