"""Renaming, merging, splitting and deleting a label, twice, from another tab, and with what still says the old name."""

import io
import json
import re

import pytest
from django.core.management import CommandError, call_command

from analysis.actions.runs import start_run
from analysis.actions.slices import from_rule
from analysis.actions.thresholds import change_thresholds
from annotations.actions.answers import submit_answer, withdraw
from annotations.actions.gold import apply_rule
from annotations.actions.queues import create_queue
from annotations.actions.verdicts import give_verdict
from annotations.models.answers import Answer
from annotations.queries.standing import AGREED, STALE, TO_SETTLE
from seal_platform.corpus.actions.gold import decide, revert
from seal_platform.corpus.actions.imports import import_path
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.lifecycle import claim
from seal_platform.jobs.models import Job
from seal_platform.jobs.runner import run_job
from seal_platform.projects.actions.label_changes import (
    delete_label,
    merge_label,
    rename_label,
    split_label,
    undo_change,
)
from seal_platform.projects.actions.labels import add_labels
from seal_platform.projects.actions.projects import create_project, delete_project
from seal_platform.projects.models import Label, OriginalLabels
from tests.support.label_changes import LABELS, Data, Loop
from tests.support.queues import add_predictions, work
from tests.support.routes import all_routes
from tests.support.site import api_for, client_for, make_version, run_jobs

ROWS = [("lost it", "card"), ("no notes", "cash"), ("too dear", "fees"), ("stolen", "card"), ("coins", "cash")]


@pytest.fixture
def bank(owner):
    return create_project(owner, "Bank", "single", ["card", "cash", "fees"])


@pytest.fixture
def version(bank):
    return make_version(bank, ROWS)


def label(project, name):
    return project.labels.get(name=name)


def merge(project, name, into):
    return merge_label(project.memberships.first().user, label(project, name), label(project, into)).change


def labels_of(version):
    return ["+".join(row.effective_labels) for row in version.rows.order_by("position")]


def exported(owner, version, **query):
    response = api_for(owner).get(f"/api/v1/datasets/{version.dataset_id}/export/", {"format": "csv", **query})
    return b"".join(response.streaming_content).decode("utf-8-sig").splitlines()


def test_the_api_renames_and_programs_go_on_using_the_old_name(owner, bank, version, member):
    api, card = api_for(owner), label(bank, "card")
    reviewer = api_for(member(bank, "reviewer"))
    assert reviewer.patch(f"/api/v1/labels/{card.pk}/", {"name": "cards"}, format="json").status_code == 403
    assert (
        reviewer.patch(f"/api/v1/labels/{card.pk}/", {"name": "card", "group": "x"}, format="json").status_code == 200
    )
    for _ in range(2):
        renamed = api.patch(f"/api/v1/labels/{card.pk}/", {"name": " cards ", "description": "Plastic"}, format="json")
        assert (renamed.data["id"], renamed.data["name"], renamed.data["description"]) == (card.pk, "cards", "Plastic")
    assert [event.summary for event in bank.events.filter(verb="label.renamed")] == ["renamed “card” to “cards”"]

    rows = api.get(f"/api/v1/datasets/{version.dataset_id}/rows/", {"label": "card"}).data["results"]
    assert [row["labels"] for row in rows] == [["cards"], ["cards"]]
    item = bank.items.get(text="coins")
    assert api.post(f"/api/v1/items/{item.pk}/decisions/", {"labels": ["card"]}, format="json").data["labels"] == [
        "cards"
    ]
    assert api.post(f"/api/v1/projects/{bank.pk}/labels/", {"labels": ["card"]}, format="json").status_code == 201
    assert bank.label_names() == ["cards", "cash", "fees"]


@pytest.mark.parametrize(
    ("name", "status", "says"),
    [("CASH", 409, "merge them"), ("", 400, "blank"), ("a\tb", 400, "control character"), ("x" * 201, 400, "200")],
)
def test_a_bad_name_is_refused_and_nothing_else_in_the_request_is_kept(owner, bank, name, status, says):
    body = {"name": name, "group": "x"}
    refused = api_for(owner).patch(f"/api/v1/labels/{label(bank, 'card').pk}/", body, format="json")
    assert (refused.status_code, says in str(refused.data)) == (status, True)
    assert (bank.label_names()[0], label(bank, "card").group) == ("card", "")


