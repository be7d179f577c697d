import json

import numpy as np
import pytest
from django.core.management import call_command

from analysis.actions.analyses import refresh
from analysis.actions.slices import from_rule, merge_slices, update_slice
from analysis.queries.analyses import ANALYSES
from analysis.queries.slices import slices_of, summary
from seal_platform.corpus.actions.gold import Ruling, record_decisions
from seal_platform.corpus.models.selections import Selection
from seal_platform.jobs.models import Job
from tests.support.site import api_for, run_jobs
from tests.support.slices import World, f1, world_analysis


@pytest.fixture
def world():
    return World(rows=360)


@pytest.fixture
def analysis(project, world):
    return world_analysis(project, world, world.wrong(world.topic == 2, inside=0.7))


@pytest.fixture
def api(owner):
    return api_for(owner)


def make(api, analysis, **body):
    return api.post(f"/api/v1/analyses/{analysis.pk}/slices/", body, format="json")


def analysed_again(owner, analysis, **options):
    refresh(owner, analysis, **options)
    run_jobs()
    return ANALYSES.get(pk=analysis.pk)


def test_the_analysis_lists_the_weak_slice_first_with_its_figures(api, analysis, world, django_assert_max_num_queries):
    with django_assert_max_num_queries(10):
        first, *others = api.get(f"/api/v1/analyses/{analysis.pk}/slices/").json()["results"]
    assert f1(first["rows"], world.topic == 2) > 0.9
    assert first["confirmed"] and not any(other["confirmed"] for other in others)
    assert first["accuracy_interval"][0] < first["accuracy"] < first["accuracy_interval"][1] < analysis.accuracy
    assert first["share_of_errors"] == pytest.approx(first["errors"] / analysis.scores["errors"])
    assert summary(analysis)[0]["rows"] == sorted(first["rows"])

    rows = api.get(f"/api/v1/slices/{first['id']}/rows/?show=errors").json()["results"]
    assert len(rows) == first["errors"] and all(row["wrong"] for row in rows)
    sent = api.post(f"/api/v1/slices/{first['id']}/selections/", {"show": "errors"}).json()
    assert {entry.item_id for entry in Selection.objects.get(pk=sent["id"]).entries.all()} == {r["item"] for r in rows}


def test_slices_are_made_from_a_description_an_example_or_a_rule(api, analysis, world):
    job = make(api, analysis, description="the hotel").json()["job"]
    run_jobs()
    described = api.get(f"/api/v1/slices/{Job.objects.get(pk=job).result['slice']}/").json()
    assert (described["name"], described["confirmed"]) == ("the hotel", True)
    assert f1(described["rows"], world.topic == 2) > 0.9

    similar = make(api, analysis, example=0).json()
    assert f1(similar["rows"], world.topic == world.topic[0]) > 0.8

    rule = {"kind": "metadata", "column": "shop", "values": ["north"]}
    north = make(api, analysis, rule=rule).json()
    assert north["rows"] == np.flatnonzero(world.shop == "north").tolist()
    assert not north["confirmed"]
    assert make(api, analysis, rule=rule).json()["id"] == north["id"]


def test_bad_requests_name_the_cause_and_store_nothing(api, analysis, member, project):
    before = analysis.slices.count()
    for body, message in [
        ({}, "exactly one"),
        ({"example": 360}, "There is no row 360"),
        ({"description": "?!"}, "in words"),
        ({"rule": {"kind": "phrase", "phrases": ["zebra"]}}, "No row matches"),
        ({"rule": {"kind": "range", "measure": "metadata", "column": "age", "low": 1}}, "no column “age”"),
    ]:
        response = make(api, analysis, **body)
        assert (response.status_code, message in response.json()["detail"]) == (400, True), body
    assert make(api_for(member(project, "viewer")), analysis, example=0).status_code == 403
    assert api_for(member(project)).get(f"/api/v1/analyses/{analysis.pk}/slices/").status_code == 403
    job = make(api, analysis, description="zebra").json()["job"]
    run_jobs(may_fail=True)
    assert "words that occur" in Job.objects.get(pk=job).error
    assert analysis.slices.count() == before


