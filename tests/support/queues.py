"""Queues with people's answers in them."""

from annotations.actions.answers import submit_answer
from annotations.actions.leases import claim
from annotations.actions.queues import create_queue
from tests.support.site import make_version


def make_queue(project, items=4, **settings):
    """A queue of the unlabelled texts "text 0", "text 1" and so on."""
    version = make_version(project, [(f"text {number}", None) for number in range(items)])
    return create_queue(version.created_by, project, "Queue", version=version, **settings)


def work(user, queue, answers):
    """Give these answers (a label, or a list of labels) to the next items, and return the tasks."""
    tasks = []
    for labels in answers:
        [task] = claim(user, queue)
        submit_answer(user, task, [labels] if isinstance(labels, str) else labels)
        tasks.append(task)
    return tasks
