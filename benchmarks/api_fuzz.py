"""Runs schemathesis against a copy of the stored site, and fails on any server error."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.live_site import Api, LiveSite

STORED_SITE = Path(__file__).resolve().parents[1] / "tests" / "stored" / "site-1.zip"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.api_fuzz")
    parser.add_argument("--examples", default="15", help="for each route and method")
    examples = parser.parse_args().examples
    # No worker runs and the hub is off, so no made-up name or address is ever contacted.
    with tempfile.TemporaryDirectory() as folder, LiveSite(Path(folder, "home"), HF_HUB_OFFLINE="1") as site:
        site.run("restore", STORED_SITE)
        token = site.run("token", "admin@localhost")
        site.serve("web")
        Api(site.address, token)("PATCH", "site/", {"allowed_models": ""})
        # Real ids, or nearly every request would end at a 404.
        Path(folder, "schemathesis.toml").write_text('[parameters]\n"path.id" = 1\n"path.number" = "1"\n')
        command = [
            *(str(Path(sys.executable).with_name("schemathesis")), "run", f"{site.address}/api/v1/schema/"),
            *("--header", f"Authorization: Bearer {token}", "--checks", "not_a_server_error", "--phases", "fuzzing"),
            *("--max-examples", examples, "--seed", "0", "--no-shrink", "--suppress-health-check", "all"),
        ]
        # Deleting comes last, since it takes away what the other routes work on.
        passes = (["--exclude-method", "DELETE"], ["--include-method", "DELETE"])
        return max(subprocess.call([*command, *methods], cwd=folder) for methods in passes)


if __name__ == "__main__":
    sys.exit(main())
