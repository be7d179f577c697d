from django.db import migrations


class Migration(migrations.Migration):
    """A selection that is ranked again is known by the outlook in its details."""

    dependencies = [("corpus", "0001_initial")]

    operations = [migrations.RemoveField(model_name="selection", name="rerank_kind")]
