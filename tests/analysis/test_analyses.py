import numpy as np
import pytest

from analysis.actions.analyses import refresh
from analysis.jobs import analyses as analysis_jobs
from analysis.models.analyses import Analysis
from analysis.queries.frames import load_frame
from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.corpus.actions.deletion import delete_dataset
from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.models.selections import Selection
from seal_platform.jobs.models import Artifact
from seal_platform.projects.actions.projects import create_project
from tests.support.clusters import analysed, topic_analysis, topic_frame
from tests.support.site import api_for, run_jobs


@pytest.fixture
def analysis(project):
    return topic_analysis(project)


@pytest.fixture
def api(owner, analysis):
    """api("put", "clustering/", {...}) calls a route under the analysis."""
    client = api_for(owner)

    def call(method, route, data=None, status=200):
        url = route if route.startswith("/") else f"/api/v1/analyses/{analysis.pk}/{route}"
        response = getattr(client, method)(url, data, **({} if method == "get" else {"format": "json"}))
        assert response.status_code == status, response.content
        return response.json()

    return call


def clusters(api):
    return api("get", "clusters/")["results"]


def item_at(analysis, row):
    return analysis.version.rows.get(position=row).item


def test_an_analysis_reports_its_scores_clusters_and_words(api):
    wrong = np.flatnonzero(topic_frame(200).outcomes.wrong).tolist()
    found = api("get", "")
    assert (found["rows"], found["errors"], found["accuracy"]) == (200, len(wrong), 1 - len(wrong) / 200)
    assert sum(cell["rows"] for cell in found["confusions"] if cell["expected"] != cell["got"]) == len(wrong)
    assert sorted(row for cluster in clusters(api) for row in cluster["rows"]) == wrong
    first = clusters(api)[0]
    assert "dentist" in first["name"] and first["name_source"] == "keywords"
    assert first["matching_rows"] > len(first["rows"]) and first["matching_accuracy"] < found["accuracy"]
    assert 0 < first["stability"] <= 1 and api("get", "clustering/")["d_max"] > 0
    assert api("get", "tokens/")["results"][0]["token"] == "dentist"


def test_examples_come_worst_first_and_can_be_filtered(api):
    losses = [example["loss"] for example in api("get", "examples/", {"show": "all"})["results"]]
    assert len(losses) == 200 and losses == sorted(losses, reverse=True)
    chosen = api("get", "examples/", {"show": "wrong", "expected": "positive", "word": "Dentist"})["results"]
    assert chosen and all("dentist was fine" in each["text"] and each["predicted"] == ["negative"] for each in chosen)
    assert "not a label" in api("get", "examples/", {"got": "happy"}, 400)["detail"]


def test_the_controls_cluster_again_with_no_model_and_no_new_analysis(api, analysis):
    assert api("put", "clustering/", {"quantile": 0.9, "count": 3})["high_loss_rows"] == 20
    assert [len(clusters(api)), sum(len(cluster["rows"]) for cluster in clusters(api))] == [3, 20]
    assert {job.kind for job in analysis.project.jobs.filter(state="queued")} == {"analysis.measure_clusters"}
    api("put", "clustering/", {"enabled": False})
    assert {each["error_type"] for each in clusters(api)} == {
        "negative taken for positive",
        "positive taken for negative",
    }
    assert "quantile" in api("put", "clustering/", {"quantile": 1.5}, 400)["detail"]


def test_renamed_merged_and_dismissed_clusters_outlast_clustering_again(api, owner, analysis):
    api("put", "clustering/", {"count": 6})
    first, second, third, fourth, *_ = clusters(api)
    renamed = api("patch", f"/api/v1/clusters/{first['id']}/", {"name": " Dentist  reviews "})
    assert (renamed["name"], renamed["name_source"], renamed["named_by"]) == ("Dentist reviews", "person", "Owner")
    merged = api("post", "clusters/merge/", {"clusters": [second["id"], third["id"]]})
    assert sorted(merged["rows"]) == sorted(second["rows"] + third["rows"])
    api("patch", f"/api/v1/clusters/{fourth['id']}/", {"dismissed": True})
    api("post", "clusters/merge/", {"clusters": [first["id"], third["id"]]}, 409)

    api("put", "clustering/", {"quantile": 0.5})
    refresh(owner, analysis)
    run_jobs()
    after = {cluster["id"]: cluster for cluster in clusters(api)}
    assert [after[each["id"]]["rows"] for each in (first, merged, fourth)] == [
        each["rows"] for each in (first, merged, fourth)
    ]
    rows = [row for cluster in after.values() for row in cluster["rows"]]
    assert len(rows) == len(set(rows)) == 100
    api("put", "clustering/", {"keep_edits": False})
    assert {cluster["name_source"] for cluster in clusters(api)} == {"keywords"}


def test_gold_labels_put_it_out_of_date_and_a_refresh_takes_them_in(api, owner, analysis):
    before = api("get", "")
    corrected, accepted, ambiguous, excluded = api("get", "examples/")["results"][:4]
    decide(owner, item_at(analysis, corrected["row"]), "labelled", corrected["predicted"])
    decide(owner, item_at(analysis, accepted["row"]), "labelled", ["negative", "positive"])
    decide(owner, item_at(analysis, ambiguous["row"]), "ambiguous")
    decide(owner, item_at(analysis, excluded["row"]), "excluded")
    assert api("get", "")["reviewed_since"] == 4
    artifacts = Artifact.objects.count()
    assert api("post", "refresh/", {}, 202) == api("post", "refresh/", {}, 202)
    run_jobs()
    after = api("get", "")
    assert (after["errors"], after["scored"], after["reviewed_since"]) == (before["errors"] - 4, 198, 0)
    assert Artifact.objects.count() == artifacts


