"""Making an item's gold label follow its verdicts."""

from collections.abc import Sequence

from annotations.methods import verdicts
from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.verdicts import suggestion_for
from seal_platform.corpus.actions.gold import Ruling, lock_histories, record_decisions, restoring
from seal_platform.corpus.actions.selections import request_rerank
from seal_platform.corpus.models.items import GoldDecision, GoldStatus
from seal_platform.corpus.origins import ByVerdict, Reverted, VerdictWithdrawn
from seal_platform.corpus.queries.history import History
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
        if answer.labels == [] and task.given != [] and queue.project.mode != Mode.MULTI:
            raise BadInput("Choose at least one label, or mark the item as ambiguous or excluded.")
        if not answer.verdict:
            # It came as bare labels, by the route that every queue has.
            answer.verdict = stored_verdict(task, answer.labels or [])
            answer.save(update_fields=["verdict"])
    outcome = _outcome(task, answers)
    status, labels = _as_gold(outcome)
    # Saying the same again changes nothing, and so cannot overrule a lead who has reverted it since.
    changed = Task.objects.filter(pk=task.pk).exclude(verdict_status=status, verdict_labels=labels)
    decided = bool(changed.update(verdict_status=status, verdict_labels=labels)) and _follow(
        task, user, outcome, answers
    )
    # A verdict that decides nothing teaches nothing, but it may have been the last item.
    if decided or task.state == Task.State.DONE:
        _ask_for_reranking(queue, decided)


def _follow(task: Task, user: User, outcome: verdicts.Vote | None, answers: Sequence[Answer]) -> bool:
    """Offer the task's new outcome as the gold label, and take back its old one. Return whether either was stored."""
    history = lock_histories(task.project, {task.item_id})[task.item_id]
    standing, stored = history.standing, []
    if standing and _task_of(standing) == task.pk:
        # Other reviews of the item have waited behind this one, and now come first.
        rivals = list(task.item.tasks.exclude(pk=task.pk).exclude(verdict_status="").order_by("pk"))
        if rivals or not outcome:
            stored += record_decisions(user, task.project, [_withdrawal(task, standing, history, outcome)])
        for rival in rivals:
            theirs = list(rival.answers.standing().select_related("user").order_by("pk"))
            if agreed := _outcome(rival, theirs):
                stored += _offer(rival, _agreeing(agreed, theirs)[-1].user or user, agreed, theirs, history)
    if outcome:
        stored += _offer(task, user, outcome, answers, history)
    return bool(stored)


def _offer(
    task: Task, user: User, outcome: verdicts.Vote, answers: Sequence[Answer], history: History
) -> list[GoldDecision]:
    """Where another review or a person has decided the item, that stands, and a difference is listed to settle."""
    reverted = {each.origin.reverts for each in history.decisions if isinstance(each.origin, Reverted)}
    last = next((each for each in reversed(history.decisions) if _task_of(each) == task.pk), None)
    if last and last.pk in reverted and last.says(*_as_gold(outcome)):
        return []
    return record_decisions(user, task.project, [_ruling(task, outcome, answers)])


def _withdrawal(task: Task, standing: GoldDecision, history: History, outcome: verdicts.Vote | None) -> Ruling:
    before = history.standing_without(lambda decision: _task_of(decision) == task.pk or not _still_holds(decision))
    reason = "The reviewers no longer agree" if task.answered >= task.wanted else "A verdict was undone"
    origin = VerdictWithdrawn(queue=task.queue_id, task=task.pk, reverts=standing.pk)
    return restoring(task.item_id, before, "A verdict was changed" if outcome else reason, origin)


def _outcome(task: Task, answers: Sequence[Answer]) -> verdicts.Vote | None:
    votes = [(answer.verdict, answer.labels) for answer in answers]
    return verdicts.majority(votes) if len(votes) >= task.wanted else None


def _as_gold(outcome: verdicts.Vote | None) -> tuple[str, list[str] | None]:
    if outcome is None:
        return GoldStatus.UNREVIEWED, None
    verdict, labels = outcome
    return STATUS_OF_VERDICT.get(verdict, GoldStatus.LABELLED), None if labels is None else list(labels)


def _agreeing(outcome: verdicts.Vote, answers: Sequence[Answer]) -> list[Answer]:
    return [answer for answer in answers if (answer.verdict, answer.labels) == outcome]


def _task_of(decision: GoldDecision) -> int | None:
    """The task whose verdicts made the decision, if any did."""
    return decision.origin.task if isinstance(decision.origin, ByVerdict) else None


def _still_holds(decision: GoldDecision) -> bool:
    """An item can be in several reviews, and an undo in one must not bring back what was undone in another."""
    if (task := _task_of(decision)) is None:
        return True
    verdict = Task.objects.filter(pk=task).values_list("verdict_status", "verdict_labels").first()
    return verdict is not None and decision.says(*verdict)


def _ruling(task: Task, outcome: verdicts.Vote, answers: Sequence[Answer]) -> Ruling:
    verdict, labels = outcome
    agreeing = _agreeing(outcome, answers)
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
    return Ruling(task.item_id, *_as_gold(outcome), reason=reason, origin=origin)


def _ask_for_reranking(queue: Queue, decided: bool) -> None:
    """Only a job is stored here. Early decisions teach the most, so they ask more often."""
    if queue.selection and queue.selection.is_reranked:
        decisions = GoldDecision.objects.filter(source=queue.source).count()
        unfinished = queue.tasks.filter(state__in=Task.UNFINISHED)
        if (decided and decisions % (5 if decisions <= 100 else 20) == 0) or not unfinished.exists():
            request_rerank(queue.selection)
