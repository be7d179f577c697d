import django.db.models.deletion
import seal_platform.projects.fields
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('analysis', '0001_initial'),
        ('corpus', '0001_initial'),
        ('jobs', '0001_initial'),
        ('projects', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Suite',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('description', models.TextField(blank=True)),
                ('task', models.CharField(choices=[('classification', 'classification'), ('pairs', 'pairs'), ('question_answering', 'question_answering')], max_length=20)),
                ('labels', seal_platform.projects.fields.LabelSetField(null=True)),
                ('neutral_band', models.JSONField(null=True)),
                ('gate_rule', models.CharField(choices=[('more-failures', 'more-failures'), ('any-new', 'any-new'), ('margin', 'margin'), ('significant', 'significant')], default='more-failures', max_length=20)),
                ('gate_margin', models.FloatField(default=0.02)),
                ('gate_alpha', models.FloatField(default=0.05)),
                ('edits', models.PositiveIntegerField(default=0)),
                ('frozen_edits', models.PositiveIntegerField(default=0)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('baseline_run', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='analysis.modelrun')),
                ('created_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='suites', to='projects.project')),
                ('training', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.artifact')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='SuiteTest',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('kind', models.CharField(choices=[('mft', 'Minimum functionality'), ('inv', 'Invariance'), ('dir', 'Directional')], default='mft', max_length=3)),
                ('capability', models.CharField(blank=True, max_length=200)),
                ('description', models.TextField(blank=True)),
                ('max_failure_rate', models.FloatField(null=True)),
                ('match', models.CharField(default='any', max_length=5)),
                ('tolerance', models.FloatField(default=0.1)),
                ('label', models.CharField(blank=True, max_length=200)),
                ('direction', models.CharField(blank=True, max_length=4)),
                ('source', models.JSONField(default=dict)),
                ('edit_url', models.CharField(blank=True, max_length=200)),
                ('suite', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tests', to='suites.suite')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='SuiteResult',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=64)),
                ('model', models.CharField(max_length=300)),
                ('hub_model', models.CharField(blank=True, max_length=300)),
                ('label_map', models.JSONField(default=dict)),
                ('pushed', models.BooleanField(default=False)),
                ('commit', models.CharField(blank=True, max_length=100)),
                ('branch', models.CharField(blank=True, max_length=200)),
                ('passed', models.BooleanField()),
                ('had_rule', models.BooleanField()),
                ('tests', models.JSONField()),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('created_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('outcomes', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='jobs.artifact')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.AddField(
            model_name='suite',
            name='baseline_result',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='suites.suiteresult'),
        ),
        migrations.CreateModel(
            name='SuiteVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('digest', models.CharField(max_length=64)),
                ('note', models.CharField(blank=True, max_length=300)),
                ('test_count', models.PositiveIntegerField()),
                ('case_count', models.PositiveIntegerField()),
                ('baseline_model', models.CharField(blank=True, max_length=300)),
                ('hub_model', models.CharField(blank=True, max_length=300)),
                ('baseline_count', models.PositiveIntegerField(default=0)),
                ('known_failures', models.PositiveIntegerField(default=0)),
                ('day_one_reasons', models.JSONField(default=list)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('archive', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='jobs.artifact')),
                ('baseline_run', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='analysis.modelrun')),
                ('created_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('suite', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='versions', to='suites.suite')),
            ],
            options={
                'ordering': ['-number'],
            },
        ),
        migrations.AddField(
            model_name='suiteresult',
            name='version',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='results', to='suites.suiteversion'),
        ),
        migrations.CreateModel(
            name='BehaviourTest',
            fields=[
                ('test', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='behaviour', serialize=False, to='suites.suitetest')),
                ('recipe', models.JSONField()),
                ('selection', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='corpus.selection')),
                ('sent_for_check', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='corpus.selection')),
                ('version', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='corpus.datasetversion')),
            ],
            options={
                'ordering': ['test_id'],
            },
        ),
        migrations.CreateModel(
            name='Case',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=16)),
                ('inputs', models.JSONField()),
                ('expect', seal_platform.projects.fields.LabelSetField(default=list)),
                ('pinned', models.BooleanField(default=False)),
                ('group', models.CharField(blank=True, max_length=200)),
                ('source', models.JSONField(default=dict)),
                ('in_training', models.BooleanField(default=False)),
                ('gold_status', models.CharField(blank=True, choices=[('', 'Not reviewed'), ('labelled', 'Labelled'), ('ambiguous', 'Ambiguous'), ('excluded', 'Excluded')], max_length=10)),
                ('item', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='suite_cases', to='corpus.item')),
                ('test', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='cases', to='suites.suitetest')),
            ],
            options={
                'ordering': ['test_id', 'pk'],
                'constraints': [models.UniqueConstraint(fields=('test', 'key'), name='one_case_per_key')],
            },
        ),
        migrations.CreateModel(
            name='ProjectWordList',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=60)),
                ('about', models.CharField(blank=True, max_length=200)),
                ('text', models.TextField()),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='word_lists', to='projects.project')),
            ],
            options={
                'ordering': ['name'],
                'constraints': [models.UniqueConstraint(fields=('project', 'name'), name='one_word_list_per_name')],
            },
        ),
        migrations.AddConstraint(
            model_name='suitetest',
            constraint=models.UniqueConstraint(fields=('suite', 'name'), name='one_test_per_name'),
        ),
        migrations.AddConstraint(
            model_name='suiteversion',
            constraint=models.UniqueConstraint(fields=('suite', 'number'), name='one_suite_version_per_number'),
        ),
        migrations.AddConstraint(
            model_name='suiteresult',
            constraint=models.UniqueConstraint(fields=('version', 'key'), name='one_result_per_key'),
        ),
    ]
