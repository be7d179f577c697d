"""What erasing a text takes with it, and what it cannot reach."""

from dataclasses import dataclass

from seal_platform.corpus.events import FrozenCopy, answers_on_item, frozen_copies
from seal_platform.corpus.models.items import Item


@dataclass(frozen=True, kw_only=True)
class Erasure:
    rows: int
    answers: int
    frozen: list[FrozenCopy]

    @property
    def frozen_note(self) -> str:
        held = "; ".join(each.name for each in self.frozen)
        return f"These frozen suites still hold it: {held}." if held else "No frozen suite holds it."


def erasure_of(item: Item) -> Erasure:
    rows = item.rows.filter(version__ready=True).count()
    frozen = frozen_when_erased(item) if item.is_erased else frozen_copies.ask(item)
    return Erasure(rows=rows, answers=answers_on_item.ask(item), frozen=frozen)


def frozen_when_erased(item: Item) -> list[FrozenCopy]:
    """From the audit log, since the text can no longer be looked for."""
    erased = item.project.events.filter(verb="item.erased", data__item=item.pk).first() if item.is_erased else None
    return [FrozenCopy(**each) for each in erased.data["frozen"]] if erased else []
