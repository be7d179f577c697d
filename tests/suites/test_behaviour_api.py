import csv
import io
import json
from collections import Counter

import pytest
from django.core.management import CommandError, call_command

from annotations.actions.answers import submit_answer
from annotations.actions.leases import claim
from annotations.actions.queues import create_queue
from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.actions.selections import create_selection, picks_at
from seal_platform.errors import BadInput
from seal_platform.jobs.models import Job
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.models import SiteSettings
from seal_runner.files import read_suite
from suites.actions.suites import create_suite
from suites.methods.built_in_words import built_in_lists
from suites.models.suites import Suite
from suites.queries.behaviour.drafts import _examples
from tests.support.behaviour import SENTIMENT, draft, result_of
from tests.support.site import api_for, client_for, make_version, run_jobs


@pytest.fixture
def suite(owner, project):
    return create_suite(owner, project, "Release")


@pytest.fixture
def call(owner):
    client = api_for(owner)

    def call(method, path, body=None, status=None):
        response = getattr(client, method)(f"/api/v1/{path}", body)
        assert response.status_code == status if status else response.status_code < 300, response.json()
        return response.getvalue().decode("utf-8-sig") if response.streaming else response.content and response.json()

    return call


@pytest.fixture
def add(call, suite):
    return lambda body, status=None: call("post", f"suites/{suite.pk}/behaviour-tests/", body, status)


def texts(suite):
    return [case.inputs[0] for case in suite.cases]


def test_a_saved_test_joins_the_suite_and_can_be_rewritten(call, add, suite):
    saved = add({**draft("The {thing} was not {positive}.", size=30), "max_failure_rate": 0.1})
    test = suite.tests.get()
    assert (saved["cases"], test.capability, test.max_failure_rate, test.edit_url) == (
        30,
        "Negation",
        0.1,
        saved["url"],
    )
    keys = set(suite.cases.values_list("key", flat=True))

    saved["recipe"]["size"] = 40
    assert call("put", f"behaviour-tests/{saved['id']}/", saved)["cases"] == 40
    assert keys < set(suite.cases.values_list("key", flat=True)), "earlier cases keep their ids, and so their baseline"
    assert [each["cases"] for each in call("get", f"suites/{suite.pk}/behaviour-tests/")] == [40]


def test_a_refused_change_leaves_the_test_as_it_was(call, add, suite):
    saved = add(draft("Not {positive}."))
    add(draft("Other.", name="Taken"))
    before = texts(suite)
    for body, message in [
        (draft("Not {positive."), "→{positive.←"),
        (draft("So {positive}.", name="Taken"), "already has"),
    ]:
        assert message in call("put", f"behaviour-tests/{saved['id']}/", body, 400)["detail"]
    assert texts(suite) == before


@pytest.mark.parametrize(
    "recipe", [{"size": 10**6}, {"tolerance": "nan"}, {"kind": "other"}, {"words": {"x": 1, "y": []}}]
)
def test_bad_fields_are_refused(add, recipe):
    assert "recipe" in add(draft("Fine.", **recipe), 400)


def test_a_preview_counts_the_fillings_or_points_at_the_mistake(call, suite):
    words = dict.fromkeys("abcdef", ", ".join(map(str, range(100))))
    shown = call("post", f"suites/{suite.pk}/behaviour-preview/", draft("{a} {b} {c} {d} {e} {f}", words=words))
    assert (shown["possible"], len(shown["cases"]), shown["problem"]) == (10**12, 12, "")
    shown = call("post", f"suites/{suite.pk}/behaviour-preview/", draft("Fine", "It was {postive}."))
    assert shown["mistake"] == {"template": "It was {postive}.", "start": 7, "end": 16, "missing": "postive"}
    shown = call("post", f"suites/{suite.pk}/behaviour-preview/", draft("It was {positive}.", expect=[]))
    assert "Tick the label" in shown["problem"] and len(shown["cases"]) == 12
    assert not suite.tests.exists()


def test_previews_keep_one_job_and_only_for_allowed_models(call, suite):
    for template in ("One {name}", "Two {name}"):
        job = call("post", f"suites/{suite.pk}/behaviour-preview/", {**draft(template), "model": "some/model"})["job"]
    assert [each.pk for each in Job.objects.all()] == [job]
    SiteSettings(pk=1, allowed_models="other/*").save()
    call("post", f"suites/{suite.pk}/behaviour-preview/", {**draft("Fine"), "model": "some/model"}, 403)
    call("post", f"suites/{suite.pk}/word-suggestions/", {**draft("So {mask}"), "list": "mask"}, 403)


