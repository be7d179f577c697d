"""What a project's labels are called today, and which label each old name stands for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Naming:
    # The label behind each name, today's or old. A label keeps its id when it is renamed or merged.
    ids: Mapping[str, int]
    # By id, what each label goes by today. One that was merged goes by the other's name.
    names: Mapping[int, str]
    merged: frozenset[int]
    # Each of today's names, with its place in the project's order.
    places: Mapping[str, int]

    @classmethod
    def of(cls, labels: Iterable[tuple[int, str, list[str], bool, int | None]]) -> Self:
        """From each label's id, name, former names, whether it is removed, and the label that it was merged into."""
        labels = list(labels)
        live = {pk: name for pk, name, _, removed, _ in labels if not removed}
        into = {pk: target for pk, _, _, _, target in labels if target}
        names = dict(live)
        for pk, target in into.items():
            while target in into:
                target = into[target]
            if target in live:
                names[pk] = live[target]
        ids = {name: pk for pk, _, former, _, _ in labels if pk in names for name in former}
        ids |= {name: pk for pk, name in live.items()}
        places = {name: place for place, name in enumerate(live.values())}
        return cls(ids=ids, names=names, merged=frozenset(into), places=places)

    def today(self, name: str) -> str:
        """A name that the project has never had stays as it is."""
        return self.former.get(name, name)

    def own_names(self, name: str) -> list[str]:
        """This name, and those that the same label had before. The names of labels that it took in are not its own."""
        return [name, *(old for old in self.former if self.ids[old] == self.ids.get(name))]

    @cached_property
    def former(self) -> dict[str, str]:
        """Today's name for each old one."""
        return {name: self.names[pk] for name, pk in self.ids.items() if self.names[pk] != name}

    def renaming(self, ids: Mapping[str, int] | None = None) -> "Renaming":
        """Give `ids` where the names were stored earlier, and may have passed to other labels since."""
        return Renaming(self, self.ids if ids is None else ids)


@dataclass(frozen=True)
class Renaming:
    """Puts names into today's. It notes in `met` each label that it was asked about."""

    naming: Naming
    ids: Mapping[str, int]
    met: dict[str, int] = field(default_factory=dict)

    def name(self, name: str) -> str:
        if name not in self.ids:
            return name
        self.met[name] = self.ids[name]
        return self.naming.names.get(self.ids[name], name)

    def was_merged(self, name: str) -> bool:
        return self.ids.get(name) in self.naming.merged

    def was_deleted(self, name: str) -> bool:
        return name in self.ids and self.ids[name] not in self.naming.names

    def in_turn(self, names: Iterable[str]) -> list[str]:
        """Once each, in the order given."""
        return list(dict.fromkeys(map(self.name, names)))

    def as_set(self, names: Iterable[str]) -> list[str]:
        """Once each and in the project's order, so that equal sets are stored alike."""
        places = self.naming.places
        return sorted(self.in_turn(names), key=lambda name: places.get(name, len(places)))

    def settings(self, by_label: Mapping[str, T]) -> dict[str, T]:
        """For a setting of each label, such as a threshold. One that was merged away gives up its own."""
        renamed = {name: self.name(name) for name in by_label}
        return {renamed[name]: value for name, value in by_label.items() if not self.was_merged(name)}

    def within(self, record: Mapping[str, Any], *keys: str) -> dict[str, Any]:
        """The record with the name, or the list of names, under each of these keys."""
        found = {key: record[key] for key in keys if record.get(key)}
        return {
            **record,
            **{key: self.name(each) if isinstance(each, str) else self.in_turn(each) for key, each in found.items()},
        }
