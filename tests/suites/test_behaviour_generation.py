import random
import re
from collections import Counter

import pytest

from seal_platform.errors import BadInput
from suites.methods import training
from suites.methods.built_in_words import with_built_ins
from suites.methods.fairness import Rate, rates, widest_gap
from suites.methods.generation import Setting, SourceRow, generate
from suites.methods.proposals import propose
from suites.methods.recipes import CAPABILITIES, Pattern, Recipe
from suites.methods.starter_suites import starters


def setting(task="classification", rows=()):
    return Setting(task, ["negative", "positive"], with_built_ins({}), rows)


def recipe(*templates, **fields):
    return Recipe(patterns=[Pattern([template]) for template in templates], **{"expect": ["positive"], **fields})


def texts(cases):
    return [case.inputs[0][0] for case in cases]


def training_for(made_from, where, size=200, **options):
    cases = generate(made_from, where).cases
    tested = training.Tested(parts for case in cases for parts in (*case.inputs, case.changed_from))
    return training.training_rows(made_from, where, tested=tested, size=size, **options)


def test_the_expected_label_and_answer_can_be_templates():
    cases = generate(recipe("It is {opinion}.", expect=["{opinion.label}"]), setting()).cases
    assert {case.words["opinion"]: case.expect for case in cases}["awful"] == ("negative",)
    reading = Recipe(patterns=[Pattern(["{name1} paid {name2}.", "Who paid?"])], expect=["{name1}"])
    assert all(
        c.inputs[0][0].startswith(f"{c.expect[0]} ") for c in generate(reading, setting("question_answering")).cases
    )


def test_templates_take_turns_and_no_text_repeats():
    made = generate(recipe("{x}", "{x}", "so {name}", words={"x": "a, b"}, size=6), setting())
    assert len(set(texts(made.cases))) == 6 and {"a", "b"} < set(texts(made.cases))


def test_a_recipe_survives_json_and_gives_the_same_cases():
    first = recipe("{name} is in {city}.", kind="inv", perturbations=["typos", "places"])
    assert generate(Recipe.from_json(first.to_json()), setting()) == generate(first, setting())


def test_varying_a_slot_changes_that_slot_alone():
    for case in generate(recipe("{name} is {nationality}", kind="inv", vary="nationality"), setting()).cases:
        assert len({parts[0].split()[0] for parts in case.inputs}) == 1 and len(set(case.inputs)) == 5


def test_every_group_gets_the_same_sentences():
    cases = generate(recipe("{name} is {a:job}.", groups="name.gender", size=101), setting()).cases
    jobs = {group: Counter(case.words["job"] for case in cases if case.group == group) for group in ("women", "men")}
    assert len(cases) == 100 and jobs["women"] == jobs["men"]
    assert {case.words["name"] for case in cases if case.group == "women"} <= set(with_built_ins({})["woman"].words)


def test_rows_that_do_not_fit_are_skipped_and_counted():
    rows = [SourceRow(("I met Sarah.",), ("positive",)), SourceRow(("No names.",), ("positive",)), SourceRow(("Eric",))]
    made = generate(Recipe("inv", perturbations=["names"], only_label="positive"), setting(rows=rows))
    assert (texts(made.cases), made.possible, made.skipped) == (["I met Sarah."], 2, 1)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (recipe("Fine", expect=[]), "Tick the label"),
        (recipe("Fine", expect=["happy"]), "not one of this suite's labels"),
        (recipe("Fine", expect=["{opinion.label}"]), "is not in the text"),
        (recipe("Fine", kind="inv"), "Choose what changes"),
        (recipe("Fine", kind="dir", perturbations=["typos"]), "label to follow"),
        (recipe("Fine", kind="inv", perturbations=["swap"]), "sentence pairs"),
        (recipe("Fine", kind="inv", perturbations=["shout"]), "no perturbation"),
        (recipe("{thing} {positive} {colour} {negative}", kind="inv", perturbations=["names"]), "fits none"),
        (recipe("Fine", groups="name.gender"), "needs the slot"),
        (recipe("{name}", groups="name"), "Compare from 2 to"),
        (recipe(" "), "needs its text"),
        (recipe(), "no rows"),
        (recipe("".join(f"{{name{n}}}" for n in range(101))), "100 different slots"),
        (recipe("{x}" * 30, words={"x": "y" * 1000}), "20,000 characters"),
        (recipe("Fine", words={"two words": ""}), "cannot name a word list"),
    ],
)
def test_a_recipe_that_cannot_work_says_why(wrong, message):
    with pytest.raises(BadInput, match=message):
        generate(wrong, setting())