def test_a_merge_by_the_api_is_previewed_repeatable_and_complete_when_its_job_is_done(owner, bank, version, project):
    run = add_predictions(version, "model", ["cash", "cash", "fees", "card", "fees"])
    api, card, cash = api_for(owner), label(bank, "card"), label(bank, "cash")
    preview = api.get(f"/api/v1/labels/{card.pk}/preview/", {"kind": "merge", "into": cash.pk}).data
    assert {use["what"]: use["count"] for use in preview["uses"]} == {"row": 2, "run": 1}
    for into, status in [(card.pk, 400), (label(project, "positive").pk, 404)]:
        assert api.post(f"/api/v1/labels/{card.pk}/merge/", {"into": into}).status_code == status

    first, again = (api.post(f"/api/v1/labels/{card.pk}/merge/", {"into": cash.pk}).data for _ in range(2))
    assert (first["summary"], again["id"]) == ("merged “card” into “cash”", first["id"])
    analysis = f"/api/v1/analyses/{run.analysis.pk}/"
    assert (api.get(analysis).data["accuracy"], api.get(analysis).data["missed_label_changes"]) == (0.6, True)
    run_jobs()
    assert api.get(f"/api/v1/jobs/{first['job']}/").data["state"] == "done"
    assert (api.get(analysis).data["accuracy"], api.get(analysis).data["missed_label_changes"]) == (0.8, False)

    stale = api.post(f"/api/v1/labels/{card.pk}/merge/", {"into": label(bank, "fees").pk})
    assert (stale.status_code, "has been merged into “cash”" in stale.data["detail"]) == (409, True)
    last_two = api.post(f"/api/v1/labels/{cash.pk}/merge/", {"into": label(bank, "fees").pk})
    assert "only two labels" in last_two.data["detail"]
    for _ in range(2):
        assert api.post(f"/api/v1/label-changes/{first['id']}/undo/").data["undone_at"]
    run_jobs()
    assert (api.get(analysis).data["accuracy"], bank.events.filter(verb="label.change_undone").count()) == (0.6, 1)


def test_history_keeps_what_was_said(owner, bank, version):
    item = bank.items.get(text="too dear")
    decide(owner, item, "labelled", ["card"])
    queue = create_queue(owner, bank, "Queue", version=version)
    work(owner, queue, ["card", "cash"])
    log = list(bank.events.values_list("pk", "summary"))
    rename_label(owner, label(bank, "card"), "cards")
    merge(bank, "cards", "cash")

    api = api_for(owner)
    [decision] = api.get(f"/api/v1/items/{item.pk}/decisions/").data["results"]
    assert (decision["labels"], decision["original_labels"]) == (["cash"], ["card"])
    answers = api.get(f"/api/v1/queues/{queue.pk}/answers/").data["results"]
    assert sorted((each["labels"], each["original_labels"] or []) for each in answers) == [
        (["cash"], []),
        (["cash"], ["card"]),
    ]
    assert list(bank.events.values_list("pk", "summary"))[2:] == log
    assert '>card</span></span> <span class="muted">now' in client_for(owner).get(item.get_absolute_url()).text


def test_a_revert_made_while_merged_goes_back_with_the_merge(owner, bank, version):
    item = bank.items.get(text="too dear")
    decide(owner, item, "labelled", ["card"])
    later = decide(owner, item, "excluded")
    change = merge(bank, "card", "cash")
    revert(owner, later)
    undo_change(owner, change)
    assert labels_of(version)[2] == "card"


def test_files_and_models_with_the_old_name_work_and_go_back_with_an_undo(owner, bank, tmp_path):
    change = merge(bank, "card", "cash")
    rename_label(owner, label(bank, "fees"), "charges")
    path = tmp_path / "old.csv"
    path.write_text("text,label,p_card,p_cash,p_fees\nlost it,Card,.3,.3,.4\nnotes,cash,.1,.8,.1\ndear,fees,.1,.1,.8\n")
    version = import_path(owner, path, project=bank)
    run_jobs()
    run = version.runs.get()
    assert (bank.label_names(), version.label_counts) == (["cash", "charges"], {"cash": 2, "charges": 1})
    assert any("“card” as “cash”" in warning for warning in version.warnings)
    assert run.analysis.accuracy == 1
    assert exported(owner, version)[:2][1].endswith(",lost it,cash,0.6,0.4")
    change_thresholds(owner, run, thresholds={"fees": 0.9})
    assert run.thresholds == {"charges": 0.9}
    change_thresholds(owner, run, thresholds={"fees": None})

    undo_change(owner, change)
    run_jobs()
    assert labels_of(version) == ["card", "cash", "charges"]
    assert version.runs.get().analysis.accuracy == pytest.approx(2 / 3)


