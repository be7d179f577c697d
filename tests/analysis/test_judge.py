"""The pretrained judge on the site. A chat endpoint on loopback stands in for it, except in the last tests."""

import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from django.core.management import CommandError, call_command

from analysis.actions.analyses import refresh
from analysis.actions.mislabels import ask_second_opinion
from analysis.actions.runs import start_run
from analysis.jobs import judges as judge_job
from analysis.models.mislabels import JudgeScore
from analysis.queries.analyses import ANALYSES
from analysis.queries.judges import JudgeParams
from analysis.queries.mislabels import candidates_of, search_of, summary
from analysis.queries.true_score import true_score
from annotations.actions.queues import set_state
from seal_analysis.mislabels.weighing import sigmoid
from seal_platform.corpus.actions.erasure import erase_item
from seal_platform.errors import BadInput
from seal_platform.jobs.actions import cancel_job
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.models import Job, Lane
from seal_platform.notebook import analyze
from seal_platform.projects.actions.label_changes import rename_label
from seal_platform.projects.actions.labels import update_label
from seal_platform.projects.actions.site import update_site
from seal_platform.projects.models import Project
from tests.support.clusters import analysed
from tests.support.mislabels import mislabelled_topic, review_queue, review_truthfully
from tests.support.site import api_for, client_for, run_jobs
from tests.support.stand_ins import chat_reply, serving
from tests.support.tiny_models import NLI_LABELS, save_tiny_model

DATA = mislabelled_topic(120)
TRUE = {text: labels[0] for text, labels in zip(DATA.texts, DATA.true, strict=True)}
TOPIC = {row for row in range(0, 120, 10) if DATA.wrong[row]}
CAR_PARK = {24, 25, 26}  # the rows of `reviews`


@pytest.fixture
def endpoint(admin):
    """It knows the true labels, and says them in the words of `names`."""

    def answer(request):
        label = TRUE[text := re.search("<<<\n(.*)\n>>>", request.body["messages"][0]["content"])[1]]
        return service.failure or service.refusals.get(text) or chat_reply(service.names.get(label, label))

    with serving(answer) as service:
        service.names, service.refusals, service.failure = {}, {}, None
        update_site(admin, chat_url=service.url, chat_model="oracle", judge_by_chat=True, naming_prompt="off")
        yield service


def unjudged(project, **options):
    rows = list(zip(DATA.texts, DATA.given, strict=True))
    return analysed(project, rows, DATA.probabilities, DATA.embeddings, **options)


def ask(user, analysis, **body):
    return api_for(user).post(f"/api/v1/analyses/{analysis.pk}/mislabels/judge/", body)


def state(user, analysis):
    return api_for(user).get(f"/api/v1/analyses/{analysis.pk}/mislabels/judge/").json()


def found(analysis):
    return len(TOPIC & {each["row"] for each in summary(analysis, int(DATA.wrong.sum()))})


def test_it_reads_after_the_findings_and_never_twice(project, owner, endpoint):
    first = unjudged(project)
    before = found(first)
    assert not endpoint.requests
    run = start_run(owner, first.version, linear_model=True)
    run_jobs(lanes=[Lane.LONG, Lane.SHORT])
    analysis = ANALYSES.get(run=run)
    assert analysis.ready and not endpoint.requests and state(owner, analysis)["job"]

    run_jobs()
    assert state(owner, analysis) | {"note": "", "agreement": 0} == {
        **{"rows": 3000, "name": "oracle", "read": 120, "left": 0, "say": 0.55},
        **{"agreement": 0, "note": "", "job": None},
    }
    assert "oracle has read 120 rows" in client_for(owner).get(f"/analyses/{analysis.pk}/mislabels/").text

    # Another model's analysis, and an update, take the readings as they are.
    assert ask(owner, first).status_code == 202
    refresh(owner, analysis)
    run_jobs()
    assert len(endpoint.requests) == 120 and found(first) == len(TOPIC) > before
    assert state(owner, analysis)["read"] == 120

    assert ask(owner, first, rows=0).status_code == 202
    run_jobs()
    assert found(first) == before and state(owner, first)["name"] is None


