from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from seal_platform.commands import SealCommand
from seal_platform.operations.restoring import restore


class Command(SealCommand):
    help = "Load a backup into this site, on SQLite or PostgreSQL."
    # An empty database is first built as the backup knew it.
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--replace", action="store_true", help="replace the site's data, after backing it up")
        self.add_json_flag(parser)

    def handle(self, *args: Any, file: Path, replace: bool, json: bool, **options: Any) -> None:
        manifest, saved = restore(file, replace)
        rows, files = sum(manifest["rows"].values()), manifest["files"]
        if json:
            self.print_json({"rows": rows, "files": files, "replaced_data": saved and str(saved)})
            return
        self.stdout.write(f"Restored {rows:,} rows and {files:,} files. Everyone has to sign in again.")
        if saved:
            self.stdout.write(f"What was here before is in {saved}")
