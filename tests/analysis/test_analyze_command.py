import io
import json

import pandas as pd
import pytest
from django.core.management import CommandError, call_command

from analysis.models.analyses import Analysis
from analysis.queries.analyses import has_map
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.readers import Options
from seal_platform.jobs.models import Artifact
from seal_platform.projects.models import Project
from tests.support.clusters import topic_table

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

pytestmark = pytest.mark.django_db


def analyze(*arguments):
    out = io.StringIO()
    call_command("analyze", *map(str, arguments), stdout=out, stderr=io.StringIO())
    return json.loads(out.getvalue()) if "--json" in arguments else out.getvalue()


@pytest.fixture
def reviews(tmp_path):
    topic_table(120).to_csv(tmp_path / "reviews.csv", index=False)
    return tmp_path / "reviews.csv"


def test_yelp_has_its_known_errors_with_clusters_and_candidates(shared_data):
    result = analyze(shared_data / "yelp/reviews.csv", "--quick", "--json")
    assert (result["rows"], result["errors"], result["accuracy"]) == (4455, 295, pytest.approx(4160 / 4455))
    yelp = pd.read_csv(shared_data / "yelp/reviews.csv")
    wrong = yelp.index[(yelp.p_positive > 0.5) != (yelp.label == "positive")]
    assert sorted(row for cluster in result["clusters"] for row in cluster["rows"]) == list(wrong)
    assert all(len(each["rows"]) < 25 and yelp.label[each["rows"]].nunique() == 1 for each in result["clusters"])
    assert len(result["mislabels"]) == 100
    assert all(each["suggested"] != [yelp.label[each["row"]]] for each in result["mislabels"])
    assert result["embedding"].startswith("TF-IDF")


def test_quick_gives_the_same_findings_with_no_map(reviews):
    quick, full = analyze(reviews, "--json", "--quick", "--mislabels", 7), analyze(reviews, "--json", "--mislabels", 7)
    assert all(quick[key] and quick[key] == full[key] for key in ("clusters", "slices", "mislabels"))
    assert len(quick["mislabels"]) == 7
    assert [has_map(analysis) for analysis in Analysis.objects.order_by("pk")] == [False, True]


def test_the_summary_says_what_was_used_and_passes_on_no_escape_codes(tmp_path):
    table = topic_table(60)[["text", "label"]].rename(columns={"text": "a", "label": "b"})
    table.assign(a="\x1b[2J[bold]" + table.a).to_csv(tmp_path / "plain.csv", index=False)
    printed = analyze(tmp_path / "plain.csv", "--quick", "--text-column", "a", "--label-column", "b")
    assert "60 rows" in printed and "Cross-validated linear model" in printed and "TF-IDF" in printed
    assert Analysis.objects.get().get_absolute_url() in printed and "\x1b" not in printed


def test_rows_that_the_project_has_come_with_this_readings_questions(owner, tmp_path):
    path = tmp_path / "twice.csv"
    table = topic_table(60)[["text", "label"]]
    table.assign(sentiment=table.label, intent=table.label[::-1].to_numpy()).drop(columns="label").to_csv(path)
    first = import_path(owner, path, Options(label_column="sentiment"), run_hooks=False)
    result = analyze(path, "--quick", "--json", "--project", first.project.pk)
    assert first.project.datasets.count() == 1 and "(--label-column)" in result["warnings"][-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--embedding", "final"], "not an embedding"),
        (["--quantile", "1"], "quantile"),
        (["--mislabels", "-1"], "negative"),
        (["--map", "good=positive"], "no label “good”"),
        (["--text-column", "body"], "body"),
    ],
)
def test_bad_input_exits_2_and_leaves_nothing(reviews, arguments, message):
    with pytest.raises(CommandError, match=message) as refusal:
        analyze(reviews, *arguments)
    assert refusal.value.returncode == 2
    assert not Project.objects.exists() and not Artifact.objects.exists()


@pytest.mark.models
def test_a_second_run_of_a_real_model_does_no_inference(shared_data, tmp_path, settings):
    settings.SEAL_HELPER_MODELS = False
    path = tmp_path / "dev.tsv"
    path.write_text("".join((shared_data / "sst2/dev.tsv").read_text().splitlines(keepends=True)[:21]))
    first, second = (analyze(path, "--model", DISTILBERT, "--embedding", "final", "--quick", "--json") for _ in "12")
    assert (first["inferred"], second["inferred"]) == (20, 0)
    assert first["accuracy"] == second["accuracy"] >= 0.85
