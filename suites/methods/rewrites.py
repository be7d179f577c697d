"""Small rewrites of one English text. Each gives its changed versions, and none when it does not fit the text."""

import random
import re
import string
from collections.abc import Callable

Rewrite = Callable[[str, random.Random], list[str]]

_LINK = re.compile(r"https?://\S+|www\.\S+|(?<!\S)\S*@\w\S*")
_AUXILIARIES = "is|are|was|were|do|does|did|has|have|had|could|should|would"
_SHORT_FORMS = {
    **{f"{verb} not": f"{verb}n't" for verb in _AUXILIARIES.split("|")},
    **{"cannot": "can't", "will not": "won't", "i am": "i'm"},
    **{f"{who} is": f"{who}'s" for who in ("it", "that", "he", "she", "there", "what", "who", "where")},
    **{f"{who} are": f"{who}'re" for who in ("you", "we", "they")},
    **{f"{who} will": f"{who}'ll" for who in ("i", "you", "we", "they", "he", "she")},
    **{f"{who} have": f"{who}'ve" for who in ("i", "you", "we", "they")},
}
_LONG_FORMS = {short: long for long, short in _SHORT_FORMS.items()}
_PARTICIPLE = r"(?:been|got|had|done|seen|never|ever|always|already|tried|heard)\b"
# A short form cannot end a clause ("that is what it's"), and "I have a car" does not shorten.
_LONG = re.compile(
    rf"\b(?:(?:{_AUXILIARIES}|will) not\b|cannot\b|(?:i|you|we|they) have(?= {_PARTICIPLE})"
    rf"|(?:{'|'.join(long for long in _SHORT_FORMS if not long.endswith(('not', 'have')))})(?= (?!not\b)\w))",
    re.IGNORECASE,
)
# "It's been" is "it has been", and "isn't it" does not become "is not it".
_SHORT = re.compile(
    rf"\b(?:{'|'.join(_LONG_FORMS).replace(chr(39), '[’' + chr(39) + ']')})\b"
    r"(?!(?<=s) (?:been|got|had)\b)(?!(?<=t) (?:i|you|he|she|we|they)\b)(?!(?<=t) (?:it|that|there)\b[^.!]{0,300}\?)",
    re.IGNORECASE,
)
_NEGATIVE = re.compile(r"n['’]t\b|\b(?:not|no|never|cannot|nothing|nobody|none|neither|nor|hardly)\b", re.IGNORECASE)
_PLAIN_VERBS = {
    **dict.fromkeys(("love", "like", "enjoy", "hate", "recommend", "want", "need", "think", "feel", "know"), "do"),
    **dict.fromkeys(("loved", "liked", "enjoyed", "hated", "recommended", "wanted", "needed"), "did"),
}

POSITIVE_SENTENCES = ("I loved it.", "It was wonderful.", "I would gladly recommend it.", "What a great experience.")
NEGATIVE_SENTENCES = ("I hated it.", "It was awful.", "I would warn everyone against it.", "What a waste of time.")
IRRELEVANT_SENTENCES = (
    *("The calendar on the wall shows a lighthouse.", "Water boils at a lower temperature on a mountain."),
    *("The bus stop is around the corner.", "A week has seven days.", "The notebook is in the second drawer."),
)


def typos(text: str, rng: random.Random) -> list[str]:
    """Swap two neighbouring letters inside a word, leaving links and handles alone."""
    words = re.finditer(r"[^\W\d_]{4,}", _LINK.sub(lambda link: " " * len(link[0]), text))
    places = [i for word in words for i in range(word.start() + 1, word.end() - 1) if text[i] != text[i + 1]]
    return [text[:i] + text[i + 1] + text[i] + text[i + 2 :] for i in rng.sample(places, min(1, len(places)))]


def punctuation(text: str, rng: random.Random) -> list[str]:
    """Remove the closing punctuation, or add a full stop where there is none."""
    bare = text.rstrip(".!? \n")
    if not bare or _LINK.match(text.split()[-1]):
        return []
    if bare != text.rstrip():
        return [bare]
    return [bare + "."] if bare[-1].isalnum() else []


def case(text: str, rng: random.Random) -> list[str]:
    """Put the whole text in lower case, and in capitals."""
    return [text.lower(), text.upper()]


def contractions(text: str, rng: random.Random) -> list[str]:
    """Contract every long form, as "is not" to "isn't", and separately expand every short one."""

    def replacing_by(forms: dict[str, str]) -> Callable[[re.Match[str]], str]:
        def replacement(found: re.Match[str]) -> str:
            new = forms.get(found[0].lower().replace("’", "'"), found[0])
            return new.upper() if found[0].isupper() else found[0][0] + new[1:]

        return replacement

    return [_LONG.sub(replacing_by(_SHORT_FORMS), text), _SHORT.sub(replacing_by(_LONG_FORMS), text)]


def urls(text: str, rng: random.Random) -> list[str]:
    """Add a made-up link at the end."""
    return [f"{text.rstrip()} https://example.com/{_noise(rng)}"]


def handles(text: str, rng: random.Random) -> list[str]:
    """Add a made-up @handle at the start."""
    return [f"@{_noise(rng)} {text}"]


def appending(sentences: tuple[str, ...]) -> Rewrite:
    """Make a rewrite that adds one of `sentences` at the end."""

    def append(text: str, rng: random.Random) -> list[str]:
        text = text.rstrip()
        return [f"{text}{'.' if text[-1:].isalnum() else ''} {rng.choice(sentences)}"]

    return append


def negation(text: str, rng: random.Random) -> list[str]:
    """Negate a simple statement, or remove its one negation. With two clauses the effect would be unclear."""
    if re.search(r"\?|[.!;]\s+\w|\b(?:but|although|though|if|because|while|unless|when)\b", text, re.IGNORECASE):
        return []
    if len(re.findall(r"\b(?:is|are|was|were|am)\b|\b[Ii]t['’]s\b", text)) > 1:
        return []
    if negatives := _NEGATIVE.findall(text):
        if len(negatives) > 1 or re.search(r"\b(?:not only|any\w*|at all|either|yet|even|wait)\b", text, re.IGNORECASE):
            return []
        text = re.sub(r"\b([Cc])a(?:nnot| ?n['’]t)\b", r"\1an", re.sub(r"\b([Ww])o ?n['’]t\b", r"\1ill", text))
        return [re.sub(rf"(?i)\b({_AUXILIARIES}|am|will|can|['’](?:s|m|re))(?: not| ?n['’]t)\b", r"\1", text)]
    verb = re.search(r"(?<=\w )(?:is|are|was|were|am|will|would|should|could)\b|\b(?:[Ii]t|[Tt]hat) ?['’]s\b", text)
    plain = re.search(rf"\b(I|[Ww]e|[Tt]hey|i) ({'|'.join(_PLAIN_VERBS)})\b", text)
    if plain and (not verb or plain.start() < verb.start()):
        stem = next(word for word in _PLAIN_VERBS if plain[2].startswith(word))
        return [f"{text[: plain.end(1)]} {_PLAIN_VERBS[plain[2]]} not {stem}{text[plain.end() :]}"]
    return [f"{text[: verb.end()]} not{text[verb.end() :]}"] if verb else []


def _noise(rng: random.Random) -> str:
    return "".join(rng.choices(string.ascii_letters + string.digits, k=6))
