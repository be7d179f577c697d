from django.urls import reverse

from seal_platform.corpus.models.items import GoldStatus
from seal_platform.projects.models import Project
from seal_platform.projects.queries.loop import Step
from seal_runner.suite import count_of
from suites.models.results import SuiteResult
from suites.models.suites import Case
from suites.queries.corrections import corrections


def step(project: Project) -> Step:
    cases = Case.objects.filter(test__suite__project=project)
    latest = cases.select_related("test__suite").order_by("-test__suite").first()
    if latest is None:
        reviewed = project.items.filter(gold_status=GoldStatus.LABELLED).count()
        action = f"Freeze {count_of(reviewed, 'reviewed item')}" if reviewed else ""
        return Step("", "Gate the next model in CI", action, reverse("suites:add", args=[project.pk]) if action else "")
    build = SuiteResult.objects.filter(version__suite__project=project).first()
    total = cases.count()
    caption = "case" if total == 1 else "cases"
    caption += f", last build {'passed' if build.passed else 'failed'}" if build else ", no build yet"
    if stale := corrections(project):
        return Step(f"{total:,}", caption, "Update the suite", stale[0].case.test.suite.get_absolute_url())
    if build is None:
        return Step(f"{total:,}", caption, "Put the suite in CI", latest.test.suite.get_absolute_url())
    if not build.passed:
        return Step(f"{total:,}", caption, "See what broke", build.get_absolute_url())
    return Step(f"{total:,}", caption)
