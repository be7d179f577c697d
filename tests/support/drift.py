"""Batches with known topics and predictions."""

import numpy as np

from seal_platform.corpus.models.datasets import Dataset
from tests.support.clusters import analysed

USUAL = ["My card has not arrived", "How do I change the PIN", "The transfer is still pending", "I want a refund"]
NEW = "Can I buy bitcoin or other crypto"


def texts_of(rows, new=0, start=0):
    """The last `new` rows are about crypto."""
    return [f"{NEW if row >= rows - new else USUAL[row % 4]}, case {start + row}" for row in range(rows)]


def batch_analysis(project, name, texts, role="traffic", positive=0.5):
    """With a file's predictions, of which the share `positive` are for the second label."""
    second = np.where(np.arange(len(texts)) * 7 % 10 < 10 * positive, 0.9, 0.1)
    analysis = analysed(project, [(text, None) for text in texts], np.column_stack([1 - second, second]))
    Dataset.objects.filter(pk=analysis.version.dataset_id).update(name=name, role=role)
    analysis.version.dataset.refresh_from_db()
    return analysis
