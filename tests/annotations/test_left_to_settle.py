"""Every finished item has a gold label, waits for a rule or is listed to settle, and an export says which it lacks."""

from io import StringIO

import pytest
from django.core.management import call_command

from annotations.actions.answers import submit_answer
from annotations.actions.queues import create_queue
from annotations.actions.verdicts import give_verdict
from seal_platform.corpus.writers.formats import FORMATS
from seal_platform.projects.actions.projects import create_project
from tests.support.gold import Lead, gold_of, tasks_of, two_reviews
from tests.support.markup import Tab, words_of
from tests.support.queues import make_queue, work

YES, NO, NONE = ["positive"], ["negative"], []


@pytest.fixture
def lead(owner):
    return Lead(owner)


@pytest.fixture
def answered(project, member):
    """answered(one person's answers, another's, ...) is a finished queue."""

    def make(*answers, project=project):
        queue = make_queue(project, len(answers[0]), answers_per_item=len(answers))
        for own in answers:
            work(member(project), queue, own)
        return queue

    return make


@pytest.mark.parametrize("mode", ["single", "any"])
def test_an_item_that_no_label_fits_is_listed_and_none_can_be_its_gold_label(lead, owner, answered, mode):
    queue = answered([NONE, YES], [NONE, YES], project=create_project(owner, "Moods", mode, [*NO, *YES]))
    assert lead.to_settle(queue) == ["text 0"]
    lead.apply(queue)
    assert (gold_of(queue), lead.to_settle(queue)) == (["", YES], ["text 0"])
    form = Tab(owner, f"/tasks/{tasks_of(queue)[0].pk}/", "None of these", reason="It is spam.")
    assert "Choose at least one label" in form.send(status="labelled").text
    form.send(status="none")
    assert (gold_of(queue), lead.to_settle(queue)) == ([NONE, YES], [])
    assert [row["label"] for row in lead.exported(queue, content="gold")] == [NONE, YES]


def test_where_all_that_apply_are_ticked_a_rule_gives_none(lead, owner, answered):
    queue = answered([NONE], [NONE], project=create_project(owner, "Moods", "multi", [*NO, *YES]))
    assert (lead.to_settle(queue), lead.listed(queue, "agreed")) == ([], ["text 0"])
    lead.apply(queue)
    assert gold_of(queue) == [NONE]


def test_the_api_takes_an_empty_list_for_none_but_not_a_missing_one(lead, answered):
    queue = answered([NONE, NONE])
    first, second = tasks_of(queue)
    lead.post(f"tasks/{first.pk}/decision", 400, reason="Spam.")
    lead.post(f"items/{second.item_id}/decisions", 400)
    lead.adjudicate(first)
    lead.set_by_hand(second)
    assert (gold_of(queue), lead.to_settle(queue)) == ([NONE, NONE], [])


@pytest.mark.parametrize("second_answer", [YES, NO])
def test_a_reverted_adjudication_is_listed_again(lead, answered, second_answer):
    queue = answered([YES], [second_answer])
    [task] = tasks_of(queue)
    for _ in range(2):
        lead.adjudicate(task, *NO)
        assert (lead.to_settle(queue), lead.listed(queue, "settled")) == ([], ["text 0"])
        lead.revert(task)
        assert (lead.to_settle(queue), lead.listed(queue, "settled")) == (["text 0"], [])
    assert (lead.progress(queue)["settled"], gold_of(queue)) == (0, [""])


def test_a_reverted_rule_or_verdict_is_listed(lead, owner, project, answered):
    review, _ = two_reviews(project)
    give_verdict(owner, review.tasks.get(), "keep")
    lead.revert(review.tasks.get())
    assert lead.to_settle(review) == ["text 0"]
    queue = answered([YES], [YES])
    lead.apply(queue)
    lead.revert(queue.tasks.get())
    assert lead.to_settle(queue) == ["text 0"]


def test_the_count_to_settle_links_to_as_many_items_after_a_rule(lead, answered):
    queue = answered([YES] * 3, [YES] * 3, [YES, NO, NO])
    assert lead.to_settle(queue) == ["text 1", "text 2"]
    lead.apply(queue, rule="majority")
    assert lead.to_settle(queue) == []
    assert lead.listed(queue, "ruled") == ["text 0", "text 1", "text 2"]
    lead.apply(queue, rule="unanimous")
    assert lead.to_settle(queue) == ["text 1", "text 2"]


