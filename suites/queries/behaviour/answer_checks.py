"""An answer is no label, so question-answering cases are put to people as a yes-or-no question."""

from collections.abc import Sequence

from annotations.models.answers import Answer
from annotations.models.queues import YES
from annotations.models.tasks import Task
from seal_platform.bulk import batched
from seal_platform.corpus.models.items import item_key
from seal_platform.projects.models import Project
from suites.methods.perturbations import Parts
from suites.models.suites import Case

# By the test's kind.
QUESTIONS = {"mft": "Is this answer right?", "inv": "Do both texts have the same answer?"}


def shown_for_question(case: Case) -> list[Parts]:
    """The items that stand for a case. They hold its answer, so a new answer is checked anew."""
    first, *later = texts = [f"{context}\n\nQuestion: {question}" for context, question in case.inputs]
    if case.test.kind == "mft":
        return [(f"{text}\nAnswer: {' / '.join(case.expect)}",) for text in texts]
    return [(first, changed) for changed in later]


def answer_verdicts(project: Project, cases: Sequence[Case]) -> dict[int, bool]:
    """By case id, whether more than half of the people said yes to each of its items. Open cases are left out."""
    keys = {case.pk: [item_key(*shown) for shown in shown_for_question(case)] for case in cases}
    finished = Answer.objects.standing().filter(task__item__project=project, task__state=Task.State.DONE)
    # By item and person, since someone may have met an item in two queues.
    votes: dict[str, dict[int, bool]] = {}
    for batch in batched({key for own in keys.values() for key in own}):
        answers = finished.filter(task__item__key__in=batch).order_by("pk")
        for key, user, labels in answers.values_list("task__item__key", "user", "labels"):
            votes.setdefault(key, {})[user] = labels == [YES]
    verdicts = {}
    for pk, own in keys.items():
        stands = all(2 * sum(votes[key].values()) > len(votes[key]) for key in own if key in votes)
        if not stands or all(key in votes for key in own):
            verdicts[pk] = stands
    return verdicts
