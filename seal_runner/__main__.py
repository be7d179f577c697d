"""``python -m seal_runner DIR``."""

import sys

from seal_runner.cli import main

if __name__ == "__main__":
    sys.exit(main())
