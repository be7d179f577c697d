"""A project with a dozen labels, whose texts a linear model can learn."""

from annotations.actions.queues import create_queue, update_queue
from seal_platform.projects.actions.projects import create_project
from tests.support.site import make_version, run_jobs

# No text holds its label's name, so only answers can teach which goes with which.
TOPIC_OF = dict(
    zip(
        ["alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel", "india", "juliet", "kilo", "lima"],
        ["mud", "sky", "pup", "wry", "numb", "buzz", "swum", "gym", "quy", "vvv", "yyz", "www"],
        strict=True,
    )
)
LABELS = list(TOPIC_OF)


def right_label(text):
    return LABELS[int(text.split()[-1]) % len(LABELS)]


def suggesting_queue(owner, items=48, mode="single", **settings):
    """Its first ranking has been made. Suggestions are turned on afterwards, so that the items keep their order."""
    project = create_project(owner, "Intents", mode, LABELS)
    texts = [f"a {TOPIC_OF[LABELS[number % len(LABELS)]]} {number}" for number in range(items)]
    version = make_version(project, [(text, None) for text in texts])
    queue = update_queue(owner, create_queue(owner, project, "Queue", version=version, **settings), show_model=True)
    run_jobs()
    return queue
