import django.db.models.deletion
import seal_platform.projects.fields
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('jobs', '0001_initial'),
        ('projects', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Dataset',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='datasets', to='projects.project')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='DatasetVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('ready', models.BooleanField(default=False)),
                ('row_count', models.PositiveIntegerField(default=0)),
                ('has_pairs', models.BooleanField(default=False)),
                ('label_counts', models.JSONField(default=dict)),
                ('unlabelled_count', models.PositiveIntegerField(default=0)),
                ('metadata_columns', models.JSONField(default=list)),
                ('source_name', models.CharField(blank=True, max_length=300)),
                ('reading', models.JSONField(default=dict)),
                ('warnings', models.JSONField(default=list)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('created_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('dataset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='versions', to='corpus.dataset')),
            ],
            options={
                'ordering': ['-number'],
            },
        ),
        migrations.AddField(
            model_name='dataset',
            name='current',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='corpus.datasetversion'),
        ),
        migrations.CreateModel(
            name='Item',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=32)),
                ('gold', seal_platform.projects.fields.LabelSetField(null=True)),
                ('gold_status', models.CharField(blank=True, choices=[('', 'Not reviewed'), ('labelled', 'Labelled'), ('ambiguous', 'Ambiguous'), ('excluded', 'Excluded')], max_length=10)),
                ('text', models.TextField()),
                ('text_pair', models.TextField(blank=True)),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='items', to='projects.project')),
            ],
        ),
        migrations.CreateModel(
            name='ImportedAnswer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('annotator', models.CharField(max_length=254)),
                ('labels', seal_platform.projects.fields.LabelSetField(null=True)),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='imported_answers', to='corpus.datasetversion')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='imported_answers', to='corpus.item')),
            ],
        ),
        migrations.CreateModel(
            name='GoldDecision',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('status', models.CharField(blank=True, choices=[('', 'Not reviewed'), ('labelled', 'Labelled'), ('ambiguous', 'Ambiguous'), ('excluded', 'Excluded')], max_length=10)),
                ('labels', seal_platform.projects.fields.LabelSetField(null=True)),
                ('reason', models.TextField(blank=True)),
                ('source', models.CharField(db_index=True, max_length=50)),
                ('details', models.JSONField(default=dict)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('decided_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='decisions', to='corpus.item')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='Row',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveIntegerField()),
                ('labels', seal_platform.projects.fields.LabelSetField(null=True)),
                ('metadata', models.JSONField(default=dict)),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='rows', to='corpus.item')),
                ('version', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='rows', to='corpus.datasetversion')),
            ],
        ),
        migrations.CreateModel(
            name='RowArray',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('scores', 'Scores'), ('embedding', 'Embedding')], max_length=10)),
                ('name', models.CharField(max_length=200)),
                ('labels', seal_platform.projects.fields.LabelSetField(default=list)),
                ('labels_only', models.BooleanField(default=False)),
                ('artifact', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='jobs.artifact')),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='arrays', to='corpus.datasetversion')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Selection',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('source', models.CharField(max_length=30)),
                ('source_url', models.TextField(blank=True)),
                ('details', models.JSONField(default=dict)),
                ('rerank_kind', models.CharField(blank=True, max_length=50)),
                ('size', models.PositiveIntegerField(default=0)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('created_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='selections', to='projects.project')),
                ('version', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='selections', to='corpus.datasetversion')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='SelectionEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('rank', models.IntegerField()),
                ('given', seal_platform.projects.fields.LabelSetField(null=True)),
                ('suggested', seal_platform.projects.fields.LabelSetField(null=True)),
                ('reason', models.TextField(blank=True)),
                ('details', models.JSONField(default=dict)),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='selection_entries', to='corpus.item')),
                ('selection', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='entries', to='corpus.selection')),
            ],
            options={
                'ordering': ['rank'],
            },
        ),
        migrations.CreateModel(
            name='Upload',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('label_names', models.JSONField(default=list)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('created_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('dataset', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='uploads', to='corpus.dataset')),
                ('file', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='jobs.artifact')),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.job')),
                ('predictions', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.artifact')),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='uploads', to='projects.project')),
            ],
        ),
        migrations.AddConstraint(
            model_name='datasetversion',
            constraint=models.UniqueConstraint(fields=('dataset', 'number'), name='one_version_per_number'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(condition=models.Q(('gold_status', ''), _negated=True), fields=['project', 'gold_status'], name='reviewed_items'),
        ),
        migrations.AddConstraint(
            model_name='item',
            constraint=models.UniqueConstraint(fields=('project', 'key'), name='one_item_per_text'),
        ),
        migrations.AddConstraint(
            model_name='row',
            constraint=models.UniqueConstraint(fields=('version', 'position'), name='one_row_per_position'),
        ),
        migrations.AddIndex(
            model_name='selectionentry',
            index=models.Index(fields=['selection', 'rank'], name='corpus_sele_selecti_e56d79_idx'),
        ),
        migrations.AddConstraint(
            model_name='selectionentry',
            constraint=models.UniqueConstraint(fields=('selection', 'item'), name='one_entry_per_item'),
        ),
    ]
