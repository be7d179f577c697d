from functools import lru_cache
from typing import Any

import numpy as np

from analysis.actions.chat import site_chat
from analysis.actions.embeddings import embed_new
from analysis.actions.names import start_naming
from analysis.models.analyses import Analysis
from analysis.models.groups import NameSource
from analysis.models.slices import Slice
from analysis.queries.frames import load_embeddings, load_terms
from analysis.queries.names import NamingParams, rows_by_name, unnamed_groups
from seal_analysis.chat import ChatError, ChatModel
from seal_analysis.encoder_choice import ENCODER, TABLE
from seal_analysis.keyword_names import distinct_name
from seal_analysis.naming import Namer
from seal_analysis.slices.findings import ABOUT
from seal_platform.corpus.queries.tables import load_table
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.jobs.models import Job, Lane, State
from seal_platform.projects.access import find
from seal_platform.projects.models import SiteSettings
from seal_runner.errors import RunError


def name_groups(context: JobContext[NamingParams]) -> dict[str, Any]:
    """Each name is stored as it arrives. A model that cannot be asked is no failure: the keywords stand."""
    analysis, top = find(Analysis, context.params.analysis), context.params.top
    waiting = [
        (groups, pk)
        for groups in unnamed_groups(analysis)
        for pk in (groups if top is None else groups.filter(rank__lt=top)).values_list("pk", flat=True)
    ]
    chat = site_chat()
    if not waiting or chat is None:
        return {}
    namer = _namer(analysis, chat)
    for done, (groups, pk) in enumerate(waiting):
        context.progress(done, len(waiting), f"Asking {chat.description}")
        if done and _others_are_waiting():
            start_naming(analysis, context.user, top)
            break
        # Read again, and written only if still untouched: people rename, merge and recluster meanwhile.
        if (group := groups.filter(pk=pk).first()) is None:
            continue
        rows, taken = np.array(group.rows), rows_by_name(groups.model.objects.filter(analysis=analysis).exclude(pk=pk))
        # A slice's name may end in a condition, as in “About dentists; labelled negative”, which still holds.
        condition = "".join(group.name.partition("; ")[1:])
        try:
            name = namer.name(rows, group.keywords, {each.removesuffix(condition.lower()) for each in taken})
        except (ChatError, RunError) as error:
            return {"problem": str(error)}
        rejection = f"{chat.description} proposed “{name.proposal[:60]}”, but {name.rejected}"
        source, by = (NameSource.KEYWORDS, rejection) if name.rejected else (NameSource.MODEL, chat.description)
        opening = ABOUT if name.rejected and groups.model is Slice else ""
        text = distinct_name(opening + name.text + condition, namer.terms, rows, group.keywords, taken)[:200]
        groups.filter(pk=pk, name=group.name).update(name=text, name_source=source, named_by=by[:200])
    return {"url": analysis.get_absolute_url()}


def _namer(analysis: Analysis, chat: ChatModel) -> Namer:
    @lru_cache(maxsize=64)
    def vector(phrase: str) -> np.ndarray:
        return embed_new(analysis.run, analysis.embedding, [phrase])[0]

    def resemblance(phrase: str, rows: np.ndarray) -> np.ndarray:
        return load_embeddings(analysis)[rows] @ vector(phrase)

    is_sentiment = {"negative", "positive"} <= {label.lower() for label in analysis.project.label_names()}
    return Namer(
        chat,
        load_table(analysis.version).texts,
        load_terms(analysis),
        use_paper_prompt=SiteSettings.load().naming_prompt == "paper",
        task="sentiment classification" if is_sentiment else "text classification",
        resemblance=resemblance if analysis.embedding in (ENCODER, TABLE) and analysis.run.encoder else None,
    )


def _others_are_waiting() -> bool:
    """A map or a picture shares this lane, and someone is looking at the page where it will appear."""
    return Job.objects.filter(lane=Lane.BACKGROUND, state=State.QUEUED).exclude(kind=NamingParams.kind).exists()


KINDS = [JobKind(NamingParams, name_groups)]
