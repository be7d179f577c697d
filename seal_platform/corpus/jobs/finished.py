from seal_platform.corpus.actions.deletion import discard_version
from seal_platform.corpus.actions.finished import FinishedParams, send
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.queries.finished import FinishedLabels
from seal_platform.errors import NotFound
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind


def send_finished(job: JobContext[FinishedParams]) -> None:
    params = job.params
    versions = DatasetVersion.objects.in_bulk([params.source, params.version])
    if len(versions) < 2:
        raise NotFound("One of the two datasets was deleted before the labels were added.")
    job.progress(note="Gathering the finished labels")
    labels = FinishedLabels(versions[params.source], params.selection, params.queue, params.random)
    send(labels, versions[params.version], params.role, job.progress, job.commit)


def undo_sending(params: FinishedParams) -> None:
    for version in DatasetVersion.objects.filter(pk=params.version, ready=False):
        discard_version(version)


KINDS = [JobKind(FinishedParams, send_finished, cleanup=undo_sending)]