def test_a_review_under_way_is_reordered_and_keeps_its_verdicts_suggestions_and_audit(project, owner, endpoint):
    analysis = unjudged(project)
    queue = review_queue(analysis, audit=10)
    review_truthfully(owner, queue, DATA, 2)
    entries = queue.selection.entries

    def snapshot():
        draws = dict(search_of(analysis).candidates.exclude(draw=None).values_list("row", "draw"))
        decided = {each.row for each in candidates_of(search_of(analysis), status="reviewed")}
        return dict(entries.values_list("pk", "suggested")), draws, decided, true_score(analysis).overall

    def place_of_errors():
        ahead = queue.tasks.exclude(state="done").order_by("priority").values_list("entry__details__row", flat=True)
        return np.mean(np.flatnonzero(DATA.wrong[list(ahead)]))

    before, place = snapshot(), place_of_errors()
    ask(owner, analysis)
    run_jobs()
    assert snapshot() == before and len(before[2]) == 2
    assert place_of_errors() < place
    assert "Start another review to take them in" in client_for(owner).get(f"/analyses/{analysis.pk}/mislabels/").text
    ask(owner, analysis, rows=100)
    run_jobs()
    said = [sum("pretrained judge" in each for each in entry.info.sentences) for entry in entries.all()]
    assert set(said) == {1}
    review_truthfully(owner, queue, DATA, 2)


def test_a_renamed_or_described_label_is_asked_about_afresh(project, owner, endpoint):
    analysis = unjudged(project, judge_rows=40)
    endpoint.names = {"positive": "glad"}
    rename_label(owner, project.labels.get(name="positive"), "glad")
    run_jobs()
    assert len(endpoint.requests) == 80
    assert any("judge says “glad”" in " ".join(each.sentences) for each in candidates_of(search_of(analysis)))

    page = f"/analyses/{analysis.pk}/mislabels/"
    assert "Have it read" not in client_for(owner).get(page).text
    update_label(owner, project.labels.get(name="glad"), description="The visitor liked it")
    assert "Have it read on" in client_for(owner).get(page).text
    client_for(owner).post(f"{page}judge/ask/")
    run_jobs()
    assert "The visitor liked it" in endpoint.requests[-1].body["messages"][0]["content"]


def test_a_judge_that_is_no_good_or_cannot_read_the_labels_changes_nothing_and_says_so(project, owner, endpoint):
    analysis = unjudged(project)
    before, endpoint.names = summary(analysis, 120), {"positive": "negative", "negative": "I cannot say"}
    ask(owner, analysis, rows=60)
    run_jobs()
    page = client_for(owner).get(f"/analyses/{analysis.pk}/mislabels/").text
    assert summary(analysis, 120) == before and len(endpoint.requests) == 30
    assert "Descriptions of the labels would help" in page and "Describe the labels" in page

    for number, label in enumerate(project.labels.all()):
        rename_label(owner, label, str(number))
    run_jobs()
    assert len(endpoint.requests) == 30 and "not words" in state(owner, analysis)["note"]
    assert "Describe the labels first" in ask(owner, analysis).json()["detail"]


def test_it_goes_on_where_it_stopped_after_a_failure_or_a_cancellation(project, owner, endpoint, monkeypatch):
    analysis = unjudged(project)
    endpoint.failure = (401, {"error": {"message": "bad key"}})
    ask(owner, analysis, rows=60)
    run_jobs(may_fail=True)
    assert "chat endpoint" in client_for(owner).get(f"/analyses/{analysis.pk}/mislabels/").text
    assert Job.objects.get(pk=state(owner, analysis)["job"]).state == "failed"

    def cancel_the_second_round(job, fraction, note):
        if JudgeScore.objects.count() == 2 * 25:
            cancel_job(owner, job)

    endpoint.failure = None
    monkeypatch.setattr(judge_job, "_ROWS_A_ROUND", 25)
    ask(owner, analysis)
    run_jobs(observer=cancel_the_second_round)
    assert Job.objects.filter(kind=JudgeParams.kind).latest("pk").state == "cancelled"
    ask(owner, analysis)
    run_jobs()
    assert (state(owner, analysis)["read"], len(endpoint.requests)) == (60, 61)


def test_a_ranking_of_labels_that_were_analysed_again_meanwhile_is_dropped(project, owner, endpoint, monkeypatch):
    analysis, new_search, stored = unjudged(project), judge_job.new_search, []

    def overtaken(*arguments, **options):
        refresh(owner, ANALYSES.get(pk=analysis.pk))
        run_jobs(lanes=[Lane.LONG])
        stored.append(search_of(analysis).pk)
        monkeypatch.undo()
        return new_search(*arguments, **options)

    monkeypatch.setattr(judge_job, "new_search", overtaken)
    job = ask(owner, analysis, rows=40).json()["job"]
    run_jobs(lanes=[Lane.BACKGROUND])
    assert stored and not Job.objects.get(pk=job).result.get("next_job")
    assert state(owner, analysis)["read"] == 40


