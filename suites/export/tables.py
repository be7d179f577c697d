"""A suite's cases as a table, one row for each input."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from seal_platform.corpus.writers.formats import FORMATS, Sheet
from seal_runner.files import digest, render_inputs
from seal_runner.reports.markdown import escape
from seal_runner.suite import Suite
from seal_runner.textio import encode
from suites.export.archive import folder_name, zip_files

_DATASET_CARD = """---
configs:
  - config_name: default
    data_files:
      - split: test
        path: data/test.parquet
---

# {name}

The cases of a regression suite, one row for each input. Rows that share a `case` pass or fail together, and `label`
holds what the case accepts. Keep these texts out of training data.

SHA-256 of the suite: `{digest}`.
"""


def _sheet(suite: Suite) -> Sheet:
    tests = {test.name: test for test in suite.tests}
    pairs = any(not isinstance(one, str) for one in suite.inputs())

    def rows() -> Iterator[dict[str, Any]]:
        for case in suite.cases:
            test = tests[case.test]
            for one in case.inputs:
                text, pair = (one, "") if isinstance(one, str) else one
                yield {
                    "text": text,
                    "text_pair": pair,
                    "label": list(case.expect) if test.kind == "mft" else None,
                    "case": case.id,
                    "test": test.name,
                    "kind": test.kind,
                    "capability": test.capability,
                    "group": case.group,
                    "pinned": case.pinned,
                    "source": case.source,
                }

    described = ["case", "test", "kind", "capability", "group", "pinned", "source"]
    return Sheet(
        ["text", *(["text_pair"] if pairs else []), "label", *described],
        rows(),
        labels=sorted({label for case in suite.cases for label in case.expect}),
        several_labels=any(len(case.expect) != 1 for case in suite.cases if tests[case.test].kind == "mft"),
    )


def _csv(suite: Suite) -> bytes:
    return b"".join(FORMATS["csv"].write(_sheet(suite)))


def _parquet(suite: Suite) -> bytes:
    return b"".join(FORMATS["parquet"].write(_sheet(suite)))


def _hugging_face(suite: Suite) -> bytes:
    folder = f"{folder_name(suite.name)}-dataset"
    card = _DATASET_CARD.format(name=escape(suite.name), digest=digest(suite))
    return zip_files({f"{folder}/README.md": encode(card), f"{folder}/data/test.parquet": _parquet(suite)})


def _inputs(suite: Suite) -> bytes:
    return encode(render_inputs(suite))


class TableFormat(NamedTuple):
    title: str
    suffix: str
    write: Callable[[Suite], bytes]


TABLES = {
    "csv": TableFormat("Cases as CSV", ".csv", _csv),
    "parquet": TableFormat("Cases as Parquet", ".parquet", _parquet),
    "huggingface": TableFormat("Hugging Face dataset", "-dataset.zip", _hugging_face),
    "inputs": TableFormat("Inputs to score elsewhere", "-inputs.jsonl", _inputs),
}
