"""Script a SEAL Platform site from Python.

project = Client(url, token).project("Reviews", create=True)
dataset = project.upload(frame, name="test")
run = dataset.add_run(model.predict_proba(frame.text), labels=model.classes_, name="v1")
run.slices()
"""

from seal_client.client import Client
from seal_client.datasets import Dataset
from seal_client.errors import JobFailed, NotFound, SealError, SealWarning
from seal_client.projects import Project
from seal_client.queues import Queue
from seal_client.rounds import Round
from seal_client.runs import Run
from seal_client.suites import Suite

__all__ = [
    "Client", "Dataset", "JobFailed", "NotFound", "Project", "Queue", "Round", "Run", "SealError", "SealWarning",
    "Suite",
]  # fmt: skip
