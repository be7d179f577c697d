"""What projects, datasets, runs, queues and suites have in common."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar, TypeVar

from seal_client.errors import NotFound, SealError
from seal_client.sites import Site
from seal_client.tables import Record

NAMES_SHOWN = 10


class Handle:
    """It keeps an id and a name. All else is asked for afresh, since other people change it too."""

    _collection: ClassVar[str]

    def __init__(self, site: Site, record: Record) -> None:
        self._site, self._api = site, site.api
        self.id: int = record["id"]
        self.name: str = record["name"]
        self._route = f"{self._collection}/{self.id}/"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}: {self.name}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Handle) and (other._api.url, other._route) == (self._api.url, self._route)

    def __hash__(self) -> int:
        return hash(self._route)

    def info(self) -> Record:
        """All that the API says about it now."""
        record: Record = self._api.get(self._route)
        return record

    @property
    def url(self) -> str:
        """Its page on the site."""
        return self._api.url + str(self.info()["url"])

    def delete(self) -> None:
        self._api.send("DELETE", self._route)


H = TypeVar("H", bound=Handle)


def find(handles: Iterable[H], key: str | int, kind: str) -> H:
    """The one with this name, or with this id if it is a number."""
    among = list(handles)
    found = [each for each in among if (each.name == key.strip() if isinstance(key, str) else each.id == key)]
    if len(found) > 1:
        ids = ", ".join(str(each.id) for each in found)
        raise SealError(f"{len(found)} {kind}s are named “{key}”. Give the id of one: {ids}.")
    if not found:
        names = ", ".join(f"“{each.name}”" for each in among[:NAMES_SHOWN]) + " and more" * (len(among) > NAMES_SHOWN)
        raise NotFound(f"There is no {kind} “{key}”. " + (f"You can choose {names}." if among else "None exists yet."))
    return found[0]


def given(**fields: object) -> Record:
    """Those that are not None, so that the site's defaults apply to the rest. An object is sent as its id."""
    return {
        name: value.id if isinstance(value, Handle) else value for name, value in fields.items() if value is not None
    }
