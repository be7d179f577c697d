from collections.abc import Iterable, Iterator
from typing import cast

from seal_analysis.fingerprints import pack
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.queries.tables import load_table
from seal_platform.corpus.readers import Options, read_file
from seal_platform.jobs.artifacts import local_path
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.jobs.models import Artifact
from seal_platform.projects.access import find
from seal_platform.projects.models import User
from seal_runner.suite import Input
from suites.actions.training import MarkingParams, OverlapParams, mark_cases, set_training
from suites.export.overlap import training_inputs
from suites.jobs.runs import delete_upload
from suites.models.suites import Suite


def check_overlap(context: JobContext[OverlapParams]) -> None:
    suite = find(Suite, context.params.suite)
    context.progress(note="Reading the training data")
    if context.params.version:
        version = find(DatasetVersion, context.params.version)
        name, fingerprints = str(version), pack(load_table(version).inputs)
    else:
        upload = find(Artifact, context.params.upload)
        with local_path(upload) as path:
            reading = read_file(path, Options(text_column=context.params.column or None), upload.name)
            name, fingerprints = upload.name, pack(_reported(context, training_inputs(reading), reading.count))
    with context.commit() as result:
        found = set_training(cast(User, context.user), suite, name, fingerprints)
        result.update(url=suite.get_absolute_url(), overlapping=found)
        delete_upload(context.params)


def _reported(context: JobContext, inputs: Iterable[Input], total: int) -> Iterator[Input]:
    for done, one in enumerate(inputs):
        context.progress(done, total)
        yield one


def mark_training_cases(context: JobContext[MarkingParams]) -> None:
    for suite in context.project.suites.all():
        context.progress(note=f"Checking {suite}")
        mark_cases(suite)


KINDS = [JobKind(OverlapParams, check_overlap, cleanup=delete_upload), JobKind(MarkingParams, mark_training_cases)]
