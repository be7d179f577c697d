import numpy as np
import pytest
from django.urls import reverse
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.actions.analyses import refresh
from analysis.actions.thresholds import change_thresholds
from analysis.queries.merge_candidates import merge_candidates
from annotations.actions.queues import create_queue
from seal_analysis.answers import read_answers
from seal_analysis.merging import MergeTrial
from seal_analysis.outcomes import judge_answers
from seal_platform.corpus.actions.gold import decide
from seal_platform.projects.actions.label_changes import merge_label, split_label
from seal_platform.projects.actions.projects import create_project
from seal_runner.decision import DecisionRule
from tests.support.clusters import analysed, topic_analysis
from tests.support.links import PageParser
from tests.support.markup import words_of
from tests.support.queues import work
from tests.support.site import api_for, client_for, make_version, run_jobs

LABELS = ["card", "<b>fee</b>", "charge", "other"]
CARD, FEE, CHARGE, OTHER = LABELS
# Each row's label, and the model's scores.
ROWS = [
    *[(CARD, [0.1, 0.1, 0.1, 0.7])] * 3,
    (OTHER, [0.1, 0.1, 0.1, 0.7]),
    *[(CHARGE, [0.1, 0.7, 0.1, 0.1])] * 2,
    (FEE, [0.1, 0.7, 0.1, 0.1]),
    # Together, fee and charge win these three, which neither won alone.
    *[(CHARGE, [0.0, 0.3, 0.3, 0.4])] * 2,
    (CARD, [0.4, 0.3, 0.3, 0.0]),
]


@pytest.fixture
def analysis(owner):
    project = create_project(owner, "Bank", "single", LABELS)
    return analysed(project, [(f"row {n}", label) for n, (label, _) in enumerate(ROWS)], [row[1] for row in ROWS])


def answered(project, name, people, answers):
    """A queue in which each person gave one list of `answers`."""
    version = make_version(project, [(f"{name} {n}", None) for n in range(len(answers[0]))], name)
    queue = create_queue(version.created_by, project, name, version=version, answers_per_item=len(people))
    for person, own in zip(people, answers, strict=True):
        work(person, queue, own)
    return queue


def listed(user, analysis):
    return api_for(user).get(f"/api/v1/analyses/{analysis.pk}/merge-candidates/").json()


def section(user, analysis):
    return words_of(client_for(user).get(f"/analyses/{analysis.pk}/confusions/merges/"))


def test_with_no_answers_the_models_pairs_are_shown_as_its_own(analysis, owner):
    found = listed(owner, analysis)
    assert (found["accuracy"], found["has_team_evidence"]) == (0.3, False)
    figures = {
        (each["label"], each["into"]): (each["model_errors"], each["accuracy_if_merged"]) for each in found["pairs"]
    }
    assert figures == {(OTHER, CARD): (3, 0.6), (FEE, CHARGE): (2, 0.6), (OTHER, CHARGE): (2, 0.5)}
    assert not any(each["by_team"] or each["agreement"] for each in found["pairs"])
    assert "confusions/merges/" in client_for(owner).get(f"/analyses/{analysis.pk}/confusions/").text
    page = section(owner, analysis)
    assert "the model’s pairs alone" in page and "60.0%" in page and FEE not in page


def test_the_pair_that_people_mix_up_comes_first_with_the_queue_where_they_do(analysis, owner, member):
    project = analysis.project
    people = [member(project), member(project)]
    answered(project, "Easy", people, [[CARD, OTHER] * 3] * 2)
    assert "Only the model mixes these up" in section(owner, analysis)
    hard = answered(project, "Hard", people, [[FEE, CHARGE, CARD, CARD], [CHARGE, FEE, CARD, OTHER]])
    answered(project, "Alone", people[:1], [[FEE]])
    decide(owner, analysis.version.rows.get(position=6).item, "labelled", [CHARGE])
    decide(owner, analysis.version.rows.get(position=0).item, "excluded", None)

    found = listed(owner, analysis)
    first, _, last = found["pairs"]
    assert (first["label"], first["differing_answers"], first["relabelled"]) == (FEE, 2, 1)
    assert (found["accuracy"], first["accuracy_if_merged"]) == pytest.approx((2 / 9, 6 / 9))
    # Of eight answers, six differ from their partner, and then two. By chance 46 of 56 pairs would, and then 38.
    alphas = {"alpha": pytest.approx(1 - 6 / 8 * 56 / 46), "alpha_if_merged": pytest.approx(1 - 2 / 8 * 56 / 38)}
    assert first["agreement"] == {"queue": hard.pk, "queue_name": "Hard", **alphas}
    assert (last["by_team"], last["agreement"]["queue_name"]) == (False, "Easy")
    page = section(owner, analysis)
    assert "people differed 2 times · 1 item relabelled" in page and "not mixed up by the team" in page


def test_a_retired_label_goes_into_the_one_in_use(analysis):
    analysis.project.labels.filter(name=CHARGE).update(retired=True)
    assert {(pair.label.name, pair.into.name) for pair in merge_candidates(analysis).pairs} >= {(CHARGE, FEE)}


def test_a_label_that_was_split_is_not_offered(analysis, owner):
    split_label(owner, analysis.project.labels.get(name=OTHER), ["loan", "transfer"])
    assert [(each["label"], each["into"]) for each in listed(owner, analysis)["pairs"]] == [(FEE, CHARGE)]


