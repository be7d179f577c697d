from django.db import migrations

import seal_platform.projects.fields


class Migration(migrations.Migration):
    dependencies = [("annotations", "0005_verdict_outcomes")]

    operations = [
        migrations.AddField(
            model_name="queue", name="labels", field=seal_platform.projects.fields.LabelSetField(null=True)
        ),
    ]
