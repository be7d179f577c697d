from typing import Any

from django.db import migrations


def recover_requests(apps: Any, schema_editor: Any) -> None:
    """A description is in the job that made its slice or, failing that, is the slice's name."""
    slices, rows = apps.get_model("analysis", "Slice").objects, apps.get_model("corpus", "Row").objects
    jobs = apps.get_model("jobs", "Job").objects.filter(kind="analysis.describe_slice").order_by("-pk")
    asked = {result.get("slice"): params for result, params in jobs.values_list("result", "params")}
    for made in slices.filter(source="description"):
        params = asked.get(made.pk, {})
        made.description, made.breadth = params.get("description", made.name), params.get("breadth", "normal")
        made.save(update_fields=["description", "breadth"])
    for made in slices.filter(source="example").exclude(example=None):
        made.example_item_id = rows.get(version=made.analysis.run.version_id, position=made.example).item_id
        made.save(update_fields=["example_item"])


class Migration(migrations.Migration):
    dependencies = [
        ("analysis", "0003_slice_requests"),
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.RunPython(recover_requests, migrations.RunPython.noop),
    ]
