"""A project with a model run and reviewed items, ready to become a suite."""

import io
import zipfile

import numpy as np

from analysis.models.runs import ModelRun, RunSource, RunState
from seal_platform.corpus.actions.gold import Ruling, record_decisions
from seal_platform.corpus.actions.selections import create_selection, picks_at
from seal_platform.jobs.artifacts import open_file, save_array
from suites.actions.curating import start_suite
from suites.actions.results import push_result
from suites.actions.versions import freeze
from suites.queries.sources import of_selection
from suites.queries.versions import load_version
from tests.support.site import make_version

GOLD = {
    "The soup was not good.": "negative",
    "Not bad at all.": "positive",
    "I never had a better pizza.": "positive",
    "Great, another hour of waiting.": "negative",
    "Lovely staff.": "positive",
    "Cold and greasy.": "negative",
}
TEXTS = list(GOLD)
KNOWN_FAILURES = [TEXTS[1], TEXTS[3]]


def make_run(version, scores, name="First model", **fields):
    """A finished run with these probabilities, in the project's label order."""
    labels = version.project.label_names()
    return ModelRun.objects.create(
        project=version.project,
        version=version,
        name=name,
        state=RunState.DONE,
        scores=save_array(version.project, "scores", np.array(scores, np.float32)),
        created_by=version.created_by,
        **{"source": RunSource.FILE, "model_labels": labels, "mapping": {label: label for label in labels}, **fields},
    )


def make_data(project):
    """The texts of GOLD, and a run that gets KNOWN_FAILURES wrong."""
    version = make_version(project, GOLD.items())
    says_positive = [(label == "positive") != (text in KNOWN_FAILURES) for text, label in GOLD.items()]
    make_run(version, [[0.1, 0.9] if positive else [0.9, 0.1] for positive in says_positive])
    return version


def decide(project, labels):
    """Gold decisions, by text. A value is a label, a list of labels, "ambiguous" or "excluded"."""
    rulings = []
    for text, value in labels.items():
        item = project.items.get(text=text)
        if value in ("ambiguous", "excluded"):
            rulings.append(Ruling(item.pk, value))
        else:
            rulings.append(Ruling(item.pk, labels=[value] if isinstance(value, str) else value))
    record_decisions(project.memberships.first().user, project, rulings)


def select(version, positions, name="negation"):
    picks = picks_at(version, positions)
    return create_selection(version.created_by, version.project, name, "slice", picks, version=version)


def make_suite(project):
    """The draft "Reviews", with every text of GOLD in the tests "negation" and "other"."""
    version = make_data(project)
    decide(project, GOLD)
    sources = [of_selection(select(version, range(3))), of_selection(select(version, range(3, 6), "other"))]
    return start_suite(version.created_by, project, "Reviews", sources).suite


def expectations(suite):
    return {case.inputs[0]: case.expect for case in suite.cases}


def push(user, suite, failing=(), **fields):
    """A build of the suite as it is now, which gets these texts wrong and all others right."""
    version, outcomes = freeze(user, suite), {}
    for case in load_version(version).cases:
        failed_at = [at for at, text in enumerate(case.inputs) if text in failing]
        outcomes[case.id] = ["fail" if failed_at else "pass", [["positive", 0.9]] * len(case.inputs), failed_at]
    return push_result(user, suite, digest=version.digest, model="model", outcomes=outcomes, **fields)


def unpack(version, folder):
    with open_file(version.archive) as file:
        zipfile.ZipFile(io.BytesIO(file.read())).extractall(folder)
    return next(folder.glob("*/run.pyz")).parent