def test_a_file_of_numbers_is_understood_once_they_have_names(owner, tmp_path):
    path = tmp_path / "ids.csv"
    path.write_text("text,label\nbad,0\ngood,1\n")
    project = create_project(owner, "Ids", "single", ["1", "0"])
    first = import_path(owner, path, project=project, run_hooks=False)
    rename_label(owner, label(project, "0"), "sour")
    rename_label(owner, label(project, "1"), "sweet")
    assert (
        labels_of(first) == labels_of(import_path(owner, path, project=project, run_hooks=False)) == ["sour", "sweet"]
    )


def test_a_corrected_file_with_a_column_for_each_label_has_todays_columns(owner, tmp_path):
    path = tmp_path / "flags.csv"
    path.write_text("text,joy,glee,fear\nyay,1,0,0\nwhee,0,1,1\neek,0,0,1\n")
    version = import_path(owner, path, run_hooks=False)
    merge(version.project, "glee", "joy")
    rename_label(owner, label(version.project, "fear"), "dread")
    lines = [line.rsplit(",", 1)[0] for line in exported(owner, version, content="corrected")]
    assert lines == ["text,joy,dread", "yay,1,0", "whee,1,1", "eek,0,1"]


def test_a_linear_model_that_was_waiting_learns_the_renamed_label(owner, bank):
    version = make_version(bank, [(f"{name} {name} row {n}", name) for n in range(12) for name in ("card", "fees")])
    run = start_run(owner, version, linear_model=True)
    rename_label(owner, label(bank, "card"), "cards")
    run_jobs()
    assert bank.analyses.get(run=run).accuracy == 1


def test_slices_and_thresholds_follow_and_come_back(owner, bank, version):
    run = add_predictions(version, "model", ["cash", "cash", "fees", "card", "fees"])
    change_thresholds(owner, run, thresholds={"card": 0.2, "fees": 0.7})
    run_jobs()
    made = from_rule(owner, bank.analyses.get(), {"kind": "label", "labels": ["card"]})

    def state():
        run_jobs()
        made.refresh_from_db()
        return made.name, made.size, bank.runs.get().thresholds

    change = merge(bank, "card", "cash")
    assert state() == ("Labelled cash", 4, {"fees": 0.7})
    undo_change(owner, change)
    assert state() == ("Labelled card", 2, {"card": 0.2, "fees": 0.7})


def test_a_queue_in_progress_stops_asking_about_answers_that_now_agree(owner, bank, version, member):
    one, two = member(bank), member(bank)
    queue = create_queue(owner, bank, "Queue", version=version, answers_per_item=2, max_answers=3)
    [task] = work(one, queue, ["card"])
    work(two, queue, ["cash"])

    def state():
        task.refresh_from_db()
        return task.state, task.wanted, task.disagreement, queue.tasks.filter(AGREED).count()

    assert state() == ("open", 3, 1, 0)
    change = merge(bank, "card", "cash")
    assert state() == ("done", 2, 0, 1)
    # A browser that has not heard of the merge sends its answer again, and then the next.
    assert submit_answer(one, task, ["card"]).revision == 1
    assert work(one, queue, ["card"])[0].answers.get().labels == ["cash"]
    undo_change(owner, change)
    assert state() == ("open", 3, 1, 0)


def test_a_rules_gold_label_is_stale_while_its_votes_are_merged(owner, bank, version, member):
    queue = create_queue(owner, bank, "Queue", version=version, answers_per_item=3)
    for name in ("card", "cash", "fees"):
        work(member(bank), queue, [name])
    apply_rule(owner, queue, "any")
    change = merge(bank, "card", "cash")
    assert queue.tasks.filter(STALE).count() == 1
    undo_change(owner, change)
    assert queue.tasks.filter(STALE).count() == 0


