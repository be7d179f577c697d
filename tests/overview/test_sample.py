import pytest

from seal_overview.sample import building
from seal_platform.jobs.models import Job, Lane, State
from seal_platform.projects.models import Project
from suites.models.results import SuiteResult
from tests.support.routes import sample_project
from tests.support.site import run_jobs


class Killed(BaseException):
    """Nothing catches it, so a job stays as it would if its process had been killed."""


def test_a_demo_that_is_stopped_again_and_again_ends_with_one_whole_sample(admin, monkeypatch):
    def stop_in(step, call):
        real, calls = getattr(building, step), iter(range(1, 99))

        def dying(*args, **kwargs):
            if next(calls) == call:
                raise Killed
            return real(*args, **kwargs)

        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(building, step, dying)
            patch.setattr(building, "MODEL", "no such model")
            building.start_sample(admin)
            run_jobs(lanes=[Lane.LONG], may_fail=True)

    stop_in("import_path", 2)
    assert not Project.objects.exists()
    for step, call in [("rename_run", 1), ("create_queue", 2), ("simulate_review", 2), ("add_random_rows", 1)]:
        stop_in(step, call)

    project = sample_project(admin)
    assert Project.objects.get() == project
    assert [run.name for run in project.datasets.get(name="Reviews").versions.get().runs.all()] == ["Linear model"]
    assert project.queues.filter(name__regex="^(Everyday|Suspect)").count() == 2
    assert project.suites.count() == 2
    # The linear model is so weak that counting failures alone would let the second build through.
    builds = SuiteResult.objects.order_by("pk").values_list("model", "passed")
    assert list(builds) == [("Linear model", True), ("always-positive.jsonl", False), ("Linear model", True)]
    assert not Job.objects.filter(state__in=[State.FAILED, State.RUNNING]).exists()
    assert building.start_sample(admin).project == project
