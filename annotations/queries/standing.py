"""Where each task stands with its item's gold label: the filters behind every count and list of them.

A finished task has a gold label, is TO_SETTLE, or is AGREED and waits for a rule. They follow from the answers and
from the decision that stands on the item, so a decision or a revert anywhere shows in every queue that holds the item.
"""

from django.db.models import Exists, F, OuterRef, Q, Subquery, TextField, Value
from django.db.models.functions import Coalesce, Concat

from annotations.models.answers import Answer
from annotations.models.queues import ASKS_QUESTION, Queue
from annotations.models.tasks import Task
from seal_platform.corpus.models.items import GoldBy
from seal_platform.projects.models import Mode

_FINISHED = Q(state=Task.State.DONE)
_UNFINISHED = Q(state__in=Task.UNFINISHED)
_FLAGGED = Q(state__in=Task.IN_PLAY, flags__gt=0)
_DIFFER = Q(disagreement__gt=0)
_NO_GOLD = Q(item__gold_status="")
_BY_OWN_RULE = Q(item__gold_by=GoldBy.RULE, item__gold_queue=F("queue"))
# The answers to a question never become gold labels.
_ASKS_QUESTION = Q(queue__in=Queue.objects.filter(ASKS_QUESTION).values("pk"))

_answers = Answer.objects.filter(task=OuterRef("pk"), current=True)
_later_answers = _answers.filter(created_at__gt=OuterRef("item__gold_at"))
_NOTHING_SAID_SINCE = ~Q(Exists(_later_answers.filter(Q(kind=Answer.Kind.ANSWER) | Q(flagged=True))))
_PERSON_DECIDED = Q(item__gold_by=GoldBy.PERSON) & _NOTHING_SAID_SINCE
# A lead has had the last word, on this item or with a rule.
_DECIDED_SINCE = Q(item__gold_by__in=[GoldBy.PERSON, GoldBy.RULE]) & _NOTHING_SAID_SINCE

_HAS_VERDICT = ~Q(verdict_status="")
_VERDICT_IS_GOLD = Q(verdict_status=F("item__gold_status")) & (
    Q(verdict_labels=None) | Q(verdict_labels=F("item__gold"))
)
_other_verdicts = Task.objects.filter(_HAS_VERDICT, item=OuterRef("item")).exclude(pk=OuterRef("pk"))
_OTHER_REVIEW_DIFFERS = Q(item__gold_by=GoldBy.VERDICT) & Q(Exists(_other_verdicts.exclude(_VERDICT_IS_GOLD)))
# Its reviewers came to a verdict, and another review or a person came to another, or a lead reverted it.
_CONTESTED = _HAS_VERDICT & (~_VERDICT_IS_GOLD | _OTHER_REVIEW_DIFFERS)

# Where an item takes one label, "none of these" takes it out of the scores, so a person confirms that.
_NONE_FITS = ~Q(queue__project__mode=Mode.MULTI) & Q(Exists(_answers.filter(labels=[])))
_NO_CLEAR_ANSWER = Q(verdict_status="") & ~_BY_OWN_RULE & (_DIFFER | _NONE_FITS)
# A rule or a decision has had its turn, or has no answers to go by.
_LEFT_WITHOUT_GOLD = _NO_GOLD & (Q(ruled=True) | Q(decided_at__isnull=False) | Q(answered=0))

_NEEDS_A_PERSON = (_FLAGGED & ~_PERSON_DECIDED) | (
    _FINISHED & (_LEFT_WITHOUT_GOLD | ((_CONTESTED | _NO_CLEAR_ANSWER) & ~_DECIDED_SINCE))
)
TO_SETTLE = (~_ASKS_QUESTION & _NEEDS_A_PERSON) | (_ASKS_QUESTION & (_FLAGGED | (_FINISHED & _DIFFER)))
# Its label is in doubt: it is to settle, or is still being answered and the answers so far differ.
DISPUTED = ~_ASKS_QUESTION & (_NEEDS_A_PERSON | (_UNFINISHED & _DIFFER & ~_DECIDED_SINCE))
WITHOUT_GOLD = _FINISHED & _NO_GOLD & ~_ASKS_QUESTION
AGREED = WITHOUT_GOLD & ~_NEEDS_A_PERSON
SETTLED = (_FINISHED | _FLAGGED) & ~_ASKS_QUESTION & _PERSON_DECIDED
# By the queue's rule, or by a majority of its reviewers against the rest.
RULED = _BY_OWN_RULE | (_HAS_VERDICT & _DIFFER & _VERDICT_IS_GOLD & Q(item__gold_by=GoldBy.VERDICT))

# A review's result for a task is the gold label where a lead decided it afterwards: here, by hand, or for want of
# a verdict. Otherwise it is the task's own verdict, unless that was reverted.
GOLD_IS_ITS_RESULT = _DECIDED_SINCE & (Q(item__gold_queue=F("queue")) | Q(item__gold_queue=0) | ~_HAS_VERDICT)
VERDICT_COUNTS = _HAS_VERDICT & ~_NO_GOLD & (~Q(item__gold_by=GoldBy.RULE) | _DECIDED_SINCE)

# A new comment changes nothing that a rule reads, and nor does a change that was changed back.
_said = Concat("labels", "verdict", output_field=TextField())
_said_then = Answer.objects.filter(
    task=OuterRef("task"), user=OuterRef("user"), created_at__lte=OuterRef(OuterRef("item__gold_at"))
).order_by("-revision")
_changed_answers = _later_answers.alias(
    now=_said, then=Coalesce(Subquery(_said_then.values_list(_said)[:1]), Value(""), output_field=TextField())
).exclude(now=F("then"))
# The queue's rule made the gold label from answers that have changed since, or whose labels were merged or parted.
STALE = _BY_OWN_RULE & (Q(ruled=False) | Q(Exists(_changed_answers)))
