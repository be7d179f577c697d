"""How a review moves rows between labels, and whether it is wearing one label away."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_FEWEST_LOST = 5
_LARGE_LOSS = 0.1  # of a label's rows


class Move(NamedTuple):
    """One settled item. `after` is empty if it was set aside."""

    before: Sequence[str]
    after: Sequence[str]
    is_suspect: bool


@dataclass
class LabelFlow:
    label: str
    rows: int = 0  # in the file
    suspects: int = 0  # the settled ones that had this label, without the random audit
    wrong: int = 0  # those of `suspects` that lost it
    lost: int = 0
    gained: int = 0
    is_shrinking: bool = False

    @property
    def precision(self) -> float | None:
        return self.wrong / self.suspects if self.suspects else None

    @property
    def change(self) -> int:
        return self.gained - self.lost


def label_flows(moves: Iterable[Move], label_counts: Mapping[str, int]) -> list[LabelFlow]:
    """Return a line for each label that the `moves` touch, the shrinking ones first and then by what they lost.

    A label shrinks when it loses clearly more rows than it gains, and is rarer than most or loses a tenth of its rows.
    Hard examples of a rare label look like the common one, so that is where a review does harm unnoticed.
    """
    flows: dict[str, LabelFlow] = defaultdict(lambda: LabelFlow(""))
    for before, after, is_suspect in moves:
        for label in before:
            flows[label].suspects += is_suspect
            flows[label].wrong += is_suspect and label not in after
            flows[label].lost += label not in after
        for label in {*after} - {*before}:
            flows[label].gained += 1
    sizes = [size for size in label_counts.values() if size]
    for label, flow in flows.items():
        flow.label, flow.rows = label, label_counts.get(label, 0)
        # Were rows as likely to go as to come, the change would have a standard deviation of the root of their sum.
        is_clear = -flow.change >= max(_FEWEST_LOST, 2 * math.sqrt(flow.lost + flow.gained))
        is_rare = flow.rows * len(sizes) < 0.8 * sum(sizes)
        flow.is_shrinking = is_clear and bool(flow.rows) and (is_rare or -flow.change >= _LARGE_LOSS * flow.rows)
    return sorted(flows.values(), key=lambda flow: (not flow.is_shrinking, flow.change, flow.label))
