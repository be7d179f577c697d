"""Turning what a person asked for into a slice's rule: at first, in another embedding, and in a later analysis."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from django.db.models import Q, QuerySet

from analysis.actions.embeddings import embed_new
from analysis.models.analyses import Analysis
from analysis.models.slices import Slice, SliceSource
from seal_analysis.encoder_choice import TABLE
from seal_analysis.frame import Frame
from seal_analysis.keywords import tokenize
from seal_analysis.slices import columns, handmade, rules
from seal_analysis.stop_words import STOP_WORDS
from seal_platform.errors import REFUSALS, BadInput
from seal_runner.suite import Input


class Lookup(NamedTuple):
    """A rule that takes some of an analysis's rows, or the reason why there is none."""

    rule: rules.Rule | None = None
    problem: str = ""


def rule_for(asked: Slice, frame: Frame) -> rules.Rule:
    """The rule that the slice's description, example or written rule gives in the frame of its analysis."""
    if asked.source == SliceSource.DESCRIPTION:
        rule = handmade.described(frame, asked.description, _description_vector(asked), asked.breadth)
    elif asked.source == SliceSource.EXAMPLE:
        if not (example := _example_vector(asked, frame)).any():
            raise BadInput("This embedding knows nothing in that row. Choose another row, or change the embedding.")
        rule = handmade.near(frame, example, asked.breadth)
    else:
        rule = asked.definition
        column = getattr(rule, "column", "")
        if column and column not in columns.metadata_columns(frame):
            raise BadInput(f"This version has no column “{column}”.")
    if not rule.mask(frame).any():
        raise BadInput(f"No row matches: {rule.describe()}.")
    return rule


def look_up(asked: Slice, frame: Frame) -> Lookup:
    """As `rule_for`, but one slice that cannot be found does not stop an analysis."""
    try:
        return Lookup(rule=rule_for(asked, frame))
    except REFUSALS as refusal:
        return Lookup(problem=str(refusal))


def made_in(analysis: Analysis) -> QuerySet[Slice]:
    """The slices that people made from a description, an example or a rule."""
    return analysis.slices.exclude(created_by=None).exclude(source=SliceSource.MERGE)


def made_before(analysis: Analysis) -> QuerySet[Slice]:
    """What people made in the dataset's earlier analyses, latest analysis first."""
    version = analysis.version
    older_version = Q(analysis__run__version__number__lt=version.number)
    older_run = Q(analysis__run__version=version, analysis__lt=analysis.pk)
    made = Slice.objects.filter(older_version | older_run, analysis__run__version__dataset=version.dataset_id)
    made = made.exclude(created_by=None).select_related("merged_into", "analysis__run")
    return made.order_by("-analysis__run__version__number", "-analysis_id", "pk").defer("rows")


def inherited(analysis: Analysis) -> list[Slice]:
    """Unsaved copies of the earlier slices that it lacks. The latest of each gives its name, or its dismissal."""
    seen = {request_of(each) for each in made_in(analysis)}
    copies = []
    for each in made_before(analysis).exclude(source=SliceSource.MERGE):
        if request_of(each) not in seen:
            seen.add(request_of(each))
            if not (each.dismissed or (each.merged_into and each.merged_into.dismissed)):
                copies.append(copy_for(analysis, each))
    return copies


def request_of(made: Slice) -> Hashable:
    """What was asked for. It is equal for a slice and its copies in other analyses."""
    if made.source == SliceSource.DESCRIPTION:
        return made.source, made.description, made.breadth
    if made.source == SliceSource.EXAMPLE:
        return made.source, made.example_item_id, made.breadth
    return made.definition


def copy_for(analysis: Analysis, made: Slice) -> Slice:
    """Unsaved, with the name and the request but no rows or figures."""
    kept = ("name", "name_source", "named_by", "source", "created_by_id", "rule", "description", "breadth")
    copy = Slice(analysis=analysis, example_item_id=made.example_item_id, **{key: getattr(made, key) for key in kept})
    if made.example_item_id:
        holding = analysis.version.rows.filter(item=made.example_item_id).order_by("position")
        copy.example = holding.values_list("position", flat=True).first()
    return copy


def _description_vector(asked: Slice) -> np.ndarray | None:
    text = asked.description
    if asked.analysis.embedding == TABLE:
        # If the table lacked the other words, “about the” alone would choose the rows.
        text = " ".join(word for word in text.split() if not STOP_WORDS.issuperset(tokenize(word))) or text
    return _embed(asked.analysis, text)


def _example_vector(asked: Slice, frame: Frame) -> np.ndarray:
    if asked.example is not None:
        return frame.embeddings[asked.example]
    item = asked.example_item
    vector = _embed(asked.analysis, (item.text, item.text_pair) if item.text_pair else item.text) if item else None
    if vector is None or vector.shape != frame.embeddings.shape[1:]:
        raise BadInput("The row that was its example is not in this version.")
    return vector


def _embed(analysis: Analysis, text: Input) -> np.ndarray | None:
    """None where the embedding is a column of the file, in whose space new text cannot be put."""
    if analysis.embedding.startswith("column:"):
        return None
    return embed_new(analysis.run, analysis.embedding, [text])[0]
