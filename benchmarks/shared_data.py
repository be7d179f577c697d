"""Where the public datasets that benchmarks and tests read are kept."""

import os
from pathlib import Path

DATA = Path(os.environ.get("SEAL_TEST_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