def test_a_failed_refresh_leaves_the_last_results_and_no_files(api, owner, analysis, monkeypatch):
    before, artifacts = (clusters(api), api("get", "")["embedding"]), Artifact.objects.filter(name__contains="analysis")
    stored = set(artifacts.values_list("pk", flat=True))
    monkeypatch.setattr(analysis_jobs, "store_clusters", lambda *arguments: 1 / 0)
    refresh(owner, analysis)
    run_jobs(may_fail=True)
    assert Analysis.objects.get().job.state == "failed"
    assert (clusters(api), api("get", "")["embedding"]) == before
    assert set(artifacts.values_list("pk", flat=True)) == stored


def test_the_map_is_drawn_on_request_and_again_for_another_embedding(project, owner):
    analysis = topic_analysis(project, rows=60)
    client, url = api_for(owner), f"/api/v1/analyses/{analysis.pk}/"
    assert client.get(f"{url}map/").status_code == 409
    assert client.post(f"{url}map/").status_code == 202
    run_jobs()
    points = client.get(f"{url}map/").json()
    assert sorted(points["row"]) == list(range(60)) and points["shapes"] == ["negative", "positive"]
    assert [cluster >= 0 for cluster in points["cluster"]] == [bool(wrong) for wrong in points["wrong"]]
    fewer = client.get(f"{url}map/?points=10").json()
    assert (len(fewer["x"]), sum(fewer["wrong"])) == (10, 5)

    assert "Choose from" in client.post(f"{url}refresh/", {"embedding": "final"}).json()["detail"]
    client.post(f"{url}refresh/", {"embedding": "tfidf"})
    run_jobs()
    found = client.get(url).json()
    assert (found["embedding_description"], found["has_map"]) == ("TF-IDF", False)


def test_a_cluster_or_chosen_rows_become_a_selection(api, analysis):
    first = clusters(api)[0]
    selection = Selection.objects.get(pk=api("post", "selections/", {"cluster": first["id"]}, 201)["id"])
    assert [entry.item for entry in selection.entries.all()] == [item_at(analysis, row) for row in first["rows"]]
    assert (selection.name, selection.source) == (first["name"], "cluster")
    assert api("post", "selections/", {"rows": [3, 5]}, 201)["size"] == 2
    assert "no row 200" in api("post", "selections/", {"rows": [200]}, 400)["detail"]


def test_the_stored_frame_is_the_one_analysed_and_goes_with_its_dataset(owner, analysis):
    stored, original = load_frame(analysis), topic_frame(200)
    assert stored.outcomes.loss == pytest.approx(original.outcomes.loss, abs=1e-5)
    assert stored.terms.vocabulary == original.terms.vocabulary
    assert (stored.terms.matrix != original.terms.matrix).nnz == 0
    delete_dataset(owner, analysis.version.dataset)
    assert not Artifact.objects.exists()


def test_viewers_only_look_and_annotators_see_nothing(project, member, outsider):
    analysis = topic_analysis(project, rows=8)
    url = f"/api/v1/analyses/{analysis.pk}/"
    people = [member(analysis.project, "viewer"), member(analysis.project, "annotator"), outsider]
    assert [api_for(person).get(f"{url}examples/").status_code for person in people] == [200, 403, 404]
    assert [api_for(person).put(f"{url}clustering/").status_code for person in people] == [403, 403, 404]


@pytest.mark.parametrize(
    ("mode", "rows", "probabilities", "scored", "error_types"),
    [
        ("single", [("only row", "a")], [[0.1, 0.8, 0.1]], 1, {"a taken for b"}),
        ("single", [("...", "a"), ("?", "b")], [[1, 0, 0], [np.nan] * 3], 1, {"a, right but unsure"}),
        ("single", [("one", None), ("two", None)], [[0.4, 0.3, 0.3], [1, 0, 0]], 0, {"unsure, predicted a"}),
        ("any", [("one", ["a", "b"]), ("two", ["a", "c"])], [[0.2, 0.7, 0.1]] * 2, 2, {"a taken for b"}),
        ("multi", [("one", ["a", "b"]), ("two", [])], [[0.9, 0.2, 0.1]] * 2, 2, {"b missed", "a added"}),
        ("single", [NewRow("one", ["a"], "two"), NewRow("one", ["b"], "3")], [[1, 0, 0]] * 2, 2, {"b taken for a"}),
    ],
)
def test_tiny_files_of_every_kind(owner, mode, rows, probabilities, scored, error_types):
    analysis = analysed(create_project(owner, "Tiny", mode, ["a", "b", "c"]), rows, probabilities, quick=False)
    assert analysis.scores["scored"] == scored
    assert {cluster.error_type for cluster in analysis.clusters.all()} == error_types
    assert len(api_for(owner).get(f"/api/v1/analyses/{analysis.pk}/map/").json()["x"]) == len(rows)
