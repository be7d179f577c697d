"""Finds which of the first rows is the header, and which are a title above the table."""

import re
from collections import Counter

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns.profiles import NUMBER, Profile, word_count
from seal_platform.errors import BadInput

TextLine = tuple[int, list[str]]

HEADER_SEARCH = 30
TITLE_LINES = 5
COLUMN_TYPES = {"c", "d", "t", "continuous", "discrete", "string", "time", "int", "integer", "float", "bool"}
COLUMN_ROLES = {"class", "meta", "ignore", "weight", "c", "m", "i"}
FACT_NAME = re.compile(
    r"(export|generat|creat|print|download|updat)ed( (by|on|at|from))?"
    r"|(export |report )?date|author|owner|project|dataset|report|source|version|(total )?(rows|records)",
    re.IGNORECASE,
)


def reads_as_names(cells: list[str]) -> bool:
    short = all(len(cell.split()) <= 5 and not cell.rstrip().endswith((".", "!")) for cell in cells)
    return short and any(names.is_known(cell) for cell in cells)


def header_position(head: list[TextLine], chosen: int | None, unit: str) -> tuple[int | None, str]:
    if chosen == 0:
        return None, "you said so"
    if chosen is not None:
        for position, (line, _) in enumerate(head):
            if line == chosen:
                return position, "you chose it"
        raise BadInput(f"The header cannot be {unit} {chosen}: that {unit} is empty, or too far down.")
    sizes = [sum(bool(cell.strip()) for cell in cells) for _, cells in head]
    usual = Counter(reversed(sizes)).most_common(1)[0][0]
    full = [position for position, size in enumerate(sizes[:HEADER_SEARCH]) if size >= max(min(usual, 2), usual * 0.6)]
    known = {position: sum(map(names.is_known, head[position][1])) for position in full}
    if usual == 1 and (below_title := _lone_header(head)):
        return below_title, "it is a usual column name"
    # One usual name is weak evidence, since "question" may as well be a label, and it counts only above the data.
    for position in sorted(full, key=lambda position: known[position] < 2):
        cells, below = head[position][1], [cells for _, cells in head[position + 1 :]]
        votes = _header_votes(cells, below)
        if (known[position] > 1 and (position == full[0] or reads_as_names(cells))) or (known[position] and votes >= 0):
            return position, "it holds usual column names"
        is_data = sizes[position] >= usual and (votes < 0 or usual == 1) and not re.match(r"#|.*:$", cells[0].strip())
        if is_data and known[position] < 2:
            break
    if usual > 1 and (below_title := _header_after_gap(head, full)):
        return below_title, f"it is unlike the {unit}s below it"
    if full and _header_votes(head[full[0]][1], [cells for _, cells in head[full[0] + 1 :]]) > 0 and usual > 1:
        return full[0], f"it is unlike the {unit}s below it"
    return None, f"the first {unit} looks like the others"


def _lone_header(head: list[TextLine]) -> int | None:
    """Find the position of the header of a single column that stands below a title."""
    texts = ["".join(cells) for _, cells in head]
    for position in range(1, min(TITLE_LINES + 1, len(head) - 1)):
        if names.fold(texts[position]) in names.SURE_TEXT and names.fold(texts[0]) not in names.NEVER_TITLE:
            set_apart = head[position][0] > head[position - 1][0] + 1
            return position if set_apart or Profile(texts[position + 1 :]).prose else None
    return None


def _header_after_gap(head: list[TextLine], full: list[int]) -> int | None:
    """Find the position of a header with unusual names, below lines such as `Exported by | Ana` and a blank one."""
    for position in full[1 : TITLE_LINES + 1]:
        if head[position][0] > head[position - 1][0] + 1:
            below = [cells for _, cells in head[position + 1 :]]
            *above, own = (_header_votes(cells, below) for _, cells in head[: position + 1])
            return position if own > 0 and min(above) >= 0 and own >= max(above) else None
    return None


