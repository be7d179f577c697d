"""What a frozen version can detect."""

from functools import lru_cache

from seal_runner.power import Sensitivity, sensitivity
from seal_runner.suite import NOISE
from suites.models.versions import SuiteVersion
from suites.queries.versions import load_baseline, load_version


def sensitivity_of(version: SuiteVersion | None) -> Sensitivity | None:
    """None unless the version has a baseline and the rule "noise"."""
    return _sensitivity(version, version.archive.path) if version else None


@lru_cache(maxsize=64)
def _sensitivity(version: SuiteVersion, path: str) -> Sensitivity | None:
    """`path` is only for the cache: unlike an id, it is never used twice."""
    suite, baseline = load_version(version), load_baseline(version)
    return sensitivity(suite, baseline) if baseline and suite.gate.rule == NOISE else None
