import django.db.models.deletion
import seal_platform.projects.fields
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('corpus', '0001_initial'),
        ('jobs', '0001_initial'),
        ('projects', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='CacheShard',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('space', models.CharField(db_index=True, max_length=100)),
                ('keys', models.BinaryField()),
                ('artifact', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='jobs.artifact')),
            ],
        ),
        migrations.CreateModel(
            name='FittedTfidf',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('artifact', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='jobs.artifact')),
                ('version', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='corpus.datasetversion')),
            ],
        ),
        migrations.CreateModel(
            name='ModelRun',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('source', models.CharField(choices=[('model', 'Hugging Face model'), ('file', 'Predictions in the file'), ('baseline', 'Cross-validated baseline')], max_length=10)),
                ('model_name', models.CharField(blank=True, max_length=500)),
                ('revision', models.CharField(blank=True, max_length=64)),
                ('layer_count', models.PositiveSmallIntegerField(default=0)),
                ('state', models.CharField(choices=[('unmapped', 'Unmapped'), ('running', 'Running'), ('done', 'Done')], default='running', max_length=10)),
                ('model_labels', seal_platform.projects.fields.LabelSetField(default=list)),
                ('multi_label', models.BooleanField(default=False)),
                ('mapping', models.JSONField(default=dict)),
                ('truncated_rows', models.JSONField(default=list)),
                ('unpredicted', models.PositiveIntegerField(default=0)),
                ('inferred', models.PositiveIntegerField(default=0)),
                ('note', models.TextField(blank=True)),
                ('encoder', models.CharField(blank=True, max_length=600)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('created_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.job')),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='projects.project')),
                ('scores', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.artifact')),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='corpus.datasetversion')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
    ]
