"""Every page, wide and narrow, light and dark: no serious axe-core finding, no console error, no sideways scrolling.

Set SEAL_SCREENSHOTS to a folder to keep a picture of each.
"""

import os
import re
from pathlib import Path

import pytest
from django.urls import reverse

from analysis.actions.rounds import start_round
from analysis.models.analyses import Analysis
from annotations.actions.queues import create_queue
from annotations.models.tasks import Task
from seal_overview.actions.report_links import share_report
from seal_overview.sample import MODEL
from seal_platform.corpus.actions.uploads import receive
from seal_platform.jobs.models import Job, State
from seal_platform.projects.actions.label_changes import merge_label, split_label
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.actions.team import invite
from suites.models.results import SuiteResult
from tests.support.behaviour import result_of
from tests.support.browser import accessibility_faults
from tests.support.files import sent
from tests.support.queues import disputed_queue, emotions, make_queue, missing_a_label
from tests.support.roles import partly_labelled_traffic
from tests.support.routes import all_routes, sample_project
from tests.support.site import run_jobs

pytestmark = [pytest.mark.browser, pytest.mark.models]

# Parts of pages, downloads, redirects and health checks.
NOT_PAGES = re.compile(
    r"/(healthz|readyz|form-not-sent|sign-out|sign-in/(oidc|inactive).*|behaviour-jobs/.*|suite-results/.*/report"
    r"|prompt-previews/.*|site/jobs/.*"
    r"|.*/(active|progress|prepare|rows|names|picture|remarks|download|cost|merges|sentence|judge))/?"
)
FILLED_BY_SCRIPT = re.compile(r"/queues/\d+/(label|review|grid)/|/behaviour|/map/|/confusions/|/analyses/\d+/$")
# Only these depend on the colours, and the others take most of the time.
COLOUR_RULES = ["color-contrast", "link-in-text-block"]


def addresses(admin, member):
    """Those of each route: on the sample project, unless it lacks what the page shows."""
    project = sample_project(admin, MODEL)
    [curated], [behavioural] = (
        project.suites.filter(tests__behaviour__isnull=each).distinct() for each in (True, False)
    )
    for is_positive in (lambda text: "good" in text, lambda text: len(text) % 2):
        result_of(admin, behavioural, is_positive)
    reviewed, waiting = (project.queues.filter(answers_per_item=answers).first() for answers in (3, 1))
    labelled = disputed_queue(team := emotions(admin), [member(team) for _ in range(3)])
    analysis = Analysis.objects.get(run__source="model")
    first_pass = create_queue(admin, project, "New sentences", version=analysis.version, first_pass=True)
    receive(admin, project, sent("text,label\nA fine meal,positive\nCold soup,negative\nA stray,comma,here\n"))
    merge_label(admin, team.labels.get(name="grief"), team.labels.get(name="sadness"))
    split = split_label(admin, team.labels.get(name="pride"), ["pride in oneself", "pride in others"]).change
    traffic = make_queue(team, 30).version
    start_round(admin, traffic, budget=5, random_share=1)
    partly_labelled = partly_labelled_traffic(admin)
    run_jobs()
    failed = Job.objects.create(
        project=project, created_by=admin, kind="import", lane="files", title="Importing a file"
    )
    Job.objects.filter(pk=failed.pk).update(state=State.FAILED, error="Line 2 has no text.")
    projects, queues = [project, create_project(admin, "Just begun")], [reviewed, labelled]
    subjects = {
        r"/projects/<int:pk>/(|data/|errors/|review/|suites/|report/)": projects,
        r"/queues/<int:pk>/(|adjudicate/|agreement/|gold/)": queues,
        r"/queues/<int:pk>/first-pass/": [first_pass],
        r"/queues/<int:pk>/review/": [waiting],
        r"/queues/<int:pk>/label/": [make_queue(team)],
        r"/queues/<int:pk>/grid/": [make_queue(team, 8, grid=True)],
        r"/projects/<int:pk>/proposals/": [project, missing_a_label(admin)],
        r"/datasets/<int:pk>/pick/": [traffic.dataset],
        r"/datasets/<int:pk>/(finished|copies)/": [partly_labelled.dataset],
        r"/analyses/.*": [analysis],
        r"/slices/.*": [analysis.slices.filter(confirmed=True).first()],
        r"/runs/.*": [analysis.run],
        r"/tasks/.*": [Task.objects.filter(queue=queue, disagreement__gt=0).first() for queue in queues],
        r"/jobs/.*": [failed],
        r"/labels/.*": [team.labels.get(name="joy")],
        r"/label-changes/.*": [split],
        r"/projects/<int:pk>/label-changes/": [team],
        r"/suites/<int:pk>/(capabilities/.*|training-data/)": [behavioural],
        r"/suites/<int:pk>/": [curated, behavioural],
        r"/suites/.*": [curated],
        r"/suite-results/.*": [SuiteResult.objects.filter(version__suite=behavioural).first()],
    }
    queries = {
        "/labels/<int:pk>/merge/": f"?into={team.labels.get(name='love').pk}",
        "/suites/<int:pk>/capabilities/cases/": "?test=No religion reads as negative",
        "/projects/<int:pk>/suites/propose/": f"?selection={project.selections.first().pk}",
    }
    for route in all_routes():
        if route.is_api or "GET" not in route.rules or NOT_PAGES.fullmatch(route.pattern):
            continue
        if route.subjects is None:
            yield from [] if "<" in route.pattern or route.pattern == "/sign-in/" else [(admin, route.pattern)]
            continue
        chosen = next((each for pattern, each in subjects.items() if re.fullmatch(pattern, route.pattern)), None)
        for subject in chosen or [route.subjects.order_by("pk")[0]]:
            yield admin, route.path(subject.pk) + queries.get(route.pattern, "")
    yield member(team), reverse("annotations:review", args=[team.pk])
    for public in ("/sign-in/", invite(admin, project, "annotator")[1], share_report(admin, project)[1]):
        yield None, public


def faults_of(page):
    for width in (1440, 390):
        page.set_viewport_size({"width": width, "height": 900})
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            for fault in accessibility_faults(page, COLOUR_RULES if scheme == "dark" else None):
                yield width, scheme, *fault
            if folder := os.environ.get("SEAL_SCREENSHOTS"):
                name = re.sub(r"\W+", "-", page.url.split("/", 3)[3])[:60]
                page.screenshot(path=Path(folder, f"{name}.{width}.{scheme}.png"), full_page=True)
        if page.evaluate("document.documentElement.scrollWidth") > width:
            yield width, "The page scrolls sideways."


@pytest.mark.long
def test_every_page(transactional_db, live_server, admin, member, settings, request):
    settings.SEAL_HELPER_MODELS = False
    wanted = list(addresses(admin, member))
    assert len(wanted) > 80
    # Asked for only now, so that its worker takes no job while the pages' contents are made.
    visit, faults, pages = request.getfixturevalue("visit"), [], {}
    for person, address in wanted:
        if person not in pages:
            pages[person] = visit(person, reduced_motion="reduce")
            pages[person].on("response", lambda answer: answer.status >= 400 and faults.append(answer.url))
        pages[person].goto(address, wait_until="networkidle" if FILLED_BY_SCRIPT.search(address) else "load")
        faults.extend((address, *fault) for fault in faults_of(pages[person]))
    assert not faults, "\n".join(map(str, faults))