@pytest.mark.models
def test_real_models_answer_a_preview_and_suggest_words(call, suite):
    body = {**draft("It was {word}.", words={"word": "awful, superb"}), "model": SENTIMENT}
    shown = call("post", f"suites/{suite.pk}/behaviour-preview/", body)
    body = {
        **draft("The food was {mask}, and I loved it."),
        "list": "mask",
        "model": "distilbert/distilbert-base-uncased",
    }
    suggestions = call("post", f"suites/{suite.pk}/word-suggestions/", body)
    run_jobs()
    outcomes = call("get", f"jobs/{shown['job']}/")["result"]["outcomes"]
    statuses = {
        case["words"]["word"]: outcome["status"] for case, outcome in zip(shown["cases"], outcomes, strict=True)
    }
    assert statuses == {"awful": "pass", "superb": "fail"}
    assert {"delicious", "good"} <= set(call("get", f"jobs/{suggestions['job']}/")["result"]["words"])


def test_a_project_list_hides_the_built_in_one_until_it_is_deleted(call, add, project, suite):
    path = f"projects/{project.pk}/word-lists/"
    assert call("post", path, {"name": "job", "text": "usher, heir"})["origin"] == "edited"
    add(draft("{A:profession}."))
    assert sorted(texts(suite)) == ["An heir.", "An usher."]
    assert "needs 2 forms" in call("post", path, {"name": "pairs", "text": "a | b\nc"}, 400)["detail"]
    call("delete", f"{path}?name=job")
    assert next(words for words in call("get", path) if words["name"] == "job")["origin"] == "built in"


def test_rows_are_perturbed_but_not_those_set_aside_or_of_another_project(add, owner, project, suite, outsider):
    version = make_version(project, [("I met Sarah.", "positive"), ("I met Eric.", "negative"), ("Nobody.", None)])
    decide(owner, project.items.get(text="I met Eric."), "excluded")
    add({**draft(kind="inv", perturbations=["names"]), "version": version.pk})
    assert texts(suite) == ["I met Sarah."] and len(suite.cases.get().inputs) == 3
    theirs = make_version(create_project(outsider, "Theirs", "single", []), [("Secret Sarah", "positive")])
    add({**draft(name="Other", kind="inv", perturbations=["names"]), "version": theirs.pk}, 404)


@pytest.mark.parametrize("source", ["version", "selection"])
def test_squad_rows_give_question_typos_and_training_answers(call, owner, project, source):
    rows = [NewRow(f"Who found {n}?", None, f"Anna and Ann found {n}.", {"answers": ["Ann"]}) for n in range(4)]
    suite = create_suite(owner, project, "Reading", task="question_answering")
    version = make_version(project, rows)
    selection = create_selection(owner, project, "All", "filter", picks_at(version, range(4)), version=version)
    chosen = {"version": version, "selection": selection}[source]
    body = {**draft(kind="inv", perturbations=["typos"], expect=[], size=2), source: chosen.pk}
    test = call("post", f"suites/{suite.pk}/behaviour-tests/", body)
    for (context, question), (same, mistyped) in (case.inputs for case in suite.cases):
        assert context == same and context.startswith("Anna") and question != mistyped
    lines = call("post", f"suites/{suite.pk}/training-data/", {"tests": [{"id": test["id"]}], "format": "jsonl"})
    records = [json.loads(line) for line in lines.splitlines()]
    assert {(record["answer"], record["answer_start"]) for record in records} == {("Ann", 9)}
    assert not {record["context"] for record in records} & {case.inputs[0][0] for case in suite.cases}


def test_a_training_answer_is_always_a_span_of_its_context(call, owner, project):
    suite = create_suite(owner, project, "Reading", task="question_answering")

    def export(answer, status=None):
        body = draft(["The {job} sang.", "Who sang?"], name=answer, expect=[answer], size=2)
        wanted = {"tests": [{"id": call("post", f"suites/{suite.pk}/behaviour-tests/", body)["id"]}], "format": "jsonl"}
        return call("post", f"suites/{suite.pk}/training-data/", wanted, status)

    records = [json.loads(line) for line in export("the {job}").splitlines()]
    assert records and all((f"{r['answer']} sang.", r["answer_start"]) == (r["context"], 0) for r in records)
    assert "not in their contexts" in export("some {job}", 400)["detail"]


def test_a_sample_of_rows_holds_both_of_two_labels_that_take_turns(project):
    version = make_version(project, [(f"text {n}", ["negative", "positive"][n % 2]) for n in range(200)])
    labels = Counter(example.labels for example in _examples("classification", version, limit=100))
    assert len(labels) == 2 and all(45 <= count <= 55 for count in labels.values())


def test_rows_can_be_expected_to_get_a_label_with_braces(call, owner, project):
    suite = create_suite(owner, project, "Odd", labels=["{a}", "b"])
    body = {**draft(expect=["{{a}}"]), "version": make_version(project, [("Fine", None)]).pk}
    call("post", f"suites/{suite.pk}/behaviour-tests/", body)
    assert suite.cases.get().expect == ["{a}"]


