"""Deciding many rows in one request, and reverting that."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
from django.db import connection

from analysis.models.runs import ModelRun
from analysis.queries.analyses import reviewed_since
from seal_platform.corpus.actions.bulk_decisions import Seen, decide_rows, revert_bulk
from seal_platform.corpus.actions.deletion import delete_dataset
from seal_platform.corpus.actions.gold import Ruling, decide, record_decisions, revert
from seal_platform.corpus.actions.selections import select_rows
from seal_platform.corpus.models.bulk_decisions import BulkDecision
from seal_platform.corpus.models.items import GoldDecision
from seal_platform.corpus.origins import ByRule
from seal_platform.corpus.queries.rows import RowFilter
from seal_platform.errors import Conflict
from seal_platform.projects.actions.label_changes import merge_label, split_label, undo_change
from seal_platform.projects.actions.labels import add_labels
from seal_platform.projects.actions.projects import create_project
from tests.support.data_tab import SCORED, listed, numbers, scored_version
from tests.support.site import api_for, client_for, make_version


@pytest.fixture
def version(owner, project, tmp_path):
    return scored_version(owner, project, tmp_path)


@pytest.fixture
def plain(project):
    return make_version(project, [(f"text {number}", "negative") for number in range(4)])


def bulk(user, version, **body):
    return api_for(user).post(f"/api/v1/datasets/{version.dataset_id}/decisions/", body, format="json")


def undo(user, made):
    return api_for(user).post(f"/api/v1/bulk-decisions/{made.json()['id']}/revert/")


def gold(version):
    return [row.item.gold or row.item.gold_status for row in version.rows.order_by("position")]


def item_at(version, position):
    return version.rows.get(position=position).item


def test_one_request_decides_all_that_match_with_one_event_and_one_reverts_it(version, owner, project):
    run = version.runs.get()
    decide(owner, item_at(version, 4), "labelled", ["positive"])
    before, events = gold(version), project.events.count()
    made = bulk(owner, version, all=True, run=run.pk, wrong=True, decision="accept", count=3)
    assert (made.status_code, made.json()["size"]) == (201, 3)
    assert gold(version) == ["", ["positive"], "", "", ["negative"], "", ["negative"]]
    assert numbers(owner, version, run=run.pk, wrong=True) == []
    assert reviewed_since(run.analysis) == 3
    assert project.events.filter(verb="gold.bulk_decided").count() == project.events.count() - events == 1
    assert "bulk decision</a>" in client_for(owner).get(item_at(version, 1).get_absolute_url()).text

    assert undo(owner, made).json() == {"reverted": 3, "kept": 0}
    assert (gold(version), GoldDecision.objects.count(), project.events.count()) == (before, 7, events + 2)
    again = undo(owner, made)
    assert (again.status_code, again.json()["detail"]) == (409, "Owner has reverted this bulk decision already.")


def test_a_revert_leaves_later_decisions_and_can_be_finished_once_they_are_gone(plain, owner, project, member):
    other = member(project, "owner")
    first = bulk(owner, plain, all=True, labels=["positive"])
    second = bulk(other, plain, rows=[0, 1], decision="excluded")
    revert(other, decide(other, item_at(plain, 2), "ambiguous"))
    assert undo(other, first).json() == {"reverted": 2, "kept": 2}
    assert gold(plain) == ["excluded", "excluded", "", ""]
    assert "Nothing is left" in undo(owner, first).json()["detail"]
    assert "Revert the rest" in client_for(owner).get(f"/projects/{project.pk}/bulk-decisions/").text
    undo(owner, second)
    assert gold(plain) == [["positive"], ["positive"], "", ""]
    delete_dataset(owner, plain.dataset)
    assert undo(owner, first).json() == {"reverted": 2, "kept": 0}
    assert set(project.items.values_list("gold_status", "gold_by")) == {("", "")}
    listing = api_for(owner).get(f"/api/v1/projects/{project.pk}/bulk-decisions/").json()["results"]
    assert [(each["size"], each["reverted"]) for each in listing] == [(2, 2), (4, 4)]


def test_rows_with_no_clear_prediction_are_passed_over(owner, project, tmp_path):
    version = scored_version(owner, project, tmp_path, SCORED + "Lovely,positive,0.1,0.9\nRude,negative,0.2,0.8\n")
    run = version.runs.get()
    run.abstain_below = 0.66
    run.save()
    made = bulk(owner, version, all=True, run=run.pk, decision="accept").json()
    # Rows 0 and 7 are one text with two predictions, 3 has none, and on 5 the model abstains.
    assert (made["size"], made["passed_over"]) == (4, 4)
    assert [row for row, labels in enumerate(gold(version)) if not labels] == [0, 3, 5, 7]
    assert "nothing to accept" in bulk(owner, version, rows=[3], run=run.pk, decision="accept").json()["detail"]


def test_what_changed_since_it_was_seen_stops_the_whole_decision(version, owner, project, member):
    run, client = version.runs.get(), client_for(owner)
    shown = client.get(f"{version.get_absolute_url()}&run={run.pk}").context
    as_of = api_for(owner).get(f"/api/v1/datasets/{version.dataset_id}/rows/").json()["as_of"]
    theirs = decide(member(project, "owner"), item_at(version, 2), "ambiguous")
    ModelRun.objects.update(thresholds={"positive": 0.85})

    def from_the_page(**form):
        address = f"/datasets/{version.dataset_id}/decide/?run={run.pk}"
        return client.post(address, {"status": "excluded", **form}, follow=True).text

    assert "Owner 1 has just decided row 2" in from_the_page(row=["0:0", "2:0"])
    assert "Owner 1 has just decided row 2" in from_the_page(all=1, row=["0:0"], as_of=shown["dataset"].as_of, count=7)
    assert "have changed" in from_the_page(row=["0:0"], status="accept", predictions=shown["predictions"].fingerprint)
    assert "no rows to decide" in from_the_page()
    assert bulk(owner, version, rows=[0, 2], decision="excluded", as_of=as_of).status_code == 409
    assert "6 rows match now, not 7" in bulk(owner, version, all=True, status="usable", labels=[], count=7).text
    assert (GoldDecision.objects.count(), BulkDecision.objects.count()) == (1, 0)
    assert listed(owner, version)[2]["latest_decision"] == theirs.pk
    assert "You marked 2 rows of data as excluded." in from_the_page(row=["0:0", f"2:{theirs.pk}"])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"labels": ["positive"]}, "Give either"),
        ({"rows": [0], "q": "text", "labels": ["positive"]}, "Give either"),
        ({"all": True, "search": "text 1", "labels": ["positive"]}, "“search” is not a field"),
        ({"all": True, "column": "town", "value": "", "labels": ["positive"]}, "both “column” and “value”"),
        ({"all": True, "q": " ", "labels": ["positive"]}, "“q” is blank"),
        ({"rows": [0, 9], "labels": ["positive"]}, "There is no row 9"),
        ({"rows": [0], "labels": ["joy"]}, "“joy” is not a label"),
        ({"rows": [0]}, "Choose at least one label"),
        ({"rows": [0], "decision": "accept"}, "Choose the run"),
        ({"all": True, "decision": "excluded"}, "one decision can take 3"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(plain, owner, body, words):
    with patch("seal_platform.corpus.actions.bulk_decisions.MOST_ROWS", 3):
        answer = bulk(owner, plain, **body)
    assert (answer.status_code, words in answer.json()["detail"]) == (400, True)
    assert (GoldDecision.objects.count(), BulkDecision.objects.count()) == (0, 0)


def test_a_filter_in_the_address_is_refused_and_does_not_come_to_mean_every_row(plain, owner):
    address = f"/api/v1/datasets/{plain.dataset_id}/decisions/?q=text+1"
    answer = api_for(owner).post(address, {"all": True, "decision": "excluded"}, format="json")
    assert (answer.status_code, gold(plain)) == (400, [""] * 4)


def test_a_split_label_does_not_come_back_from_an_earlier_model_or_a_stale_tab(version, owner, project):
    split_label(owner, project.labels.get(name="positive"), ["joy", "love"])
    decide(owner, item_at(version, 0), "labelled", ["joy"])
    made = bulk(owner, version, all=True, run=version.runs.get().pk, wrong=True, decision="accept").json()
    assert gold(version) == [["joy"], "", "", "", ["negative"], "", ["negative"]]
    assert (made["size"], made["passed_over"]) == (2, 2)
    assert "“positive” has been split" in bulk(owner, version, rows=[0], labels=["positive"]).json()["detail"]


def test_a_revert_brings_back_who_decided_and_when_and_the_labels_before_a_merge(plain, owner, project):
    def stored():
        return list(project.items.order_by("pk").values_list("gold", "gold_status", "gold_by", "gold_queue"))

    add_labels(owner, project, ["joy"])
    rule = ByRule(queue=7, votes={"joy": 2}, single="joy", rule="majority")
    [ruled] = record_decisions(owner, project, [Ruling(item_at(plain, 0).pk, labels=["joy"], origin=rule)])
    revert(owner, decide(owner, item_at(plain, 0), "excluded"))
    revert(owner, decide(owner, item_at(plain, 1), "excluded"))
    bulk(owner, plain, rows=[2], decision="ambiguous")
    before = stored()
    made = bulk(owner, plain, all=True, labels=["negative"])
    assert stored() == [(["negative"], "labelled", "person", 0)] * 4
    merge = merge_label(owner, project.labels.get(name="joy"), project.labels.get(name="positive")).change
    undo(owner, made)
    assert gold(plain) == [["positive"], "", "ambiguous", ""]
    undo_change(owner, merge)
    assert stored() == before
    assert [item_at(plain, row).gold_at for row in (0, 1, 3)] == [ruled.created_at, None, None]


def test_several_labels_or_none_are_set_where_all_that_apply_are_ticked(owner):
    version = make_version(create_project(owner, "Moods", "multi", ["joy", "love"]), [("a", "joy"), ("b", "joy")])
    bulk(owner, version, rows=[0], labels=["love", "joy"])
    client_for(owner).post(f"/datasets/{version.dataset_id}/decide/", {"row": "1:0", "status": "none"})
    assert [row["labels"] for row in listed(owner, version)] == [["joy", "love"], []]


def test_a_ranking_that_learns_from_decisions_hears_once_of_each_step(plain, owner):
    touched, untouched = select_rows(owner, plain, [0, 1]), select_rows(owner, plain, [3])
    plain.selections.update(details={"outlook": {}})
    with patch("seal_platform.corpus.actions.bulk_decisions.request_rerank") as rerank:
        undo(owner, bulk(owner, plain, rows=[0, 1, 2], labels=["positive"]))
    assert [call.args[0] for call in rerank.call_args_list] == [touched, touched] != [untouched]


def test_of_two_people_at_the_same_moment_one_decides_and_one_reverts(transactional_db, plain, owner):
    def at_once(action):
        def attempt(label):
            try:
                return action(label)
            except Conflict:
                return None
            finally:
                connection.close()

        with ThreadPoolExecutor(2) as pool:
            return list(filter(None, pool.map(attempt, ["positive", "negative"])))

    [made] = at_once(lambda label: decide_rows(owner, plain, RowFilter(), "labelled", [label], seen=Seen(as_of=0)))
    [reversal] = at_once(lambda _: revert_bulk(owner, BulkDecision.objects.get(pk=made.pk)))
    assert (reversal.reverted, gold(plain), GoldDecision.objects.count()) == (4, [""] * 4, 8)
