"""What the pages lead with once a project has several datasets, versions, models and queues."""

import pytest
from django.urls import reverse

from analysis.actions.mislabels import select_candidates
from analysis.actions.rounds import start_round
from analysis.actions.slices import from_rule
from analysis.actions.targets import mark_target
from analysis.models.runs import ModelRun
from analysis.queries.analyses import finished_analyses, leading
from analysis.queries.loop import next_round
from analysis.queries.runs import is_same_model, labels_behind_answers, run_warnings
from analysis.queries.scoreboard import scoreboard
from annotations.actions.grid_queues import queue_for_grid
from annotations.actions.leases import claim
from annotations.actions.queues import create_queue, set_state
from annotations.queries.board import board
from annotations.queries.queues import progress
from seal_platform.corpus.actions import gold
from seal_platform.corpus.actions.arrays import start_adding_predictions
from seal_platform.corpus.actions.bulk_decisions import decide_rows, revert_bulk
from seal_platform.corpus.actions.finished import start_sending
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.actions.roles import set_role
from seal_platform.corpus.actions.selections import destination_url, select_rows
from seal_platform.corpus.queries.finished import FinishedLabels
from seal_platform.corpus.queries.rows import RowFilter
from seal_platform.projects.actions.label_changes import split_label
from tests.support.batches import Traffic
from tests.support.files import sent, write
from tests.support.links import PageParser
from tests.support.markup import visible_words
from tests.support.queues import add_predictions, make_queue, work
from tests.support.roles import in_role
from tests.support.site import api_for, client_for, make_version, run_jobs
from tests.support.suites import decide


@pytest.fixture
def scored(project):
    return Traffic(project, 24, in_file=24, name="Test")


@pytest.fixture
def traffic(project):
    return in_role(project, "traffic", [(f"order {number}", None) for number in range(4)])


@pytest.fixture
def training(project):
    return in_role(project, "training", [("cold soup", "negative"), ("warm bread", "positive")])


@pytest.fixture
def get(owner):
    return client_for(owner).get


def finish(version, role):
    dataset, _ = start_sending(version.created_by, FinishedLabels(version), role)
    run_jobs()
    dataset.refresh_from_db()
    return dataset.current


def link_to(page, words):
    return next((link.address for link in PageParser(page.text).links if words in link.text), None)


def test_predictions_for_an_exported_csv_find_the_texts_that_it_guarded(project, owner, get):
    texts = ["@bank help", "\nWhere is it?", "'tis fine"]
    version = make_version(project, [(text, "positive") for text in texts])
    exported = b"".join(get(version.url_of("corpus:export", format="csv")).streaming_content).decode()
    assert "'@bank help" in exported
    predictions = "text,prediction\n'@bank help,negative\n\"'\nWhere is it?\",positive\n'tis fine,negative\n"
    start_adding_predictions(owner, version, sent(predictions))
    run_jobs()
    assert version.runs.get().analysis.scores["errors"] == 2


def test_the_test_set_speaks_for_the_project_whatever_is_run_later(project, scored, traffic, get):
    full, trial = scored.run(), scored.run("Trial")
    ModelRun.objects.filter(pk=trial.run_id).update(unpredicted=19)
    add_predictions(traffic, "Model", ["positive"] * 4)
    assert leading(finished_analyses(project)) == full
    assert get(reverse("analysis:errors", args=[project.pk])).url == full.get_absolute_url()
    assert "Model on Test" in visible_words(get(project.get_absolute_url()))


def test_the_home_page_leads_from_a_round_to_the_next(project, owner, training, scored, traffic, get):
    def next_step():
        step = get(project.get_absolute_url()).context["next_step"]
        return step.action, step.action_url

    scored.run()
    queue = create_queue(owner, project, "Round", selection=select_rows(owner, traffic, [0, 1]))
    work(owner, queue, ["positive"] * 2)
    finished = traffic.url_of("corpus:finished", queue=queue.pk)
    assert next_step() == ("Use the finished labels", finished)
    pages = queue.get_absolute_url(), reverse("annotations:gold", args=[queue.pk])
    assert link_to(get(pages[0]), "Train or test") == finished
    export = finish(traffic, "training").url_of("corpus:export")
    assert [link_to(get(address), "Train or test") for address in pages] == [None, None]
    assert "Its finished labels are in a training or test set" in visible_words(get(pages[0]))
    assert next_step() == ("Retrain the model", export)
    assert link_to(get(finished), "Export") == export
    assert link_to(get(export), "predictions on Test") == scored.version.url_of("corpus:add-predictions")
    scored.run("Retrained")
    assert next_step()[0] != "Retrain the model"