def test_two_lists_can_wait_for_suggestions_at_once(call, suite):
    body = draft("The {mask} was {mask_too}.")
    names = "mask", "mask", "mask_too"
    jobs = [call("post", f"suites/{suite.pk}/word-suggestions/", {**body, "list": name})["job"] for name in names]
    assert set(Job.objects.values_list("pk", flat=True)) == set(jobs[1:])


def test_the_matrix_sets_models_side_by_side(call, add, owner, suite):
    add(draft("Not {positive}."))
    add(draft("So {negative}.", name="Blame", capability="Tone"))
    naive, better = result_of(owner, suite, lambda text: "Not" in text), result_of(owner, suite, lambda text: False)
    cells = call("get", f"suites/{suite.pk}/matrix/?result={naive.pk}&result={better.pk}")["cells"]
    assert {cell["capability"]: [rate["rate"] for rate in cell["rates"]] for cell in cells} == {
        "Negation": [1, 0],
        "Tone": [0, 0],
    }


def test_a_planted_bias_is_found_for_its_profession_alone(call, add, owner, suite):
    words = {"job": "nurse, doctor, pilot"}
    add(draft("{name} is {a:job}.", name="Jobs", groups="name.gender", words=words, size=240))
    men = set(built_in_lists()["man"].words)
    result_of(owner, suite, lambda text: text.split()[0] in men and "nurse" in text)
    (overall,) = call("get", f"suites/{suite.pk}/breakdown/?test=Jobs")
    assert overall["comparisons"][0]["gap"]["worst"] == "men" and overall["comparisons"][0]["gap"]["is_clear"]
    assert [word["name"] for word in overall["hardest_words"]] == ["nurse"]
    assert {case["words"]["job"] for case in overall["failing"]} == {"nurse"}
    (split,) = call("get", f"suites/{suite.pk}/breakdown/?test=Jobs&by=job")
    assert {c["word"]: c["gap"]["is_clear"] for c in split["comparisons"]} == {
        "nurse": True,
        "doctor": False,
        "pilot": False,
    }


def test_training_data_is_for_failing_tests_and_avoids_every_tests_words(call, add, owner, suite):
    add(draft("Not {positive}."))
    add(draft("Hardly {word}.", name="Passing", words={"word": "superb"}))
    result_of(owner, suite, lambda text: "Not" in text)
    rows = list(csv.DictReader(io.StringIO(call("post", f"suites/{suite.pk}/training-data/", {}))))
    spare = {f"Not {word}." for (word,) in built_in_lists()["positive"].spare}
    assert {row["text"] for row in rows} == spare - {"Not superb."}
    assert {(row["label"], row["test"]) for row in rows} == {("negative", "Negation")}


def test_a_human_check_relabels_and_removes_cases_for_good(call, add, owner, project, suite):
    saved = add(draft("Not {word}.", words={"word": "good, bad, tall, fun"}))
    path = f"behaviour-tests/{saved['id']}/"
    selection = project.selections.get(pk=call("post", f"{path}check/")["selection"])
    assert create_queue(owner, project, "Check", selection=selection).tasks.count() == 4
    for text, *decision in [
        ("Not good.", "labelled", ["negative"]),
        ("Not bad.", "labelled", ["positive"]),
        ("Not tall.", "ambiguous"),
    ]:
        decide(owner, project.items.get(text=text), *decision)
    assert call("post", f"{path}check/apply/") == {"confirmed": 1, "relabelled": 1, "unsound": 1, "waiting": 1}
    checked = {"Not good.": ["negative"], "Not bad.": ["positive"], "Not fun.": ["negative"]}
    assert {case.inputs[0]: case.expect for case in suite.cases} == checked
    call("put", path, saved)
    assert {case.inputs[0]: case.expect for case in suite.cases} == checked


def test_a_change_that_alters_peoples_own_label_is_unsound(call, add, owner, project):
    saved = add(draft("It is good.", kind="inv", perturbations=["negation"]))
    call("post", f"behaviour-tests/{saved['id']}/check/")
    decide(owner, project.items.get(text="It is good."), "labelled", ["positive"])
    decide(owner, project.items.get(text="It is not good."), "labelled", ["negative"])
    assert call("get", f"behaviour-tests/{saved['id']}/check/")["unsound"] == 1


