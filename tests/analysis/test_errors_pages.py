import numpy as np
import pytest

from analysis.actions.analyses import refresh
from analysis.actions.runs import start_run
from analysis.queries import frames
from analysis.queries.confusions import confusion_matrix
from analysis.queries.loop import step
from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.models.selections import Selection
from seal_platform.jobs.actions import cancel_job
from seal_platform.jobs.lifecycle import claim
from seal_platform.jobs.models import Job
from seal_platform.jobs.runner import run_job
from seal_platform.projects.actions.projects import create_project
from tests.support.clusters import analysed, topic_analysis
from tests.support.markup import words_of
from tests.support.site import client_for, make_version, run_jobs

PAGES = ["", "clusters/", "map/", "confusions/", "examples/", "map/rows/?rows=0", "map/rows/?rows=0&tip=1"]
HOSTILE = '<img src=x onerror="alert(1)">'


def text_of(client, url):
    response = client.get(url, follow=True)
    assert response.status_code == 200, url
    return words_of(response)


def pages_of(analysis):
    return [*(analysis.get_absolute_url() + page for page in PAGES), analysis.clusters.first().get_absolute_url()]


def test_the_overview_leads_with_the_confirmed_slice_and_pages_keep_their_budget(
    project, owner, django_assert_max_num_queries
):
    analysis, client = topic_analysis(project, rows=300, quantile=0.5), client_for(owner)
    overview = text_of(client, f"/projects/{project.pk}/errors/")
    assert overview.index("dentist") < overview.index("What it mixes up") < overview.index("worst rows are about")
    assert "1 weak slice" in step(project).caption
    for url in pages_of(analysis):
        with django_assert_max_num_queries(26):
            text_of(client, url)


@pytest.mark.parametrize(
    ("mode", "label_sets", "on_overview"),
    [
        ("single", [[HOSTILE], ["b"]], "50.0%"),
        ("multi", [[HOSTILE, "b"], []], "every label right"),
        ("single", [None, None], "No row has a label"),
    ],
)
def test_every_page_shows_tiny_pair_files_of_any_kind_as_text(owner, mode, label_sets, on_overview):
    project = create_project(owner, "Tiny", mode, [HOSTILE, "b"])
    rows = [NewRow(f"{HOSTILE} {row}", labels, "the pair") for row, labels in enumerate(label_sets)]
    analysis, client = analysed(project, rows, [[0.8, 0.2], [0.6, 0.4]], quick=False), client_for(owner)
    pages = [text_of(client, url) for url in pages_of(analysis)]
    assert on_overview in pages[0] and "the pair" in pages[-1]
    assert not any("<img src=x" in page for page in pages)


def test_the_tab_says_what_to_do_before_during_and_after_a_cancelled_analysis(project, owner):
    client, tab = client_for(owner), f"/projects/{project.pk}/errors/"
    assert "Upload a file" in text_of(client, tab)
    version = make_version(project, [("good", "positive"), ("bad", "negative"), ("fine", "positive")])
    assert "Run a model" in text_of(client, tab)
    run = start_run(owner, version)
    assert "on its way" in text_of(client, tab)
    run_job(claim(Job.objects.all()))
    assert all("come next, here" in text_of(client, run.analysis.get_absolute_url() + page) for page in PAGES[:5])
    cancel_job(owner, run.analysis.job)
    assert "Try again" in text_of(client, tab)
    refresh(owner, run.analysis)
    run_jobs()
    assert "What it mixes up" in text_of(client, tab)


def test_a_gold_label_shows_the_notice_and_only_editors_can_update(project, owner, member):
    analysis = topic_analysis(project, rows=40)
    url, viewer = analysis.get_absolute_url(), client_for(member(project, "viewer"))
    assert "Out of date" not in text_of(viewer, url)
    decide(owner, project.items.first(), "excluded")
    assert "1 row has been reviewed" in text_of(viewer, url) and "Update with" not in text_of(viewer, url)
    assert viewer.post(f"{url}refresh/").status_code == 403
    assert client_for(owner).post(f"{url}refresh/", {"next": "//example.com/"}).url == url
    run_jobs()
    assert "in 39 rows" in text_of(viewer, url)


def test_a_cell_of_the_matrix_opens_its_rows_and_sends_them_on(project, owner):
    analysis, client = topic_analysis(project, rows=80), client_for(owner)
    cell, url = confusion_matrix(analysis)["mistakes"][0], analysis.get_absolute_url()
    assert client.get(f"{url}examples/?{cell.query}").context["page"].paginator.count == cell.rows
    sent = client.post(f"{url}examples/send/?{cell.query}", {"to": "queue"})
    assert sent.url.endswith(f"?selection={Selection.objects.get(size=cell.rows).pk}")
    for bad in ("examples/?show=nope", "examples/?cluster=x", "map/rows/?rows=1,x", "map/rows/?rows=-1"):
        assert client.get(url + bad).status_code == 400


def test_among_many_labels_those_that_get_mixed_up_are_neighbours(owner):
    labels = [f"intent {number}" for number in range(20)]
    truth = np.arange(80) % 20
    predicted = np.where(np.arange(80) < 20, (truth + 10) % 20, truth)
    rows = [(f"text {row}", labels[label]) for row, label in enumerate(truth)]
    analysis = analysed(create_project(owner, "Intents", "single", labels), rows, np.eye(20)[predicted])
    order = confusion_matrix(analysis)["labels"]
    assert all(abs(order.index(labels[number]) - order.index(labels[number + 10])) == 1 for number in range(10))
    assert "sit next to each other" in text_of(client_for(owner), f"{analysis.get_absolute_url()}confusions/")


def test_the_clusters_page_has_the_arrays_loaded_before_a_control_moves(project, owner):
    analysis, client = topic_analysis(project), client_for(owner)
    page = f"{analysis.get_absolute_url()}clusters/"
    frames._read.cache_clear()
    assert f'hx-get="{page}prepare/"' in text_of(client, page)
    assert client.get(f"{page}prepare/").status_code == 204
    files_read = frames._read.cache_info().misses
    assert client.post(f"{page}again/", {"quantile": 0.7, "enabled": "on"}).status_code == 302
    analysis.refresh_from_db()
    assert analysis.quantile == 0.7 and frames._read.cache_info().misses == files_read


def test_a_label_whose_probability_is_always_zero_gets_a_warning(owner):
    project = create_project(owner, "Rare", "single", ["usual", "rare", "unused"])
    rows = [NewRow(f"row {row}", ["usual" if row else "rare"]) for row in range(4)]
    overview = text_of(client_for(owner), analysed(project, rows, [[1, 0, 0]] * 4).get_absolute_url())
    assert "never predicted, so all their rows are errors: “rare” (1)." in overview
