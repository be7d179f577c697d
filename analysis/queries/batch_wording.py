"""The accuracy of a partly labelled batch in words, for pages, the report and the terminal."""

from analysis.models.analyses import Analysis
from seal_analysis.batches import BatchAccuracy, few_are_missing
from seal_platform.web.tags import count, percent


def batch_figure(batch: BatchAccuracy) -> str:
    """A range while the sample is too small for one figure."""
    if batch.interval is None:
        return "No fair figure yet"
    return _range(batch.interval) if batch.rough else f"about {percent(batch.accuracy, 0)}"


def brief_accuracy(analysis: Analysis | None) -> str:
    """For a list of runs."""
    if analysis and analysis.batch and analysis.batch.interval and not analysis.labelled:
        return batch_figure(analysis.batch)
    return percent(analysis.accuracy if analysis else None)


def batch_basis(batch: BatchAccuracy) -> str:
    """What the figure rests on, or why there is none."""
    if batch.interval is None:
        sentences = [
            "Rows that were chosen for labelling cannot speak for the others, and too few random rows have a label."
        ]
    else:
        interval = "A 95% interval" if batch.rough else f"95% interval {_range(batch.interval)}"
        basis = count(batch.sampled, "labelled row" if batch.sampled > batch.unlabelled else "random row")
        sentences = [f"{interval}, from {basis}."]
        if batch.missing:
            sentences.append(f"It allows for {count(batch.missing, 'more that has,more that have')} no label yet.")
    if batch.trained_on:
        sentences.append(f"{count(batch.trained_on, 'row is,rows are')} left out for being in the training set.")
    return " ".join(sentences)


def describe_batch(batch: BatchAccuracy) -> str:
    figure = (
        f"Its accuracy is {batch_figure(batch)}." if batch.interval else "There is no fair figure for its accuracy yet."
    )
    return f"{figure} {batch_basis(batch)}"


def batch_warnings(analysis: Analysis) -> list[str]:
    """For findings about errors, where some labelled rows are left out of them or ought to be."""
    if not analysis.labelled:
        return []
    if left_out := analysis.scores.get("left_out"):
        why = "are in the training set" if analysis.batch else "were chosen for labelling, from among unlabelled ones"
        return [f"The scores leave out the rows that {why} ({left_out:,})."]
    if _counts_chosen_rows(analysis):
        return ["These scores count rows that were chosen for labelling, so they may mislead. Analyse again."]
    return []


def _counts_chosen_rows(analysis: Analysis) -> bool:
    """Whether its results were stored by a release that scored every labelled row of a batch."""
    version, scored = analysis.version, analysis.scores["scored"]
    if "left_out" in analysis.scores or scored <= 2 * (version.row_count - version.unlabelled_count):
        return False
    unlabelled = version.rows.filter(labels=None, item__gold_status="")
    unscored = analysis.run.predicted_rows - scored
    return not few_are_missing(scored, min(unscored, unlabelled.count()))


def _range(interval: tuple[float, float]) -> str:
    return " to ".join(percent(end, 0) for end in interval)
