"""Where the records of each release are kept."""

from dataclasses import dataclass

from tests.release.pieces import read_lines
from tests.support.processes import CHECKOUT

STORED = CHECKOUT / "tests" / "stored"


@dataclass(frozen=True)
class Release:
    number: int

    def __str__(self):
        return f"release-{self.number}"

    @property
    def folder(self):
        return STORED / str(self)

    @property
    def site(self):
        return STORED / f"site-{self.number}.zip"

    @property
    def suite(self):
        return STORED / f"suite-{self.number}"

    @property
    def surroundings(self):
        return self.folder / "surroundings.zip"

    def read(self, name):
        return read_lines(self.folder / f"{name}.json")


RELEASES = [Release(int(folder.name.partition("-")[2])) for folder in sorted(STORED.glob("release-*"))]
