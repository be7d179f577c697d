from collections import Counter, defaultdict
from itertools import groupby

from django.db import migrations, models

import seal_platform.projects.fields


def count_verdicts(apps, editor):
    tasks = apps.get_model("annotations", "Task").objects.filter(queue__kind="verdict")
    answers = apps.get_model("annotations", "Answer").objects.filter(queue__kind="verdict", current=True, kind="answer")
    rows = answers.order_by("task_id").values_list("task_id", "task__wanted", "verdict", "labels")
    tasks_by_outcome = defaultdict(list)
    for (task, wanted), own in groupby(rows.iterator(5000), lambda row: row[:2]):
        votes = Counter(
            ({"exclude": "excluded"}.get(verdict, verdict), None) if labels is None else ("labelled", tuple(labels))
            for *_, verdict, labels in own
        )
        [(outcome, count)] = votes.most_common(1)
        if votes.total() >= wanted and 2 * count > votes.total():
            tasks_by_outcome[outcome].append(task)
    # Asking for more verdicts reopens a task, and its gold label stands until the next one comes.
    reopened = tasks.filter(answered__lt=models.F("wanted"), item__gold_by="verdict", item__gold_queue=models.F("queue"))
    for task, status, labels in reopened.values_list("pk", "item__gold_status", "item__gold"):
        tasks_by_outcome[status, None if labels is None else tuple(labels)].append(task)
    for (status, labels), ids in tasks_by_outcome.items():
        for start in range(0, len(ids), 2000):
            tasks.filter(pk__in=ids[start : start + 2000]).update(verdict_status=status, verdict_labels=labels)


class Migration(migrations.Migration):
    """A task keeps what its own verdicts came to, which may not be its item's gold label."""

    dependencies = [
        ('annotations', '0004_actions_and_tabs'),
        ('corpus', '0003_who_decided'),
    ]

    operations = [
        migrations.AddField(
            model_name='task',
            name='verdict_labels',
            field=seal_platform.projects.fields.LabelSetField(null=True),
        ),
        migrations.AddField(
            model_name='task',
            name='verdict_status',
            field=models.CharField(blank=True, choices=[('', 'Not reviewed'), ('labelled', 'Labelled'), ('ambiguous', 'Ambiguous'), ('excluded', 'Excluded')], max_length=10),
        ),
        migrations.RunPython(count_verdicts, migrations.RunPython.noop),
    ]
