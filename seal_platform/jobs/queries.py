from django.db.models import QuerySet

from seal_platform.jobs.models import ACTIVE, Job, Lane, State
from seal_platform.projects.models import Project

PROJECT_JOBS = Job.objects.exclude(project=None)


def jobs_of(project: Project) -> QuerySet[Job]:
    """Newest first, without shards."""
    return project.jobs.filter(parent=None).order_by("-pk")


def active_jobs(project: Project) -> QuerySet[Job]:
    """The unfinished jobs that somebody may be waiting for."""
    return jobs_of(project).filter(state__in=ACTIVE, lane__in=(Lane.FILES, Lane.LONG))


def next_job(job: Job) -> Job | None:
    """The job that carries on where a finished one left off."""
    if job.state != State.DONE:
        return None
    if "next_job" in job.result:
        return Job.objects.filter(project=job.project_id, pk=job.result["next_job"]).first()
    return job.follow_ups.filter(parent=None, lane=Lane.LONG).order_by("pk").first()


def chain_from(job: Job) -> list[Job]:
    """A job and those that have carried on from it so far, such as import, model run, analysis."""
    chain = [job]
    while (following := next_job(chain[-1])) and following not in chain:
        chain.append(following)
    return chain
