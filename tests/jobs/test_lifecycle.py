import subprocess
import sys
import threading
from dataclasses import dataclass
from datetime import timedelta

import pytest
from django.utils import timezone

from seal_platform.errors import BadInput
from seal_platform.jobs import lifecycle, process
from seal_platform.jobs.actions import cancel_job, enqueue, enqueue_once
from seal_platform.jobs.kinds import JobKind
from seal_platform.jobs.models import Job
from seal_platform.jobs.params import JobParams
from seal_platform.jobs.process import JobProcess
from seal_platform.jobs.registry import job_kinds
from seal_platform.jobs.runner import run_job
from seal_platform.jobs.sweeping import Sweep, sweep
from seal_platform.projects.models import Label
from tests.support.site import run_jobs


@dataclass(frozen=True, kw_only=True)
class Work(JobParams):
    kind = "test"

    n: int = 0


class Shard(Work):
    kind = "shard"


@pytest.fixture
def start(project, owner, monkeypatch):
    def start(run, cleanup=None, shard=None):
        monkeypatch.setitem(job_kinds(), "test", JobKind(Work, run, cleanup=cleanup))
        monkeypatch.setitem(job_kinds(), "shard", JobKind(Shard, shard))
        return enqueue(Work(), project, owner, "Testing")

    return start


def finished(job):
    run_jobs(may_fail=True)
    job.refresh_from_db()
    return job


def test_a_job_is_claimed_once(start):
    start(lambda context: None)
    assert lifecycle.claim(Job.objects.all()) is not None
    assert lifecycle.claim(Job.objects.all()) is None


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (BadInput("Line 3 has no text."), "Line 3 has no text."),
        (MemoryError(), "ran out of memory"),
        (OSError(28, "No space left on device"), "The disk is full"),
        (KeyError("x"), "unexpected error (KeyError"),
    ],
)
def test_a_failed_job_gives_its_reason_and_cleans_up(start, error, message):
    def fail(context):
        raise error

    cleaned = []
    job = finished(start(fail, cleanup=cleaned.append))
    assert (job.state, cleaned) == ("failed", [Work()])
    assert message in job.error


def test_a_queued_job_is_cancelled_at_once(start, owner):
    cleaned = []
    job = start(lambda context: pytest.fail("it ran"), cleanup=cleaned.append)
    cancel_job(owner, job)
    assert (finished(job).state, cleaned) == ("cancelled", [Work()])


def test_a_running_job_that_is_cancelled_commits_nothing(start, owner, project):
    def run(context):
        cancel_job(owner, context.job)
        with context.commit():
            Label.objects.create(project=project, name="made", position=9)

    assert finished(start(run)).state == "cancelled"
    assert "made" not in project.label_names()


def test_a_worker_given_up_for_dead_cannot_commit_and_the_job_resumes_from_its_checkpoint(start, project):
    seen = []

    def run(context):
        seen.append(dict(context.checkpoint))
        if len(seen) == 1:
            context.save_checkpoint(rows=500)
            Job.objects.update(heartbeat_at=timezone.now() - timedelta(hours=1))
            lifecycle.recover()
            run_job(lifecycle.claim(Job.objects.all()))
        with context.commit() as result:
            result["label"] = Label.objects.create(project=project, name=f"by {context.job.attempt}", position=9).name

    job = finished(start(run))
    assert seen == [{}, {"rows": 500}]
    assert (job.state, job.result) == ("done", {"label": "by 2"})
    assert project.label_names() == ["negative", "positive", "by 2"]


def test_a_job_that_keeps_crashing_is_given_up(start):
    job = start(lambda context: None)
    for _ in range(lifecycle.MAX_CRASHES):
        lifecycle.crashed(lifecycle.claim(Job.objects.all()), "It was killed.")
    job.refresh_from_db()
    assert job.state == "failed"
    assert "It was killed. This happened 3 times" in job.error


def test_shards_return_their_results_in_order(start):
    def run(context):
        return {"squares": [each["square"] for each in context.fan_out([Shard(n=n) for n in (3, 1, 2)])]}

    job = finished(start(run, shard=lambda context: {"square": context.params.n**2}))
    assert (job.state, job.result) == ("done", {"squares": [9, 1, 4]})