def title_length(head: list[TextLine], width: int) -> int:
    """Count the title lines above a table with no header: they have one cell each, and are set apart."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in head]
    length = next((position for position, size in enumerate(filled) if size > 1), 0)
    if not 0 < length <= TITLE_LINES or 1 in filled[length:]:
        return 0
    return length if head[length][0] > head[length - 1][0] + 1 or len(head[0][1]) < width else 0


def facts_length(head: list[TextLine]) -> int:
    """The number of first lines such as `Exported by | Ana`, with any title above them. None could be a row."""
    title = next((position for position, (_, cells) in enumerate(head) if sum(map(bool, cells)) > 1), 0)
    if 0 < title <= TITLE_LINES:
        facts = facts_length(head[title:])
        return facts and title + facts
    for length in range(min(TITLE_LINES, len(head) - 2), 0, -1):
        above, below = ([cells for _, cells in part] for part in (head[:length], head[length:]))
        set_apart = head[length][0] > head[length - 1][0] + 1 and head[-1][0] == head[-2][0] + 1
        # Alone, `Date | Remark` is likelier a header.
        enough = length > 1 or "".join(above[0][:1]).strip().endswith((":", " by"))
        if enough and all(_is_fact(cells, below, set_apart) for cells in above):
            return length
    return 0


def _is_fact(cells: list[str], below: list[list[str]], set_apart: bool) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    named = filled[0].endswith(":") or bool(FACT_NAME.fullmatch(filled[0]))
    if len(filled) != 2 or word_count(filled[0]) > 4 or not (named or set_apart):
        return False
    # A short review with a label that other rows have is a row, wherever it stands.
    shared = {cell.strip().casefold() for row in below for cell in row[:20]}
    is_own = shared.isdisjoint(cell.casefold() for cell in filled)
    return is_own and (named or (_header_votes(cells, below) > 0 and not reads_as_names(filled)))


def _header_votes(cells: list[str], below: list[list[str]]) -> int:
    """Above zero when the cells look like names for the rows below, and under zero when they look like one of them."""
    votes = 0
    for position, cell in enumerate(cell.strip() for cell in cells[:100]):
        column = Profile(row[position] for row in below if position < len(row) and row != cells)
        if not cell or not column.values:
            continue
        if column.numeric:
            votes += -2 if NUMBER.fullmatch(cell) else 1
        elif column.prose and (_counts_columns(cells) or (len(cells) > 2 and names.fold(cell) in names.TEXT_WORDS)):
            return 1
        elif column.prose:
            sentence = word_count(cell) > 4 or (word_count(cell) > 1 and cell[-1] in ".!")
            votes += -2 if sentence else word_count(cell) < column.words / 2
        elif column.categorical:
            repeats = cell.casefold() in column.distinct or set(Profile([cell]).parts) & set(column.parts)
            votes += -2 if repeats else len(column.values) >= 3 * len(column.distinct)
    if not votes and len(cells) > 2:
        # People's names above columns that share their labels.
        columns = Counter(value for column in zip(*below, strict=False) for value in set(column) if value)
        return int(max(columns.values(), default=0) > 1 and not set(cells) & set(columns))
    return votes


def _counts_columns(cells: list[str]) -> bool:
    """Whether the cells are 0, 1, 2 and so on, which pandas writes over columns that have no names."""
    numbers = cells[1:] if not cells[0] or (len(cells) > 3 and cells[0].isidentifier()) else cells
    return len(numbers) > 1 and numbers == [str(number) for number in range(len(numbers))]


def starts_oddly(head: list[TextLine], width: int) -> bool:
    """Whether the first row alone has one cell or, in a single column, is far shorter than the rest."""
    if width > 1:
        first, *others = (sum(bool(cell.strip()) for cell in cells) for _, cells in head)
        return first == 1 and 1 not in others
    below = Profile(cells[0] for _, cells in head[1:])
    return below.prose and word_count(head[0][1][0]) <= min(3, below.words / 2)


def stands_apart(head: list[TextLine]) -> bool:
    """Whether the first row has no usual column name, and it alone has a blank line below it."""
    lines = [line for line, _ in head[:3]]
    return len(lines) == 3 and lines[0] + 1 < lines[1] == lines[2] - 1 and not any(map(names.is_known, head[0][1]))


def describing_length(body: list[list[str]]) -> int:
    """Count the rows below a header that describe its columns: their types and roles, or a survey's questions."""
    if any(cells[0].startswith('{"ImportId"') for cells in body[1:2]):
        return 2
    if len(body) < 3 or not COLUMN_TYPES >= set(body[0]) - {""} > {"string"}:
        return 0
    return 1 + any(all(word in COLUMN_ROLES or "=" in word for word in " ".join(cells).split()) for cells in body[1:2])
