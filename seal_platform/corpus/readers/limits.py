"""How much a file may hold. Each limit is above what teams bring, and below what would exhaust the server."""

from seal_platform.errors import BadInput

MB = 1024 * 1024

FILE_BYTES = 2048 * MB
UNPACKED_BYTES = 4096 * MB
# Workbooks, and JSON that is one object, cannot be streamed.
WORKBOOK_BYTES = 1024 * MB
WORKBOOK_CELLS = 30_000_000
JSON_OBJECT_BYTES = 128 * MB
YAML_BYTES = 32 * MB
ARCHIVE_FILES = 200_000
ARCHIVE_DEPTH = 3
ROWS = 5_000_000
COLUMNS = 5_000
RECORD_CHARACTERS = 8_000_000
TEXT_CHARACTERS = 200_000
LABELS = 2_000
LABEL_CHARACTERS = 200
LABEL_COMBINATIONS = 200_000
JSON_DEPTH = 32


def megabytes(size: int) -> str:
    return f"{size // MB:,} MB"


def check(count: int, most: int, what: str, advice: str) -> None:
    if count > most:
        raise BadInput(f"The file has more than {most:,} {what}. {advice}")
