"""On Banking77, two intents are merged in the middle of a review, a third is renamed and a fourth split.

The expected figures come from pandas and the krippendorff package, and from nothing of the site's.
"""

import io
import json
import re
import zipfile

import krippendorff
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB

from annotations.actions.answers import submit_answer
from annotations.actions.queues import create_queue
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.actions.selections import create_selection, picks_at
from seal_platform.jobs.models import ACTIVE
from suites.actions.curating import start_suite
from suites.actions.versions import freeze
from suites.queries.sources import of_selection
from tests.support.services import wait_until

pytestmark = [pytest.mark.browser, pytest.mark.long]

RENAMED, NEW_NAME = "atm_support", "where_to_get_cash"
SPLIT, PARTS = "age_limit", ["age_of_holder", "age_of_child"]


def banking77(folder):
    """Every eighth test row, with the probabilities of a model that was trained on the training rows."""
    train, rows = (pd.read_csv(folder / f"{name}.csv") for name in ("train", "test"))
    rows = rows[::8].assign(text=lambda rows: rows.text.str.strip()).drop_duplicates("text").set_index("text")
    words = TfidfVectorizer().fit(train.text)
    model = MultinomialNB(alpha=0.1).fit(words.transform(train.text), train.category)
    return rows.category, pd.DataFrame(model.predict_proba(words.transform(rows.index)), rows.index, model.classes_)


def worked_out(labels, scores, answers, renamed, split=None):
    """`split` gives some rows a gold label."""
    predicted = scores.T.groupby(lambda label: renamed.get(label, label)).sum().idxmax()
    truth = labels.replace(renamed).to_dict() | (split or {})
    codes = pd.factorize(answers.replace(renamed).to_numpy().ravel())[0].reshape(answers.shape)
    alpha = krippendorff.alpha(np.where(codes < 0, np.nan, codes).T, level_of_measurement="nominal")
    errors = int((predicted != pd.Series(truth)).sum())
    return {"errors": errors, "alpha": pytest.approx(alpha), "export": truth, "cases": truth, "failures": errors}


class Site:
    def __init__(self, page, project, queue, suite):
        self.page, self.project, self.queue, self.suite = page, project, queue, suite

    def download(self, name):
        with self.page.expect_download() as download:
            self.page.get_by_role(*name[:1], name=name[1]).first.click()
        return download.value.path().read_bytes()

    def click_if_there(self, name):
        if (button := self.page.get_by_role("button", name=name)).count():
            with self.page.expect_navigation():
                button.first.click()

    def wait_for_jobs(self):
        wait_until(lambda: not self.project.jobs.filter(state__in=ACTIVE, lane="long").exists(), "the analysis")

    def figures(self):
        page, analysis = self.page, self.project.analyses.get()
        self.wait_for_jobs()
        page.goto(analysis.get_absolute_url())
        self.click_if_there("Update with the gold labels")
        self.wait_for_jobs()
        page.goto(analysis.get_absolute_url())
        scores = page.request.get(f"/api/v1/analyses/{analysis.pk}/").json()
        expect(page.locator("main")).to_contain_text(f"{scores['accuracy']:.1%}")

        alpha = page.request.get(f"/api/v1/queues/{self.queue.pk}/agreement/").json()["alpha"]
        page.goto(f"/queues/{self.queue.pk}/agreement/")
        expect(page.locator(".figure").first).to_contain_text(f"{alpha:.2f}")

        page.goto(analysis.version.url_of("corpus:export"))
        exported = pd.read_csv(io.BytesIO(self.download(("button", "Download"))), index_col="text")

        page.goto(self.suite.get_absolute_url())
        self.click_if_there("Update cases")
        self.click_if_there(re.compile("Freeze version"))
        with zipfile.ZipFile(io.BytesIO(self.download(("link", "Download version")))) as archive:
            cases = [json.loads(line) for line in archive.read("gate/cases.jsonl").splitlines()]
        return {
            "errors": scores["errors"],
            "alpha": alpha,
            "export": exported["category" if "category" in exported else "label"].to_dict(),
            "cases": {case["inputs"][0]: case["expect"][0] for case in cases},
            "failures": self.suite.versions.first().known_failures,
        }

    def change(self, label, kind, field, value):
        self.page.goto(f"/projects/{self.project.pk}/settings/")
        self.page.get_by_role("link", name=f"Edit {label}", exact=True).click()
        self.page.get_by_role("link", name=kind, exact=True).click()
        self.page.get_by_label(field).fill(value)
        self.page.get_by_role("button", name="See what it touches").click()
        expect(self.page.locator("main")).to_contain_text("5 rows")
        self.page.get_by_role("button", name=f"{kind} the label").click()