def test_verdicts_that_come_to_agree_make_a_gold_label_until_the_merge_is_undone(owner, bank, version, member):
    queue = create_queue(owner, bank, "Review", version=version, kind="verdict", answers_per_item=2)
    task = queue.tasks.get(item__text="too dear")
    for name in ("card", "cash"):
        give_verdict(member(bank), task, "other", [name])
    change = merge(bank, "card", "cash")
    assert (labels_of(version)[2], queue.tasks.filter(TO_SETTLE).count()) == ("cash", 0)
    undo_change(owner, change)
    assert (labels_of(version)[2], queue.tasks.filter(TO_SETTLE).count()) == ("fees", 1)


def test_undoing_a_merge_asks_again_about_rows_that_were_confirmed_meanwhile(owner, bank, version):
    change = merge(bank, "card", "cash")
    for text in ("lost it", "no notes"):
        decide(owner, bank.items.get(text=text), "labelled", ["cash"])
    queue = bank.queues.get(pk=undo_change(owner, change).change.queue)
    assert [each.name for each in queue.offered_labels()] == ["card", "cash"]
    assert [task.item.text for task in work(owner, queue, ["card"])] == ["lost it"]
    assert (queue.tasks.count(), labels_of(version)) == (1, [name for _, name in ROWS])


def test_a_split_sends_every_datasets_rows_to_one_queue_whose_answers_are_gold(owner, bank, version, tmp_path):
    other = make_version(bank, [("swallowed", "card"), ("lost it", "card"), ("odd", "card"), ("rate", "fees")], "More")
    decide(owner, bank.items.get(text="rate"), "labelled", ["card"])
    decide(owner, bank.items.get(text="odd"), "excluded")
    api = api_for(owner)
    body = {"names": ["lost card", "stolen card", "Lost Card"]}
    change = api.post(f"/api/v1/labels/{label(bank, 'card').pk}/split/", body, format="json").data
    queue = bank.queues.get(pk=change["queue"])
    assert [each.name for each in queue.offered_labels()] == ["lost card", "stolen card"]
    assert bank.active_label_names() == ["lost card", "stolen card", "cash", "fees"]
    with pytest.raises(BadInput, match=r"does not offer “cash”\. Choose from: lost card, stolen card"):
        submit_answer(owner, queue.tasks.first(), ["cash"])

    lost, stolen, *_ = work(owner, queue, ["stolen card", "stolen card", "lost card", "lost card"])
    submit_answer(owner, lost, ["lost card"], revision=1)
    withdraw(owner, stolen)
    assert labels_of(version) == ["lost card", "cash", "fees", "card", "cash"]
    assert labels_of(other) == ["lost card", "lost card", "card", "lost card"]

    path = tmp_path / "late.csv"
    path.write_text("text,label\nbent,card\nlost it,card\nloose change,cash\n")
    import_path(owner, path, project=bank)
    assert api.post(f"/api/v1/labels/{label(bank, 'card').pk}/split/", body, format="json").data == change
    assert queue.tasks.count() == 5

    api.post(f"/api/v1/label-changes/{change['id']}/undo/")
    queue.refresh_from_db()
    assert (queue.state, bank.active_label_names()) == ("closed", ["card", "cash", "fees"])
    reviewed = bank.items.exclude(gold_status="").order_by("text").values_list("text", "gold", "gold_queue")
    assert list(reviewed) == [("odd", None, 0), ("rate", ["card"], 0)]
    again = split_label(owner, label(bank, "card"), ["lost card", "card"]).change
    assert (bank.queues.get(pk=again.queue).tasks.count(), label(bank, "card").retired) == (5, False)
    undo_change(owner, again)
    assert list(bank.queues.all()) == [queue]


def test_undoing_a_split_takes_in_no_label_that_was_merged_into_a_part(owner, bank, version):
    split = split_label(owner, label(bank, "card"), ["lost", "stolen"]).change
    merged = merge(bank, "fees", "lost")
    with pytest.raises(Conflict, match="has since merged “fees” into “lost”"):
        undo_change(owner, split)
    undo_change(owner, merged)
    undo_change(owner, split)
    assert labels_of(version) == [name for _, name in ROWS]


