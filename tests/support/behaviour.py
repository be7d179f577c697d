"""Drafts of behavioural tests, and results from a model whose rule is known."""

import uuid

from seal_runner.gate import apply_gate
from seal_runner.judge import judge
from seal_runner.predictions import Prediction
from seal_runner.reports.report import Report
from suites.actions.results import store_result
from suites.actions.versions import freeze
from suites.queries.versions import load_version

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def draft(*templates, name="Negation", capability="Negation", **recipe):
    patterns = [{"parts": [template] if isinstance(template, str) else template} for template in templates]
    return {"name": name, "capability": capability, "recipe": {"patterns": patterns, "expect": ["negative"], **recipe}}


def result_of(user, suite, is_positive, model="rule"):
    """Run a model that calls a text positive when `is_positive(text)`."""
    suite.refresh_from_db()
    version = freeze(user, suite)
    frozen = load_version(version)
    chances = {text: 0.9 if is_positive(text) else 0.1 for text in frozen.inputs()}
    outcomes = judge(frozen, {text: Prediction({"negative": 1 - p, "positive": p}) for text, p in chances.items()})
    report = Report(frozen, model, outcomes, apply_gate(frozen, outcomes, None), None)
    return store_result(user, version, report, uuid.uuid4().hex)
