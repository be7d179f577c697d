import json
import re
from dataclasses import dataclass

from hypothesis import given, settings
from hypothesis import strategies as st

from seal_platform.records import StoredRecord
from tests.site.test_imports import PACKAGES, ROOT


@dataclass(frozen=True)
class Part:
    texts: tuple[tuple[str, ...], ...]
    weight: int = 1


@dataclass(frozen=True, kw_only=True)
class Whole(StoredRecord):
    parts: list[Part]
    limit: int | None
    best: Part | None = None
    names: tuple[str, ...] | None = None


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.builds(Whole, best=..., names=...))
def test_a_record_comes_back_from_json_as_it_was(whole):
    stored = json.loads(json.dumps(whole.to_json()))
    assert stored == whole.to_json()
    assert Whole.from_json(stored) == whole


def test_only_a_field_that_defaults_to_none_is_left_out():
    assert Whole(parts=[], limit=None).to_json() == {"parts": [], "limit": None}


def test_keys_may_be_missing_or_unknown_at_any_depth():
    stored = {"parts": [{"texts": [["a"]], "retired": 1}], "limit": 2, "retired": 1}
    assert Whole.from_json(stored) == Whole(parts=[Part((("a",),), weight=1)], limit=2)


def test_stored_details_and_parameters_are_read_only_through_their_records():
    by_string = re.compile(r"\bdetails__|\.details(\[|\.get\()|\.params(\[|\.get\()")
    files = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py")]
    # A migration must not import a record, which goes on changing after it.
    files = [file for file in files if file.parent.name != "migrations"]
    assert {file.name for file in files if by_string.search(file.read_text())} == {"origins.py", "selection_details.py"}
