"""python -m tests.release CHECKOUT NUMBER: writes tests/stored/*-NUMBER with the code in CHECKOUT."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import django

from tests.release.pieces import write_lines
from tests.support.processes import CHECKOUT


def write(release, number):
    from tests.release import declared

    assert release == declared.SOURCE, f"The product was imported from {declared.SOURCE}."
    folder = CHECKOUT / "tests" / "stored" / f"release-{number}"
    folder.mkdir()
    for name, part in declared.PARTS.items():
        write_lines(folder / f"{name}.json", part())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=lambda path: Path(path).resolve())
    parser.add_argument("number", type=int)
    options = parser.parse_args()
    # `tests` is already imported from here. The product comes from the release.
    sys.path.insert(0, str(options.checkout))
    sys.dont_write_bytecode = True
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(SEAL_HOME=home, DATABASE_URL="", CELERY_BROKER_URL="", SEAL_STORAGE="", SEAL_URL="")
        os.environ.update(DJANGO_SETTINGS_MODULE="seal_platform.settings", SEAL_HELPER_MODELS="0")
        django.setup()
        write(options.checkout, options.number)
