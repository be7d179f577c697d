import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import cast

from analysis.actions.gallery import HubDatasetParams
from analysis.actions.model_access import describe_model
from analysis.actions.runs import after_import, start_run
from analysis.queries.runs import new_run_url
from seal_analysis.hub_datasets import download
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.readers import Options, read_file
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.projects.access import find
from seal_platform.projects.models import User
from seal_runner.adapters.interface import ModelSpec
from seal_runner.mapping import LabelsUnclear


def load_hub_dataset(context: JobContext[HubDatasetParams]) -> None:
    user, model, label_names = cast(User, context.user), context.params.model, context.params.label_names
    # First, so that a wrong model name stops the job before there is a dataset.
    model_labels = describe_model(user, ModelSpec(model)).labels if model else []
    if "version" not in context.checkpoint:
        context.save_checkpoint(version=_import(context, user).pk)
    version = find(DatasetVersion, context.checkpoint["version"])
    with context.commit() as result:
        url = version.url_of("analysis:dataset-errors")
        if not model:
            after_import(version, user)
            url = url if version.runs.exists() else version.dataset.get_absolute_url()
        else:
            try:
                mapping = dict(zip(model_labels, label_names, strict=False))
                start_run(user, version, model=model, mapping=mapping, adopt_labels=True)
            except LabelsUnclear:
                url = new_run_url(version, model)
        result.update(dataset=version.dataset_id, rows=version.row_count, url=url)


def _import(context: JobContext[HubDatasetParams], user: User) -> DatasetVersion:
    source = context.params.source
    context.progress(note=f"Reading {source.name}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.jsonl")
        # With the text named, a title beside it must not be taken for the other half of a pair.
        options = Options(text_column=source.text_column or None, pair_column="" if source.text_column else None)
        questions: list[str] = []

        def find_labels(file: Path) -> list[str]:
            with closing(read_file(file, options)) as reading:
                questions.extend(question.message for question in reading.notes.questions if reading.layout.labels)
                return reading.layout.labels

        found = download(source, path, find_labels, context.progress)
        label_names = context.params.label_names or found.label_names
        options = replace(options, label_column=found.label_column or None, label_names=label_names)
        version = import_path(
            user, path, options, context.project, context.params.name, run_hooks=False, progress=context.progress
        )
    version.source_name = f"{source.name} ({', '.join(filter(None, (source.config, found.split)))})"[:300]
    version.warnings = list(dict.fromkeys([*version.warnings, *questions]))
    if found.total_rows > source.rows:
        version.warnings.append(f"A random sample of {source.rows:,} of the split's {found.total_rows:,} rows.")
    version.save(update_fields=["source_name", "warnings"])
    return version


KINDS = [JobKind(HubDatasetParams, load_hub_dataset)]
