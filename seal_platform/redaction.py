"""Keeping people's addresses out of what leaves the site."""

import re

_EMAIL = re.compile(r"[^\s@“”\"(<]+@[^\s@]+\.\w+")


def without_emails(text: str) -> str:
    """People name queues after colleagues, and a slice can be named after a column's value."""
    return _EMAIL.sub("…", text)
