"""Typed records that are stored as JSON, such as a job's parameters or the details of a decision."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Self, get_args, get_origin, get_type_hints


@dataclass(frozen=True, kw_only=True)
class Record:
    """Field names are stored, so they never change. A field that is added later needs a default."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Read a record. A missing key takes its field's default, and an unknown key is ignored."""
        return _read(cls, stored)

    def to_json(self) -> dict[str, Any]:
        """Return the record as it is stored. A field whose default is None is left out while it is None."""
        optional = {field.name for field in fields(self) if field.default is None}
        return {
            name: _plain(value) for name, value in asdict(self).items() if value is not None or name not in optional
        }


_field_types = cache(get_type_hints)


def _read(wanted: Any, value: Any) -> Any:
    """Rebuild the dataclasses and tuples that JSON has turned into objects and lists."""
    if not isinstance(value, Mapping | list):
        return value
    if get_origin(wanted) is UnionType:
        wanted = get_args(wanted)[0]
    if isinstance(value, list):
        items = (_read((*get_args(wanted), Any)[0], item) for item in value)
        return tuple(items) if get_origin(wanted) is tuple else list(items)
    if isinstance(wanted, type) and is_dataclass(wanted):
        types = _field_types(wanted)
        return wanted(
            **{each.name: _read(types[each.name], value[each.name]) for each in fields(wanted) if each.name in value}
        )
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
