"""Making an item's gold label follow its verdicts."""

from collections.abc import Iterable, Sequence

from annotations.methods import verdicts
from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.verdicts import suggestion_for
from seal_platform.corpus.actions.gold import Ruling, record_decisions
from seal_platform.corpus.actions.selections import request_rerank
from seal_platform.corpus.models.items import GoldDecision, GoldStatus, Item
from seal_platform.corpus.origins import ByVerdict, VerdictWithdrawn
from seal_platform.errors import BadInput
from seal_platform.projects.models import Mode, User

STATUS_OF_VERDICT = {verdicts.AMBIGUOUS: GoldStatus.AMBIGUOUS, verdicts.EXCLUDE: GoldStatus.EXCLUDED}


def stored_verdict(task: Task, labels: Sequence[str]) -> str:
    """People can read their own answers, so a blind one must not say whether it matched a hidden label."""
    blind = verdicts.is_blind(task.queue_id, task.item_id, task.queue.blind_share)
    return verdicts.OTHER if blind else verdicts.verdict_for(labels, task.given, suggestion_for(task))


def settle(task: Task, user: User) -> None:
    """Bring the item's gold label into line with its verdicts, after one was given, changed or undone.

    It runs in that answer's transaction, with the task locked.
    """
    queue, answers = task.queue, list(task.answers.standing().select_related("user").order_by("pk"))
    for answer in answers:
        if answer.labels == [] and queue.project.mode != Mode.MULTI:
            raise BadInput("Choose at least one label, or mark the item as ambiguous or excluded.")
        if not answer.verdict:
            # It came as bare labels, by the route that every queue has.
            answer.verdict = stored_verdict(task, answer.labels or [])
            answer.save(update_fields=["verdict"])
    outcome = _outcome(task, answers)
    if task.queue.most_wanted > 1:
        # Where a majority has outvoted the rest, nothing is left to settle, unless someone raised a flag.
        outvoted = bool(outcome and task.disagreement and not task.flags)
        Task.objects.filter(pk=task.pk).exclude(ruled=outvoted).update(ruled=outvoted)

    # The lock keeps out a decision from elsewhere between reading the history and adding to it.
    Item.objects.select_for_update(no_key=True).values("pk").get(pk=task.item_id)
    history = list(GoldDecision.objects.filter(item=task.item_id))
    last = next((each for each in history if _task_of(each) == task.pk), None)
    standing = last if last and isinstance(last.origin, ByVerdict) else None
    if outcome:
        ruling = _ruling(task, outcome, answers)
        # Saying the same again changes nothing, and so cannot overrule a lead who has reverted it since.
        if standing and (standing.status, standing.labels) == (ruling.status, ruling.labels):
            return
    elif standing and (before := next(filter(_still_holds, history), None)) != history[0]:
        status, labels = (before.status, before.labels) if before else (GoldStatus.UNREVIEWED, None)
        reason = "The reviewers no longer agree" if task.answered >= task.wanted else "A verdict was undone"
        origin = VerdictWithdrawn(queue=queue.pk, task=task.pk, reverts=standing.pk)
        ruling = Ruling(task.item_id, status, labels, reason=reason, origin=origin)
    else:
        if task.state == Task.State.DONE:
            # The reviewers disagree. That teaches nothing, but it may have been the last item.
            _ask_for_reranking(queue, decided=False)
        return
    record_decisions(user, queue.project, [ruling])
    _ask_for_reranking(queue)


def _outcome(task: Task, answers: Iterable[Answer]) -> verdicts.Vote | None:
    votes = [(answer.verdict, answer.labels) for answer in answers]
    return verdicts.majority(votes) if task.answered >= task.wanted else None


def _task_of(decision: GoldDecision) -> int | None:
    """The task whose verdicts made or withdrew the decision, if any did."""
    origin = decision.origin
    return origin.task if isinstance(origin, ByVerdict | VerdictWithdrawn) else None


def _still_holds(decision: GoldDecision) -> bool:
    """An item can be in several reviews, and an undo in one must not bring back what was undone in another."""
    if (task_id := _task_of(decision)) is None:
        return True
    task = Task.objects.filter(pk=task_id).first()
    if task is None or not isinstance(decision.origin, ByVerdict):
        return False
    if (outcome := _outcome(task, task.answers.standing())) is None:
        return False
    verdict, labels = outcome
    return (STATUS_OF_VERDICT.get(verdict, GoldStatus.LABELLED), labels) == (decision.status, decision.labels)


def _ruling(task: Task, outcome: verdicts.Vote, answers: Sequence[Answer]) -> Ruling:
    verdict, labels = outcome
    agreeing = [answer for answer in answers if (answer.verdict, answer.labels) == outcome]
    if labels is not None:
        verdict = verdicts.verdict_for(labels, task.given, suggestion_for(task))
    reason = verdicts.CAPTIONS[verdict]
    if answers[0].shown.get("blind"):
        reason = f"Blind review: {'matched the suggestion' if verdict == verdicts.SUGGESTION else reason.lower()}"
    if len(answers) > 1:
        reason += f" ({len(agreeing)} of {len(answers)} reviewers)"
    if comments := [answer.comment for answer in agreeing if answer.comment]:
        reason += f". {' '.join(comments)}"
    reviewers = [answer.annotator for answer in agreeing]
    origin = ByVerdict(queue=task.queue_id, task=task.pk, verdict=verdict, reviewers=reviewers)
    status = STATUS_OF_VERDICT.get(verdict, GoldStatus.LABELLED)
    return Ruling(task.item_id, status, None if labels is None else list(labels), reason=reason, origin=origin)


def _ask_for_reranking(queue: Queue, decided: bool = True) -> None:
    """Only a job is stored here. Early decisions teach the most, so they ask more often."""
    if queue.selection and queue.selection.is_reranked:
        decisions = GoldDecision.objects.filter(source=queue.source).count()
        unfinished = queue.tasks.filter(state__in=[Task.State.OPEN, Task.State.LEASED])
        if (decided and decisions % (5 if decisions <= 100 else 20) == 0) or not unfinished.exists():
            request_rerank(queue.selection)
