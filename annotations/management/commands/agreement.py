import json
import math
from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.table import Table

from annotations.queries.agreement import LEVEL_NAMES
from annotations.queries.gold import RULES
from seal_platform.commands import SealCommand
from seal_platform.corpus.readers import read_answers
from seal_platform.corpus.readers.arguments import add_reading_arguments, options_from
from seal_platform.errors import BadInput
from seal_platform.projects.presets import PRESETS

if TYPE_CHECKING:
    from annotations.methods.agreement import AgreementReport

MOST_LINES = 30


class Command(SealCommand):
    help = "Measure agreement and find the consensus in a table of item, annotator and label."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="several labels in a cell are joined by |")
        parser.add_argument(
            "--level", choices=LEVEL_NAMES, help="alpha's distance; default: masi for sets, else nominal"
        )
        parser.add_argument("--order", metavar="A,B,C", help="the labels of a scale, lowest first; implies ordinal")
        parser.add_argument("--coarse", metavar="FILE", help='JSON of {group: [labels]}, or "goemotions" for Ekman\'s')
        parser.add_argument("--rule", choices=RULES, default="weighted", help="for the consensus; default: weighted")
        parser.add_argument("-k", type=int, default=2, help="how many people the rule at_least needs; default: 2")
        self.add_json_flag(parser)
        add_reading_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        from annotations.methods.agreement import fitting_levels, report
        from annotations.methods.answers import AnswerTable
        from annotations.methods.consensus import consensus

        if options["k"] < 1:
            raise BadInput("-k must be at least 1.")
        label_groups = _label_groups(options["coarse"])
        read = read_answers(options["file"], options_from(options))
        order = _scale(read.labels, options["order"])
        table = AnswerTable.of(read.answers, order)
        levels = fitting_levels(table, ordered=bool(order))
        wanted = options["level"] or (levels[0] if options["order"] or table.has_sets else "nominal")
        if wanted == "ordinal" and wanted not in levels:
            raise BadInput("Ordinal alpha needs one label in each answer, and labels that are numbers or an --order.")
        result = report(table, [wanted, *(each for each in levels if each != wanted)], label_groups=label_groups)
        decided = dict(zip(table.items, consensus(table, options["rule"], options["k"]), strict=True))
        self.warn(read.warnings)
        if options["json"]:
            self.print_json({**result.as_json(), "consensus": decided, "warnings": read.warnings})
        else:
            self._print(result)
            settled = sum(labels is not None for labels in decided.values())
            self.out.print(
                f"The rule “{options['rule']}” settles {settled:,} of {len(decided):,} items; --json lists them."
            )

    def _print(self, result: "AgreementReport") -> None:
        top = result.headline
        interval = " (95% interval {:.3f} to {:.3f})".format(*top.alpha_interval) if top.alpha_interval else ""
        self.out.print(f"Krippendorff's alpha, {LEVEL_NAMES[top.level]}: {_figure(top.alpha)}{interval}", style="bold")
        self.out.print(f"{top.meaning}\n")
        figures = [("Compared", f"{top.answers:,} answers on {top.items:,} items")]
        figures.append(("Raw agreement", "undefined" if top.raw_agreement is None else f"{top.raw_agreement:.1%}"))
        figures.append(("Fleiss's kappa", ". ".join(filter(None, [_figure(result.fleiss_kappa), result.fleiss_note]))))
        figures += [
            (f"Alpha, {LEVEL_NAMES[level]}", _figure(value)) for level, value in list(result.alphas.items())[1:]
        ]
        if result.coarse:
            figures.append(("Alpha, coarse labels", _figure(result.coarse.alpha)))
        for name, figure in figures:
            self.out.print(f"{name:<22}{figure}")
        labels = sorted(result.per_label.items(), key=lambda each: math.inf if each[1] is None else each[1])
        self._table(["Label", "Given", "Alpha"], [(name, result.label_counts[name], _figure(a)) for name, a in labels])
        people = sorted(result.per_person, key=lambda person: -person.answers)
        self._table(["Person", "Answers", "Alpha"], [(p.person, p.answers, _figure(p.alpha)) for p in people])
        self._table(["Confused", "Times"], [(f"{one} / {other}", times) for one, other, times in result.confused[:5]])
        self.out.print()

    def _table(self, headings: list[str], rows: list[Any]) -> None:
        if not rows:
            return
        more = f"and {len(rows) - MOST_LINES:,} more" if len(rows) > MOST_LINES else None
        table = Table(*headings, box=None, pad_edge=False, caption=more, caption_justify="left")
        for column in table.columns[1:]:
            column.justify = "right"
        for row in rows[:MOST_LINES]:
            table.add_row(*map(str, row))
        self.out.print("", table)


def _figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def _scale(labels: list[str], order: str | None) -> list[str]:
    """The labels from lowest to highest, or nothing if they have no order."""
    if order:
        named = [name.strip() for name in order.split(",")]
        if missing := [label for label in labels if label not in named]:
            raise BadInput(f"--order leaves out “{missing[0]}”. Name every label in the file.")
        return list(dict.fromkeys(named))
    try:
        return sorted(labels, key=float)
    except ValueError:
        return []


def _label_groups(name: str | None) -> dict[str, str]:
    if not name:
        return {}
    if name in PRESETS:
        return {label: group for label, group, _ in PRESETS[name].labels if group}
    try:
        groups = json.loads(Path(name).read_bytes())
    except (OSError, ValueError) as error:
        raise BadInput(f"--coarse: {name} cannot be read as JSON: {error}") from None
    if not isinstance(groups, dict) or not all(isinstance(labels, list) for labels in groups.values()):
        raise BadInput(f'--coarse: {name} must look like {{"joy": ["amusement", "love"], ...}}.')
    return {str(label): group for group, labels in groups.items() for label in labels}