def test_people_keep_or_drop_answers_in_a_project_with_no_labels(call, owner):
    project, page = create_project(owner, "Reading"), client_for(owner)
    suite = create_suite(owner, project, "Reading", task="question_answering")
    body = draft(["{who} sang.", "Who sang?"], expect=["{who}"], words={"who": "Ann, Nobody, Bo"})
    saved = call("post", f"suites/{suite.pk}/behaviour-tests/", body)
    path = f"behaviour-tests/{saved['id']}/"
    form = page.post(f"{saved['url']}check/").url
    assert "Create queue" in page.get(form).text
    page.post(form, {"name": "Check", "answers_per_item": 1, "groups": 1, "lease_minutes": 5, "open_to_all": "on"})
    queue = project.queues.get()
    tasks = {task.item.text.split()[0]: task for task in claim(owner, queue, 3)}
    assert tasks["Ann"].item.text == "Ann sang.\n\nQuestion: Who sang?\nAnswer: Ann"
    for who, labels, status in [("Ann", ["maybe"], 400), ("Ann", ["yes"], None), ("Nobody", ["no"], None)]:
        call("post", f"tasks/{tasks[who].pk}/answers/", {"labels": labels}, status)

    screen = page.get(f"/queues/{queue.pk}/label/")
    assert "Is this answer right?" in screen.text
    assert [label["name"] for label in screen.context["config"]["labelList"]["labels"]] == ["yes", "no"]
    for address in queue.get_absolute_url(), f"/queues/{queue.pk}/agreement/", f"/tasks/{tasks['Ann'].pk}/":
        shown = page.get(address)
        assert shown.status_code == 200 and "/gold/" not in shown.text
    assert page.get(f"/queues/{queue.pk}/gold/").status_code == 400
    assert "Remove the unsound cases" in page.get(saved["url"]).text
    assert call("post", f"{path}check/apply/") == {"confirmed": 1, "relabelled": 0, "unsound": 1, "waiting": 1}
    call("put", path, saved)
    assert {case.expect[0] for case in suite.cases} == {"Ann", "Bo"}
    saved["recipe"]["expect"] = ["{who} sang"]
    call("put", path, saved)
    assert call("get", f"{path}check/")["waiting"] == 3


def test_a_changed_question_is_dropped_when_people_are_split(call, owner, project, member):
    suite = create_suite(owner, project, "Reading", task="question_answering")
    body = draft(["Ann sang.", "Who sang?"], kind="inv", expect=[], perturbations=["typos"])
    path = f"behaviour-tests/{call('post', f'suites/{suite.pk}/behaviour-tests/', body)['id']}/check/"
    selection = project.selections.get(pk=call("post", path)["selection"])
    with pytest.raises(BadInput, match="a yes or a no"):
        create_queue(owner, project, "Check", selection=selection, kind="verdict")
    queue = create_queue(owner, project, "Check", selection=selection, answers_per_item=2)
    for person, said, outcome in (owner, "yes", "waiting"), (member(project), "no", "unsound"):
        submit_answer(person, claim(person, queue)[0], [said])
        assert call("get", path)[outcome] == 1


def test_every_starter_can_be_added_whatever_the_projects_lists_hold(call, project):
    call("post", f"projects/{project.pk}/word-lists/", {"name": "name", "text": "Zed"})
    for starter in call("get", f"projects/{project.pk}/starter-suites/"):
        made = Suite.objects.get(
            pk=call("post", f"projects/{project.pk}/starter-suites/", {"key": starter["key"]})["id"]
        )
        assert (made.task, made.tests.count()) == (starter["task"], len(starter["tests"]))
    call("post", f"projects/{project.pk}/starter-suites/", {"key": "poetry"}, 404)


def test_every_proposal_can_be_saved(call, add, owner, project):
    version = make_version(
        project, [(f"Sarah wasn't good for {n} days.", "negative") for n in range(2, 8)] + [("Fine", "positive")]
    )
    selection = create_selection(owner, project, "Days", "slice", picks_at(version, range(6)), version=version)
    proposals = call("get", f"selections/{selection.pk}/test-proposals/")
    assert {proposal["recipe"]["kind"] for proposal in proposals} == {"mft", "inv", "dir"}
    assert all(add({**proposal, "selection": selection.pk})["cases"] for proposal in proposals)


def test_only_editors_write_tests(member, outsider, project, suite):
    path = f"/api/v1/suites/{suite.pk}/behaviour-tests/"
    people = [member(project, "viewer"), member(project, "annotator"), outsider]
    assert [api_for(person).post(path, draft("Fine.")).status_code for person in people] == [403, 403, 404]
    assert [api_for(person).get(path).status_code for person in people] == [200, 403, 404]


def test_the_command_writes_a_starter_and_overwrites_nothing(tmp_path):
    call_command("starter", "question_answering", str(tmp_path), stdout=io.StringIO())
    assert "Who is less" in [test.name for test in read_suite(tmp_path).tests]
    with pytest.raises(CommandError, match="exists already"):
        call_command("starter", "sentiment", str(tmp_path))
