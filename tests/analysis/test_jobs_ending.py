"""A job that ends while a page is being drawn leaves it either polling or finished, never stuck between the two."""

from itertools import count

import pytest
from django.db import connection, transaction
from django.urls import reverse

from analysis.actions.drift import check_drift
from seal_platform.corpus.actions.imports import import_path
from seal_platform.jobs.models import Job
from seal_platform.jobs.runner import drain
from tests.support.clusters import topic_table
from tests.support.drift import batch_analysis, texts_of
from tests.support.markup import visible_words
from tests.support.roles import in_role
from tests.support.site import client_for


@pytest.fixture
def stuck_pages(owner):
    """The words of each page that is stuck, when the job ends just before each of the page's looks at the jobs."""
    browser = client_for(owner)

    def draw(address, kind, ends_at):
        looks = count()

        def end_job(execute, sql, *rest):
            if f'"{Job._meta.db_table}"' in sql and next(looks) == ends_at:
                drain(Job.objects.filter(kind=kind))
            return execute(sql, *rest)

        with connection.execute_wrapper(end_job):
            page = browser.get(address)
        return page if next(looks) > ends_at else None

    def stuck_pages(address, kind):
        stuck = []
        for ends_at in count():
            with transaction.atomic():
                if (page := draw(address, kind, ends_at)) is None:
                    break
                is_final = page.status_code == 200 and 'hx-trigger="every' not in page.text
                if is_final and visible_words(page) != visible_words(browser.get(address)):
                    stuck.append(visible_words(page))
                transaction.set_rollback(True)
        assert ends_at, "The page never looked at a job."
        return stuck

    return stuck_pages


@pytest.fixture
def version(owner, project, tmp_path):
    topic_table(80).to_csv(tmp_path / "rows.csv", index=False)
    return import_path(owner, tmp_path / "rows.csv", project=project)


@pytest.fixture
def analysis(project, version):
    drain(Job.objects.filter(kind__in=["model_run", "analysis.analyse"]))
    return project.analyses.get()


def test_a_run_ends(version, stuck_pages):
    assert not stuck_pages(version.url_of("analysis:dataset-errors"), "model_run")


@pytest.mark.parametrize(
    ("page", "kind"), [("map", "draw_map"), ("clusters", "measure_clusters"), ("slices", "find_causes")]
)
def test_what_follows_an_analysis_ends(analysis, stuck_pages, page, kind):
    assert not stuck_pages(f"{analysis.get_absolute_url()}{page}/", f"analysis.{kind}")


def test_the_search_for_a_slices_causes_ends(analysis, stuck_pages):
    assert not stuck_pages(analysis.slices.filter(confirmed=True).first().get_absolute_url(), "analysis.find_causes")


def test_the_search_for_copies_ends(project, analysis, stuck_pages):
    in_role(project, "training", [("Something else entirely", project.labels.first().name)])
    assert not stuck_pages(reverse("analysis:copies", args=[analysis.version.dataset_id]), "analysis.find_copies")


def test_a_check_for_drift_ends(owner, project, stuck_pages):
    batch_analysis(project, "Test", texts_of(60), role="test")
    check = check_drift(owner, batch_analysis(project, "March", texts_of(60, start=1000)), None)
    assert not stuck_pages(check.get_absolute_url(), "analysis.check_drift")
