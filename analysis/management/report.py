"""What `seal analyze` prints."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from analysis.models.analyses import Analysis
from analysis.models.causes import TITLES
from analysis.models.runs import ModelRun, RunSource
from analysis.queries import mislabels, slices
from analysis.queries.analyses import analysis_warnings
from analysis.queries.batch_wording import describe_batch
from analysis.queries.clusters import explain_count
from analysis.queries.copies import copies_of
from analysis.queries.examples import examples
from analysis.queries.judges import JudgeState
from analysis.queries.runs import mapping_doubt
from analysis.queries.training import training_versions
from seal_analysis.mislabels.ranking import LEAST_CHANCE
from seal_analysis.scores import metrics_in
from seal_platform.web.links import absolute_url
from seal_platform.web.tags import count, percent
from seal_runner.adapters.chat import CHAT
from seal_runner.metrics import overall_metrics

SHOWN = 8


def report(analysis: Analysis, most_mislabels: int | None) -> dict[str, Any]:
    run, scores, headline = analysis.run, analysis.scores, analysis.headline
    search = mislabels.finished_search(analysis)
    judge = JudgeState(analysis, search)
    failure = [f"The pretrained judge stopped: {judge.job.error}"] if judge.job and judge.job.error else []
    return {
        "rows": scores["rows"],
        "labels": run.project.label_names(),
        "scored": headline["scored"],
        "errors": headline["errors"],
        "accuracy": headline["accuracy"],
        "accuracy_interval": headline["interval"],
        "batch": scores.get("batch"),
        "macro_f1": scores["macro_f1"],
        "metrics": metrics_in(scores),
        "invalid": scores["invalid"],
        "strays": run.unmapped_strays,
        "abstained": scores["abstained"],
        "no_prediction": run.unpredicted,
        "sampled": run.is_sampled,
        "model": _model_name(run),
        "source": run.source,
        "inferred": run.inferred,
        "embedding": analysis.embedding_description,
        "warnings": [*_warnings(analysis), *analysis.version.warnings, *failure],
        "project": run.project_id,
        "analysis": analysis.pk,
        "url": absolute_url(analysis.get_absolute_url()),
        "clusters": [
            {
                "name": cluster.name,
                "rows": sorted(cluster.rows),
                "name_source": cluster.name_source,
                "keywords": cluster.keywords,
                "error_type": cluster.error_type,
                "matching_rows": cluster.matching_rows,
                "matching_accuracy": cluster.matching_accuracy,
                "stability": cluster.stability,
            }
            for cluster in analysis.clusters.all()
        ],
        "slices": slices.summary(analysis),
        "copies": copies_of(analysis).summary(),
        "mislabels": mislabels.summary(analysis, most_mislabels),
        "expected_wrong_labels": search.expected_errors,
        "judge": judge.summary() if judge.rows else None,
    }


def print_findings(console: Console, analysis: Analysis, result: dict[str, Any]) -> None:
    run = analysis.run
    rows = run.coverage.capitalize() if run.is_sampled else count(result["rows"], "row")
    if doubt := mapping_doubt(run):
        console.print(_printable(f"{doubt} --map says which is which."), style="bold red", soft_wrap=True)
    if analysis.batch and not analysis.labelled:
        console.print(f"{rows}. {describe_batch(analysis.batch)}", style="bold", soft_wrap=True)
        console.print("The findings are about the model's uncertainty on the unlabelled rows.")
    elif result["accuracy"] is None:
        console.print(f"{rows} with no labels, so the findings are about the model's uncertainty.", style="bold")
    else:
        low, high = map(percent, result["accuracy_interval"])
        right = f"{result['scored'] - result['errors']:,} of {result['scored']:,} right"
        accuracy = f"{percent(result['accuracy'])} accuracy (95% interval {low} to {high})"
        console.print(f"{rows}, {count(result['errors'], 'error')}: {right}, {accuracy}", style="bold", soft_wrap=True)
        others = {name: metric for name, metric in overall_metrics().items() if name != "accuracy"}
        console.print(", ".join(f"{each.title} {each.show(result['metrics'][name])}" for name, each in others.items()))
    if result["copies"] and result["copies"]["sentence"]:
        console.print(result["copies"]["sentence"], soft_wrap=True)
    inferred = f"It ran on {count(run.inferred, 'new text')}." if run.inferred else "No inference: it was all cached."
    source = f"{run.source_title}{f': {_model_name(run)}' if run.source == RunSource.MODEL else ''}."
    for line in (
        " ".join(filter(None, [source, run.note, run.revision and inferred])),
        f"Embedding: {result['embedding']}.",
    ):
        console.print(_printable(line), soft_wrap=True)
    for warning in _warnings(analysis):
        if warning != doubt:
            console.print(_printable(warning), style="yellow", soft_wrap=True)

    _print_slices(console, analysis)

    _print_causes(console, analysis, [each for each in result["slices"] if each["confirmed"]][:SHOWN])

    suspects = [each for each in result["mislabels"][:SHOWN] if each["score"] >= LEAST_CHANCE]
    lines = [
        (example.item.text[:200], str(example.row), ", ".join(example.labels or []), ", ".join(each["suggested"]))
        for each, example in zip(suspects, examples(analysis, (each["row"] for each in suspects)), strict=True)
    ]
    if lines and not doubt:
        _print_table(console, "Mislabel candidates", ["Text", "Row", "Label", "Suggested"], lines)
    if result["judge"] and result["judge"]["note"]:
        console.print(_printable(result["judge"]["note"]), soft_wrap=True)


def print_clusters(console: Console, result: dict[str, Any]) -> None:
    lines = [
        (each["name"], each["error_type"], str(len(each["rows"])), percent(each["matching_accuracy"]))
        for each in result["clusters"]
    ]
    title = f"{count(len(lines), 'cluster')} of high-loss rows"
    _print_table(console, title, ["Cluster", "Error type", "Rows", "Accuracy on its topic"], lines)
    console.print(f"\nWith `seal serve` running, open {result['url']}", soft_wrap=True)


def _print_slices(console: Console, analysis: Analysis) -> None:
    found = list(slices.slices_of(analysis).defer("rows"))
    weak = slices.Weaknesses.among(found)
    about_labels = [each for each in found if each.confirmed and (each.weak_label or each.only_errors)]
    title = f"{count(len(weak.slices), 'weak slice')} confirmed" if weak.slices else "No weak slice was confirmed"
    tables = [(title, "Slice", [each for each in found if each not in about_labels])]
    if about_labels:
        tables.append((count(weak.label_count, "weak label"), "Label", about_labels))
    for title, noun, listed in tables:
        lines = [
            (each.name, f"{each.size:,}", percent(each.accuracy), "yes" if each.confirmed else "no") for each in listed
        ]
        _print_table(console, title, [noun, "Rows", "Accuracy", "Confirmed"], lines)


def _print_causes(console: Console, analysis: Analysis, weak: list[dict[str, Any]]) -> None:
    has_training = bool(training_versions(analysis.run))
    if weak:
        console.print("\nWhy" if has_training else "\nWhy (--train FILE would show more causes)", style="bold")
    for each in weak if has_training else [each for each in weak if each["causes"]]:
        cause = next(iter(each["causes"]), None)
        why = f"{TITLES[cause['kind']]}. {cause['evidence']}" if cause else "Nothing in the data explains it."
        console.print(_printable(f"{each['name']}: {why}"), soft_wrap=True)


def _model_name(run: ModelRun) -> str:
    """An address says neither which model was prompted nor how."""
    return run.name if run.model_kind == CHAT else run.model_name or run.name


def _warnings(analysis: Analysis) -> list[str]:
    return list(filter(None, [*analysis_warnings(analysis), explain_count(analysis)]))


def _print_table(console: Console, title: str, headers: list[str], lines: list[tuple[str, str, str, str]]) -> None:
    console.print(f"\n{title}", style="bold")
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        justify: Any = "right" if header.startswith(("Row", "Accuracy")) else "left"
        is_text = header == "Text"
        table.add_column(header, justify=justify, no_wrap=is_text, max_width=console.width // 2 if is_text else None)
    for line in lines[:SHOWN]:
        table.add_row(*map(_printable, line))
    if lines:
        console.print(table)
    if len(lines) > SHOWN:
        console.print(f"and {len(lines) - SHOWN:,} more", style="dim")


def _printable(text: str) -> str:
    """A file's text must not reach the terminal as escape codes."""
    return "".join(character if character.isprintable() else " " for character in text)
