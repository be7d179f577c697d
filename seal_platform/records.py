"""Typed records that are stored as JSON, such as a job's parameters or the origin of a gold decision."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Self, get_args, get_origin, get_type_hints


@dataclass(frozen=True, kw_only=True)
class StoredRecord:
    """Field names are stored, so they never change. A field that is added later needs a default."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Read a record. A missing key takes its field's default, and an unknown key is ignored."""
        return _read(cls, stored)

    def to_json(self) -> dict[str, Any]:
        """Return the record as it is stored. A field that defaults to None is left out while it is None."""
        return _written(self)


_NESTED = (dict, list, tuple)
_field_types = cache(get_type_hints)


def _read(wanted: Any, value: Any) -> Any:
    """Rebuild the dataclasses and tuples that JSON has turned into objects and lists. `X | None` is read as `X`."""
    if get_origin(wanted) is UnionType:
        wanted = get_args(wanted)[0]
    if isinstance(value, list):
        item_type = (*get_args(wanted), Any)[0]
        items = [_read(item_type, item) if isinstance(item, _NESTED) else item for item in value]
        return tuple(items) if get_origin(wanted) is tuple else items
    if isinstance(value, Mapping) and isinstance(wanted, type) and is_dataclass(wanted):
        types, present = _field_types(wanted), [field.name for field in fields(wanted) if field.name in value]
        return wanted(**{name: _read(types[name], value[name]) for name in present})
    return value


def _written(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_written(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _written(item) for key, item in value.items()}
    if is_dataclass(value):
        pairs = ((field, getattr(value, field.name)) for field in fields(value))
        return {field.name: _written(item) for field, item in pairs if not (item is None and field.default is None)}
    return value
