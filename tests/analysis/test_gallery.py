"""The real `datasets` loader, on datasets in a folder that is laid out as the hub's are."""

import io
import json
from dataclasses import replace

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from seal_analysis.gallery import GALLERY
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.tables import load_table
from seal_platform.corpus.readers import read_file
from seal_platform.jobs.models import Job
from seal_platform.projects.actions.accounts import make_admin
from seal_platform.projects.models import Project
from tests.support.site import api_for, client_for, run_jobs
from tests.support.stand_ins import serving
from tests.support.tiny_models import save_tiny_model

# The loader imports torch whenever that is installed.
pytestmark = [pytest.mark.models, pytest.mark.django_db]


@pytest.fixture(autouse=True)
def local_only(isolated_site, settings, monkeypatch, tmp_path_factory):
    import datasets

    settings.SEAL_HELPER_MODELS = False
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path_factory.mktemp("datasets"))
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)


def save_split(folder, split, names, **columns):
    from datasets import ClassLabel, Dataset, List

    label = next(column for column in columns if column.startswith("label"))
    feature = List(ClassLabel(names=names)) if label == "labels" else ClassLabel(names=names)
    Dataset.from_dict(columns).cast_column(label, feature).to_parquet(folder / f"{split}.parquet")
    return str(folder)


def load(*arguments):
    out = io.StringIO()
    call_command("gallery", *arguments, "--json", stdout=out, stderr=io.StringIO())
    return Dataset.objects.get(pk=json.loads(out.getvalue())["dataset"]).current


def test_a_sorted_split_is_sampled_at_random_and_hidden_test_labels_are_passed_over(tmp_path):
    texts = [f"a {'bad' if row < 100 else 'good'} film, number {row}" for row in range(200)]
    save_split(tmp_path, "test", ["neg", "pos"], sentence=texts[:5], label=[-1] * 5)
    version = load(
        save_split(tmp_path, "validation", ["neg", "pos"], sentence=texts, label=sorted([0, 1] * 100)), "--rows=40"
    )
    table = load_table(version)
    assert all(
        labels == ["neg" if "bad" in text else "pos"] for text, labels in zip(table.texts, table.labels, strict=True)
    )
    assert (len(table), min(version.label_counts.values()) > 10) == (40, True)
    assert "A random sample of 40 of the split's 200 rows." in version.warnings
    assert version.runs.get().analysis.accuracy > 0.9


def test_lists_of_label_ids_make_a_multi_label_project(tmp_path):
    texts = ["so glad", "glad but scared", "run for it", "what a day"]
    version = load(save_split(tmp_path, "test", ["joy", "fear", "pride"], text=texts, labels=[[0], [0, 1], [1], [0]]))
    assert (version.project.mode, version.project.label_names()) == ("multi", ["joy", "fear", "pride"])
    assert load_table(version).labels == [["joy"], ["joy", "fear"], ["fear"], ["joy"]]


def test_the_reader_decides_which_column_is_the_label(tmp_path_factory):
    from datasets import ClassLabel, Dataset

    def saved(classes, **columns):
        folder = tmp_path_factory.mktemp("set")
        data = Dataset.from_dict({"text": ["so glad", "so sad"], classes: [1, 0], **columns})
        data.cast_column(classes, ClassLabel(names=["down", "up"])).to_parquet(folder / "test.parquet")
        return folder

    table = load_table(load(str(saved("source", label=["joy", "grief"]))))
    assert (table.labels, table.metadata[0]) == ([["joy"], ["grief"]], {"source": "up"})
    answers = {"": [["up"], ["up"]], ".users": [["u"], ["u"]], ".status": [["submitted"], ["draft"]]}
    argilla = saved("mood.suggestion", **{f"mood.responses{part}": cells for part, cells in answers.items()})
    assert load_table(load(str(argilla))).given == [["up"], None]
    assert read_file(argilla).models == {"Argilla": ["up", "down"]}


def test_a_set_up_loads_in_one_click_with_its_own_label_names(owner, project, tmp_path_factory, monkeypatch):
    reviews = {"title": ["a", "b", "c"], "content": ["good", "bad", "slow"], "label": [1, 0, 0]}
    folder = save_split(tmp_path_factory.mktemp("data"), "test", ["1", "2"], **reviews)
    model = save_tiny_model(tmp_path_factory.mktemp("model"), "albert", labels=("LABEL_0", "LABEL_1"))
    amazon = GALLERY["amazon"]
    monkeypatch.setitem(
        GALLERY, "amazon", replace(amazon, source=replace(amazon.source, name=folder), models={"ALBERT": model})
    )
    browser = client_for(make_admin(owner))
    assert browser.get(reverse("analysis:gallery", args=[project.pk])).text.count("Opens as a new project") == 1
    browser.post(reverse("analysis:gallery-load", args=[project.pk]), {"key": "amazon", "model": "ALBERT"})
    run_jobs()
    run = project.runs.get()
    assert (run.mapping, run.analysis.ready) == ({"LABEL_0": "negative", "LABEL_1": "positive"}, True)
    table = load_table(run.version)
    assert (table.inputs, table.labels) == (reviews["content"], [["positive"], ["negative"], ["negative"]])


def test_a_set_up_with_other_labels_gets_a_project_of_its_own(owner, project):
    answer = api_for(owner).post(f"/api/v1/projects/{project.pk}/gallery/", {"key": "goemotions"}).json()
    assert Job.objects.get(pk=answer["job"]).project.name == "GoEmotions"


@pytest.mark.parametrize(("name", "status"), [("/srv/data", 403), ("csv", 400)])
def test_only_full_hub_names_are_open_to_everyone(owner, project, name, status):
    assert api_for(owner).post(f"/api/v1/projects/{project.pk}/hub-datasets/", {"name": name}).status_code == status


def test_a_card_that_points_outside_its_dataset_is_refused(tmp_path):
    (tmp_path / "other.csv").write_text("text,label\nprivate,1\n")
    (tmp_path / "set").mkdir()
    (tmp_path / "set/README.md").write_text("---\nconfigs:\n- config_name: default\n  data_files: ../other.csv\n---\n")
    with pytest.raises(CommandError, match="points to files outside itself"):
        load(str(tmp_path / "set"))


@pytest.mark.parametrize(("status", "message"), [(404, "Check the spelling"), (503, "could not be reached")])
def test_an_unknown_dataset_or_no_hub_takes_one_request_and_leaves_nothing(monkeypatch, status, message):
    with serving(lambda request: (status, {})) as service, pytest.raises(CommandError, match=message):
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", service.url)
        load("nobody/nothing")
    # The hub's client now and then makes a request of its own.
    assert (sum("nobody/nothing" in each.path for each in service.requests), Project.objects.count()) == (1, 0)
