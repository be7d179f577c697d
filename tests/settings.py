import atexit
import gc
import os
import shutil
import sqlite3
import tempfile

# By default the collector walks the objects of every imported library so often that it takes a tenth of the time.
gc.set_threshold(100_000, 20, 20)

os.environ["SEAL_HOME"] = tempfile.mkdtemp(prefix="seal-test-")
atexit.register(shutil.rmtree, os.environ["SEAL_HOME"], ignore_errors=True)
for outside_setting in ("CELERY_BROKER_URL", "SEAL_STORAGE", "SEAL_URL"):
    os.environ.pop(outside_setting, None)
# Playwright keeps an event loop running beside the tests' synchronous code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from seal_platform.settings import *  # noqa: E402, F403
from seal_platform.settings import DATABASES, MIDDLEWARE, SEAL_HOME  # noqa: E402

MIDDLEWARE = [*MIDDLEWARE, "tests.support.links.refuse_empty_addresses"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# The live server's threads must not leave connections open on a database that is about to be dropped.
DATABASES["default"]["CONN_MAX_AGE"] = 0
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, as in production: in memory, threads would share one connection and hide every race.
    DATABASES["default"]["TEST"] = {"NAME": str(SEAL_HOME / "test.sqlite3")}

    class StockSQLite(sqlite3.Connection):
        """Debian's build takes 250,000 variables in a statement, which would hide what fails elsewhere."""

        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            self.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 32_766)

    DATABASES["default"]["OPTIONS"]["factory"] = StockSQLite
