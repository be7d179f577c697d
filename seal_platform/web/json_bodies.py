"""Reads a request's JSON, and refuses any that is nested so deeply that later code would run out of stack."""

from collections.abc import Mapping
from typing import IO, Any

from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser

from seal_runner.textio import MAX_DEPTH, is_too_deep

TOO_DEEP = f"The JSON is nested more than {MAX_DEPTH} levels deep."


class ShallowJSONParser(JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        try:
            parsed = super().parse(stream, media_type, parser_context)
        except RecursionError:
            raise ParseError(TOO_DEEP) from None
        if is_too_deep(parsed):
            raise ParseError(TOO_DEEP)
        return parsed
