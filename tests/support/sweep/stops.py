"""Where the sweep goes: every route, and the states of its pages that the sample project lacks."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from django.urls import reverse

from analysis.actions.causes import explain
from analysis.actions.drift import check_drift
from analysis.actions.judges import ask_judge
from analysis.actions.rounds import start_round
from analysis.actions.slices import from_example, update_slice
from analysis.actions.targets import mark_target
from analysis.models.analyses import Analysis
from annotations.actions.leases import claim
from annotations.actions.proposals import answer_proposing
from annotations.actions.queues import create_queue
from annotations.models.tasks import Task
from seal_overview.actions.report_links import share_report
from seal_overview.sample import MODEL
from seal_platform.corpus.actions.bulk_decisions import decide_rows
from seal_platform.corpus.actions.erasure import erase_item
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.actions.uploads import receive
from seal_platform.corpus.queries.rows import RowFilter
from seal_platform.jobs.models import Job, State
from seal_platform.projects.actions.accounts import sign_in_path
from seal_platform.projects.actions.label_changes import merge_label, split_label
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.actions.site import update_site
from seal_platform.projects.actions.team import invite
from seal_platform.projects.models import User
from suites.actions import runs as suite_runs
from suites.actions.curating import start_suite
from suites.actions.versions import freeze
from suites.models.results import SuiteResult
from suites.queries.sources import of_selection
from tests.support.batches import Traffic
from tests.support.behaviour import result_of
from tests.support.clusters import analysed
from tests.support.drift import batch_analysis, texts_of
from tests.support.endpoints import ROWS, by_keyword, finished
from tests.support.files import sent, write
from tests.support.intents import right_label, suggesting_queue
from tests.support.queues import disputed_queue, emotions, make_queue, missing_a_label, work
from tests.support.roles import partly_labelled_traffic
from tests.support.routes import all_routes, sample_project
from tests.support.site import make_version, run_jobs
from tests.support.suites import decide, select
from tests.support.sweep import steps

# Routes that answer GET, and yet are no page of their own.
NOT_PAGES = re.compile(
    # Health checks and redirects.
    r"/(healthz|readyz|form-not-sent/|sign-in/oidc/.*|versions/<int:pk>/imported/|suite-tests/<int:pk>/save/)"
    # Downloads.
    r"|.*/download/|/suite-results/<int:pk>/report/"
    # Parts that a page loads.
    r"|/(behaviour-jobs|prompt-previews|site/jobs)/<int:pk>/|/tasks/<int:pk>/(remarks|sentence)/"
    r"|/projects/<int:pk>/jobs/active/|/datasets/<int:pk>/rows/|/runs/<int:pk>/extend/cost/"
    r"|/(jobs|analyses)/<int:pk>/progress/|/(clusters|slices)/<int:pk>/picture/"
    r"|/analyses/<int:pk>/(clusters/prepare|confusions/merges|map/rows|mislabels/judge|names)/"
)


class Stop(NamedTuple):
    person: User | None
    address: str
    # What is done on the page before it is inspected.
    step: Callable | None = None


def page_routes():
    routes = (route for route in all_routes() if not route.is_api and "GET" in route.rules)
    return [route for route in routes if not NOT_PAGES.fullmatch(route.pattern)]


def at(name, subject, query=""):
    return reverse(name, args=[subject.pk]) + query


def every_route(admin, member, project):
    """On the sample project, unless it lacks what the page shows."""
    [curated], [behavioural] = (
        project.suites.filter(tests__behaviour__isnull=each).distinct() for each in (True, False)
    )
    for is_positive in (lambda text: "good" in text, lambda text: len(text) % 2):
        result_of(admin, behavioural, is_positive)
    reviewed, waiting = (project.queues.filter(kind="verdict", answers_per_item=n).first() for n in (3, 1))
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
    for route in page_routes():
        if route.subjects is None:
            if "<" not in route.pattern:
                yield Stop(None if route.pattern.startswith("/sign-in/") else admin, route.pattern)
            continue
        chosen = next((each for pattern, each in subjects.items() if re.fullmatch(pattern, route.pattern)), None)
        for subject in chosen or [route.subjects.order_by("pk")[0]]:
            yield Stop(admin, route.path(subject.pk) + queries.get(route.pattern, ""))
    yield Stop(member(team), at("annotations:review", team))
    yield Stop(None, invite(admin, project, "annotator")[1])
    yield Stop(None, share_report(admin, project)[1])
    yield Stop(None, sign_in_path(admin) + "?confirm")
    yield Stop(admin, at("suites:behaviour-new", behavioural), steps.list_completions)
    yield Stop(admin, at("analysis:map", analysis), steps.select_the_map)


def more_of_the_sample(admin, project):
    model, linear = (Analysis.objects.get(project=project, run__source=source) for source in ("model", "baseline"))
    explain(admin, linear)
    run_jobs()
    weak = linear.slices.filter(confirmed=True).order_by("rank").first()
    mark_target(admin, weak, True)
    update_slice(admin, from_example(admin, linear, 0), dismissed=True)
    selection = project.selections.get(source="mislabels")
    for address in (
        weak.get_absolute_url(),
        at("analysis:slices", linear),
        at("analysis:mislabels", linear),
        model.version.url_of("corpus:dataset", run=model.run_id, wrong=1),
        model.version.url_of("analysis:scoreboard"),
        model.version.url_of("corpus:export"),
        model.version.rows.exclude(item__gold_status="").first().item.get_absolute_url(),
        at("annotations:queue-new", project, f"?selection={selection.pk}"),
        at("annotations:verdict-results", project.queues.filter(answers_per_item=3).last()),
    ):
        yield Stop(admin, address)
    yield Stop(admin, model.version.get_absolute_url(), steps.tick_the_page)


def rounds_and_drift(admin):
    project = create_project(admin, "Shops", "single", ["negative", "positive"])
    traffic = Traffic(project, rows=80)
    analysis = traffic.run()
    picked = traffic.pick(budget=16, random_share=0.5)
    traffic.label(traffic.rows_of(picked)[:12])
    reference = batch_analysis(project, "Last month", texts_of(80), role="test")
    batch = batch_analysis(project, "This month", texts_of(80, new=24, start=80), positive=0.9)
    check_drift(admin, batch, reference.version.pk)
    run_jobs()
    for address in (
        traffic.version.get_absolute_url(),
        traffic.updated(analysis).get_absolute_url(),
        traffic.version.url_of("analysis:pick"),
        traffic.version.url_of("corpus:finished"),
        picked.get_absolute_url(),
        at("analysis:drift", batch),
        at("analysis:map", batch),
    ):
        yield Stop(admin, address)


def targets_and_versions(admin, folder):
    """A second model that mends a target of the first, in a project whose data has been changed since."""
    project = create_project(admin, "Visits", "single", ["negative", "positive"])
    test = Traffic(project, rows=120, in_file=120, name="Test")
    first = test.run("First", wrong=np.arange(120) % 4 == 0)
    mark_target(admin, first.slices.filter(confirmed=True).first(), True)
    second = test.run("Second", wrong=np.arange(120) % 30 == 1)
    decide_rows(admin, test.version, RowFilter(), "excluded", rows=[2, 3])
    erase_item(admin, erased := test.version.rows.get(position=5).item)
    changed = write(folder, f"text,label\n{test.texts[0]},positive\n{test.texts[1]}!,negative\nNew,negative\n")
    version = import_path(admin, changed, dataset=test.version.dataset, run_hooks=False)
    asking = receive(admin, project, sent("Text;Tone;Team\nLovely;warm;red\nCold;harsh;blue\nLate;harsh;red\n"))
    run_jobs()
    for address in (
        at("analysis:compare", second),
        at("corpus:bulk-decisions", project),
        erased.get_absolute_url(),
        version.url_of("corpus:versions"),
        asking.get_absolute_url(),
    ):
        yield Stop(admin, address)


def many_labels(admin):
    queue = suggesting_queue(admin, items=36, blind_share=0.3)
    project, version = queue.project, queue.version
    labels, texts = project.label_names(), [row.item.text for row in version.rows.all()]
    proposing = create_queue(admin, project, "Proposing", version=version)
    for _ in range(4):
        answer_proposing(admin, claim(admin, proposing)[0], [], "mike")
    work(admin, queue, labels[:6])
    rows = [(text, right_label(text)) for text in texts]
    answers = [labels.index(label) ^ (row % 3 == 0) for row, (_, label) in enumerate(rows)]
    analysis = analysed(project, rows, np.eye(len(labels))[answers])
    yield Stop(admin, queue.get_absolute_url())
    yield Stop(admin, make_queue(project, open_to_all=False).get_absolute_url())
    yield Stop(admin, at("annotations:queue-work", queue), steps.search_the_labels)
    yield Stop(admin, at("annotations:proposals", project))
    yield Stop(admin, at("analysis:confusions", analysis))

    # A job that seems to be running is one that no worker takes.
    waiting = analysed(project, rows[:-1], np.eye(len(labels))[answers[:-1]])
    Job.objects.filter(pk=waiting.job_id).update(state=State.RUNNING, heartbeat_at=None)
    Analysis.objects.filter(pk=waiting.pk).update(finished_at=None)
    yield Stop(admin, waiting.get_absolute_url())


def prompts(admin, chat, service):
    """A sampled run with a stray answer and a refused call, a suite that it was run on, and a chat model as judge."""
    project = create_project(admin, "Prompted", "single", ["negative", "positive"])
    version = make_version(project, ROWS)
    odd = {"Visit 30": (400, {"error": {"message": "Cannot read this."}}), "7 was": "Unsure"}
    chat.answer = lambda prompt: next((odd[words] for words in odd if words in prompt), by_keyword(prompt))
    run = finished(admin, version, chat, sample=36, analysis_options={"quick": True})
    chat.answer = by_keyword
    other = finished(admin, version, chat, prompt="Mood? {text}", analysis_options={"quick": True})
    decide(project, dict(ROWS[:6]))
    suite = start_suite(admin, project, "Visits", [of_selection(select(version, range(6)))]).suite
    freeze(admin, suite)
    suite_runs.start_run(admin, suite, endpoint=chat.endpoint.pk, prompt_version=2)
    update_site(admin, chat_url=chat.url, chat_model="tiny", judge_by_chat=True, naming_prompt="off")
    ask_judge(admin, other.analysis)
    run_jobs()
    decide(project, {ROWS[0][0]: "positive"})
    for address in (
        reverse("analysis:endpoints"),
        at("analysis:endpoint", chat.endpoint),
        run.get_absolute_url(),
        run.analysis.get_absolute_url(),
        at("analysis:compare", other.analysis, f"?against={run.analysis.pk}"),
        at("analysis:mislabels", other.analysis),
        suite.get_absolute_url(),
        at("suites:freeze", suite),
        SuiteResult.objects.get(version__suite=suite).get_absolute_url(),
    ):
        yield Stop(admin, address)
    yield Stop(admin, at("analysis:endpoint", service.endpoint), steps.see_that_a_service_has_no_model)
    yield Stop(admin, version.url_of("analysis:run-new"), steps.preview_a_prompt)


def answers_to_forms(admin):
    project = create_project(admin, "Forms", "single", ["negative", "positive"])
    yield Stop(admin, at("projects:team", project), steps.invite_by_link)
    yield Stop(admin, at("projects:team", project), steps.add_the_first_member_again)
    yield Stop(None, "/sign-in/", steps.send_without_cookies)
    yield Stop(admin, make_version(project, ROWS[:2]).get_absolute_url(), steps.delete_and_come_back)
    yield Stop(admin, at("annotations:first-pass", make_queue(project, first_pass=True)), steps.add_a_sentence_too_late)
    yield Stop(admin, "/", steps.go_astray)


def all_stops(admin, member, chat, service, folder):
    project = sample_project(admin, MODEL)
    return [
        *every_route(admin, member, project),
        *more_of_the_sample(admin, project),
        *rounds_and_drift(admin),
        *targets_and_versions(admin, folder),
        *prompts(admin, chat, service),
        *answers_to_forms(admin),
        *many_labels(admin),
    ]
