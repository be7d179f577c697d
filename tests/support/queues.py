"""Queues with people's answers in them."""

from datetime import timedelta

import numpy as np
from django.utils import timezone

from analysis.actions.runs import start_run
from annotations.actions.answers import submit_answer
from annotations.actions.leases import claim
from annotations.actions.proposals import answer_proposing
from annotations.actions.queues import create_queue
from annotations.actions.topics import current_topics
from seal_platform.jobs.artifacts import save_array
from seal_platform.projects.actions.projects import create_project
from tests.support.site import make_version, run_jobs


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


def expire(queue):
    """Let every lease's time run out."""
    queue.leases.update(expires_at=timezone.now() - timedelta(seconds=1))


def emotions(owner):
    """A project with the 28 GoEmotions labels."""
    return create_project(owner, "Emotions", preset="goemotions")


def disputed_queue(project, people):
    """Three people's answers on three items: they agree on the first, overlap on the second and split on the third."""
    queue = make_queue(project, 3, answers_per_item=3)
    work(people[0], queue, ["joy", ["anger", "annoyance"], "approval"])
    work(people[1], queue, ["joy", "annoyance", "disapproval"])
    work(people[2], queue, ["joy", "annoyance", "neutral"])
    return queue


def missing_a_label(owner):
    """A project with a proposed label, and with answers of "none of these" that have been grouped by topic."""
    project = create_project(owner, "Bank", "single", ["card", "transfer"])
    texts = [f"{topic}, please {number}" for topic in ("A new PIN", "Close my account") for number in range(4)]
    queue = create_queue(owner, project, "Queue", version=make_version(project, [(text, None) for text in texts]))
    answer_proposing(owner, claim(owner, queue)[0], [], "PIN")
    work(owner, queue, [[]] * 7)
    current_topics(owner, project)
    run_jobs()
    return project


def add_predictions(version, name, answers):
    """A finished run that gives these labels, one for each row."""
    labels = version.project.label_names()
    scores = np.eye(len(labels), dtype=np.float32)[[labels.index(answer) for answer in answers]]
    artifact = save_array(version.project, name, scores)
    version.arrays.create(kind="scores", name=name, labels=labels, artifact=artifact)
    run = start_run(version.created_by, version, predictions=name)
    run_jobs()
    return run
