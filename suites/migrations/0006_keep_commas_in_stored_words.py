from django.db import migrations


def with_heading(text):
    """Commas now part the words on any line, unless the list has a heading. A stored list keeps its entries."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) < 2 or "," not in text or lines[0].startswith("# "):
        return text
    forms = ["word", *(f"form{number + 2}" for number in range(lines[0].count("|")))]
    return f"# {' | '.join(forms)}\n{text}"


def keep_commas(apps, schema_editor):
    for words in apps.get_model("suites", "ProjectWordList").objects.filter(text__contains=","):
        words.text = with_heading(words.text)
        words.save(update_fields=["text"])
    for test in apps.get_model("suites", "BehaviourTest").objects.all():
        test.recipe["words"] = {name: with_heading(text) for name, text in test.recipe.get("words", {}).items()}
        test.save(update_fields=["recipe"])


class Migration(migrations.Migration):
    dependencies = [("suites", "0005_trials_and_warnings")]

    operations = [migrations.RunPython(keep_commas, migrations.RunPython.noop)]
