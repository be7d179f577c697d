from django.urls import reverse

from seal_platform.projects.models import Project
from seal_platform.projects.queries.loop import Step
from seal_runner.suite import count_of
from suites.models.results import SuiteResult
from suites.queries.corrections import corrections
from suites.queries.overview import suites_in_use
from suites.queries.sources import count_reviewed
from suites.queries.standing import side_branch, standing_builds, tally, verdict_of


def step(project: Project) -> Step:
    suites = suites_in_use(project)
    if not suites:
        reviewed = count_reviewed(project)
        action = f"Freeze {count_of(reviewed, 'reviewed item')}" if reviewed else ""
        return Step("", "Gate the next model in CI", action, reverse("suites:add", args=[project.pk]) if action else "")
    by_suite = standing_builds(project)
    builds = [by_suite.get(suite.pk) for suite in suites]
    total = sum(suite.case_count for suite in suites)
    figure, caption = f"{total:,}", ("case" if total == 1 else "cases") + _how_they_stand(builds)
    if stale := corrections(project):
        return Step(figure, caption, "Update the suite", stale[0].case.test.suite.get_absolute_url())
    if failed := [build for build in builds if build and not build.passed]:
        url = failed[0].get_absolute_url() if len(failed) == 1 else reverse("suites:list", args=[project.pk])
        return Step(figure, caption, "See what broke", url)
    if changed := [suite for suite in suites if suite.latest_version and suite.has_changes]:
        return Step(figure, caption, "Freeze the suite’s changes", reverse("suites:versions", args=[changed[0].pk]))
    if not any(builds):
        return Step(figure, caption, "Put the suite in CI", suites[0].get_absolute_url())
    return Step(figure, caption)


def _how_they_stand(builds: list[SuiteResult | None]) -> str:
    if not any(builds):
        return ", no build yet"
    if len(builds) > 1 or (build := builds[0]) is None:
        return f"; {tally(builds)}"
    branch = side_branch(build) if build.passed else build.branch
    places = ", on ".join(filter(None, [branch, "an earlier version" if build.on_earlier_version else ""]))
    return f", last build {verdict_of(build)}{f' on {places}' if places else ''}"
