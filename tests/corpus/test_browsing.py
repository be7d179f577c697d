import re
from html import unescape

import pytest
from django.core.management import call_command

from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.corpus.models.selections import Selection
from tests.support.site import api_for, client_for, make_version

MARKUP = "<script>alert(1)</script> & {{ soup }}"


@pytest.fixture
def version(project):
    rows = [NewRow(f"Review {n}", ["positive"], metadata={"town": f"Town {n % 2}"}) for n in range(80)]
    return make_version(project, [*rows, NewRow(MARKUP, ["negative"]), NewRow("Long " * 200 + "needle", ["negative"])])


def test_a_page_of_rows_takes_few_queries(version, owner, django_assert_max_num_queries):
    client = client_for(owner)
    with django_assert_max_num_queries(10):
        page = client.get(version.dataset.get_absolute_url(), {"page": 2, "column": "town", "value": "Town 1"}).text
    assert "31–40 of 40" in page
    assert "Review 79" in page


def test_search_shows_the_match_and_text_stays_text(version, owner):
    client, url = client_for(owner), version.dataset.get_absolute_url()
    assert "Long <mark>needle</mark>" in client.get(url, {"q": "NEEDLE"}).text
    assert (
        "<mark>&lt;script&gt;</mark>alert(1)&lt;/script&gt; &amp; {{ soup }}" in client.get(url, {"q": "<script>"}).text
    )
    assert client.get(url, {"q": "\0"}).status_code == 400


def test_a_filter_becomes_a_selection_on_the_page_and_in_the_api(version, owner):
    sent = client_for(owner).post(f"/datasets/{version.dataset_id}/send/?label=negative", {"to": "queue"})
    assert sent.url.endswith(f"?selection={Selection.objects.get(size=2).pk}")
    made = api_for(owner).post(f"/api/v1/datasets/{version.dataset_id}/selections/", {"rows": [3, 1, 4]})
    assert (made.status_code, made.json()["size"]) == (201, 3)


def test_a_gold_label_is_set_on_the_page_and_reverted_in_the_api(version, owner):
    item, api = version.rows.get(position=80).item, api_for(owner)
    form = {"status": "labelled", "labels": ["positive"], "reason": "A joke, and a kind one"}
    assert "A joke, and a kind one" in client_for(owner).post(item.get_absolute_url(), form, follow=True).text
    rows = f"/api/v1/datasets/{version.dataset_id}/rows/?status=corrected"
    [row] = api.get(rows).json()["results"]
    assert (row["row"], row["text"], row["labels"], row["source_labels"]) == (80, MARKUP, ["positive"], ["negative"])
    [decision] = api.get(f"/api/v1/items/{item.pk}/decisions/").json()["results"]
    assert api.post(f"/api/v1/decisions/{decision['id']}/revert/").status_code == 201
    assert api.get(rows).json()["count"] == 0


@pytest.mark.parametrize("cell", ["east ", " east", "east\t", "east\u00a0"])
def test_a_cell_is_filtered_on_exactly_as_it_is_written(project, owner, cell, capfd):
    rows = [NewRow(f"Review {n}", ["positive"], metadata={"shop ": cell if n < 3 else "east"}) for n in range(8)]
    version, client = make_version(project, rows), client_for(owner)
    link = re.search(r'href="(\?[^"]*column=[^"]*)"', client.get(version.get_absolute_url()).text)[1]
    assert client.get(version.dataset.get_absolute_url() + unescape(link)).context["page"].paginator.count == 3
    listed = api_for(owner).get(f"/api/v1/datasets/{version.dataset_id}/rows/", {"column": "shop ", "value": cell})
    assert listed.json()["count"] == 3
    call_command("export", version.dataset_id, "--format", "jsonl", "--column", "shop ", "--value", cell)
    assert len(capfd.readouterr().out.splitlines()) == 3
