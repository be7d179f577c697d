"""“A” or “an”, by the sound that a phrase starts with.

inflect does this too, and the tests compare the two. It takes seconds to import, which a live preview cannot afford.
"""

import re
import unicodedata

_SILENT_H = re.compile(r"hour(?!i)|heir|hono|honest|hors d")
# Vowels that are said as "you" or "wu": European, ewe, one-time, user, unicorn (but not uninformed), Ukrainian.
_CONSONANT_SOUND = re.compile(
    r"eu(?!ler)|ew|onc?e\b|onetime|ouija|uni(?:[^nmd]|mo|dir)|unanim|u[bcfghjkqrst][aeiou]|ukr"
)
_SAID_AS_A_WORD = re.compile(r"[AEIOU]?[^AEIOU][AEIOU]|(?:S[CHKLMNPTW]|[FB][LR])[AEIOU]")
_VOWEL_SOUND_LETTERS = "AEFHILMNORSX"


def article(phrase: str) -> str:
    """Return "a" or "an", whichever goes before `phrase`."""
    first = re.search(r"[^\W_]+(?:,\d{3})*", unicodedata.normalize("NFKD", phrase))
    if not first:
        return "a"
    word, rest = first[0], first.string[first.start() :].lower()
    if number := re.match(r"[\d,]+", word):
        digits = number[0].replace(",", "")
        # Eleven and eighteen, alone or leading a thousand or a million, or in a year such as 1812.
        teen = digits[:2] in ("11", "18") and (len(digits) % 3 == 2 or len(number[0]) == 4)
        return "an" if digits[0] == "8" or teen else "a"
    if len(word) == 1 or (word.isupper() and (len(word) <= 3 or not _SAID_AS_A_WORD.match(word))):
        return "an" if word[0].upper() in _VOWEL_SOUND_LETTERS else "a"
    if _SILENT_H.match(rest):
        return "an"
    return "an" if rest[0] in "aeiou" and not _CONSONANT_SOUND.match(rest) else "a"
