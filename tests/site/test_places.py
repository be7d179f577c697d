"""Where imports, tabs and exports lead in a project with several datasets, versions and runs."""

import re
from pathlib import Path

import pytest
from django.core.management import call_command
from django.template import Context, Template
from django.urls import NoReverseMatch, get_resolver

from analysis.actions.slices import from_rule
from annotations.actions.queues import create_queue
from seal_platform.corpus.actions.selections import create_selection, picks_at
from seal_platform.jobs.models import Lane
from tests.support.files import sent
from tests.support.links import PageParser
from tests.support.places import analysis_of, downloaded, import_version, slices_by_row
from tests.support.site import api_for, client_for, make_version, run_jobs

QUESTION = "Match the model’s labels to yours"


@pytest.fixture
def old(project, tmp_path):
    return import_version(project, tmp_path, "Reviews", {"alpha": 1, "beta": 2})


def exported(user, version, /, **query):
    return downloaded(api_for(user).get(f"/api/v1/datasets/{version.dataset_id}/export/", {"format": "jsonl", **query}))


def test_an_export_holds_the_slices_of_the_run_that_was_asked_for(owner, old, capfd):
    analysis = analysis_of(old, "alpha")
    from_rule(owner, analysis, {"kind": "phrase", "phrases": ["never"]})
    rows = exported(owner, old, content="slices", analysis=analysis.pk)
    everything, confirmed = slices_by_row(analysis), slices_by_row(analysis, confirmed=True)
    assert {row["id"]: row["slices"] for row in rows} == everything != confirmed
    assert {row["id"]: row["confirmed_slices"] for row in rows if row["confirmed_slices"]} == confirmed != {}
    call_command("export", old.dataset_id, "--content", "slices", "--analysis", analysis.pk, "--format", "jsonl")
    assert len(capfd.readouterr().out.splitlines()) == len(rows)
    theirs = analysis_of(old, "beta").slices.first()
    query = {"analysis": analysis.pk, "slice": theirs.pk}
    assert api_for(owner).get(f"/api/v1/datasets/{old.dataset_id}/export/", query).status_code == 404


def test_a_slice_queue_or_selection_narrows_every_content(owner, project, old, tmp_path):
    weak = analysis_of(old, "alpha").slices.first()
    selection = create_selection(owner, project, "Few", "rows", picks_at(old, range(5)), version=old)
    queue = create_queue(owner, project, "Few", selection=selection)
    import_version(project, tmp_path, "Reviews", {"alpha": 1}, rows=range(3, 200))
    for name, part, size in [("slice", weak, weak.size), ("queue", queue, 5), ("selection", selection, 5)]:
        for content in ("rows", "corrected"):
            rows = exported(owner, old, content=content, version=1, **{name: part.pk})
            assert (len(rows), {row["file"] for row in rows}) == (size, {"Reviews 1"})
        page = client_for(owner).get(f"/datasets/{old.dataset_id}/export/", {name: part.pk, "version": 1})
        assert f"the {size} rows of the {name}" in page.text

    # A slice exists in one version only. A queue or a selection holds items, which later versions share.
    assert {row["file"] for row in exported(owner, old, slice=weak.pk)} == {"Reviews 1"}
    for part in ({"queue": queue.pk}, {"selection": selection.pk}):
        assert [row["file"] for row in exported(owner, old, **part)] == ["Reviews 2"] * 2


def test_an_import_leads_to_its_own_question_or_results(owner, project, old, tmp_path):
    unclear = import_version(project, tmp_path, "Tickets", {"gamma": 3}, labels=("cold", "warm"))
    bare, client = make_version(project, [("A text", None)], "Bare"), client_for(owner)
    landed = client.get(f"/versions/{unclear.pk}/imported/", follow=True)
    assert QUESTION in landed.text and unclear.runs.get().get_absolute_url() in landed.text
    nothing_yet = client.get(f"/projects/{project.pk}/errors/", {"dataset": bare.dataset_id}, follow=True)
    assert "Run a Hugging Face classifier on Bare" in nothing_yet.text and QUESTION not in nothing_yet.text

    import_version(project, tmp_path, "Reviews", {"alpha": 1}, rows=range(200))
    predictions = "id,prediction\n" + "".join(f"{row},{('cold', 'warm')[row % 2]}\n" for row in range(180))
    job = client.post(f"/datasets/{old.dataset_id}/predictions/?version=1", {"file": sent(predictions, "late.csv")})
    run_jobs(lanes=[Lane.FILES])
    landed, waiting, earlier = client.get(job.url, follow=True), old.runs.first(), analysis_of(old, "beta")
    assert QUESTION in landed.text
    assert waiting.get_absolute_url() in landed.text and earlier.get_absolute_url() in landed.text
    assert waiting.get_absolute_url() in client.get(earlier.get_absolute_url()).text


def test_a_queue_is_made_from_the_version_that_was_asked_for(owner, project, tmp_path):
    old, _ = (import_version(project, tmp_path, "Reviews", {}, rows=range(size)) for size in (6, 8))
    address = f"/projects/{project.pk}/queues/new/?dataset={old.dataset_id}&version=1"
    client = client_for(owner)
    page = client.get(address).text
    assert "Reviews (version 1, 6 rows)" in page
    client.post(address, PageParser(page).forms[-1].values)
    body = {"dataset": old.dataset_id, "version": 1, "name": "Also old"}
    api_for(owner).post(f"/api/v1/projects/{project.pk}/queues/", body)
    assert [queue.version for queue in project.queues.all()] == [old, old]


def test_an_address_that_cannot_be_made_is_an_error_even_when_it_is_kept_for_later():
    assert Template("{% url 'corpus:item' 7 as address %}[{{ address }}]").render(Context()) == "[/items/7/]"
    for tag in ("{% url 'corpus:no-such-page' 7 as address %}", "{% url 'corpus:item' missing as address %}"):
        with pytest.raises(NoReverseMatch):
            Template(tag).render(Context())


def test_every_page_that_a_template_names_exists():
    """Also in the branches that no test renders."""
    resolver = get_resolver()
    known = {name for name in resolver.reverse_dict if isinstance(name, str)}
    known |= {f"{app}:{name}" for app, (_, inner) in resolver.namespace_dict.items() for name in inner.reverse_dict}
    sources = [path.read_text() for path in (Path(__file__).parents[2] / "templates").rglob("*.html")]
    named = {name for source in sources for name in re.findall(r"""{% (?:version_)?url ['"]([^'"]+)['"] """, source)}
    assert len(named) > 100 and named - known == set()
