from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from seal_platform.commands import SealCommand
from seal_platform.operations.backups import default_path, write_backup


class Command(SealCommand):
    help = "Save the whole site to one file. The site may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", type=Path, help="(default: a dated file in $SEAL_HOME/backups)")
        self.add_json_flag(parser)

    def handle(self, *args: Any, file: Path | None, json: bool, **options: Any) -> None:
        path = file or default_path("seal")
        if path.is_dir():
            path /= default_path("seal").name
        manifest = write_backup(path)
        rows, files, missing = sum(manifest["rows"].values()), manifest["files"], manifest["missing_files"]
        if missing:
            self.stderr.write(f"{len(missing)} stored files were missing from the storage. Check SEAL_STORAGE.")
        if json:
            self.print_json({"file": str(path), "rows": rows, "files": files, "missing_files": missing})
        else:
            self.stdout.write(f"Saved {rows:,} rows and {files:,} files to {path}")
