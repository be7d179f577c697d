"""Reading frozen versions."""

import json
from dataclasses import replace
from functools import lru_cache

from analysis.chosen_model import ChosenModel
from seal_platform.errors import NotFound
from seal_platform.jobs.artifacts import open_file
from seal_platform.jobs.models import Artifact
from seal_runner import suite as runner
from seal_runner.baseline import Baseline
from seal_runner.decision import threshold_change
from seal_runner.exports import read_archive, read_export
from suites.export.archive import GITHUB, GITLAB, RUNNER, folder_name
from suites.export.differences import Differences, differences
from suites.export.model_flags import LABEL_MAP, PROMPT, model_flags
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


def threshold_warnings(earlier: SuiteVersion | None, version: SuiteVersion) -> list[str]:
    before, after = earlier and load_baseline(earlier), load_baseline(version)
    if before and after and (change := threshold_change(before, after, version.suite.project.naming().today)):
        return [f"CI takes its thresholds from the baseline, so they change too: {change}."]
    return []


def changes_in(version: SuiteVersion, since: SuiteVersion | None = None) -> Differences:
    """Since another version, by default the one before. In a first version, everything is added."""
    since = since or version.suite.versions.filter(number__lt=version.number).first()
    return changes_since(since, load_version(version), load_baseline(version))


def changes_since(version: SuiteVersion | None, suite: runner.Suite, baseline: Baseline | None) -> Differences:
    if version is None:
        return differences(replace(suite, tests=(), cases=()), suite, None, baseline)
    return differences(load_version(version), suite, load_baseline(version), baseline)


def ci_instructions(version: SuiteVersion) -> dict[str, str]:
    """The folder's name, the command that runs it, the two CI jobs and any prompt, as the export has them."""
    with open_file(version.archive) as file:
        texts = read_export(file.read(), [GITHUB, GITLAB, LABEL_MAP, PROMPT])
    folder = folder_name(load_version(version).name)
    label_map = json.loads(texts.get(LABEL_MAP, "{}"))
    flags = version.model_flags or model_flags(folder, ChosenModel(name=version.hub_model), label_map).flags
    jobs = {"github": texts[GITHUB], "gitlab": texts[GITLAB]}
    return {"folder": folder, "command": f"python {folder}/{RUNNER} {flags}", "prompt": texts.get(PROMPT, ""), **jobs}
