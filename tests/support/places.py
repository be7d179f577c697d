"""A project with several datasets, versions and runs, in which every row says which file it came from."""

import json

import numpy as np

from analysis.actions.runs import rename_run
from analysis.queries.analyses import ANALYSES
from seal_platform.corpus.actions.imports import import_path
from seal_platform.jobs.models import Lane
from tests.support.files import write
from tests.support.site import run_jobs
from tests.support.slices import TOPICS, World

WORLD = World(rows=200)
LABELS = ("negative", "positive")


def file_of(version):
    """What the column `file` holds in each of its rows."""
    return f"{version.dataset.name} {version.number}"


def import_version(project, folder, name, models, rows=range(180), labels=LABELS):
    """The next version of the dataset `name`, analysed. `models` gives the topic on which each model is wrong."""
    dataset = project.datasets.filter(name=name).first()
    number = dataset.current.number + 1 if dataset else 1
    records = [
        {
            "id": row,
            "text": f"{TOPICS[WORLD.topic[row]]} " * 3 + WORLD.texts[row],
            "label": LABELS[WORLD.truth[row]],
            "file": f"{name} {number}",
            **{
                f"{model}_prediction": labels[WORLD.truth[row] ^ (WORLD.topic[row] == topic or row % 23 == 0)]
                for model, topic in models.items()
            },
        }
        for row in rows
    ]
    owner, path = project.memberships.get(role="owner").user, write(folder, json.dumps(records), "rows.json")
    version = import_path(owner, path, project=project, name=name, dataset=dataset)
    for run in version.runs.all():
        rename_run(owner, run, f"{run.model_name} on {file_of(version)}")
    run_jobs(lanes=[Lane.LONG, Lane.SHORT])
    return version


def analysis_of(version, model):
    return ANALYSES.get(run__version=version, run__model_name=model)


def slices_by_row(analysis, **narrowed):
    """The names of the slices that hold each row, by the row's `id`."""
    ids = np.array([row["id"] for row in analysis.version.rows.order_by("position").values_list("metadata", flat=True)])
    names = {}
    for each in analysis.slices.filter(dismissed=False, merged_into=None, **narrowed):
        for row_id in ids[each.rows].tolist():
            names.setdefault(row_id, []).append(each.name)
    return names


def downloaded(response):
    assert response.streaming, response.text
    return [json.loads(line) for line in response.getvalue().splitlines()]
