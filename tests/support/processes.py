"""Running `seal` as a separate site."""

import os
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
SEAL = [sys.executable, "-P", "-m", "seal_platform"]


def site_environment(home, **variables):
    """On SQLite, whichever database the tests themselves use."""
    inherited = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
    return {**inherited, "SEAL_HOME": str(home), "SEAL_HELPER_MODELS": "0", "PYTHONPATH": str(CHECKOUT), **variables}
