from django.db import migrations


def list_the_chosen_models(apps, schema_editor):
    """A suite's one baseline model becomes its first build."""
    builds, alias = apps.get_model("suites", "BaselineBuild").objects, schema_editor.connection.alias
    for suite in apps.get_model("suites", "Suite").objects.using(alias).all():
        if run := suite.baseline_run:
            builds.using(alias).create(suite=suite, name=run.name, run=run)
        elif result := suite.baseline_result:
            name = f"{result.model} at {result.commit[:7]}" if result.commit else result.model
            builds.using(alias).create(suite=suite, name=name, result=result)


class Migration(migrations.Migration):
    dependencies = [("suites", "0006_baseline_builds")]

    operations = [migrations.RunPython(list_the_chosen_models, migrations.RunPython.noop)]