def test_the_home_page_counts_an_item_once_and_only_while_it_is_asked_about(project, owner, get):
    first = make_queue(project, 4)
    second = create_queue(owner, project, "Again", version=first.version)
    for queue in (first, second):
        work(owner, queue, ["positive"])
    assert "1 of 4 items reviewed" in visible_words(get(project.get_absolute_url()))
    for queue in (first, second):
        set_state(owner, queue, "closed")
    assert "1 of 1 item reviewed" in visible_words(get(project.get_absolute_url()))


def test_menus_of_runs_stay_short_when_the_test_set_grows(project, owner, scored, traffic, get):
    first, _ = scored.run("Old"), scored.run("New")
    pizza = from_rule(owner, scored.version.runs.first().analysis, {"kind": "phrase", "phrases": ["pizza"]})
    mark_target(owner, pizza, True)
    for name in ("Old", "New"):
        on_traffic = add_predictions(traffic, name, ["positive"] * 4)
    decide(project, {"order 0": "positive"})
    longer = finish(traffic, "test")
    new, old = (run.analysis for run in longer.runs.all())
    page = get(reverse("analysis:compare", args=[new.pk]))
    assert page.context["header"]["analyses"] == [new, old, on_traffic.analysis]
    assert page.context["others"] == [old]
    assert link_to(page, "All models side by side") == longer.url_of("analysis:scoreboard", rows="all")
    assert "Errors in Test (version 1)" in visible_words(get(first.get_absolute_url()))
    form = get(reverse("annotations:queue-new", args=[project.pk], query=longer.as_query())).context["form"]
    captions = [caption for _, caption in form.fields["source"].choices]
    assert len(set(captions)) == len(captions)

    again = from_rule(owner, new, pizza.rule)
    assert "A target" in get(again.get_absolute_url()).text
    assert api_for(owner).get(f"/api/v1/slices/{again.pk}/").json()["target"]
    mark_target(owner, again, False)
    assert not pizza.targets.exists()


def test_files_named_after_their_datasets_are_one_model(project, scored, traffic):
    on_test, other = scored.run("v2-test").run, scored.run("v1-test").run
    on_traffic = add_predictions(traffic, "v2_traffic", ["positive"] * 4)
    assert (is_same_model(on_test, on_traffic), is_same_model(other, on_traffic)) == (True, False)


def test_a_later_model_leads_to_the_review_that_is_under_way(project, owner, scored, get):
    selection = select_candidates(owner, scored.run(), audit=5)
    queue = create_queue(owner, project, selection.name, selection=selection, kind="verdict")
    later = scored.run("Later")
    address = reverse("analysis:mislabels", args=[later.pk])
    assert link_to(get(address), "Open the review") == reverse("annotations:verdict-results", args=[queue.pk])
    again = get(destination_url(select_candidates(owner, later, audit=5), "queue"))
    assert again.context["form"].initial["name"] == f"{queue.name} (2)"
    set_state(owner, queue, "closed")
    assert link_to(get(address), "Open the review") is None


def test_the_next_queue_starts_with_the_last_ones_guidelines(project, owner, traffic, get):
    create_queue(owner, project, "First", version=traffic, guidelines="Sarcasm is negative.", answers_per_item=3)
    assert queue_for_grid(owner, select_rows(owner, traffic, [0])).guidelines == "Sarcasm is negative."
    form = get(reverse("annotations:queue-new", args=[project.pk])).context["form"]
    assert (form.initial["guidelines"], form.initial["answers_per_item"]) == ("Sarcasm is negative.", 3)


def test_a_round_and_its_queue_say_when_every_row_is_answered(project, owner, get):
    batch = Traffic(project, 12)
    set_role(owner, batch.version.dataset, "traffic")
    picked = batch.pick(budget=3, random_share=1)
    queue = create_queue(owner, project, "Round", selection=picked.selection)
    work(owner, queue, ["positive"] * 2)
    page = get(picked.get_absolute_url())
    assert "2 of 3 rows labelled" in visible_words(page) and "Send to review" not in page.text
    assert link_to(page, "Continue labelling") == queue.landing
    work(owner, queue, ["positive"])
    assert "Round 1 Answered" in visible_words(get(picked.get_absolute_url()))
    for address in (queue.get_absolute_url(), reverse("annotations:review", args=[project.pk])):
        words = visible_words(get(address))
        assert "Round Finished" in words and "Start labelling" not in words