def test_merging_takes_the_union_and_splitting_undoes_it(api, owner, analysis):
    weak, phrase = slices_of(analysis)[0], from_rule(owner, analysis, {"kind": "phrase", "phrases": ["never"]})
    address = f"/api/v1/analyses/{analysis.pk}/slices/merge/"
    merged = api.post(address, {"slices": [weak.pk, phrase.pk], "name": "Both"}, format="json").json()
    assert sorted(merged["rows"]) == sorted({*weak.rows, *phrase.rows})
    assert not merged["confirmed"]
    assert not {weak, phrase} & set(slices_of(analysis))
    assert api.post(address, {"slices": [weak.pk, phrase.pk]}, format="json").status_code == 409

    pair = from_rule(owner, analysis, {"kind": "confusion", "label": "negative", "predicted": "positive"})
    assert "only errors" in api.post(address, {"slices": [merged["id"], pair.pk]}, format="json").json()["detail"]

    assert {part["id"] for part in api.post(f"/api/v1/slices/{merged['id']}/split/").json()} == {weak.pk, phrase.pk}
    assert {weak, phrase} <= set(slices_of(analysis))


def test_peoples_work_survives_a_new_embedding(api, owner, analysis):
    weak = slices_of(analysis)[0]
    similar = make(api, analysis, example=0).json()
    phrases = [from_rule(owner, analysis, {"kind": "phrase", "phrases": [word]}) for word in ("never", "pizza")]
    merged = merge_slices(owner, analysis, [phrase.pk for phrase in phrases])
    api.patch(f"/api/v1/slices/{weak.pk}/", {"name": "Hotels", "dismissed": True}, format="json")
    analysis = analysed_again(owner, analysis, embedding="tfidf")
    assert analysis.slices.filter(pk=weak.pk, name="Hotels", dismissed=True).exists()
    assert analysis.slices.get(pk=similar["id"]).size > 0
    assert sorted(slices_of(analysis).get(pk=merged.pk).rows) == sorted(merged.rows)


def test_a_slice_whose_errors_were_wrong_labels_is_no_longer_confirmed(api, owner, project, analysis):
    weak = slices_of(analysis)[0]
    update_slice(owner, weak, name="Hotels")
    rows = api.get(f"/api/v1/slices/{weak.pk}/rows/?show=errors").json()["results"]
    record_decisions(owner, project, [Ruling(row["item"], "labelled", row["predicted"]) for row in rows])
    weak = analysed_again(owner, analysis).slices.get(pk=weak.pk)
    assert (weak.name, weak.accuracy, weak.confirmed) == ("Hotels", 1, False)


def test_two_runs_are_compared_overall_and_on_the_slices_of_both(api, project, analysis, world, capsys):
    wrong = world.wrong(world.topic == 4, inside=0.7)
    later = world_analysis(project, world, wrong)
    address, against = f"/api/v1/analyses/{later.pk}/comparison/", f"?against={analysis.pk}"
    found = api.get(address + against).json()
    assert found["overall"]["accuracy_before"] == pytest.approx(analysis.accuracy)
    assert found["overall"]["accuracy_after"] == pytest.approx(later.accuracy)
    worse, better = found["groups"][:2]
    assert (worse["verdict"], worse["key"]) == ("worse", f"slice:{slices_of(later)[0].pk}")
    assert (better["verdict"], better["key"]) == ("better", f"slice:{slices_of(analysis)[0].pk}")

    broken = api.get(f"{address}rows/{against}&group={worse['key']}").json()["results"]
    assert len(broken) == worse["change"]["broken"]
    assert all(row["before"] == row["example"]["labels"] != row["example"]["predicted"] for row in broken)
    sent = api.post(f"{address}selections/", {"against": analysis.pk, "show": "fixed"}).json()
    assert sent["size"] == found["overall"]["fixed"]
    call_command("compare", analysis.pk, later.pk, "--json")
    printed = json.loads(capsys.readouterr().out)
    assert (printed["groups"], len(printed["broken_rows"])) == (found["groups"], found["overall"]["broken"])
    assert api.get(f"{address}?against={later.pk}").status_code == 400
    assert api.get(f"{address}?against=999999").status_code == 404