def test_a_text_that_the_endpoint_filters_does_not_stop_the_others(project, owner, endpoint):
    analysis = unjudged(project)
    filtered = (400, {"error": {"code": "content_filter", "message": "Filtered"}})
    endpoint.refusals = dict.fromkeys(DATA.texts[::10], filtered)
    ask(owner, analysis, rows=60)
    ask_second_opinion(owner, analysis, 20)
    run_jobs()
    assert state(owner, analysis)["read"] == 60 and state(owner, analysis)["say"]


def test_the_sites_limits_hold_for_a_number_that_was_asked_for_earlier(project, owner, admin, endpoint, settings):
    analysis = unjudged(project, judge_rows=40)

    def after(**changes):
        update_site(admin, **changes)
        refresh(owner, ANALYSES.get(pk=analysis.pk))
        run_jobs(lanes=[Lane.LONG])
        return state(owner, analysis)

    assert after(chat_model="dearer", judge_rows=30)["rows"] == 30
    run_jobs()
    assert len(endpoint.requests) == 40 + 30
    assert not after(judge_rows=0, chat_model="another")["job"]
    assert not settings.SEAL_HELPER_MODELS and not after(judge_rows=50, judge_by_chat=False)["job"]


def test_it_stops_reading_as_soon_as_it_is_turned_off(project, owner, admin, endpoint, monkeypatch):
    analysis, insert_rows = unjudged(project), judge_job.insert_rows

    def turn_off(*arguments):
        insert_rows(*arguments)
        update_site(admin, judge_rows=0)

    monkeypatch.setattr(judge_job, "insert_rows", turn_off)
    ask(owner, analysis)
    run_jobs()
    assert len(endpoint.requests) == 1 and state(owner, analysis)["name"] is None


def test_it_cannot_be_asked_while_the_analysis_is_computed(project, owner, endpoint):
    analysis = unjudged(project)
    refresh(owner, analysis)
    assert ask(owner, analysis).status_code == 409
    assert "Have it read" not in client_for(owner).get(f"/analyses/{analysis.pk}/mislabels/").text


def test_what_a_closed_review_taught_is_kept(project, owner, endpoint):
    analysis = unjudged(project)
    queue = review_queue(analysis, audit=0)
    review_truthfully(owner, queue, DATA, 3)
    set_state(owner, queue, "closed")
    ask(owner, analysis, rows=40)
    run_jobs()
    chances, log_odds = np.array(candidates_of(search_of(analysis), status="open").values_list("chance", "log_odds")).T
    assert not np.allclose(chances, sigmoid(log_odds), atol=0.01)


def test_a_text_that_is_erased_meanwhile_is_not_quoted_again(project, owner, endpoint, monkeypatch):
    analysis, interim = unjudged(project), JobContext.interim
    entries = review_queue(analysis, audit=0).selection.entries
    quoted = project.items.get(pk=entries.first().info.similar[0]["item"])
    text = quoted.text

    def erase_first(context):
        monkeypatch.undo()
        erase_item(owner, quoted)
        return interim(context)

    run_jobs()
    ask(owner, analysis, rows=40)
    monkeypatch.setattr(JobContext, "interim", erase_first)
    run_jobs(lanes=[Lane.BACKGROUND])
    assert text not in str([*entries.values("details"), *search_of(analysis).candidates.values("reasons")])


def test_the_card_offers_the_new_order_in_place_of_reloading(project, owner, endpoint):
    analysis = unjudged(project)
    address = f"/analyses/{analysis.pk}/mislabels/judge/?shown=unheard"
    ask(owner, analysis, rows=40)
    waiting = client_for(owner).get(address, headers={"HX-Request": "true"}).text
    run_jobs()
    done = client_for(owner).get(address, headers={"HX-Request": "true"})
    assert "every 1s" in waiting and "Show the new order" not in waiting
    assert "every 1s" not in done.text and "Show the new order" in done.text and "HX-Refresh" not in done


def test_who_may_ask_and_for_how_much(project, owner, admin, member):
    analysis = unjudged(project)
    assert "SEAL_HELPER_MODELS" in ask(owner, analysis).json()["detail"]
    with pytest.raises(BadInput, match="chat endpoint"):
        update_site(admin, judge_by_chat=True)
    update_site(admin, chat_url="http://127.0.0.1:1", chat_model="paid", judge_by_chat=True, judge_rows=50)
    assert ask(member(project), analysis).status_code == 403
    assert ["0 to 50 rows" in ask(owner, analysis, rows=rows).json()["detail"] for rows in (-1, 51)] == [True, True]
    update_site(admin, judge_rows=0)
    assert "turned the pretrained judge off" in ask(owner, analysis).json()["detail"]
    assert not Job.objects.filter(kind=JudgeParams.kind).exists()


