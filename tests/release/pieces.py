"""A surface maps each subject, such as a route's body or a command, to the names of its pieces.

A piece that callers must give ends in REQUIRED. A positional argument is named by its place, as `#1`.
"""

import json

REQUIRED = "!"


def marked(name, required):
    return name + REQUIRED * bool(required)


def breaks(released, today):
    """A sentence for each thing that would stop a program written for `released`. Additions give none."""
    found = []
    for subject, pieces in released.items():
        if subject not in today:
            found.append(f"{subject} is gone")
            continue
        names = {piece.removesuffix(REQUIRED) for piece in today[subject]}
        old_names = [piece.removesuffix(REQUIRED) for piece in pieces]
        found += [f"{subject} has lost {name}" for name in old_names if name not in names]
        newly_required = [piece for piece in today[subject] if piece.endswith(REQUIRED) and piece not in pieces]
        found += [f"{subject} now requires {piece.removesuffix(REQUIRED)}" for piece in sorted(newly_required)]
    return found


def write_lines(path, record):
    """JSON with a line for each key, so that a diff is easy to read."""
    lines = [
        f"{json.dumps(key)}: {json.dumps(sorted(value) if isinstance(value, set) else value, ensure_ascii=False)}"
        for key, value in sorted(record.items())
    ]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def read_lines(path):
    return json.loads(path.read_text("utf-8"))
