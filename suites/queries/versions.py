"""Reading frozen versions."""

from functools import lru_cache

from seal_platform.errors import NotFound
from seal_platform.jobs.artifacts import open_file
from seal_platform.jobs.models import Artifact
from seal_runner import suite as runner
from seal_runner.baseline import Baseline
from suites.export.archive import read_archive
from suites.models.suites import Suite
from suites.models.versions import SuiteVersion


def version_of(suite: Suite, number: object = "latest") -> SuiteVersion:
    versions = suite.versions.select_related("archive")
    if number != "latest":
        versions = versions.filter(number=int(str(number))) if _is_number(str(number)) else versions.none()
    if version := versions.first():
        return version
    raise NotFound(f"{suite.name} has no frozen version{'' if number == 'latest' else f' {number}'}.")


def _is_number(text: str) -> bool:
    return text.isdecimal() and len(text) < 10


def load_version(version: SuiteVersion) -> runner.Suite:
    return _content(version.archive.path)[0]


def load_baseline(version: SuiteVersion) -> Baseline | None:
    return _content(version.archive.path)[1]


@lru_cache(maxsize=4)
def _content(path: str) -> tuple[runner.Suite, Baseline | None]:
    """Cached by the stored path, which is never used twice."""
    with open_file(Artifact(path=path)) as file:
        return read_archive(file.read())