def test_a_flag_stays_listed_until_a_person_has_decided_after_it(lead, answered):
    queue = answered([YES])
    answer = queue.answers.get()
    lead.set_by_hand(answer.task, *YES)
    submit_answer(answer.user, answer.task, YES, flagged=True, revision=1)
    assert lead.to_settle(queue) == ["text 0"]
    lead.set_by_hand(answer.task, *YES)
    assert lead.to_settle(queue) == []


def test_agreed_items_are_one_click_from_a_rule_while_others_are_unfinished(lead, owner, project):
    queue = make_queue(project, 3, answers_per_item=1)
    work(owner, queue, [YES, NO])
    board, queues = queue.get_absolute_url(), f"/projects/{project.pk}/review/"
    to_a_rule = f'href="/queues/{queue.pk}/gold/">'
    assert lead.to_settle(queue) == []
    assert "2 finished items have no gold label yet" in lead.page(board)
    assert f"{to_a_rule}turn the answers into gold labels" in lead.page(board)
    assert "Every item has its answers" not in lead.page(board)
    assert f"{to_a_rule}2 waiting for a rule" in lead.page(queues)
    lead.apply(queue)
    assert "no gold label yet" not in lead.page(board)
    assert "waiting for a rule" not in lead.page(queues)


def test_the_board_offers_a_rule_for_answers_on_items_that_another_queue_gave_gold(lead, owner, project, answered):
    first = answered([YES])
    lead.apply(first)
    second = create_queue(owner, project, "Again", version=first.version, answers_per_item=1)
    work(owner, second, [NO])
    assert "turn the answers into gold labels" in lead.page(second.get_absolute_url())
    lead.apply(second)
    assert gold_of(second) == [NO]
    assert "turn the answers into gold labels" not in lead.page(second.get_absolute_url())


def test_a_rule_succeeds_and_changes_nothing_where_people_have_decided_every_item(lead, owner, project):
    review, _ = two_reviews(project)
    lead.apply(review, 400)
    give_verdict(owner, review.tasks.get(), "keep")
    applied = lead.apply(review, rule="majority")
    assert (applied["settled"], sum(applied["counts"].values())) == (1, 0)
    assert review.tasks.get().item.decisions.count() == 1


def export_command(queue, *arguments):
    errors = StringIO()
    call_command("export", str(queue.version.dataset_id), *map(str, arguments), stderr=errors)
    return errors.getvalue()


ADVICE = "2 finished items in the queue “Queue” have no gold label yet. Apply a rule on its Gold labels tab"


def test_the_page_says_what_to_do_in_place_of_an_export_with_no_labels(lead, answered):
    queue = answered([YES, YES], [YES, NO])
    page = f"/datasets/{queue.version.dataset_id}/export/"
    for query in {"content": "gold"}, {"content": "rows", "queue": queue.pk}:
        shown = words_of(lead.browser.get(page, query | {"format": "csv"}))
        assert ("This export would hold no labels" in shown, shown.count(ADVICE)) == (True, 1)
    assert f'href="/queues/{queue.pk}/gold/">Apply a rule' in lead.page(f"{page}?queue={queue.pk}")
    assert lead.browser.get(page, {"content": "answers", "queue": queue.pk, "format": "csv"}).streaming


def test_a_script_gets_an_export_with_no_labels_and_is_told_what_to_do(lead, answered, tmp_path):
    queue = answered([YES, YES], [YES, NO])
    for form in FORMATS:
        response = lead.download(queue, content="gold", format=form)
        assert response.status_code == 200
        assert "Apply a rule" in response["SEAL-Notice"]
    assert [row["label"] for row in lead.exported(queue, queue=queue.pk)] == [None, None]
    assert ADVICE in export_command(queue, "--content", "gold", "-o", tmp_path / "gold.csv")
    assert (tmp_path / "gold.csv").read_text("utf-8-sig").split() == ["seal_item,text,label"]


def test_an_export_that_lacks_some_labels_says_so_until_all_are_settled(lead, answered, tmp_path):
    queue = answered([YES, YES], [YES, NO])
    assert "Apply a rule" in export_command(queue, "-o", tmp_path / "rows.csv")
    lead.apply(queue, rule="unanimous")
    assert "Settle what is left on its Adjudicate tab" in export_command(queue, "-o", tmp_path / "rows.csv")
    assert "not gold labels yet" in lead.download(queue, content="gold")["SEAL-Notice"]
    lead.adjudicate(tasks_of(queue)[1], *NO)
    assert "gold label" not in export_command(queue, "-o", tmp_path / "rows.csv")
    assert "SEAL-Notice" not in lead.download(queue, content="gold")
    assert [row["label"] for row in lead.exported(queue, content="gold")] == ["positive", "negative"]