def test_a_review_that_wears_a_label_away_is_warned_of(project, owner):
    queue = review_queue(unjudged(project), size=0, audit=20)
    page, all_negative = f"/queues/{queue.pk}/results/", replace(DATA, true=[["negative"]] * 120)
    assert "is shrinking" not in client_for(owner).get(page).text
    review_truthfully(owner, queue, all_negative, 20)
    first = api_for(owner).get(f"/api/v1/queues/{queue.pk}/verdicts/").json()["labels"][0]
    assert (first["label"], first["gained"], first["is_shrinking"]) == ("positive", 0, True)
    assert "is shrinking “<bdi>positive</bdi>”" in client_for(owner).get(page).text


@pytest.fixture
def local_judge(admin, tmp_path):
    """A model with random weights, which earns no say."""
    folder = save_tiny_model(tmp_path / "dice", labels=NLI_LABELS)
    update_site(admin, judge_model=folder, judge_rows=40, naming_prompt="off")


@pytest.mark.models
def test_the_sites_model_reads_by_itself_and_one_that_is_missing_spoils_no_finding(project, owner, admin, local_judge):
    analysis = unjudged(project, quick=False)
    assert state(owner, analysis)["note"].startswith("dice agrees with")
    before = summary(analysis, 120)
    update_site(admin, judge_model="/no/such/folder")
    refresh(owner, analysis)
    run_jobs(may_fail=True)
    assert summary(analysis, 120) == before
    assert "/no/such/folder" in client_for(owner).get(f"/analyses/{analysis.pk}/mislabels/").text


def reviews():
    """Plain sentences whose labels are numbers. Those about the car park are all wrong."""
    things = ["soup", "room", "waiter", "film", "coffee", "bed", "view", "bread", "wine", "music", "bath", "garden"]
    rows = [(f"The {thing} was {word}.", label) for thing in things for word, label in (("lovely", 1), ("awful", 0))]
    rows += [(f"The car park was {word}.", 1) for word in ("a nightmare", "filthy", "a disgrace")]
    return pd.DataFrame(rows, columns=["text", "label"])


def command(*arguments):
    out = io.StringIO()
    call_command("analyze", *map(str, arguments), "--quick", "--json", stdout=out, stderr=io.StringIO())
    return json.loads(out.getvalue())


@pytest.mark.django_db
@pytest.mark.parametrize(
    "arguments", [["--judge", -1], ["--judge", 10**6], ["--judge", 5, "--describe", "7=good"], ["--describe", "1=good"]]
)
def test_bad_flags_leave_nothing(tmp_path, arguments):
    reviews().to_csv(tmp_path / "reviews.csv", index=False)
    with pytest.raises(CommandError, match=r"--judge takes|--describe takes|or --judge N"):
        command(tmp_path / "reviews.csv", *arguments)
    assert not Project.objects.exists()


@pytest.mark.models
@pytest.mark.django_db
def test_the_real_judge_from_the_command_line_and_in_a_notebook(tmp_path, settings):
    settings.SEAL_HELPER_MODELS = False
    reviews().to_csv(path := tmp_path / "reviews.csv", index=False)
    numbers = command(path, "--judge", 50, "--mislabels", 5)
    assert not CAR_PARK & {each["row"] for each in numbers["mislabels"][:2]}
    assert numbers["judge"]["read"] == 0 and "Descriptions of the labels would help" in numbers["judge"]["note"]
    result = command(
        path, "--project", numbers["project"], "--judge", 50, "--describe", "0=bad", "--describe", "1=good"
    )
    assert result["judge"]["read"] == 27 and {each["row"] for each in result["mislabels"][:2]} < CAR_PARK
    assert command(path, "--project", numbers["project"])["judge"] is None

    analysis = analyze(reviews(), embedding="tfidf")
    with pytest.raises(BadInput, match="Give descriptions"):
        analysis.judge()
    table = analysis.judge(descriptions={0: "bad", 1: "good"})
    assert set(table.index[:2]) < CAR_PARK and "has read 27 rows" in table.attrs["judge"]
    assert np.all(np.diff(table.score) <= 0)