@pytest.mark.parametrize("starter", starters().values(), ids=starters())
def test_every_starter_test_fills_up(starter):
    assert len({test.name for test in starter.tests}) == len(starter.tests) >= 12
    for test in starter.tests:
        made = generate(test.recipe, Setting(starter.task, starter.labels, with_built_ins({})))
        assert len(made.cases) == test.recipe.size and test.capability in CAPABILITIES, test.name


def test_training_data_shares_only_the_template_with_its_test():
    negated = recipe("The {thing} {is|was} not {word}.", words={"word": "bad, awful, poor"})
    rows = training_for(negated, setting())
    trained, tested = (
        set(re.findall(r"\w+", " ".join(found)))
        for found in ([row.parts[0] for row in rows], texts(generate(negated, setting()).cases))
    )
    assert len(rows) == 200 and {row.labels for row in rows} == {("positive",)}
    assert trained & tested == {"The", "is", "was", "not"}
    assert "dismal" in trained and "superb" not in trained


def test_unknown_words_need_a_person_to_give_others():
    odd = recipe("So {word}.", words={"word": "zany, quirky"})
    with pytest.raises(BadInput, match="every word of “word”"):
        training_for(odd, setting())
    with pytest.raises(BadInput, match="already uses “Zany”"):
        training_for(odd, setting(), words={"word": "wacky, Zany"})
    assert training_for(odd, setting(), words={"word": "wacky"}) == [SourceRow(("So wacky.",), ("positive",))]


@pytest.mark.parametrize("kind", ["inv", "mft"])
def test_training_data_from_rows_uses_other_rows(kind):
    rows = [SourceRow((f"Review number {n}",), ("positive",)) for n in range(30)]
    typos = Recipe(kind, perturbations=["typos"], expect=["positive"], size=10)
    tested = {text.split()[-1] for text in texts(generate(typos, setting(rows=rows)).cases)}
    trained = {row.parts[0].split()[-1] for row in training_for(typos, setting(rows=rows))}
    assert len(trained) == 20 and not trained & tested


def test_the_gap_interval_matches_newcombes_published_example():
    gap = widest_gap([Rate("a", 56, 70), Rate("b", 48, 80)])
    assert gap.interval == pytest.approx((0.0524, 0.3339), abs=1e-4) and gap.is_clear


def test_equal_groups_rarely_show_a_gap():
    rng = random.Random(0)
    runs = [rates((group, rng.random() < 0.3) for group in "abcdefgh" for _ in range(20)) for _ in range(300)]
    assert sum(widest_gap(groups).is_clear for groups in runs) <= 15


def test_proposals_keep_what_defines_the_slice_and_free_the_rest():
    inside = [
        SourceRow((text,), ("negative",))
        for text in (
            "Sarah was never helpful in Chicago.",
            "It was never an excellent {idea}.",
            "We're never back in 20 days.",
        )
    ]
    others = [SourceRow((f"Plain words {'x' * n}.",), ("positive",)) for n in range(30)]
    proposals = propose(inside, others, setting(rows=inside))
    assert proposals[0].capability == "Negation" and proposals[0].recipe.expect == ["negative"]
    assert {pattern.parts[0] for pattern in proposals[0].recipe.patterns} == {
        "{woman} was never helpful in {city}.",
        "It was never {a:positive} {{idea}}.",
        "We're never back in {20|22|24} days.",
    }
    assert ["typos"] in [proposal.recipe.perturbations for proposal in proposals]
    assert all(generate(proposal.recipe, setting(rows=inside)).cases for proposal in proposals)
