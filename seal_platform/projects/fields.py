"""A column that holds a list of label names."""

from collections.abc import Iterable
from typing import Any

from django.db import models

# Label names hold no control characters, so this one can fence them.
FENCE = "\x1f"


class LabelSetField(models.Field):
    """A list of names in the order given. None means no label, and [] means "none of these".

    It is stored as text, so that SQLite and PostgreSQL alike can group by it and filter with `labels__has="joy"`.
    """

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> list[str] | None:
        return None if value is None else value.split(FENCE)[1:-1]

    def get_prep_value(self, value: Iterable[str] | None) -> str | None:
        if isinstance(value, str):
            raise TypeError(f"Labels are a list of names, not the string {value!r}.")
        return None if value is None else FENCE.join(["", *value, ""])

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj)


@LabelSetField.register_lookup
class Has(models.Lookup):
    lookup_name = "has"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, parameters = self.process_lhs(compiler, connection)
        # Not LIKE, which ignores case on SQLite.
        find = "strpos" if connection.vendor == "postgresql" else "instr"
        return f"{find}({column}, %s) > 0", (*parameters, f"{FENCE}{self.rhs}{FENCE}")
