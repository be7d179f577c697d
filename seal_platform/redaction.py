"""Keeping people's addresses out of what leaves the site."""

import re

# With no limit on the first part, a long word would be read to its end from each of its letters.
_EMAIL = re.compile(r"[^\s@“”\"(<]{1,200}+@[^\s@]+\.\w+")


def without_emails(text: str) -> str:
    """People name queues after colleagues, and a slice can be named after a column's value."""
    return _EMAIL.sub("…", text)
