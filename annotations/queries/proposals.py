"""The labels that people have proposed."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet

from annotations.models.answers import Answer
from annotations.models.proposals import Proposal
from seal_platform.corpus.models.items import Item
from seal_platform.errors import BadInput
from seal_platform.projects.actions.labels import in_project_order
from seal_platform.projects.models import Label, Project

MOST_EXAMPLES = 20
PROPOSALS = Proposal.objects.select_related("project")


def name_key(name: str) -> str:
    """The same for “Card fee”, “card_fee” and “card-fee”."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(re.sub(r"_|(?<=\w)-(?=\w)", " ", folded).split()) or folded


def label_called(project: Project, name: str) -> Label | None:
    """The label that has this name, or had it, or has one that is spelt alike."""
    labels = list(project.labels.all())
    try:
        today = in_project_order(project, [name])
    except BadInput:
        return next((label for label in labels if name_key(label.name) == name_key(name)), None)
    return next((label for label in labels if [label.name] == today), None)


def pending(project: Project) -> QuerySet[Proposal]:
    """Those that wait for a lead. One lapses when its answer is undone or changed, or comes with another name."""
    own = Answer.objects.filter(task=OuterRef("answer__task"), user=OuterRef("answer__user"))
    later = own.filter(revision__gt=OuterRef("answer__revision"))
    return project.proposals.filter(
        Exists(own.standing().filter(labels=OuterRef("answer__labels"))),
        ~Exists(later.filter(kind=Answer.Kind.WITHDRAWN)),
        # It came with an edit, and that was undone.
        ~Exists(own.filter(revision=OuterRef("answer__revision") + 1, restores=True)),
        ~Exists(later.filter(proposal__isnull=False)),
        outcome="",
    )


def pending_count(project: Project) -> int:
    return pending(project).order_by().values("key").distinct().count()


@dataclass(frozen=True, kw_only=True)
class ProposedLabel:
    """The pending proposals of one name. A decision on the one with this `id` is a decision on them all."""

    id: int
    name: str
    people: list[str]
    items: int
    examples: list[Item]
    # The label that this name stands for already, or that a lead mapped it to before.
    same_as: Label | None
    declined_before: bool


def proposed_labels(project: Project) -> list[ProposedLabel]:
    """Those that the most people proposed come first."""
    by_key = defaultdict(list)
    for proposal in pending(project).select_related("answer__user", "answer__task__item"):
        by_key[proposal.key].append(proposal)
    decided = project.proposals.filter(key__in=pending(project).values("key")).exclude(outcome="")
    earlier = {each.key: each for each in decided.select_related("label").order_by("decided_at")}
    active = list(project.labels.filter(retired=False))
    by_name = {name_key(label.name): label for label in active}
    found = []
    for key, proposals in by_key.items():
        items = list(dict.fromkeys(each.answer.task.item for each in proposals))
        before = earlier.get(key)
        mapped = label_called(project, before.label.name) if before and before.label else None
        found.append(
            ProposedLabel(
                id=proposals[0].pk,
                name=Counter(each.name for each in proposals).most_common(1)[0][0],
                people=[str(person) for person in dict.fromkeys(each.answer.user for each in proposals)],
                items=len(items),
                examples=items[:MOST_EXAMPLES],
                same_as=by_name.get(key) or (mapped if mapped in active else None),
                declined_before=bool(before and before.outcome == Proposal.Outcome.DECLINED),
            )
        )
    return sorted(found, key=lambda each: (-len(each.people), -each.items, each.id))