def test_a_round_of_appended_traffic_is_suggested_by_the_model_that_picked_it(project, owner, traffic, tmp_path):
    add_predictions(traffic, "Old", ["positive"] * 4)
    rows = "".join(f"parcel {number},0.{number + 1},0.{9 - number}\n" for number in range(6))
    path = write(tmp_path, "text,new_p_negative,new_p_positive\n" + rows)
    longer = import_path(owner, path, dataset=traffic.dataset, append=True)
    run_jobs()
    start_round(owner, longer, budget=3, random_share=0)
    run_jobs()
    queue = create_queue(owner, project, "Round", selection=longer.rounds.get().selection, show_model=True)
    assert board(queue).suggestions.run_name == "new"


def test_a_split_is_not_passed_off_as_the_next_models_gain(project, owner, get):
    version = make_version(project, [("fine", "positive"), ("great", "positive"), ("poor", "negative")])
    add_predictions(version, "Old", ["positive", "positive", "negative"])
    split_label(owner, project.labels.get(name="positive"), ["good", "superb"])
    decide(project, {"fine": "good", "great": "superb"})
    file = sent("text,prediction\nfine,good\ngreat,superb\npoor,negative\n", "predictions.csv")
    client_for(owner).post(version.url_of("corpus:add-predictions"), {"file": file, "name": " Second try "})
    run_jobs()
    new = version.runs.get(name="Second try")
    words = visible_words(get(reverse("analysis:compare", args=[new.analysis.pk])))
    assert "The other model is older than the split of “positive”" in words
    assert "Old on Data · out of date" in words and "Second try on Data 100" in words
    assert labels_behind_answers(new)["superb"] == (1, "superb", 1.0)
    assert run_warnings(new) == []


def test_a_board_offers_the_labels_that_were_finished_after_the_others_were_sent(project, owner, traffic, get):
    queue = create_queue(owner, project, "Round", version=traffic)
    work(owner, queue, ["positive"])
    finish(traffic, "training")
    assert link_to(get(queue.get_absolute_url()), "Train or test") is None
    work(owner, queue, ["positive"])
    assert link_to(get(queue.get_absolute_url()), "Train or test")


def test_the_home_page_offers_no_round_when_no_row_can_be_picked(project, owner, training, get):
    in_role(project, "traffic", [("cold soup", None)])
    assert next_round(project).action == ""


def test_a_splits_queue_stops_asking_about_rows_that_were_decided_elsewhere(project, owner, get):
    version = make_version(project, [*((f"fine {row}", "positive") for row in range(4)), ("poor", "negative")])
    decide(project, {"fine 0": "positive"})
    split_label(owner, project.labels.get(name="positive"), ["good", "superb"])
    queue = project.queues.get()
    work(owner, queue, ["good"])
    claim(owner, queue)
    decide_rows(owner, version, RowFilter(), "excluded", rows=[4])
    assert progress(queue).finished == 1

    bulk = decide_rows(owner, version, RowFilter(), "labelled", ["superb"], rows=[0, 2, 3])
    assert (progress(queue).is_finished, progress(queue).to_settle, claim(owner, queue)) == (True, 0, [])
    home = visible_words(get(project.get_absolute_url()))
    assert "4 of 4 items reviewed" in home and "Continue the review" not in home
    assert "fine 3" in get(reverse("annotations:adjudicate", args=[queue.pk], query={"show": "settled"})).text

    revert_bulk(owner, bulk)
    assert (progress(queue).finished, progress(queue).to_settle) == (1, 0)
    decision = gold.decide(owner, project.items.get(text="fine 3"), "ambiguous")
    assert progress(queue).finished == 2
    gold.revert(owner, decision)
    assert len(work(owner, queue, ["good"] * 3)) == 3


def test_the_single_label_of_a_split_row_is_its_part(project, owner):
    rows = [("fine", "positive"), ("great", "positive"), ("best", "positive"), ("nice", "positive")]
    version = make_version(project, [*rows, ("not bad", "negative")])
    split_label(owner, project.labels.get(name="positive"), ["good", "superb"])
    split_label(owner, project.labels.get(name="superb"), ["superb", "perfect"])
    decide(project, {"fine": "good", "great": "superb", "best": "perfect", "not bad": "good"})
    assert scoreboard(version, everything=True).singles == ["good", "superb", "perfect", "positive", "negative"]
