import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('analysis', '0002_first_look'),
        ('corpus', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='slice',
            name='breadth',
            field=models.CharField(default='normal', max_length=10),
        ),
        migrations.AddField(
            model_name='slice',
            name='description',
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name='slice',
            name='example_item',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='corpus.item'),
        ),
        migrations.AddField(
            model_name='slice',
            name='problem',
            field=models.TextField(blank=True),
        ),
    ]
