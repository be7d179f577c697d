"""python -m tests.release.gold_histories CHECKOUT: writes awkward gold histories with the code in CHECKOUT.

Each item's text says what happened to it. The stored file was written by release 2.
"""

import os
import sys
import tempfile
from pathlib import Path

import django

from tests.release.stored import STORED

FIXTURE = STORED / "gold-histories-2.json.gz"
YES, NO = ["positive"], ["negative"]
RULED = ["rule", "hand, then rule", "rule, then hand", "hand, rule, revert", "hand, rule, withdrawn", "revert"]
REVIEWED = ["verdict", "two verdicts", "two verdicts, one undone", "excluded", "undone", "reopened"]


def write():
    from django.core.management import call_command

    from annotations.actions.answers import submit_answer, withdraw
    from annotations.actions.gold import adjudicate, apply_rule
    from annotations.actions.queues import create_queue, update_queue
    from annotations.actions.verdicts import give_verdict
    from seal_platform.corpus.actions.gold import decide, revert
    from seal_platform.projects.actions.accounts import account_for
    from seal_platform.projects.actions.projects import create_project
    from tests.support.site import make_version

    call_command("migrate", verbosity=0)
    lead, other = (account_for(f"{name}@example.com", name)[0] for name in ("lead", "other"))
    project = create_project(lead, "Histories", "single", [*NO, *YES])
    project.memberships.create(user=other, role="annotator")

    def queue_of(name, texts, **settings):
        queue = create_queue(lead, project, name, version=make_version(project, [(t, NO) for t in texts]), **settings)
        return queue, {task.item.text: task for task in queue.tasks.all()}

    queue, tasks = queue_of("Labels", RULED, answers_per_item=2)
    for text, task in tasks.items():
        submit_answer(lead, task, YES)
        submit_answer(other, task, NO if text.endswith("withdrawn") else YES)
        if text.startswith("hand"):
            decide(lead, task.item, "labelled", NO)
    adjudicate(lead, tasks["revert"], NO, reason="Sarcasm.")
    apply_rule(lead, queue, "any")
    apply_rule(lead, queue, "unanimous")
    decide(lead, tasks["rule, then hand"].item, "labelled", NO)
    for text in "hand, rule, revert", "revert":
        revert(lead, tasks[text].item.decisions.first())

    _, first = queue_of("First", REVIEWED[:-1], kind="verdict", answers_per_item=1)
    _, second = queue_of("Second", REVIEWED[1:3], kind="verdict", answers_per_item=1)
    for text, task in first.items():
        give_verdict(lead, task, "exclude" if text == "excluded" else "keep")
    for task in second.values():
        give_verdict(other, task, "other", YES)
    withdraw(other, second["two verdicts, one undone"])
    withdraw(lead, first["undone"])
    queue, third = queue_of("Third", REVIEWED[-1:], kind="verdict", answers_per_item=1)
    give_verdict(lead, third["reopened"], "keep")
    update_queue(lead, queue, answers_per_item=2)
    call_command("dumpdata", "projects", "corpus", "annotations", output=FIXTURE, verbosity=0)


if __name__ == "__main__":
    # `tests` is already imported from here. The product comes from the release.
    sys.path.insert(0, str(Path(sys.argv[1]).resolve()))
    sys.dont_write_bytecode = True
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(SEAL_HOME=home, DATABASE_URL="", DJANGO_SETTINGS_MODULE="seal_platform.settings")
        django.setup()
        write()
