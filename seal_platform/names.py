from collections.abc import Collection


def numbered(name: str, taken: Collection[str]) -> str:
    """The name itself if it is free, and otherwise the first of "name (2)", "name (3)" and so on that is."""
    candidates = (name if copy == 1 else f"{name} ({copy})" for copy in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)
