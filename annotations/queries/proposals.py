"""The labels that people have proposed."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet

from annotations.models.answers import Answer
from annotations.models.proposals import Proposal
from seal_platform.corpus.models.items import Item
from seal_platform.projects.models import Label, Project

MOST_EXAMPLES = 20
PROPOSALS = Proposal.objects.select_related("project")


def name_key(name: str) -> str:
    """The same for “Card fee”, “card_fee” and “card-fee”."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(re.sub(r"_|(?<=\w)-(?=\w)", " ", folded).split()) or folded


def label_called(project: Project, name: str) -> Label | None:
    """The label that has this name, or had it, or else one whose name is or was spelt alike."""
    naming, key = project.naming(), name_key(name)
    alike = (known for known in [*naming.places, *naming.former] if name_key(known) == key)
    known = name if name in naming.ids else next(alike, None)
    return None if known is None else project.labels.get(name=naming.today(known))


def label_given(proposal: Proposal) -> Label | None:
    """The label that its answers got, or the one that this was merged into since."""
    project = proposal.project
    return project.labels.filter(name=project.naming().names.get(proposal.label_id or 0)).first()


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
    same_as: str | None
    declined_before: bool


def proposed_labels(project: Project) -> list[ProposedLabel]:
    """Those that the most people proposed come first."""
    by_key = defaultdict(list)
    for proposal in pending(project).select_related("answer__user", "answer__task__item"):
        by_key[proposal.key].append(proposal)
    decided = project.proposals.filter(key__in=pending(project).values("key")).exclude(outcome="")
    earlier = {each.key: each for each in decided.order_by("decided_at")}
    naming, active = project.naming(), set(project.active_label_names())
    by_key_today = {name_key(name): naming.today(name) for name in [*naming.former, *naming.places]}
    found = []
    for key, proposals in by_key.items():
        items = list(dict.fromkeys(each.answer.task.item for each in proposals))
        before = earlier.get(key)
        same_as = by_key_today.get(key) or naming.names.get((before and before.label_id) or 0)
        found.append(
            ProposedLabel(
                id=proposals[0].pk,
                name=Counter(each.name for each in proposals).most_common(1)[0][0],
                people=[str(person) for person in dict.fromkeys(each.answer.user for each in proposals)],
                items=len(items),
                examples=items[:MOST_EXAMPLES],
                same_as=same_as if same_as in active else None,
                declined_before=bool(before and before.outcome == Proposal.Outcome.DECLINED),
            )
        )
    return sorted(found, key=lambda each: (-len(each.people), -each.items, each.id))
