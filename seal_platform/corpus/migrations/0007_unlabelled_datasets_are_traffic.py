from django.db import migrations
from django.db.models import Q


def mark_traffic(apps, schema_editor):
    datasets = apps.get_model("corpus", "Dataset").objects.filter(role="test").exclude(current=None)
    for dataset in datasets.select_related("current"):
        version = dataset.current
        if version.label_counts or version.imported_answers.exists():
            continue
        if not version.rows.filter(Q(labels__isnull=False) | ~Q(item__gold_status="")).exists():
            datasets.filter(pk=dataset.pk).update(role="traffic")


class Migration(migrations.Migration):
    dependencies = [("corpus", "0006_dataset_roles")]

    operations = [migrations.RunPython(mark_traffic, migrations.RunPython.noop)]