def test_a_failed_shard_fails_its_job_and_cancels_the_rest(start):
    def shard(context):
        raise BadInput("No such model.")

    job = finished(start(lambda context: context.fan_out([Shard(), Shard()]), shard=shard))
    assert (job.state, job.error) == ("failed", "No such model.")
    assert sorted(job.shards.values_list("state", flat=True)) == ["cancelled", "failed"]


def test_the_same_waiting_job_is_not_queued_twice(start, project, owner):
    first = start(lambda context: None)
    assert enqueue_once(Work(), project, owner, "Again") == first
    assert enqueue_once(Work(n=1), project, owner, "Other") != first


def test_a_job_does_not_wait_for_ever_when_its_shards_failure_never_reached_it(start):
    job = start(lambda context: context.fan_out([Shard()]))
    run_job(lifecycle.claim(Job.objects.all()))
    job.shards.update(state="failed", error="No such model.")
    lifecycle.recover()
    job.refresh_from_db()
    assert (job.state, job.error) == ("failed", "No such model.")


@pytest.mark.parametrize(("stored", "read"), [({}, Work()), ({"n": 2, "retired": True}, Work(n=2))])
def test_a_job_that_another_release_queued_runs_with_missing_or_unknown_parameters(start, stored, read):
    seen = []
    job = start(lambda context: seen.append(context.params))
    Job.objects.update(params=stored)
    assert (finished(job).state, seen) == ("done", [read])


def test_a_process_that_is_slow_to_start_is_not_given_up_for_dead(start, settings, monkeypatch):
    def slow_child(*arguments, pipe):
        """It answers only after the worker has looked at its job."""
        program = "import select; input(); select.select([0], [], [], 60); print('finished')"
        return subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=pipe)

    def look(job, vouch_for=process._vouch_for):
        may_go_on = vouch_for(job)
        lane._child.stdin.close()
        return may_go_on

    monkeypatch.setattr(process, "_vouch_for", look)
    monkeypatch.setattr("seal_platform.jobs.process.start_module", slow_child)
    start(lambda context: None)
    long_ago = timezone.now() - timedelta(seconds=settings.SEAL_JOB_TIMEOUT)
    lifecycle.claim(Job.objects.all())
    Job.objects.update(heartbeat_at=long_ago)
    lane = JobProcess("long", threading.Event())
    lane.run(Job.objects.get())
    lane.close()
    lifecycle.recover()
    assert Job.objects.values_list("state", "crashes").get() == ("running", 0)


def go_silent(seconds):
    Job.objects.update(heartbeat_at=timezone.now() - timedelta(seconds=seconds))
    lifecycle.recover()
    return Job.objects.values_list("state", flat=True).get()


def test_a_missed_heartbeat_is_no_crash_and_earns_more_patience_but_not_for_ever(start, settings):
    job = start(lambda context: None)
    for silences in range(lifecycle.MAX_SILENCES):
        assert lifecycle.claim(Job.objects.all())
        assert go_silent(0.7 * settings.SEAL_JOB_TIMEOUT * 2**silences) == "running"
        assert go_silent(1.1 * settings.SEAL_JOB_TIMEOUT * 2**silences) != "running"
    job.refresh_from_db()
    assert (job.state, job.crashes) == ("failed", 0)
    assert "stopped answering. This happened 6 times" in job.error


def test_a_worker_goes_on_beating_for_a_live_process_that_is_starved(start, settings):
    start(lambda context: None)
    job = lifecycle.claim(Job.objects.all())
    for _ in range(2):
        Job.objects.update(heartbeat_at=timezone.now() - timedelta(seconds=2 * settings.SEAL_JOB_TIMEOUT))
        assert process._vouch_for(job)
        lifecycle.recover()
        assert lifecycle.held(job).exists()


def test_a_clean_up_that_was_killed_is_done_again_by_the_worker_or_the_sweeper(start, owner):
    tries = []

    def killed_twice(params):
        tries.append(params)
        if len(tries) < 3:
            raise SystemExit

    job = start(lambda context: None, cleanup=killed_twice)
    with pytest.raises(SystemExit):
        cancel_job(owner, job)
    with pytest.raises(SystemExit):
        lifecycle.crashed(job, "It was killed.")
    for _ in range(2):
        sweep(Sweep())
    assert len(tries) == 3
