from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('suites', '0001_initial'),
    ]

    operations = [
        migrations.AlterField(
            model_name='suitetest',
            name='kind',
            field=models.CharField(choices=[('mft', 'Gets it right'), ('inv', 'Ignores a change'), ('dir', 'Moves one way')], default='mft', max_length=3),
        ),
    ]
