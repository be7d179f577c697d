from dataclasses import replace

import numpy as np
import pytest

from analysis.actions.analyses import refresh
from analysis.actions.mislabels import select_candidates
from analysis.actions.sending import select_rows
from analysis.queries.mislabels import candidates_of, search_of, summary
from analysis.queries.true_score import count_wrong_labels, true_score
from seal_platform.corpus.actions.gold import decide, revert
from seal_platform.corpus.models.items import GoldDecision
from seal_platform.projects.models import SiteSettings
from tests.support.clusters import analysed
from tests.support.mislabels import noisy, noisy_analysis, review_queue, review_truthfully
from tests.support.site import api_for, client_for, run_jobs
from tests.support.stand_ins import chat_reply, serving

DATA = noisy(160)


@pytest.fixture
def analysis(project):
    return noisy_analysis(project, DATA)


def test_candidates_come_with_reasons_and_no_label_is_changed(analysis, owner, member, outsider):
    top = summary(analysis, 1000)
    assert len(top) == 160
    assert DATA.wrong[[each["row"] for each in top[:10]]].all()
    assert not GoldDecision.objects.exists()

    address = f"/api/v1/analyses/{analysis.pk}/mislabels/"
    first = api_for(owner).get(address).json()["results"][0]
    assert (first["row"], first["suggested"]) == (top[0]["row"], DATA.true[first["row"]])
    assert first["reasons"] and first["words"] and len(first["similar"]) == 3
    filtered = api_for(owner).get(address, {"suggested": "positive"}).json()["results"]
    assert filtered and all(each["given"] == ["negative"] for each in filtered)
    noise = api_for(owner).get(f"{address}noise/").json()
    assert sum(pair["errors"] for pair in noise["pairs"]) == pytest.approx(noise["expected_errors"], abs=0.1)
    assert api_for(member(analysis.project)).get(address).status_code == 403
    assert api_for(outsider).get(address).status_code == 404


def test_pages_keep_to_their_query_budget_and_send_the_candidates_on(analysis, owner, django_assert_max_num_queries):
    client = client_for(owner)
    with django_assert_max_num_queries(30):
        page = client.get(f"/analyses/{analysis.pk}/mislabels/")
    assert DATA.texts[summary(analysis, 1)[0]["row"]] in page.text
    assert "No label has been reviewed yet" in client.get(f"/analyses/{analysis.pk}/true-score/").text
    sent = client.post(f"/analyses/{analysis.pk}/mislabels/send/", {"size": 12, "audit": 0})
    selection = analysis.project.selections.get()
    assert sent.url.endswith(f"?selection={selection.pk}")
    assert [entry.details["row"] for entry in selection.entries.all()] == [
        each["row"] for each in summary(analysis, 12)
    ]


@pytest.mark.parametrize("body", [{"size": -1}, {"audit": 501}, {"size": 0, "audit": 0}])
def test_a_bad_request_for_review_makes_nothing(analysis, owner, body):
    assert api_for(owner).post(f"/api/v1/analyses/{analysis.pk}/mislabels/selections/", body).status_code == 400
    assert not analysis.project.selections.exists()


def test_reviewed_rows_leave_the_candidates(analysis, owner):
    first = candidates_of(search_of(analysis))[0]
    decide(owner, first.item, "labelled", first.given)
    assert not select_candidates(owner, analysis).entries.filter(item=first.item).exists()
    refresh(owner, analysis)
    run_jobs()
    assert first.row not in [each["row"] for each in summary(analysis, 1000)]


def test_the_true_score_follows_the_review(analysis, owner):
    queue = review_queue(analysis, size=30, audit=40)
    assert true_score(analysis).estimate is None
    review_truthfully(owner, queue, DATA, 70)

    predicted = np.array(DATA.labels)[DATA.probabilities.argmax(axis=1)]
    right_before, right_after = (predicted == np.ravel(labels) for labels in (DATA.given, DATA.true))
    reviewed = np.isin(np.arange(160), [entry.details["row"] for entry in queue.selection.entries.all()])
    score = api_for(owner).get(f"/api/v1/analyses/{analysis.pk}/true-score/").json()
    assert score["overall"]["original"] == pytest.approx(right_before.mean())
    assert score["overall"]["corrected"] == pytest.approx(np.where(reviewed, right_after, right_before).mean())
    assert score["overall"]["labels_fault"] == (reviewed & ~right_before & right_after).sum() > 5
    assert score["estimate"]["low"] <= right_after.mean() <= score["estimate"]["high"]
    assert (
        score["estimate"]["audited"] == sum(not entry.details["ranked"] for entry in queue.selection.entries.all()) > 25
    )

    refresh(owner, analysis)
    run_jobs()
    again = api_for(owner).get(f"/api/v1/analyses/{analysis.pk}/true-score/").json()
    assert (again["overall"], again["estimate"]) == (score["overall"], score["estimate"])
    assert "Quote the true accuracy" in client_for(owner).get(f"/analyses/{analysis.pk}/true-score/").text


