"""The rows that a model should be trained on, and what became of the others."""

from dataclasses import dataclass, field

from seal_analysis.fingerprints import fingerprint
from seal_platform.corpus.events import suite_fingerprints
from seal_platform.corpus.models.items import SET_ASIDE
from seal_platform.corpus.queries.export_scope import Scope
from seal_platform.corpus.queries.tables import most_given_labels
from seal_platform.projects.models import Mode
from seal_platform.web.tags import count


@dataclass
class TrainingRows:
    positions: set[int] = field(default_factory=set)
    # Where the project takes one label and a row accepts several: the one to learn, by row number.
    one_label: dict[int, str] = field(default_factory=dict)
    # Among the rows that are kept.
    corrected: int = 0
    # The rows that are left out.
    in_suites: int = 0
    set_aside: int = 0
    unlabelled: int = 0

    @property
    def counts(self) -> dict[str, int]:
        names = ("corrected", "in_suites", "set_aside", "unlabelled")
        return {"rows": len(self.positions)} | {name: getattr(self, name) for name in names}

    @property
    def left_out(self) -> str:
        reasons = {
            "in a suite": self.in_suites,
            "ambiguous or excluded": self.set_aside,
            "with no label": self.unlabelled,
        }
        listed = ", ".join(f"{number:,} {reason}" for reason, number in reasons.items() if number)
        return f"Left out: {listed}." if listed else ""

    @property
    def summary(self) -> str:
        return f"{count(len(self.positions), 'row')} to train on, {self.corrected:,} corrected. {self.left_out}".strip()


def training_rows(scope: Scope) -> TrainingRows:
    """The labelled rows that are not set aside, and that are neither a suite's case nor a copy of one."""
    version, mode = scope.version, scope.version.project.mode
    tested, found = suite_fingerprints.ask(version.project), TrainingRows()
    most_given = None
    columns = ("position", "item", "item__text", "item__text_pair", "labels", "item__gold", "item__gold_status")
    for position, item, text, pair, given, gold, status in scope.rows.values_list(*columns).iterator(5000):
        if scope.positions is not None and position not in scope.positions:
            continue
        labels = given if gold is None else gold
        if status in SET_ASIDE:
            found.set_aside += 1
        elif labels is None or not (labels or mode == Mode.MULTI):
            found.unlabelled += 1
        elif tested and fingerprint((text, pair) if pair else text) in tested:
            found.in_suites += 1
        else:
            found.positions.add(position)
            found.corrected += given is not None and set(given) != set(labels)
            if mode == Mode.SINGLE and len(labels) > 1:
                most_given = most_given_labels(version) if most_given is None else most_given
                choices = (most_given.get(item), *(given or ()), *labels)
                found.one_label[position] = next(label for label in choices if label and label in labels)
    return found
