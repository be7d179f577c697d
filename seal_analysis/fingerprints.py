"""Telling when two texts are copies of each other."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

from seal_runner.suite import Input

_SIZE = 8
_NOT_WORD = re.compile(r"[\W_]+")


def plain_parts(one: Input) -> list[str]:
    """The text, or each of a pair, without case, spacing or punctuation."""
    parts = [unicodedata.normalize("NFKC", part).casefold() for part in ([one] if isinstance(one, str) else one)]
    # A text of nothing but emoji or marks keeps them, or all such texts would match.
    return [_NOT_WORD.sub("", part) or part.strip() for part in parts]


def fingerprint(one: Input) -> bytes:
    """Equal for texts that differ only in case, spacing or punctuation, as they do after tokenising."""
    return hashlib.blake2b("\0".join(plain_parts(one)).encode(errors="replace"), digest_size=_SIZE).digest()


def pack(inputs: Iterable[Input]) -> bytes:
    return b"".join(set(map(fingerprint, inputs)))


def unpack(packed: bytes) -> set[bytes]:
    return {packed[start : start + _SIZE] for start in range(0, len(packed), _SIZE)}
