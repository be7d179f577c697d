"""The pretrained judge of an analysis's labels: which it is, what it has read, and what came of that."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from django.conf import settings

from analysis.models.analyses import Analysis
from analysis.models.mislabels import JudgeScore, MislabelSearch
from analysis.queries.analyses import latest_job, missed_label_changes
from analysis.queries.mislabel_reviews import reviews_of
from analysis.queries.mislabels import candidates_of
from seal_analysis.chat import EndpointChat
from seal_analysis.frame import Frame
from seal_analysis.mislabels.hearing import Hearing
from seal_analysis.mislabels.learning import WORTHWHILE
from seal_analysis.mislabels.pretrained import DEFAULT_JUDGE, ChatJudge, PretrainedJudge, ZeroShotJudge
from seal_analysis.mislabels.questions import Readings
from seal_platform.corpus.models.selections import SelectionEntry
from seal_platform.jobs.models import Job, Lane, State
from seal_platform.jobs.params import JobParams
from seal_platform.projects.models import Mode, SiteSettings
from seal_platform.projects.models.site import MOST_JUDGED
from seal_runner.adapters.hub import missing_libraries
from seal_runner.adapters.zero_shot import are_readable

NO_WORDS = "The labels’ names are not words, so a pretrained judge cannot tell what they mean."


@dataclass(frozen=True, kw_only=True)
class JudgeParams(JobParams):
    kind = "analysis.judge"
    lane = Lane.BACKGROUND

    analysis: int


def why_no_judge(site: SiteSettings) -> str:
    """A sentence, or blank if the site has one."""
    if not site.judge_rows:
        return "An administrator has turned the pretrained judge off."
    if site.judge_by_chat:
        return ""
    if not settings.SEAL_HELPER_MODELS:
        return "The pretrained judge is off, because SEAL_HELPER_MODELS is."
    return "The pretrained judge needs the “models” extra, or a chat endpoint." if missing_libraries() else ""


def most_judged(site: SiteSettings) -> int:
    """The rows that one analysis may have read. Calls can cost money, so only an administrator decides on more."""
    return site.judge_rows if site.judge_by_chat or not site.judge_rows else MOST_JUDGED


class JudgeState:
    """What an analysis's judge would be asked today, beside what its `search` took in. It loads no model."""

    def __init__(self, analysis: Analysis, search: MislabelSearch | None = None, labels: Sequence[str] = ()) -> None:
        """To read a frame, give its `labels`, whose order the scores' columns then have."""
        self.analysis, self.site, self._search = analysis, SiteSettings.load(), search
        self._names = labels or [each["label"] for each in analysis.scores.get("labels", [])]

    @cached_property
    def unavailable(self) -> str:
        return why_no_judge(self.site)

    @property
    def rows(self) -> int:
        """How many rows it is to read."""
        if self.analysis.judge_rows is not None:
            return min(self.analysis.judge_rows, self.most_rows)
        return 0 if self.analysis.quick or self.unavailable else self.site.judge_rows

    @property
    def most_rows(self) -> int:
        return most_judged(self.site)

    @property
    def must_wait(self) -> bool:
        """Whether the analysis is being made again, or has to be. It starts its own judge when it has finished."""
        analysis = self.analysis
        return analysis.preliminary or bool(analysis.job and analysis.job.is_active) or missed_label_changes(analysis)

    @cached_property
    def labels(self) -> dict[str, str]:
        """The descriptions of the analysis's labels, in their order."""
        described = dict(self.analysis.project.labels.values_list("name", "description"))
        return {name: described.get(name, "") for name in self._names}

    @property
    def has_words(self) -> bool:
        return are_readable(self.labels)

    @cached_property
    def judge(self) -> PretrainedJudge | None:
        site = self.site
        if not (self.rows and self.has_words):
            return None
        if site.judge_by_chat:
            chat = EndpointChat(site.chat_url, site.chat_model, site.chat_key)
            return ChatJudge(chat, self.labels, multi_label=self.analysis.project.mode == Mode.MULTI)
        return ZeroShotJudge(site.judge_model or DEFAULT_JUDGE, self.labels)

    @cached_property
    def keys(self) -> list[str]:
        """For each label, the `JudgeScore.question` of what the judge is asked about it."""
        return [_digest(question) for question in self.judge.questions] if self.judge else []

    @property
    def fingerprint(self) -> str:
        return _digest(repr((sorted(self.keys), self.rows)))

    def readings(self, frame: Frame) -> Readings | None:
        """All that the judge has said of the frame's texts, for this analysis or any other."""
        if self.judge is None:
            return None
        items, of_row = np.unique(frame.table.item_ids, return_inverse=True)
        scores = np.full((len(items), len(self.keys)), np.nan, np.float32)
        stored = JudgeScore.objects.filter(item__project=self.analysis.project_id, question__in=self.keys)
        found = list(stored.values_list("item", "question", "score"))
        place = {item: index for index, item in enumerate(items.tolist())} if found else {}
        columns = {key: [index for index, other in enumerate(self.keys) if other == key] for key in self.keys}
        for item, question, score in found:
            if item in place:
                scores[place[item], columns[question]] = score
        return Readings(name=self.judge.name, scores=scores[of_row], budget=self.rows)

    @cached_property
    def hearing(self) -> Hearing | None:
        stored = self._search and self._search.hearing
        return Hearing(**stored) if stored else None

    @property
    def stage(self) -> str:
        """It changes whenever the judge has changed the order."""
        return f"read-{self.hearing.read}" if self.hearing and self.hearing.say else "unheard"

    @cached_property
    def job(self) -> Job | None:
        """The one under way, or the last if it failed."""
        job = latest_job(self.analysis, JudgeParams)
        return job if job and (job.is_active or (job.state == State.FAILED and self.has_work)) else None

    @property
    def has_work(self) -> bool:
        """Whether it has rows left to read, or would be asked something else than it was."""
        if self._search is None or not self._search.checked or self.judge is None:
            return False
        return self._search.judged_as != self.fingerprint or bool(self.hearing and self.hearing.left)

    @cached_property
    def missed_by_review(self) -> int:
        """How many likely wrong labels no review holds, once one has begun and the judge has a say."""
        reviews = reviews_of(self.analysis).exclude(queues=None)
        if not (self._search and self.hearing and self.hearing.say and reviews.exists()):
            return 0
        held = SelectionEntry.objects.filter(selection__in=reviews.values("pk")).values("item")
        return candidates_of(self._search, status="open").filter(chance__gte=WORTHWHILE).exclude(item__in=held).count()

    @property
    def wants_descriptions(self) -> bool:
        return not self.has_words or bool(self.hearing and self.hearing.wants_descriptions)

    @property
    def note(self) -> str:
        """What came of it, in a sentence or two. Blank if it has read nothing and there is no reason to give."""
        if not self.rows:
            still_counts = self.unavailable and self.hearing and self.hearing.say
            return self.unavailable + (" Its word counts until the analysis is updated." if still_counts else "")
        if not self.has_words:
            return f"{NO_WORDS} Descriptions of the labels would help."
        return self.hearing.describe() if self.hearing else ""

    def summary(self) -> dict[str, Any]:
        """As the API and `seal analyze` give it."""
        unheard = {"name": None, "read": 0, "left": 0, "agreement": None, "say": 0.0}
        heard = {name: getattr(self.hearing, name) for name in unheard} if self.hearing else unheard
        return {"rows": self.rows, **heard, "note": self.note}


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
