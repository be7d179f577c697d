"""Starting `seal` and Chromium, with no need for Django in this process."""

import os
import runpy
import shutil
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
SEAL = [sys.executable, "-P", "-m", "seal_platform"]
TESTS_ONLY = {"DATABASE_URL", "DJANGO_ALLOW_ASYNC_UNSAFE"}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
FULL_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
SHELL = "chromium-headless-shell"


def site_environment(home, **variables):
    """On SQLite, whichever database the tests themselves use."""
    inherited = {name: value for name, value in os.environ.items() if name not in TESTS_ONLY}
    return {**inherited, "SEAL_HOME": str(home), "SEAL_HELPER_MODELS": "0", "PYTHONPATH": str(CHECKOUT), **variables}


def settings_now():
    """What a site that started with this process's variables would have."""
    return runpy.run_path(CHECKOUT / "seal_platform/settings.py")


def installed_chromium(names=(*FULL_BROWSERS, SHELL)):
    return next(filter(None, map(shutil.which, (os.environ.get("SEAL_CHROMIUM", ""), *names))), None)


def launch_chromium(playwright, names=(*FULL_BROWSERS, SHELL)):
    return playwright.chromium.launch(executable_path=installed_chromium(names), args=QUIET)
