"""Slices that people made, after a change of embedding and in a dataset's later analyses."""

import json
from importlib import import_module

import numpy as np
import pytest
from django.apps import apps

from analysis.actions.analyses import refresh
from analysis.actions.slices import describe, from_example, from_rule, merge_slices, split_slice, update_slice
from analysis.queries.analyses import ANALYSES, analysis_warnings
from analysis.queries.slices import slices_of
from seal_platform.corpus.actions.imports import import_path
from seal_platform.jobs.models import Lane
from tests.support.files import write
from tests.support.site import api_for, client_for, run_jobs
from tests.support.slices import TOPICS, World

WORLD = World(rows=240)
EAST = {"kind": "metadata", "column": "shop", "values": ["east"]}


def settle():
    run_jobs(lanes=[Lane.LONG, Lane.SHORT])


@pytest.fixture
def imported(owner, project, tmp_path):
    """Each call imports a version of one dataset, and gives its analysis. The file's vectors know nothing of topics."""

    def next_version(rows=range(240), without=""):
        vectors, wrong = np.random.default_rng(1).normal(size=(240, 16)), WORLD.topic == 2
        records = [
            {
                "text": f"{TOPICS[WORLD.topic[row]]} " * 3 + WORLD.texts[row],
                "label": ("negative", "positive")[WORLD.truth[row]],
                "prediction": ("negative", "positive")[WORLD.truth[row] ^ wrong[row]],
                "shop": WORLD.shop[row],
                "embedding": vectors[row].tolist(),
            }
            for row in rows
        ]
        content = json.dumps([{key: value for key, value in each.items() if key != without} for each in records])
        path = write(tmp_path, content, "reviews.json")
        version = import_path(owner, path, project=project, dataset=project.datasets.first())
        settle()
        return ANALYSES.get(run__version=version)

    return next_version


def again(owner, analysis, embedding=""):
    refresh(owner, analysis, embedding)
    settle()
    return ANALYSES.get(pk=analysis.pk)


def described(owner, analysis, description, breadth="normal"):
    job = describe(owner, analysis, description, breadth)
    settle()
    job.refresh_from_db()
    return analysis.slices.get(pk=job.result["slice"])


def handmade(analysis):
    return {each.name: each for each in slices_of(analysis).exclude(created_by=None)}


def test_a_new_embedding_gives_what_asking_afresh_would(owner, imported):
    analysis = again(owner, imported(), "column:embedding")
    pizza, similar = described(owner, analysis, "pizza", "narrow"), from_example(owner, analysis, 0, "wide")
    update_slice(owner, pizza, name="Food")
    analysis = again(owner, analysis, "tfidf")
    pizza = analysis.slices.get(pk=pizza.pk)
    assert (pizza.name, sorted(pizza.rows)) == ("Food", np.flatnonzero(WORLD.topic == 1).tolist())
    assert described(owner, analysis, "pizza", "narrow") == pizza
    assert from_example(owner, analysis, 0, "wide") == similar


def test_they_carry_over_to_a_new_version_once_with_their_names(owner, imported):
    first = imported(without="embedding")
    update_slice(owner, described(owner, first, "pizza"), name="Food")
    update_slice(owner, from_example(owner, first, 100), name="Like one")
    update_slice(owner, from_rule(owner, first, EAST), name="East")
    update_slice(owner, from_rule(owner, first, {"kind": "phrase", "phrases": ["never"]}), dismissed=True)
    rows = np.arange(239, 39, -1)
    second = imported(rows, without="embedding")
    carried = handmade(second)
    assert set(carried) == {"Food", "Like one", "East"}
    assert sorted(carried["Food"].rows) == np.flatnonzero(WORLD.topic[rows] == 1).tolist()
    assert carried["East"].rows == np.flatnonzero(WORLD.shop[rows] == "east").tolist()
    assert rows[carried["Like one"].example] == 100 and carried["Like one"].example in carried["Like one"].rows

    update_slice(owner, carried["East"], dismissed=True)
    assert set(handmade(again(owner, second))) == {"Food", "Like one"}
    assert second.slices.exclude(created_by=None).count() == 3
    without_example = handmade(imported(range(100), without="embedding"))
    assert set(without_example) == {"Food", "Like one"} and without_example["Like one"].example is None
    assert np.bincount(WORLD.topic[without_example["Like one"].rows]).argmax() == WORLD.topic[100]


def test_one_that_cannot_be_looked_up_says_why_and_comes_back_when_it_can(owner, imported):
    update_slice(owner, from_rule(owner, imported(), EAST), name="East")
    second = imported(without="shop")
    assert not handmade(second)
    [warning] = analysis_warnings(second)
    assert "“East”" in warning and "no column “shop”" in warning
    listed = api_for(owner).get(f"/api/v1/analyses/{second.pk}/slices/?all=true").json()["results"]
    [lost] = [each for each in listed if each["problem"]]
    assert (lost["name"], lost["rows"], lost["confirmed"]) == ("East", [], False)
    for address in (f"/analyses/{second.pk}/slices/", f"/slices/{lost['id']}/"):
        assert lost["problem"] in client_for(owner).get(address).text
    assert handmade(imported())["East"].size == (WORLD.shop == "east").sum()


def test_a_merge_carries_over_unless_the_search_found_one_of_its_parts(owner, imported):
    first = imported()
    rules = [EAST, EAST | {"values": ["west"]}, EAST | {"values": ["north"]}]
    east, west, north = (from_rule(owner, first, rule) for rule in rules)
    merge_slices(owner, first, [east.pk, west.pk], "Coasts")
    merge_slices(owner, first, [north.pk, first.slices.filter(created_by=None)[0].pk], "Mixed")
    second = imported(range(200))
    carried = handmade(second)
    assert set(carried) == {"Coasts", north.name}
    assert carried["Coasts"].size == np.isin(WORLD.shop[:200], ["east", "west"]).sum()
    assert "“Mixed”" in analysis_warnings(second)[0]
    split_slice(owner, carried["Coasts"])
    assert set(handmade(again(owner, second))) == {east.name, west.name, north.name}


def test_what_was_asked_for_is_recovered_for_slices_that_an_earlier_release_stored(owner, imported):
    analysis = imported(without="embedding")
    pizza, similar = described(owner, analysis, "pizza", "narrow"), from_example(owner, analysis, 7)
    update_slice(owner, pizza, name="Food")
    analysis.slices.update(description="", breadth="normal", example_item=None)
    import_module("analysis.migrations.0004_recover_slice_requests").recover_requests(apps, None)
    assert analysis.slices.filter(pk=pizza.pk, description="pizza", breadth="narrow").exists()
    assert analysis.slices.get(pk=similar.pk).example_item == analysis.version.rows.get(position=7).item
