"""The migrations that read gold histories, on those that release 2 stored."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection

from annotations.models.queues import Queue
from seal_platform.corpus.models.items import Item
from seal_platform.corpus.queries.history import histories_of
from seal_platform.projects.models import User
from tests.release.gold_histories import FIXTURE, NO, YES
from tests.support.gold import Lead


@pytest.fixture
def lead(db):
    """Columns that the release lacks start at their defaults, as they do in an upgrade."""
    call_command("loaddata", FIXTURE, ignorenonexistent=True, verbosity=0)
    editor = SimpleNamespace(connection=connection)
    import_module("seal_platform.corpus.migrations.0003_who_decided").copy_to_items(apps, editor)
    import_module("annotations.migrations.0005_verdict_outcomes").count_verdicts(apps, editor)
    return Lead(User.objects.get(email="lead@example.com"))


def test_each_item_says_what_made_the_label_that_stands(lead):
    names = dict(Queue.objects.values_list("pk", "name"))
    assert {item.text: (item.gold, item.gold_by, names.get(item.gold_queue)) for item in Item.objects.all()} == {
        "rule": (YES, "rule", "Labels"),
        "hand, then rule": (YES, "rule", "Labels"),
        "rule, then hand": (NO, "person", None),
        "hand, rule, revert": (NO, "person", None),
        "hand, rule, withdrawn": (NO, "person", None),
        "revert": (None, "", None),
        "verdict": (NO, "verdict", "First"),
        "two verdicts": (YES, "verdict", "Second"),
        "two verdicts, one undone": (NO, "verdict", "First"),
        "excluded": (None, "verdict", "First"),
        "undone": (None, "", None),
        "reopened": (NO, "verdict", "Third"),
    }
    for item in Item.objects.all():
        standing = histories_of([item.pk])[item.pk].standing
        assert (item.gold_by, item.gold_at) == ((standing.made_by, standing.created_at) if standing else ("", None))


def test_what_was_hidden_is_listed_to_settle_and_a_rule_spares_peoples_labels(lead):
    labels, first, second, third = Queue.objects.order_by("pk")
    assert [lead.to_settle(queue) for queue in (labels, first, second, third)] == [
        ["revert"],
        ["two verdicts"],
        ["two verdicts"],
        [],
    ]
    assert (lead.outcomes(first), lead.outcomes(second)) == ({"keep": 3, "exclude": 1}, {"other": 1})
    assert (third.tasks.get().verdict_labels, lead.progress(labels)["stale"]) == (NO, 0)
    lead.apply(labels, rule="any")
    assert list(Item.objects.filter(gold_by="person").values_list("gold", flat=True)) == [NO] * 3
