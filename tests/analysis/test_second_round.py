"""The second time round: the datasets have grown, and the model may or may not have been retrained."""

import pytest

from analysis.actions.rounds import delete_round, start_round
from analysis.actions.runs import start_run
from analysis.actions.slices import from_rule
from analysis.actions.targets import note_work
from analysis.models.targets import Work
from analysis.queries.rounds import available_rows
from analysis.queries.targets import targets_between
from analysis.queries.training import training_versions
from annotations.actions.queues import create_queue
from seal_platform.corpus.actions.finished import start_sending
from seal_platform.corpus.actions.roles import set_role
from seal_platform.corpus.queries.finished import FinishedLabels
from tests.support.batches import Traffic
from tests.support.queues import work
from tests.support.roles import in_role
from tests.support.site import client_for, run_jobs
from tests.support.suites import decide


@pytest.fixture
def traffic(project):
    traffic = Traffic(project, 30)
    set_role(traffic.user, traffic.version.dataset, "traffic")
    return traffic


def finish(version, role):
    dataset, _ = start_sending(version.created_by, FinishedLabels(version), role)
    run_jobs(lanes=["files"])
    dataset.refresh_from_db()
    return dataset.current


def test_a_training_set_that_was_made_of_later_labels_is_not_what_the_model_learnt_from(traffic, owner):
    run = traffic.run().run
    traffic.label(range(4))
    finish(traffic.version, "training")
    assert training_versions(run) == []


def test_a_model_that_is_scored_again_on_a_longer_test_set_is_still_the_old_model(project, owner):
    training = in_role(project, "training", [("cold soup", "negative"), ("warm bread", "positive")])
    test, traffic = Traffic(project, 24, in_file=24), in_role(project, "traffic", [("tea", None), ("rice", None)])
    first = test.run()
    linear = start_run(owner, test.version, trained=True)
    run_jobs(lanes=["long"])
    pizza = from_rule(owner, first, {"kind": "phrase", "phrases": ["pizza"]})
    note_work(owner, pizza, Work.PICK)
    assert start_run(owner, test.version, trained=True).model_date == linear.model_date
    decide(project, {"tea": "positive"})
    longer = finish(traffic, "training")
    assert start_run(owner, test.version, trained=True).model_date > linear.model_date
    decide(project, {"rice": "negative"})
    test.version = finish(traffic, "test")
    run_jobs(lanes=["long"])
    again = test.version.runs.get().analysis
    assert (training_versions(again.run), targets_between(first, again)) == ([training], {})

    # The retrained model's predictions cover the row that was added, too.
    grown = Traffic(project, 25, name="Spare")
    grown.version = test.version
    retrained = grown.run("Retrained")
    assert (training_versions(retrained.run), list(targets_between(again, retrained))) == ([longer], [pizza])


def test_the_same_work_on_a_slice_counts_again_after_retraining(project, owner):
    test = Traffic(project, 24, in_file=24)
    pizza = from_rule(owner, test.run(), {"kind": "phrase", "phrases": ["pizza"]})
    note_work(owner, pizza, Work.PICK)
    second = test.run("Second")
    for _ in range(2):
        note_work(owner, pizza, Work.PICK)
    assert targets_between(second, test.run("Third")) == {pizza: [Work.PICK.label]}


def test_a_round_does_not_quietly_go_by_a_model_from_before_the_last_one(traffic, owner):
    traffic.train_on(range(10))
    own, linear = traffic.run().run, start_run(owner, traffic.version, trained=True)
    run_jobs(lanes=["long"])

    def page(run):
        return client_for(owner).get(traffic.version.url_of("analysis:pick", run=run.pk))

    assert page(linear).context["form"].initial["model"] == linear.pk and "has changed since" not in page(own).text
    traffic.label(range(10, 14))
    finish(traffic.version, "training")
    assert page(linear).context["form"].initial["model"] == "linear" and "has changed since" in page(own).text
    assert start_round(owner, traffic.version).params["run"] is None


def test_no_pick_is_spent_on_a_text_that_could_not_be_trained_on(traffic, project):
    in_role(project, "test", [(text, "positive") for text in traffic.texts[:5]])
    in_role(project, "training", [(text.upper(), "positive") for text in traffic.texts[5:10]])
    traffic.run()
    assert sorted(traffic.rows_of(traffic.pick(budget=30, random_share=0))) == list(range(10, 30))


def test_deleting_a_round_gives_back_only_its_unanswered_rows(traffic, owner):
    picked = traffic.pick(budget=10, random_share=1)
    work(owner, create_queue(owner, traffic.project, "Round", selection=picked.selection), ["positive"] * 3)
    delete_round(owner, picked)
    assert available_rows(traffic.version).count() == 27
