"""Small made-up datasets whose topics and errors are known."""

import numpy as np
import pandas as pd

from analysis.actions.runs import start_run
from analysis.queries.analyses import ANALYSES
from seal_analysis.frame import Frame
from seal_analysis.outcomes import compute_outcomes
from seal_platform.corpus.models.datasets import RowArray
from seal_platform.jobs.artifacts import save_array
from tests.support.site import make_version, run_jobs

TOPICS = ["dentist", "pizza", "hotel", "parking"]
LABELS = ["negative", "positive"]


def topic_frame(rows=400, seed=0, error_rates=(0.5, 0.1, 0.1, 0.1)):
    """Row i is about TOPICS[i % 4], and the model is wrong on each topic at the given rate."""
    random = np.random.default_rng(seed)
    topics = np.arange(rows) % len(TOPICS)
    truth = random.integers(2, size=rows)
    wrong = random.random(rows) < np.array(error_rates)[topics]
    sure = random.uniform(0.6, 0.99, rows)
    positive = np.where(truth ^ wrong, sure, 1 - sure)
    probabilities = np.column_stack([1 - positive, positive])
    embeddings = np.eye(48)[topics] + random.normal(0, 0.05, (rows, 48))
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    texts = [f"The {TOPICS[topic]} was {('poor', 'fine')[truth[row]]} on day {row}" for row, topic in enumerate(topics)]
    outcomes = compute_outcomes(probabilities, [[LABELS[label]] for label in truth], LABELS)
    return Frame(texts, probabilities, outcomes, embeddings.astype(np.float32))


def analysed(project, rows, probabilities, embeddings=None, *, labels=None, quick=True, **options):
    """The finished analysis of `rows` (as `make_version` takes them) with a file's probabilities and embeddings."""
    version = make_version(project, rows)
    arrays = [(RowArray.Kind.SCORES, "Model", probabilities), (RowArray.Kind.EMBEDDING, "vector", embeddings)]
    for kind, name, array in arrays:
        if array is not None:
            artifact = save_array(project, name, np.asarray(array, dtype=np.float32))
            names = labels or project.label_names()
            RowArray.objects.create(version=version, kind=kind, name=name, labels=names, artifact=artifact)
    run = start_run(version.created_by, version, analysis_options={"quick": quick, **options})
    run_jobs()
    return ANALYSES.get(run=run)


def topic_analysis(project, rows=200, **options):
    """`topic_frame`, analysed in a project with the labels negative and positive."""
    frame = topic_frame(rows)
    pairs = [(text, frame.outcomes.true_labels(row)) for row, text in enumerate(frame.texts)]
    return analysed(project, pairs, frame.probabilities, frame.embeddings, **options)


def topic_table(rows):
    """`topic_frame` as a file would hold it."""
    frame = topic_frame(rows)
    labels = [frame.outcomes.true_labels(row)[0] for row in range(rows)]
    negative, positive = frame.probabilities.T
    return pd.DataFrame({"text": frame.texts, "label": labels, "p_negative": negative, "p_positive": positive})