def test_a_split_that_keeps_its_label_is_not_taken_for_a_mix_up(owner):
    project = create_project(owner, "Bank", "single", LABELS)
    rows = [(f"row {n}", label) for n, (label, _) in enumerate(ROWS)]
    analysis = analysed(project, rows, [scores for _, scores in ROWS])
    split_label(owner, project.labels.get(name=OTHER), [OTHER, "loan"])
    decide(owner, project.items.get(text="row 3"), "labelled", ["loan"])
    refresh(owner, analysis)
    run_jobs()
    analysis.refresh_from_db()
    assert {"expected": "loan", "got": OTHER} in [
        {key: cell[key] for key in ("expected", "got")} for cell in analysis.scores["confusions"]
    ]
    found = listed(owner, analysis)
    assert "loan" not in [each["label"] for each in found["pairs"]]
    assert not found["has_team_evidence"]


def test_the_only_two_labels_are_not_offered(project, owner):
    analysis = topic_analysis(project, rows=40)
    assert analysis.scores["errors"] and listed(owner, analysis)["pairs"] == []
    assert "may be one" not in client_for(owner).get(f"/analyses/{analysis.pk}/confusions/").text


def test_only_those_who_manage_get_the_button_and_it_opens_the_preview(analysis, owner, member):
    def buttons(user):
        links = PageParser(client_for(user).get(f"/analyses/{analysis.pk}/confusions/merges/").text).links
        return [link.address for link in links if link.text == "Merge…"]

    assert buttons(member(analysis.project, "viewer")) == []
    ids = dict(analysis.project.labels.values_list("name", "pk"))
    address, back = buttons(owner)[0], f"/analyses/{analysis.pk}/confusions/"
    assert address == f"{reverse('projects:label-merge', args=[ids[OTHER]])}?into={ids[CARD]}&next={back}"
    assert back in client_for(owner).get(address).text


@pytest.mark.parametrize(("mode", "ordered"), [("single", False), ("single", True), ("any", False), ("multi", False)])
def test_the_figures_foretold_are_those_of_the_real_merge_twice_over(owner, member, mode, ordered):
    random, labels = np.random.default_rng(4), [*LABELS, "loan"]
    project = create_project(owner, "Bank", mode, labels)
    project.ordered = ordered
    project.save()

    def label_sets(size):
        widths = random.integers(1, 2 if mode == "single" else 3, size)
        return [random.choice(labels, width, replace=False).tolist() for width in widths]

    scores = random.random((80, 5)) if mode == "multi" else random.dirichlet(np.ones(5), 80)
    analysis = analysed(project, [(f"row {n}", names) for n, names in enumerate(label_sets(80))], scores)
    change_thresholds(owner, analysis.run, thresholds={CARD: 0.3, FEE: 0.6, "loan": 0.4})
    run_jobs()
    queue = answered(project, "Team", [member(project), member(project)], [label_sets(8), label_sets(8)])
    # The analysis has not taken this in yet, and the merge will.
    decide(owner, analysis.version.rows.get(position=0).item, "excluded", None)

    api = api_for(owner)
    for _ in range(2):
        pair = listed(owner, analysis)["pairs"][0]
        merge_label(owner, *(project.labels.get(pk=pair[key]) for key in ("label_id", "into_id")))
        assert not any(pair["label"] in (each["label"], each["into"]) for each in listed(owner, analysis)["pairs"])
        run_jobs()
        assert api.get(f"/api/v1/analyses/{analysis.pk}/").json()["accuracy"] == pair["accuracy_if_merged"]
        alpha = api.get(f"/api/v1/queues/{queue.pk}/agreement/").json()["alpha"]
        assert alpha == pytest.approx(pair["agreement"]["alpha_if_merged"], abs=1e-12)


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.sampled_from(["single", "any", "multi"]), st.booleans(), st.booleans())
def test_judging_only_the_rows_at_stake_equals_judging_all(seed, mode, has_thresholds, are_shares):
    random, labels, theirs = np.random.default_rng(seed), list("abcde"), list("uvwxyz")
    mapping = {name: [*labels, None][random.integers(6)] for name in theirs} | {"u": "a"}
    # Rounded, so that scores tie with each other and with thresholds.
    scores = (random.dirichlet(np.ones(6), 60) if are_shares else random.random((60, 6))).round(1)
    scores[0] = np.nan
    sizes = random.integers(0, 2 if mode == "single" else 3, 60)
    truth = [None, *(random.choice(labels, size, replace=False).tolist() for size in sizes[1:])][::-1]
    thresholds = {name: random.integers(1, 9) / 10 for name in labels if has_thresholds and random.random() < 0.6}
    abstain = 0.4 if mode != "multi" and seed % 2 else None
    label, into = random.choice(labels, 2, replace=False).tolist()

    rule = DecisionRule(labels, mode == "multi", thresholds, abstain)
    trial = MergeTrial(scores, rule, truth, mode, model_labels=theirs, mapping=mapping, strays=["z"])

    left = [name for name in labels if name != label]
    rule = DecisionRule(left, mode == "multi", {name: thresholds[name] for name in left if name in thresholds}, abstain)
    mapping = {name: into if ours == label else ours for name, ours in mapping.items()}
    answers = read_answers(scores, rule, model_labels=theirs, mapping=mapping, strays=["z"])
    truth = [names and sorted({into if name == label else name for name in names}) for names in truth]
    assert trial.accuracy_if_merged(label, into) == judge_answers(answers, truth, mode).accuracy()
