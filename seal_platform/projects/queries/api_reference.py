"""The OpenAPI schema, flattened into lines that a page can list."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from drf_spectacular.generators import SchemaGenerator

from seal_platform.projects.openapi import SECTIONS

Schema = dict[str, Any]
# drf-spectacular repeats a field's choices in its description, one to a line.
_CHOICE_LINE = re.compile(r"^\* `.*$", re.MULTILINE)


@dataclass(frozen=True)
class Field:
    # A nested field is named by its path, such as `results[].text`.
    name: str
    type: str
    required: bool
    notes: str


@dataclass(frozen=True)
class DocumentedReply:
    status: str
    is_file: bool
    fields: list[Field]


@dataclass(frozen=True)
class Operation:
    id: str
    method: str
    path: str
    summary: str
    details: str
    roles: list[str]
    takes_ci_token: bool
    query: list[Field]
    body: list[Field]
    replies: list[DocumentedReply]


@cache
def operations_by_section() -> dict[str, list[Operation]]:
    """List the API's operations under the headings of its reference page.

    Cached, because the schema takes seconds to generate and changes only with the code.
    """
    document = SchemaGenerator().get_schema(public=True)
    reader = _Reader(document["components"]["schemas"])
    sections: dict[str, list[Operation]] = {name: [] for name in SECTIONS.values()}
    for path, methods in document["paths"].items():
        for method, spec in methods.items():
            sections[spec["tags"][0]].append(reader.operation(method, path, spec))
    return {name: operations for name, operations in sections.items() if operations}


@dataclass(frozen=True)
class _Reader:
    components: dict[str, Schema]

    def operation(self, method: str, path: str, spec: Schema) -> Operation:
        description = spec.get("description", "")
        return Operation(
            id=spec["operationId"],
            method=method.upper(),
            path=path.removeprefix("/api/v1/"),
            summary=spec.get("summary") or description,
            details=description if spec.get("summary") else "",
            roles=spec["x-roles"],
            takes_ci_token=spec["x-ci-token"],
            query=[
                self.field(given["name"], {**given["schema"], **given}, given.get("required", False))
                for given in spec.get("parameters", [])
                if given["in"] == "query"
            ],
            body=list(self.fields(_content(spec.get("requestBody", {})))),
            replies=[
                DocumentedReply(status, _content(reply).get("format") == "binary", list(self.fields(_content(reply))))
                for status, reply in spec["responses"].items()
            ],
        )

    def resolved(self, schema: Schema) -> Schema:
        reference = schema.get("allOf", [schema])[0].get("$ref")
        return {**self.components[reference.rpartition("/")[2]], **schema} if reference else schema

    def fields(self, schema: Schema, path: str = "") -> Iterator[Field]:
        schema = self.resolved(schema)
        if "items" in schema:
            yield from self.fields(schema["items"], f"{path}[]")
        for key, inner in schema.get("properties", {}).items():
            name = f"{path}.{key}" if path else key
            yield self.field(name, self.resolved(inner), key in schema.get("required", []))
            yield from self.fields(inner, name)

    def field(self, name: str, schema: Schema, required: bool) -> Field:
        notes = [_CHOICE_LINE.sub("", schema.get("description", "")).strip()]
        if choices := schema.get("enum") or schema.get("items", {}).get("enum"):
            notes.append(f"One of {', '.join(f'`{choice}`' for choice in choices if choice)}.")
        if schema.get("default") not in (None, "", []):
            notes.append(f"Default: `{json.dumps(schema['default'])}`.")
        kind = self.type_of(schema) + (" or null" if schema.get("nullable") else "")
        return Field(name, kind, required, " ".join(filter(None, notes)))

    def type_of(self, schema: Schema) -> str:
        schema = self.resolved(schema)
        if schema.get("type") == "array":
            return f"list of {self.type_of(schema.get('items', {}))}"
        kind: str = schema.get("type", "any")
        return {"binary": "file", "date-time": "date and time"}.get(schema.get("format", ""), kind)


def _content(message: Schema) -> Schema:
    """A request's or a reply's schema, which is the same for each of its media types."""
    return next((media["schema"] for media in message.get("content", {}).values()), {})