def answer(page, choose):
    """Answer the item on the screen with the label that `choose` gives its text, and return both."""
    text = page.locator("#text:visible").text_content()
    page.locator("#picker").get_by_text(choose(text), exact=True).last.click()
    expect(page.locator("#text:visible").filter(has_text=text)).to_have_count(0)
    page.locator("#saving[data-state=saved]").wait_for(state="attached")
    return text, choose(text)


def test_a_merge_a_rename_and_a_split_carry_through_and_are_undone(visit, owner, member, shared_data, tmp_path):
    labels, scores = banking77(shared_data / "banking77")
    pd.concat([labels, scores.add_prefix("p_")], axis=1).to_csv(path := tmp_path / "banking77.csv")
    version = import_path(owner, path)
    project, predicted = version.project, scores.idxmax(axis=1)
    analysis = wait_until(project.analyses.exclude(finished_at=None).first, "the analysis")
    rows = create_selection(owner, project, "All", "filter", picks_at(version, range(len(labels))))
    suite = start_suite(owner, project, "Gate", [of_selection(rows)], analysis.run, include=["unreviewed"]).suite
    frozen = freeze(owner, suite)

    # One person gives the file's labels, and the other gives the model's, which are real confusions.
    first, second = member(project), member(project)
    queue = create_queue(owner, project, "Review", version=version, answers_per_item=2)
    answers = pd.DataFrame(index=labels.index, columns=["first", "second"], dtype=object)
    for number, task in enumerate(queue.tasks.select_related("item").order_by("priority")[:200]):
        for person, column, said in [(first, "first", labels), (second, "second", predicted)][: 1 + (number >= 3)]:
            answers.loc[task.item.text, column] = submit_answer(person, task, [said[task.item.text]]).labels[0]
    desk = visit(second, f"/queues/{queue.pk}/label/")
    text, answers.loc[text, "second"] = answer(desk, predicted.get)

    page = visit(owner, f"/analyses/{analysis.pk}/confusions/")
    site, original = Site(page, project, queue, suite), f"/api/v1/suites/{suite.pk}/versions/1/export/"
    frozen_bytes = page.request.get(original).body()
    page.get_by_role("link", name=re.compile("^Merge")).first.click()
    chips = page.locator("main form .chip")
    expect(chips).to_have_count(2)
    gone, kept = chips.all_text_contents()
    assert {(gone, kept), (kept, gone)} & set(zip(labels, predicted, strict=True))
    assert not {gone, kept} & {RENAMED, SPLIT}
    page.get_by_role("button", name="Merge the label").click()
    expect(page.get_by_role("status").first).to_contain_text(f"You merged “{gone}” into “{kept}”")
    # The open screen still offers the merged label.
    text, _ = answer(desk, lambda text: gone)
    answers.loc[text, "second"] = kept

    site.change(RENAMED, "Rename", "New name", NEW_NAME)
    site.change(SPLIT, "Split", "Its parts", "\n".join(PARTS))
    page.get_by_role("link", name="Open the queue").click()
    page.get_by_role("link", name="Start labelling").click()
    expect(page.locator("#picker")).not_to_contain_text(NEW_NAME)
    split = dict(answer(page, lambda text: PARTS["child" in text]) for _ in range(5))
    assert set(split) == set(labels.index[labels == SPLIT])

    page.goto(suite.get_absolute_url())
    expect(page.locator("main")).to_contain_text("Version 1 is out of date")
    changed = worked_out(labels, scores, answers, {gone: kept, RENAMED: NEW_NAME}, split)
    as_at_first = worked_out(labels, scores, answers, {})
    assert changed["errors"] != as_at_first["errors"] and changed["alpha"] != as_at_first["alpha"].expected
    assert site.figures() == changed
    assert page.request.get(original).body() == frozen_bytes

    for kind in ("Merged", "Split", "Renamed"):
        page.goto(f"/projects/{project.pk}/settings/")
        page.get_by_role("link", name="Past changes").click()
        page.get_by_role("link", name=kind).click()
        page.get_by_role("button", name="Undo this change").click()
        expect(page.locator("main")).to_contain_text("undid this")
    assert site.figures() == as_at_first
    assert suite.versions.first().known_failures == frozen.known_failures
