import numpy as np
import pytest

from analysis.queries.slices import slices_of
from seal_platform.corpus.models.selections import Selection
from tests.support.clusters import analysed
from tests.support.markup import words_of
from tests.support.site import client_for
from tests.support.slices import World, world_analysis


@pytest.fixture
def world():
    return World(rows=300)


def test_the_pages_show_the_finding_within_a_query_budget(owner, project, world, django_assert_max_num_queries):
    analysis = world_analysis(project, world, world.wrong(world.topic == 2, inside=0.7))
    later = world_analysis(project, world, world.wrong(False))
    weak, client = slices_of(analysis)[0], client_for(owner)
    for address, budget, words in [
        (f"/analyses/{analysis.pk}/slices/", 22, "1 slice where the model fails beyond chance"),
        (f"/analyses/{later.pk}/slices/", 22, "No slice is weak beyond chance"),
        (weak.get_absolute_url(), 22, "very unlikely to be luck"),
        (f"/analyses/{later.pk}/compare/?against={analysis.pk}", 35, "Better"),
        (f"/analyses/{later.pk}/compare/", 35, "Better"),
        (f"/analyses/{analysis.pk}/compare/", 22, "See what a new model fixes and breaks"),
    ]:
        with django_assert_max_num_queries(budget):
            assert words in words_of(client.get(address))

    client.post(
        f"/analyses/{later.pk}/compare/send/", {"against": analysis.pk, "group": f"slice:{weak.pk}", "show": "fixed"}
    )
    assert 0.8 * weak.errors < Selection.objects.get().size <= weak.errors
    download = client.get(
        f"/api/v1/datasets/{analysis.version.dataset_id}/export/", {"content": "slices", "slice": weak.pk}
    )
    assert len(b"".join(download.streaming_content).splitlines()) == weak.size + 1


def test_each_form_makes_its_kind_of_slice_and_text_stays_text(owner, project, world):
    analysis, client = world_analysis(project, world, world.wrong(False)), client_for(owner)
    for address, form, group in [
        ("describe", {"description": "never again, zebra", "match": "exact"}, world.never),
        ("rule", {"kind": "range", "measure": "length", "high": "6"}, world.length <= 6),
        ("rule", {"kind": "metadata", "column": "shop", "value": "east"}, world.shop == "east"),
        ("rule", {"kind": "label", "label": "positive"}, world.truth == 1),
    ]:
        made = client.post(f"/analyses/{analysis.pk}/slices/{address}/", form, follow=True).context["slice"]
        assert made.rows == np.flatnonzero(group).tolist()
    page = client.post(f"/slices/{made.pk}/change/", {"name": "<script>alert(1)</script>"}, follow=True).text
    assert "&lt;script&gt;alert(1)" in page and "<script>alert" not in page


def test_unlabelled_data_speaks_of_doubt_and_not_of_accuracy(owner, project, world):
    sure = np.where(world.wrong(world.topic == 2), 0.5, 0.9) + world.random.random(300) / 20
    rows = [(text, None) for text in world.texts]
    analysis = analysed(project, rows, np.column_stack([sure, 1 - sure]), world.embeddings, embedding="column:vector")
    weak, client = slices_of(analysis)[0], client_for(owner)
    assert (weak.confirmed, weak.accuracy) == (True, None)
    assert "the model is unsure beyond chance" in words_of(client.get(f"/analyses/{analysis.pk}/slices/"))
    assert "Accuracy" not in client.get(weak.get_absolute_url()).text


def test_a_typed_value_finds_cells_that_differ_only_in_their_outer_spaces(owner, project, world):
    world.shop = np.where(world.shop == "east", "east ", world.shop)
    analysis, client = world_analysis(project, world, world.wrong(False)), client_for(owner)
    for typed, cell in [("east ", "east "), ("east", "east "), ("west ", "west")]:
        form = {"kind": "metadata", "column": "shop", "value": typed}
        made = client.post(f"/analyses/{analysis.pk}/slices/rule/", form, follow=True).context["slice"]
        assert made.rows == np.flatnonzero(world.shop == cell).tolist()
