"""Twice round, on Banking77: a weak slice, its cause, pick, label, export, retrain, and the slice is better."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from seal_platform.projects.actions.projects import create_project
from tests.support.browser import look_at
from tests.support.curating import ALSO_SCARCE, SCARCE, Bank, upload

pytestmark = pytest.mark.browser

PICKED = 16


def click(page, name, role="link"):
    page.get_by_role(role, name=name).first.click()
    # A field can be filled before the scripts that listen to it have run.
    page.wait_for_load_state()


def label_the_round(page, truth):
    click(page, "Send to review", "button")
    page.get_by_label("per item").fill("1")
    click(page, "Create queue", "button")
    board = page.url
    click(page, "Start")
    texts = []
    for _ in range(PICKED):
        expect(page.locator("#desk")).to_be_visible()
        texts.append(page.locator("#text").text_content())
        page.locator("#picker").get_by_role("button", name=truth[texts[-1]]).press("Space")
        expect(page.locator("#text:visible", has_text=re.compile(f"^{re.escape(texts[-1])}$"))).to_have_count(0)
    page.locator("#saving[data-state=saved]").wait_for(state="attached")
    page.goto(board)
    return texts


def test_twice_round(visit, owner, shared_data, tmp_path):
    bank, project = Bank.read(shared_data, scarce=(SCARCE, ALSO_SCARCE)), create_project(owner, "Bank")
    truth, labelled = dict(zip(bank.traffic.text, bank.traffic.label, strict=True)), set()
    upload(project, tmp_path, bank.train, "train", role="training", run_hooks=False)
    upload(project, tmp_path, bank.traffic[["text"]], "traffic", run_hooks=False)
    test = upload(project, tmp_path, bank.predicted(), "test")
    page = visit(owner, test.url_of("analysis:dataset-errors"))

    for number, label in enumerate((SCARCE, ALSO_SCARCE), start=1):
        click(page, f"Labelled {label}")
        expect(page.locator("#why")).to_contain_text("Likely cause: too few training rows")
        page.get_by_text("Nearest training rows").first.click()
        look_at(page, f"cause-{number}")

        click(page, "Find more rows like these")
        page.get_by_label("Rows to pick").fill(str(PICKED))
        click(page, "Pick", "button")
        expect(page.get_by_role("heading", name=f"Round {number}")).to_be_visible()
        texts = label_the_round(page, truth)
        assert not labelled & set(texts) and sum(truth[text] == label for text in texts) > PICKED / 2
        labelled |= set(texts)

        click(page, "Train or test on the finished labels")
        click(page, f"Add {PICKED} rows to the training set", "button")
        click(page, "Export to train on")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        exported = pd.read_csv(download.value.path())
        assert set(exported.text) == set(bank.train.text) | labelled

        bank.predicted(exported).drop(columns="label").to_csv(
            retrained := tmp_path / f"model {number}.csv", index=False
        )
        page.goto(test.url_of("corpus:add-predictions"))
        page.locator("input[type=file]").first.set_input_files(retrained)
        click(page, "See whether it helped")
        [target] = page.locator("#targets tbody tr").all()
        expect(target).to_contain_text(re.compile(f"Labelled {label}.*picked rows like these.*Better", re.DOTALL))
        look_at(page, f"comparison-{number}")
        click(page, "Overview")
