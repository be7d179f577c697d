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
            name='Analysis',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('quick', models.BooleanField(default=False)),
                ('embedding', models.CharField(blank=True, max_length=220)),
                ('embedding_description', models.TextField(blank=True)),
                ('quantile', models.FloatField(null=True)),
                ('cluster_count', models.PositiveIntegerField(null=True)),
                ('clustering', models.BooleanField(default=True)),
                ('d_max', models.FloatField(null=True)),
                ('scores', models.JSONField(default=dict)),
                ('gold_revision', models.PositiveBigIntegerField(default=0)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.job')),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='analyses', to='projects.project')),
            ],
            options={
                'verbose_name_plural': 'analyses',
                'ordering': ['-pk'],
            },
        ),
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
            name='Cluster',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('name_source', models.CharField(choices=[('keywords', 'Keywords'), ('model', 'Model'), ('person', 'Person'), ('rule', 'Rule')], default='keywords', max_length=12)),
                ('named_by', models.CharField(blank=True, max_length=200)),
                ('keywords', models.JSONField(default=list)),
                ('rows', models.JSONField(default=list)),
                ('dismissed', models.BooleanField(default=False)),
                ('rank', models.PositiveIntegerField()),
                ('merged', models.BooleanField(default=False)),
                ('error_type', models.TextField()),
                ('errors', models.PositiveIntegerField()),
                ('mean_loss', models.FloatField()),
                ('matching_rows', models.PositiveIntegerField(null=True)),
                ('matching_errors', models.PositiveIntegerField(null=True)),
                ('stability', models.FloatField(null=True)),
                ('analysis', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='clusters', to='analysis.analysis')),
            ],
            options={
                'ordering': ['rank', 'pk'],
            },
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
            name='MislabelSearch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('checked', models.PositiveIntegerField()),
                ('expected_errors', models.FloatField()),
                ('disputed', models.PositiveIntegerField()),
                ('pairs', models.JSONField(default=list)),
                ('warnings', models.JSONField(default=list)),
                ('in_sample', models.BooleanField(default=False)),
                ('judges', models.JSONField(default=list)),
                ('ranking', models.BinaryField()),
                ('analysis', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='analysis.analysis')),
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
        migrations.AddField(
            model_name='analysis',
            name='run',
            field=models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='analysis', to='analysis.modelrun'),
        ),
        migrations.CreateModel(
            name='Slice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('name_source', models.CharField(choices=[('keywords', 'Keywords'), ('model', 'Model'), ('person', 'Person'), ('rule', 'Rule')], default='keywords', max_length=12)),
                ('named_by', models.CharField(blank=True, max_length=200)),
                ('keywords', models.JSONField(default=list)),
                ('rows', models.JSONField(default=list)),
                ('dismissed', models.BooleanField(default=False)),
                ('rank', models.PositiveIntegerField(default=0)),
                ('rule', models.JSONField()),
                ('source', models.CharField(max_length=12)),
                ('example', models.PositiveIntegerField(null=True)),
                ('size', models.PositiveIntegerField()),
                ('scored', models.PositiveIntegerField()),
                ('errors', models.PositiveIntegerField()),
                ('p_value', models.FloatField(null=True)),
                ('confirmed', models.BooleanField()),
                ('held_out_rows', models.PositiveIntegerField(null=True)),
                ('held_out_errors', models.PositiveIntegerField(null=True)),
                ('analysis', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='slices', to='analysis.analysis')),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('merged_into', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='parts', to='analysis.slice')),
            ],
            options={
                'ordering': ['-confirmed', 'rank', 'pk'],
            },
        ),
        migrations.CreateModel(
            name='SliceSearch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('tried', models.PositiveIntegerField()),
                ('scored', models.PositiveIntegerField()),
                ('errors', models.PositiveIntegerField()),
                ('embedding', models.TextField()),
                ('analysis', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='slice_search', to='analysis.analysis')),
            ],
        ),
        migrations.CreateModel(
            name='MislabelCandidate',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('row', models.PositiveIntegerField()),
                ('rank', models.PositiveIntegerField(null=True)),
                ('draw', models.PositiveIntegerField(null=True)),
                ('chance', models.FloatField()),
                ('log_odds', models.FloatField()),
                ('given', seal_platform.projects.fields.LabelSetField()),
                ('suggested', seal_platform.projects.fields.LabelSetField()),
                ('reasons', models.JSONField()),
                ('opinion', seal_platform.projects.fields.LabelSetField(null=True)),
                ('opinion_by', models.CharField(blank=True, max_length=200)),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='corpus.item')),
                ('search', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='candidates', to='analysis.mislabelsearch')),
            ],
            options={
                'ordering': ['rank'],
                'indexes': [models.Index(fields=['search', 'rank'], name='analysis_mi_search__77425c_idx')],
            },
        ),
        migrations.CreateModel(
            name='Picture',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('prompt', models.TextField()),
                ('drawn_by', models.CharField(blank=True, max_length=200)),
                ('analysis', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='pictures', to='analysis.analysis')),
                ('image', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.artifact')),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.job')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('analysis', 'name'), name='one_picture_per_name')],
            },
        ),
        migrations.CreateModel(
            name='StoredArrays',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('outcomes', 'Outcomes'), ('terms', 'Terms'), ('embeddings', 'Embeddings'), ('map', 'Map')], max_length=10)),
                ('analysis', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='arrays', to='analysis.analysis')),
                ('artifact', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='jobs.artifact')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('analysis', 'kind'), name='one_array_per_kind')],
            },
        ),
    ]
