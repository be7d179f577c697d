"""The texts that a project's suites test, which no model should be trained on."""

from django.core.cache import cache

from seal_analysis.fingerprints import pack, unpack
from seal_platform.projects.models import Project
from suites.models.suites import Case
from suites.models.versions import SuiteVersion
from suites.queries.versions import load_version


def suite_fingerprints(project: Project) -> set[bytes]:
    """Every frozen version counts, since CI may still run an old one."""
    drafts = Case.objects.filter(test__suite__project=project).order_by().values_list("inputs", flat=True)
    found = unpack(pack(one for inputs in drafts.iterator(5000) for one in inputs))
    versions = SuiteVersion.objects.filter(suite__project=project).select_related("archive")
    return found.union(*map(_fingerprints_of, versions))


def _fingerprints_of(version: SuiteVersion) -> set[bytes]:
    def read() -> bytes:
        return pack(one for case in load_version(version).cases for one in case.inputs)

    return unpack(cache.get_or_set(f"suite-fingerprints:{version.digest}", read, 3600) or b"")
