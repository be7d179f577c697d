import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('annotations', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterField(
            model_name='queue',
            name='state',
            field=models.CharField(choices=[('filling', 'Filling'), ('first_pass', 'First pass'), ('open', 'Open'), ('paused', 'Paused'), ('closed', 'Closed')], default='open', max_length=10),
        ),
        migrations.CreateModel(
            name='Calculation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=50)),
                ('schema', models.CharField(max_length=64)),
                ('answers', models.PositiveIntegerField()),
                ('last_answer', models.BigIntegerField()),
                ('result', models.TextField()),
                ('finished_at', models.DateTimeField(auto_now=True)),
                ('queue', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='calculations', to='annotations.queue')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('queue', 'name'), name='one_calculation_per_name')],
            },
        ),
        migrations.CreateModel(
            name='LapsedLease',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('task', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='lapsed_leases', to='annotations.task')),
                ('user', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('task', 'user'), name='one_lapsed_lease_per_person')],
            },
        ),
    ]
