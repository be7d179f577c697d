"""python -m tests.release CHECKOUT NUMBER: writes tests/stored/*-NUMBER with the code in CHECKOUT."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import django

from tests.release.pieces import write_lines
from tests.release.stored import Release


def write(checkout, release, scratch):
    import pandas as pd
    from django.db import connection

    from seal_overview.sample import REVIEWS
    from seal_platform.jobs.models import ACTIVE, Job
    from seal_platform.operations.backups import write_backup
    from seal_platform.operations.migrating import ensure_migrated
    from seal_platform.projects.actions.accounts import local_admin
    from tests.release import declared, filling, observed
    from tests.release.surroundings import Api, surroundings, write_surroundings

    assert checkout == declared.SOURCE, f"The product was imported from {declared.SOURCE}."
    folder, suite, backup, archive = release.folder, release.suite, release.site, release.surroundings
    folder.mkdir()
    surfaces = {name: part() for name, part in declared.PARTS.items()}

    ensure_migrated()
    admin, reviews = local_admin(), pd.read_csv(REVIEWS)
    api = Api(admin)
    write_surroundings(archive, reviews, scratch / "made")
    with surroundings(archive, scratch / "filling", api):
        filling.Filler(admin, reviews).fill(suite)
    manifest = write_backup(backup)
    surfaces["tables"] = {"not in a backup": set(connection.introspection.table_names()) - set(manifest["rows"])}
    surfaces["figures"] = observed.figures(api)
    surfaces["responses"] = observed.responses(api, surfaces["api"])
    with surroundings(archive, scratch / "working", api):
        queued = list(Job.objects.filter(state__in=ACTIVE))
        filling.work()
        surfaces["job_results"] = observed.job_results(api, queued)
        surfaces["analysed_again"] = observed.analysed_again(api, surfaces["figures"])
        surfaces["json_keys"] = observed.json_keys(suite, reviews, scratch / "working")
    for name, surface in surfaces.items():
        write_lines(folder / f"{name}.json", surface)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=lambda path: Path(path).resolve())
    parser.add_argument("number", type=int)
    options = parser.parse_args()
    # `tests` is already imported from here. The product comes from the release.
    sys.path[:0] = [str(options.checkout), str(options.checkout / "client")]
    sys.dont_write_bytecode = True
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(SEAL_HOME=home, DATABASE_URL="", CELERY_BROKER_URL="", SEAL_STORAGE="", SEAL_URL="")
        os.environ.update(DJANGO_SETTINGS_MODULE="seal_platform.settings", SEAL_HELPER_MODELS="0")
        django.setup()
        write(options.checkout, Release(options.number), Path(home))
