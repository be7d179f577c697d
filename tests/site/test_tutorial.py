"""Runs the tutorial as it is written: each block in one shell, and its steps in a browser."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from seal_overview.sample import REVIEWS, WRONG_ROWS
from tests.support.browser import chromium
from tests.support.live_site import LiveSite
from tests.support.processes import CHECKOUT, site_environment

pytestmark = [pytest.mark.browser, pytest.mark.models]

TUTORIAL = (CHECKOUT / "docs/tutorial.md").read_text(encoding="utf-8")
# Each block of commands, and the lines that the tutorial then says it prints.
BLOCKS = re.findall(r"```sh\n([^`]+)```(?:(?:(?!```).)*```text\n([^`]+)```)?", TUTORIAL, re.DOTALL)
BLOCK_ENDED = "-- end of block --"


class Shell:
    def __init__(self, site, folder):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.port = site.port
        self.process = site.adopt(
            ["bash", "-e"],
            cwd=folder,
            env=site_environment(folder / "unused", PATH=path, SEAL_HELPER_MODELS="1", COLUMNS="120"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    def read_until(self, sign):
        lines = []
        while sign not in (line := self.process.stdout.readline()):
            assert line, f"A command failed after printing:\n{''.join(lines)}"
            lines.append(line)
        return "".join([*lines, line])

    def run(self, commands, shown):
        print(commands.replace("8000", str(self.port)), f"echo '{BLOCK_ENDED}'", file=self.process.stdin, flush=True)
        printed = " ".join(self.read_until(BLOCK_ENDED).split())
        for line in shown.splitlines():
            assert " ".join(line.split()) in printed


def choose(page, *names):
    for name in names:
        assert f"**{name}**" in TUTORIAL
        page.get_by_role("link", name=name).or_(page.get_by_role("button", name=name)).first.click()


def review_and_freeze(page):
    with REVIEWS.open(encoding="utf-8") as file:
        is_right = {row["text"]: number not in WRONG_ROWS for number, row in enumerate(csv.DictReader(file))}
    page.get_by_role("link", name="reviews").click()
    choose(page, "Errors", "Contains “expected”", "Send to review", "Create queue", "Start reviewing")
    text = page.locator("#desk:visible #text")
    while expect(text.or_(page.locator("[data-ending=open]:visible"))).to_be_visible() or text.count():
        shown = text.text_content()
        page.keyboard.press("k" if is_right[shown] else "s")
        expect(text.filter(has_text=shown)).to_have_count(0)
    choose(page, "See the board", "add the items to a suite", "Add and freeze")
    choose(page, "Add a random sample of rows", "Freeze version 2")
    expect(page.get_by_role("link", name="Download version 2").first).to_be_visible()


@pytest.mark.long
def test_the_tutorial(tmp_path):
    (tmp_path / "seal_overview").symlink_to(CHECKOUT / "seal_overview")
    analyse, serve, *rest = BLOCKS
    assert len(BLOCKS) == TUTORIAL.count("```sh")
    with LiveSite(tmp_path) as site, chromium() as browser:
        shell, page = Shell(site, tmp_path), browser.new_page()
        shell.run(*analyse)
        shell.run(*serve)
        page.goto(shell.read_until("/sign-in/link/").split()[-1])
        review_and_freeze(page)
        for block in rest:
            shell.run(*block)
        page.goto(f"{site.address}/suites/1/")
        choose(page, "History")
        expect(page.locator("tbody .badge")).to_have_text(["Failed", "Passed", "Passed"])

    with (tmp_path / "tutorial/corrected.csv").open(encoding="utf-8-sig") as file:
        changed = {number for number, row in enumerate(csv.DictReader(file)) if row["label"] != row["original_label"]}
    assert changed <= set(WRONG_ROWS)
    assert "Contains “expected”" in (tmp_path / "tutorial/report.html").read_text(encoding="utf-8")
