from itertools import groupby

from django.db import migrations, models


def _takes_back(undoing, decision):
    if undoing.source == "revert":
        return decision.pk >= undoing.details["reverts"]
    return decision.source == undoing.source and _made_by(decision) == ("verdict" if "task" in undoing.details else "rule")


def _made_by(decision):
    """Blank for a revert or a withdrawal."""
    if decision.source == "revert":
        return ""
    if not decision.source.startswith("queue:"):
        return "person"
    marks = {"adjudicated": "person", "verdict": "verdict", "task": "", "votes": "rule", "rule": ""}
    return next((made_by for key, made_by in marks.items() if key in decision.details), "person")


def _standing(newest_first):
    undoing = None
    for decision in newest_first:
        if undoing:
            same = (decision.status, set(decision.labels or ())) == (undoing.status, set(undoing.labels or ()))
            if not same or _takes_back(undoing, decision):
                continue
        if not decision.status:
            return None
        if _made_by(decision):
            return decision
        undoing = decision
    return None


def copy_to_items(apps, editor):
    """`History.standing`, as it was when this was written."""
    decisions = apps.get_model("corpus", "GoldDecision").objects.order_by("item_id", "-pk")
    fields = ("pk", "item_id", "status", "labels", "source", "details", "created_at")
    rows = []
    for item, history in groupby(decisions.values_list(*fields, named=True).iterator(5000), lambda each: each.item_id):
        if standing := _standing(history):
            made_at = editor.connection.ops.adapt_datetimefield_value(standing.created_at)
            rows.append((_made_by(standing), int(standing.source.partition("queue:")[2] or 0), made_at, item))
    with editor.connection.cursor() as cursor:
        cursor.executemany("UPDATE corpus_item SET gold_by = %s, gold_queue = %s, gold_at = %s WHERE id = %s", rows)


class Migration(migrations.Migration):
    """An item says what made its gold label, in which queue and when."""

    dependencies = [
        ('corpus', '0002_remove_rerank_kind'),
    ]

    operations = [
        migrations.AddField(
            model_name='item',
            name='gold_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='item',
            name='gold_by',
            field=models.CharField(blank=True, choices=[('', 'Nobody'), ('rule', 'Rule'), ('verdict', 'Verdict'), ('person', 'Person')], max_length=10),
        ),
        migrations.AddField(
            model_name='item',
            name='gold_queue',
            field=models.BigIntegerField(default=0),
        ),
        migrations.RunPython(copy_to_items, migrations.RunPython.noop),
    ]