def test_a_leads_decision_since_the_split_stands(owner, bank, version):
    queue = bank.queues.get(pk=split_label(owner, label(bank, "card"), ["lost", "stolen"]).change.queue)
    decide(owner, bank.items.get(text="lost it"), "labelled", ["fees"])
    work(owner, queue, ["lost"])
    assert labels_of(version)[0] == "fees"


def test_a_run_from_before_a_split_says_why_it_fails_the_new_labels(owner, bank, version):
    run = add_predictions(version, "model", [name for _, name in ROWS])
    split_label(owner, label(bank, "card"), ["lost", "stolen"])
    warnings = api_for(owner).get(f"/api/v1/analyses/{run.analysis.pk}/").data["warnings"]
    assert any("older than the split of “card”" in warning for warning in warnings)


def test_only_a_label_that_nothing_uses_is_deleted_and_it_can_come_back(owner, bank, version):
    api = api_for(owner)
    refused = api.delete(f"/api/v1/labels/{label(bank, 'card').pk}/")
    assert (refused.status_code, "is used by 2 rows" in refused.data["detail"]) == (409, True)
    add_labels(owner, bank, ["tpyo"])
    change = delete_label(owner, label(bank, "tpyo")).change
    add_labels(owner, bank, ["tpyo"])
    with pytest.raises(Conflict, match="Another label is now called “tpyo”"):
        undo_change(owner, change)
    assert api.delete(f"/api/v1/labels/{label(bank, 'tpyo').pk}/").status_code == 204
    undo_change(owner, change)
    assert label(bank, "tpyo").pk == change.label_id


def test_a_save_that_slipped_past_a_change_is_caught_up(owner, bank, version):
    queue = create_queue(owner, bank, "Queue", version=version)
    work(owner, queue, ["cash"])
    change = merge(bank, "card", "cash")
    Answer.objects.update(labels=["card"])
    run_jobs()
    assert Answer.objects.get().labels == ["cash"]
    undo_change(owner, change)
    assert Answer.objects.get().labels == ["card"]


def test_a_project_goes_with_its_changes(owner, bank, version):
    merge(bank, "card", "cash")
    delete_project(owner, bank)
    assert not Label.stored.exists() and not OriginalLabels.objects.exists()


def test_the_command_previews_changes_lists_and_undoes(bank, version):
    def seal(*arguments):
        call_command("label", "Bank", *arguments, stdout=(out := io.StringIO()))
        return out.getvalue()

    assert "It touches 2 rows." in seal("merge", "card", "cash", "--preview")
    change = json.loads(seal("merge", "card", "cash", "--json"))
    assert (
        seal("merge", "card", "cash") == seal("changes") == f"Change {change['id']}: Owner merged “card” into “cash”.\n"
    )
    assert "undone" in seal("undo", str(change["id"]))
    for arguments, says in [(["rename", "card"], "LABEL NEW_NAME"), (["delete", "loan"], "not a label")]:
        with pytest.raises(CommandError, match=says):
            seal(*arguments)


def test_no_page_breaks_while_the_analyses_are_still_in_the_old_labels(owner, tmp_path):
    loop = Loop(owner, Data.drawn(0), tmp_path)
    add_predictions(loop.version, "second", [LABELS[row % 4] for row in range(40)])
    merge(loop.project, "card", "cash")
    rename_label(owner, loop.label("pin"), "code")
    client, api = client_for(owner), api_for(owner)
    client.raise_request_exception = api.raise_request_exception = False
    routes = [route for route in all_routes() if "GET" in route.rules and route.subjects is not None]
    addresses = [(route, route.path(each.pk)) for route in routes for each in route.subjects.order_by("pk")[:2]]
    addresses = [
        (route, path)
        for route, path in addresses
        if re.search("analys|runs|slices|clusters|report|compar|models", path)
    ]
    assert len(addresses) > 40
    # The second time, one analysis has today's labels and the other has not.
    for _ in range(2):
        assert [
            path for route, path in addresses if (api if route.is_api else client).get(path).status_code == 500
        ] == []
        run_job(claim(Job.objects.filter(kind="analysis.analyse")))
