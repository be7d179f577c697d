from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('annotations', '0006_offered_labels'),
    ]

    operations = [
        migrations.AddField(
            model_name='answer',
            name='bulk',
            field=models.BooleanField(default=False),
        ),
    ]