def test_a_further_audit_adds_to_the_first(analysis, owner):
    review_truthfully(owner, review_queue(analysis, size=0, audit=20), DATA, 20)
    first = true_score(analysis).estimate
    review_truthfully(owner, review_queue(analysis, size=0, audit=20), DATA, 20)
    assert (first.audited, true_score(analysis).estimate.audited) == (20, 40)


def test_a_decision_on_a_row_with_no_prediction_leaves_the_scores_alone(project, owner):
    probabilities = DATA.probabilities.copy()
    probabilities[0] = np.nan
    analysis = noisy_analysis(project, replace(DATA, probabilities=probabilities))
    before = true_score(analysis).overall
    decide(owner, analysis.version.rows.get(position=0).item, "labelled", ["positive"])
    assert before.rows == 159 and true_score(analysis).overall == before


def test_a_slice_tells_the_labels_faults_from_the_models(analysis, owner):
    from analysis.actions.slices import from_rule

    group = from_rule(owner, analysis, {"kind": "phrase", "phrases": ["visit"]})
    errors = analysis.version.rows.filter(position__in=np.flatnonzero(DATA.frame().outcomes.wrong)[:3].tolist())
    both, aside, taken_back = (row.item for row in errors)
    decide(owner, both, "labelled", DATA.labels)
    decide(owner, aside, "ambiguous")
    revert(owner, decide(owner, taken_back, "excluded"))
    [line] = [line for line in true_score(analysis).slices if line.name == group.name]
    assert (line.reviewed, line.labels_fault, line.set_aside) == (2, 1, 1)
    assert line.corrected == pytest.approx(1 - (line.errors - 2) / 159)


def test_a_second_opinion_is_blind_joins_the_evidence_and_changes_nothing(analysis, owner):
    address, api = f"/api/v1/analyses/{analysis.pk}/mislabels/second-opinion/", api_for(owner)
    assert "chat endpoint" in api.post(address).json()["detail"]
    before, replies = summary(analysis, 10), iter(["Positive.", "I cannot say"])
    with serving(lambda request: chat_reply(next(replies))) as service:
        site = SiteSettings.load()
        site.chat_url, site.chat_model = service.url, "judge"
        site.save()
        assert api.post(address, {"count": 2}).status_code == 202
        run_jobs()
    prompt = service.requests[0].body["messages"][0]["content"]
    assert DATA.texts[before[0]["row"]] in prompt
    assert prompt.count("positive") == prompt.count("negative") == 1
    refresh(owner, analysis)
    run_jobs()
    first, second = candidates_of(search_of(analysis))[:2]
    assert (first.opinion, second.opinion, second.opinion_by) == (["positive"], None, "judge")
    assert "judge says “positive”" in select_candidates(owner, analysis).entries.first().reason
    assert summary(analysis, 10) == before
    assert not GoldDecision.objects.exists()


def test_with_no_model_the_baseline_is_not_counted_twice(project):
    analysis = analysed(project, list(zip(DATA.texts, DATA.given, strict=True)), None)
    assert len(search_of(analysis).judges) == 3
    assert DATA.wrong[[each["row"] for each in summary(analysis, 8)]].all()


def test_a_file_without_labels_says_what_to_do(project, owner):
    analysis = analysed(project, [(text, None) for text in DATA.texts[:30]], DATA.probabilities[:30])
    assert summary(analysis, 10) == []
    assert "No labels to check" in client_for(owner).get(f"/analyses/{analysis.pk}/mislabels/").text


def test_the_audit_counts_the_wrong_labels(analysis, owner):
    queue = review_queue(analysis, size=30, audit=60)
    assert count_wrong_labels(analysis) is None
    review_truthfully(owner, queue, DATA, 90)
    wrong = count_wrong_labels(analysis)
    assert wrong.low <= DATA.wrong.sum() <= wrong.high and not wrong.rough
    for page in (f"/analyses/{analysis.pk}/mislabels/", f"/projects/{analysis.project.pk}/report/"):
        assert f"{wrong.low} to {wrong.high}" in client_for(owner).get(page).text


def test_rows_sent_to_review_suggest_the_models_answer(analysis, owner, member):
    selection = select_rows(owner, analysis, range(160), "Everything", "rows")
    predicted = [[DATA.labels[index]] for index in DATA.probabilities.argmax(axis=1)]
    assert [entry.suggested for entry in selection.entries.order_by("rank")] == predicted

    def answers_asked_for():
        page = client_for(owner).get(f"/projects/{analysis.project.pk}/queues/new/?selection={selection.pk}")
        return page.context["form"]["answers_per_item"].value()

    assert answers_asked_for() == 1
    member(analysis.project)
    assert answers_asked_for() == 2
