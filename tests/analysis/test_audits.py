"""What a finished audit goes on saying while other reviews follow it."""

import numpy as np
import pytest

from analysis.actions.runs import delete_run
from analysis.queries.analyses import ANALYSES
from analysis.queries.true_score import count_wrong_labels, true_score
from seal_platform.corpus.actions.roles import set_role
from tests.support.markup import words_of
from tests.support.mislabels import noisy, noisy_analysis, review_queue, review_truthfully
from tests.support.queues import add_predictions
from tests.support.site import api_for, client_for

DATA = noisy(160, share=0.15)


@pytest.fixture
def analysis(project):
    return noisy_analysis(project, DATA)


def audit(analysis, owner, size=0, rows=40):
    queue = review_queue(analysis, size=size, audit=rows)
    review_truthfully(owner, queue, DATA, queue.tasks.count())
    return queue


@pytest.mark.parametrize(("suspects", "further_rows"), [(0, 0), (0, None), (10, None)])
def test_the_true_score_stays_when_another_review_starts(analysis, owner, suspects, further_rows):
    audit(analysis, owner, size=suspects)
    before = true_score(analysis)
    assert before.estimate and before.wrong_labels

    another = review_queue(analysis, audit=further_rows)
    outlook = api_for(owner).get(f"/api/v1/queues/{another.pk}/verdicts/").json()["outlook"]
    review_truthfully(owner, another, DATA, 3)
    after = true_score(analysis)
    assert (after.estimate, after.wrong_labels) == (before.estimate, before.wrong_labels)
    assert outlook["wrong_labels"]["count"] == before.wrong_labels.count
    assert "needs verdicts" not in client_for(owner).get(f"/analyses/{analysis.pk}/true-score/").text


def test_a_rough_true_score_is_shown_only_as_its_interval(analysis, owner):
    audit(analysis, owner, rows=6)
    rough = true_score(analysis).estimate
    assert f'"figure">{rough.low:.0%} to {rough.high:.0%}<' in score_page(owner, analysis)
    assert ">Rough<" in score_page(owner, analysis)
    report = client_for(owner).get(f"/projects/{analysis.project_id}/report/")
    assert report.status_code == 200 and "If every label were right" not in report.text

    audit(analysis, owner, rows=100)
    assert f'"figure">{true_score(analysis).estimate.accuracy:.1%}</span> <span> 95%' in score_page(owner, analysis)
    assert "If every label were right" in client_for(owner).get(f"/projects/{analysis.project_id}/report/").text


def test_a_later_review_takes_over_once_it_is_more_precise(analysis, owner):
    audit(analysis, owner, rows=20)
    first = true_score(analysis).estimate
    audit(analysis, owner, size=30, rows=60)
    second = true_score(analysis).estimate
    assert second.high - second.low < first.high - first.low
    assert second.audited > first.audited


def test_the_count_of_wrong_labels_is_never_below_those_found_since(analysis, owner):
    audit(analysis, owner, rows=12)
    queue = audit(analysis, owner, size=30, rows=0)
    found = api_for(owner).get(f"/api/v1/queues/{queue.pk}/verdicts/").json()["found"]
    assert 10 < found <= count_wrong_labels(analysis).low


def test_a_finished_audit_says_how_many_rows_it_checked(analysis, owner):
    queue = audit(analysis, owner, rows=20)
    page = client_for(owner).get(f"/queues/{queue.pk}/results/").text
    assert "no item is settled yet" not in page
    assert "The audit is finished" in page
    assert "Probably left" not in page


def test_a_review_that_has_settled_only_random_rows_says_so(analysis, owner):
    queue = review_queue(analysis, size=10, audit=10)
    address = f"/api/v1/tasks/{queue.tasks.get(item=queue.selection.info.audit[0]).pk}/verdict/"
    api_for(owner).post(address, {"verdict": "keep"})
    assert "only random rows are settled so far" in client_for(owner).get(f"/queues/{queue.pk}/results/").text


def next_model(analysis):
    """It is truly wrong on every fifth row."""
    answers = [DATA.true[row + (row % 5 == 0)][0] for row in range(160)]
    return ANALYSES.get(run=add_predictions(analysis.version, "Next", answers))


def score_page(owner, analysis):
    return words_of(client_for(owner).get(f"/analyses/{analysis.pk}/true-score/"))


def test_an_audit_serves_the_next_model_on_a_test_set(analysis, owner):
    queue = audit(analysis, owner, size=10, rows=30)
    first, later = true_score(analysis), next_model(analysis)
    carried = true_score(later)
    items = analysis.version.rows.order_by("position").values_list("item", flat=True)
    drawn, reviewed = np.isin(items, queue.selection.info.audit), np.isin(items, queue.tasks.values_list("item"))
    right = np.arange(160) % 5 > 0
    cells = 2 * DATA.frame().outcomes.wrong + (right == DATA.wrong)
    unseen = sum(right[drawn & (cells == cell)].mean() for cell in cells[~reviewed])
    assert carried.estimate.accuracy == pytest.approx((right[reviewed].sum() + unseen) / 160)
    assert (carried.estimate.audited, carried.wrong_labels) == (first.estimate.audited, first.wrong_labels)
    assert "drawn for <bdi>Model<" in score_page(owner, later)
    assert "drawn for" not in score_page(owner, analysis)

    # The next model's suspects are no random rows, for either model.
    audit(later, owner, size=5, rows=0)
    assert (true_score(analysis).estimate, true_score(later).estimate) == (first.estimate, carried.estimate)


def test_another_runs_audit_is_not_used_where_it_could_mislead(analysis, owner):
    audit(analysis, owner, rows=12)
    later = next_model(analysis)
    set_role(owner, analysis.version.dataset, "training")
    assert true_score(ANALYSES.get(pk=later.pk)).estimate is None
    assert "may have been trained on" in score_page(owner, later)
    set_role(owner, analysis.version.dataset, "test")
    assert true_score(ANALYSES.get(pk=later.pk)).estimate
    delete_run(owner, analysis.run)
    assert true_score(ANALYSES.get(pk=later.pk)).estimate is None
    assert "has been deleted" in score_page(owner, later)
