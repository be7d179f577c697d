import django.db.models.deletion
import seal_platform.projects.fields
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('corpus', '0001_initial'),
        ('projects', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Queue',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('kind', models.CharField(choices=[('label', 'Labelling'), ('verdict', 'Label check'), ('imported', 'Imported answers')], default='label', max_length=10)),
                ('state', models.CharField(choices=[('first_pass', 'First pass'), ('open', 'Open'), ('paused', 'Paused'), ('closed', 'Closed')], default='open', max_length=10)),
                ('guidelines', models.TextField(blank=True)),
                ('answers_per_item', models.PositiveSmallIntegerField(default=1)),
                ('stop_early', models.BooleanField(default=False)),
                ('max_answers', models.PositiveSmallIntegerField(null=True)),
                ('groups', models.JSONField(default=list)),
                ('open_to_all', models.BooleanField(default=True)),
                ('lease_minutes', models.PositiveSmallIntegerField(default=15)),
                ('check_gap', models.PositiveSmallIntegerField(default=0)),
                ('contributions', models.BooleanField(default=True)),
                ('show_others', models.BooleanField(default=False)),
                ('show_model', models.BooleanField(default=False)),
                ('open_discussion', models.BooleanField(default=False)),
                ('blind_share', models.FloatField(default=0)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('created_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='queues', to='projects.project')),
                ('selection', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='queues', to='corpus.selection')),
                ('version', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='queues', to='corpus.datasetversion')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='Task',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('given', seal_platform.projects.fields.LabelSetField(null=True)),
                ('priority', models.IntegerField()),
                ('group', models.PositiveSmallIntegerField(default=0)),
                ('state', models.CharField(choices=[('open', 'Open'), ('leased', 'Leased'), ('done', 'Done'), ('check', 'Check'), ('proposed', 'Proposed'), ('kept', 'Kept'), ('dropped', 'Dropped')], default='open', max_length=10)),
                ('wanted', models.PositiveSmallIntegerField(default=1)),
                ('answered', models.PositiveIntegerField(default=0)),
                ('leased', models.PositiveIntegerField(default=0)),
                ('disagreement', models.FloatField(default=0)),
                ('flags', models.PositiveIntegerField(default=0)),
                ('frozen', models.BooleanField(default=False)),
                ('ruled', models.BooleanField(default=False)),
                ('decided_at', models.DateTimeField(null=True)),
                ('entry', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='tasks', to='corpus.selectionentry')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tasks', to='corpus.item')),
                ('queue', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='tasks', to='annotations.queue')),
            ],
        ),
        migrations.CreateModel(
            name='Rewording',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('before', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='corpus.item')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='rewordings', to='annotations.task')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Remark',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', models.TextField()),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='remarks', to='annotations.task')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Lease',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('expires_at', models.DateTimeField()),
                ('user', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('queue', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='leases', to='annotations.queue')),
                ('task', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='leases', to='annotations.task')),
            ],
        ),
        migrations.CreateModel(
            name='Answer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('imported_name', models.CharField(blank=True, max_length=254)),
                ('kind', models.CharField(choices=[('answer', 'Answer'), ('skip', 'Skip'), ('withdrawn', 'Withdrawn')], default='answer', max_length=10)),
                ('revision', models.PositiveIntegerField(default=1)),
                ('current', models.BooleanField(default=True)),
                ('labels', seal_platform.projects.fields.LabelSetField(null=True)),
                ('verdict', models.CharField(blank=True, max_length=12)),
                ('shown', models.JSONField(default=dict)),
                ('comment', models.TextField(blank=True)),
                ('flagged', models.BooleanField(default=False)),
                ('seconds', models.FloatField(null=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('user', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='answers', to=settings.AUTH_USER_MODEL)),
                ('queue', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='answers', to='annotations.queue')),
                ('task', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='answers', to='annotations.task')),
            ],
        ),
        migrations.CreateModel(
            name='Seat',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('group', models.PositiveSmallIntegerField(default=0)),
                ('cursor', models.IntegerField(default=0)),
                ('rewound_at', models.DateTimeField(null=True)),
                ('until_check', models.PositiveSmallIntegerField(default=1)),
                ('last_seen', models.DateTimeField(null=True)),
                ('queue', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='seats', to='annotations.queue')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='seats', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['pk'],
                'constraints': [models.UniqueConstraint(fields=('queue', 'user'), name='one_seat_per_person')],
            },
        ),
        migrations.AddIndex(
            model_name='task',
            index=models.Index(fields=['queue', 'state', 'group', 'priority'], name='next_task'),
        ),
        migrations.AddConstraint(
            model_name='task',
            constraint=models.UniqueConstraint(fields=('queue', 'item'), name='one_task_per_item'),
        ),
        migrations.AddConstraint(
            model_name='lease',
            constraint=models.UniqueConstraint(fields=('task', 'user'), name='one_lease_per_person'),
        ),
        migrations.AddIndex(
            model_name='answer',
            index=models.Index(fields=['queue', 'user'], name='answers_by_person'),
        ),
        migrations.AddConstraint(
            model_name='answer',
            constraint=models.UniqueConstraint(fields=('task', 'user', 'revision'), name='one_answer_per_revision'),
        ),
    ]
