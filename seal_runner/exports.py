"""Reading the zip in which a server sends a suite."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Sequence

from seal_runner.baseline import Baseline, parse_baseline
from seal_runner.files import BASELINE, CASES, MANIFEST, parse_suite
from seal_runner.suite import Suite
from seal_runner.textio import decode


def read_export(content: bytes, names: Sequence[str]) -> dict[str, str]:
    """Those of the named files that an exported zip has, by their path inside its one folder."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        paths = {path.partition("/")[2]: path for path in archive.namelist()}
        return {name: decode(archive.read(paths[name]), name) for name in names if name in paths}


def read_archive(content: bytes) -> tuple[Suite, Baseline | None]:
    """The suite and baseline in an exported zip."""
    texts = read_export(content, [MANIFEST, CASES, BASELINE])
    baseline = parse_baseline(texts[BASELINE], BASELINE) if BASELINE in texts else None
    return parse_suite(texts[MANIFEST], texts[CASES]), baseline
