import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('annotations', '0008_grid_and_proposals'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Suggester',
            fields=[
                ('queue', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='annotations.queue')),
                ('label_list', models.CharField(max_length=64)),
                ('run', models.CharField(max_length=64)),
                ('run_checked_at', models.FloatField()),
                ('last_answer', models.BigIntegerField()),
                ('gap', models.PositiveIntegerField()),
                ('count_at', models.BigIntegerField()),
                ('examples', models.PositiveIntegerField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name='queue',
            name='suggest_from',
            field=models.CharField(choices=[('automatic', 'The dataset’s newest model run, or else the answers so far'), ('answers', 'A linear model that learns from the answers so far'), ('run', 'One run')], default='automatic', max_length=10),
        ),
        migrations.AddField(
            model_name='queue',
            name='suggestion_run',
            field=models.BigIntegerField(null=True),
        ),
        migrations.CreateModel(
            name='Offer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('labels', models.JSONField()),
                ('blind_share', models.FloatField()),
                ('task', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='offers', to='annotations.task')),
                ('user', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.AddField(
            model_name='answer',
            name='offer',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='annotations.offer'),
        ),
        migrations.CreateModel(
            name='Ranking',
            fields=[
                ('task', models.OneToOneField(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, primary_key=True, related_name='+', serialize=False, to='annotations.task')),
                ('labels', models.JSONField()),
                ('queue', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='rankings', to='annotations.queue')),
            ],
        ),
        migrations.AddIndex(
            model_name='offer',
            index=models.Index(fields=['task', 'user'], name='offers_by_task'),
        ),
    ]
