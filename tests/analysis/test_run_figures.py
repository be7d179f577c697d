"""Blank predictions, left-out labels and swapped mappings, wherever a run's figures are shown."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from analysis.actions.runs import correct_mapping, start_run
from analysis.queries.comparisons import RunComparison
from analysis.queries.frames import _outcomes_from, arrays_of, load_frame
from seal_analysis.swapped_labels import is_worse_than_chance, swapped_pair
from seal_overview.queries.report import report_of
from seal_platform.corpus.actions.arrays import start_adding_predictions
from seal_platform.corpus.actions.imports import import_path
from seal_runner.decision import AnswerKind
from tests.analysis.test_runs import finished, with_scores
from tests.support.markup import words_of
from tests.support.site import api_for, client_for, run_jobs

LABELS = ["negative", "positive"]


@pytest.fixture
def partly_blank(owner, project, tmp_path):
    """120 rows, of which 40 have no prediction and 80 are right."""
    rows = [f"review number {row},{LABELS[row % 2]},{LABELS[row % 2] if row % 3 else ''}" for row in range(120)]
    (tmp_path / "rows.csv").write_text("\n".join(["text,label,prediction", *rows]))
    version = import_path(owner, tmp_path / "rows.csv", project=project)
    run_jobs()
    return version


def test_rows_with_no_prediction_leave_the_scoreboard_as_they_leave_the_errors_tab(owner, partly_blank):
    browser, analysis = client_for(owner), partly_blank.runs.get().analysis
    overview = browser.get(analysis.get_absolute_url()).text
    assert "in 80 rows; 40 rows have no prediction" in overview and "unlabelled" not in overview
    board = browser.get(reverse("analysis:scoreboard", args=[partly_blank.dataset_id])).text
    assert "80 of 80" in board and "no prediction</span>" in board
    [model] = api_for(owner).get(f"/api/v1/datasets/{partly_blank.dataset_id}/scoreboard/").json()["models"]
    assert (model["single"]["right"], model["single"]["rows"], model["any"]["accuracy"]) == (80, 80, 1)


def test_a_row_that_either_run_left_blank_is_neither_fixed_nor_broken(owner, partly_blank):
    rows = [f"review number {row},{LABELS[row % 2]}" for row in range(120)]
    file = SimpleUploadedFile("next.csv", "\n".join(["text,prediction", *rows]).encode())
    start_adding_predictions(owner, partly_blank, file)
    run_jobs()
    whole, partial = (run.analysis for run in partly_blank.runs.all())
    for pair in [(partial, whole), (whole, partial)]:
        change = RunComparison(*pair).overall
        assert (change.scored, change.changed, change.fixed, change.broken) == (80, 0, 0, 0)


def test_arrays_that_were_stored_without_kinds_still_show_their_blank_rows(partly_blank):
    arrays = arrays_of(load_frame(partly_blank.runs.get().analysis))["outcomes"]
    blank = arrays.pop("kinds") == AnswerKind.NO_PREDICTION
    arrays["predicted"] = arrays["predicted"] | (blank[:, None] & [True, False])
    outcomes = _outcomes_from(arrays)[0]
    assert (outcomes.kinds == AnswerKind.NO_PREDICTION).tolist() == blank.tolist()
    assert not outcomes.predicted[blank].any()


def test_an_answer_that_was_left_out_is_wrong_and_every_page_shows_it(owner, project):
    rows = [(f"review number {row}", LABELS[row % 2]) for row in range(40)]
    scores = [[0, 0, 1] if row < 10 else [1 - row % 2, row % 2, 0] for row in range(40)]
    version = with_scores(project, [*LABELS, "unsure"], scores, rows)
    analysis = finished(start_run(owner, version, mapping={"unsure": None})).analysis
    assert (analysis.accuracy, analysis.scores["invalid"]) == (0.75, 10)
    for name in ("overview", "slices", "mislabels", "clusters", "map", "confusions", "examples"):
        assert client_for(owner).get(reverse(f"analysis:{name}", args=[analysis.pk])).status_code == 200
    assert "On 10 rows its whole answer is a left-out label" in client_for(owner).get(analysis.get_absolute_url()).text


def test_a_swapped_mapping_comes_first_with_a_link_and_no_advice_to_change_labels(owner, project):
    rows = [(f"review number {row}", LABELS[row % 2]) for row in range(200)]
    scores = [[0.8, 0.2] if (row % 2 == 0) != (row % 5 < 2) else [0.2, 0.8] for row in range(200)]
    run = finished(start_run(owner, with_scores(project, LABELS, scores, rows)))
    address, browser = run.analysis.get_absolute_url(), client_for(owner)
    assert "Worse than chance" not in browser.get(address).text

    correct_mapping(owner, run, {"negative": "positive", "positive": "negative"})
    assert finished(run).analysis.accuracy == 0.4
    page = browser.get(address).text
    link = page.index(f'href="{run.get_absolute_url()}">Check the label mapping')
    assert page.index("Worse than chance") < link < page.index('class="stats"')
    assert "Review them" not in page and page.count("Worse than chance") == 1
    assert "Worse than chance" in browser.get(reverse("analysis:mislabels", args=[run.analysis.pk])).text
    assert "worse than chance" in browser.get(reverse("analysis:scoreboard", args=[run.version.dataset_id])).text
    assert api_for(owner).get(f"/api/v1/analyses/{run.analysis.pk}/").json()["warnings"][0].startswith("Worse than")


def test_two_swapped_labels_among_three_are_named_and_a_weak_model_is_not_accused():
    swapped = {("a", "b"): 40, ("b", "a"): 42, ("a", "a"): 5, ("b", "b"): 3, ("c", "c"): 110}
    assert (is_worse_than_chance(swapped), swapped_pair(swapped)) == (False, ("b", "a"))
    always_the_commonest = {("a", "a"): 90, ("b", "a"): 10}
    coin = {("a", "a"): 24, ("a", "b"): 26, ("b", "a"): 27, ("b", "b"): 23}
    for cells in (always_the_commonest, coin, {}):
        assert not is_worse_than_chance(cells) and swapped_pair(cells) is None


def test_a_files_unclear_labels_are_suggested_as_they_were_last_matched(owner, project):
    chosen = {"cat": "positive", "dog": "negative"}
    finished(start_run(owner, with_scores(project, ["cat", "dog"]), mapping=chosen))
    again = with_scores(project, ["cat", "dog"])
    assert api_for(owner).post(f"/api/v1/datasets/{again.dataset_id}/runs/", {}).json()["suggested_mapping"] == chosen


@pytest.fixture
def hesitant(owner, project):
    """Row 0 is left out whole, row 1 is too close to call, and row 2 is positive only by its threshold."""
    rows = [(f"review number {row}", LABELS[row % 2]) for row in range(40)]
    scores = [[0, 0, 1], [0.48, 0.52, 0], [0.65, 0.35, 0], *([1 - row % 2, row % 2, 0] for row in range(3, 40))]
    version = with_scores(project, [*LABELS, "unsure"], scores, rows)
    rule = {"thresholds": {"positive": 0.3}, "abstain_below": 0.6}
    return finished(start_run(owner, version, mapping={"unsure": None}, **rule))


def test_a_row_with_no_answer_says_why_wherever_it_is_listed(owner, hesitant):
    browser, analysis = client_for(owner), hesitant.analysis
    page = words_of(browser.get(reverse("analysis:examples", args=[analysis.pk]), {"got": "(nothing)"}))
    assert ">abstained<" in page and ">invalid<" in page and ">none<" not in page
    assert 'value="(nothing)" selected' in page and "Labelled (nothing)" not in page
    assert '<th scope="row" title="(nothing)">' not in words_of(browser.get(analysis.get_absolute_url()))
    listed = api_for(owner).get(f"/api/v1/analyses/{analysis.pk}/examples/?show=wrong").json()["results"]
    assert {each["row"]: each["answer"] for each in listed} == {0: "invalid", 1: "abstained", 2: "labels"}

    plain = finished(start_run(owner, hesitant.version, mapping={"unsure": None})).analysis
    for later, earlier in [(analysis, plain), (plain, analysis)]:
        wanted = {"against": earlier.pk, "show": "changed"}
        assert ">abstained<" in words_of(browser.get(reverse("analysis:compare", args=[later.pk]), wanted))
    board = words_of(browser.get(reverse("analysis:scoreboard", args=[hesitant.version.dataset_id])))
    assert board.count("Thresholds: positive from 0.3. The model abstains below 0.6.") == 1


def test_a_suspect_label_quotes_the_answer_that_the_model_gave(owner, hesitant):
    listed = api_for(owner).get(f"/api/v1/analyses/{hesitant.analysis.pk}/mislabels/").json()["results"]
    said = {each["row"]: str(each) for each in listed}
    assert "The model gives no answer for it." in said[0] and "The model gives no answer for it." in said[1]
    assert "The model says “positive” (35% sure)." in said[2]


def test_the_report_sets_beside_a_model_only_those_scored_on_its_very_rows(owner, project, tmp_path):
    rows = [
        ",".join([f"review number {row}", label, *(label * (row % 3 != blank) for blank in (0, 0, 1))])
        for row, label in enumerate(LABELS * 15)
    ]
    (tmp_path / "rows.csv").write_text("\n".join(["text,label,a_prediction,b_prediction,c_prediction", *rows]))
    version = import_path(owner, tmp_path / "rows.csv", project=project)
    run_jobs()
    others = report_of(project, version.runs.get(name="a").analysis.pk).model.others
    assert [other["name"] for other in others] == ["b"]
