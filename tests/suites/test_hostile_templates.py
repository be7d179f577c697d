"""Whatever is typed into the editor ends soon, with cases or with a refusal."""

import random
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_platform.errors import BadInput
from suites.methods import training
from suites.methods.generation import Setting, SourceRow, generate
from suites.methods.perturbations import PERTURBATIONS
from suites.methods.recipes import Pattern, Recipe
from suites.methods.template import Slot, TemplateError, escape, parse
from suites.methods.word_lists import for_typing, from_typed, read_list
from tests.support.caps import capped, fuzzing

WORDS = read_list("w", "\n".join(f"w{chr(97 + n % 26)}{chr(97 + n // 26)} | form" for n in range(200)))
SETTING = Setting("classification", ["negative", "positive"], {"w": WORDS})
PIECES = [*"{}|:.[]#,\n 0é\0", "{{", "}}", "{w}", "{w1}", "{w.2}", "{a:w}", "{x|y}", "cap:", "w", "i'a ", "Dr. Ann"]
# A piece is sometimes repeated, since that is what makes a parser slow.
texts = st.lists(
    st.builds(str.__mul__, st.sampled_from(PIECES), st.sampled_from([1, 1, 1, 1, 2, 40, 1200])), max_size=6
).map(lambda pieces: "".join(pieces)[:5000])


def test_a_choice_that_is_nearly_all_grammar_gives_training_words():
    recipe = Recipe(patterns=[Pattern(["I like {" + "i'a " * 32 + "food|tea} {is|wasn't}"])], expect=["positive"])
    with capped():
        [found] = training.vocabularies(recipe, SETTING, training.Tested([("I like tea",)]))
    assert found.words.words[1] == "tea"


def test_many_long_templates_that_no_change_fits_are_soon_given_up():
    slots = " ".join(f"{{w{n}}}" for n in range(90))
    patterns = [Pattern([f"{'x' * n} {slots}"]) for n in range(200)]
    with capped(), pytest.raises(BadInput, match="fits none of the texts"):
        generate(Recipe("inv", patterns, perturbations=["names"], size=12), SETTING)


def test_a_change_that_fits_few_fillings_still_finds_them():
    words = {"who": "\n".join(["Sarah", *(f"person{n}" for n in range(400))])}
    patterns = [Pattern([f"We met {{who}} on day {n}."]) for n in range(20)]
    assert len(generate(Recipe("inv", patterns, words=words, perturbations=["names"]), SETTING).cases) == 20


def test_long_rows_that_no_change_fits_are_soon_given_up():
    setting = Setting("classification", SETTING.labels, {}, [SourceRow((" " * 200_000,))] * 20_000)
    with capped(), pytest.raises(BadInput, match=r"fits none of the texts \(101 tried\)"):
        generate(Recipe("inv", perturbations=["case"]), setting)


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (Recipe(patterns=[Pattern(["{w}"])] * 200, expect=["x" * 5000] * 100), "a test can hold 400,000"),
        (Recipe(patterns=[Pattern(["{w}"])], words={f"l{n}": "x" for n in range(501)}), "500 word lists"),
        (
            Recipe(
                patterns=[Pattern(["{big} {w1} {w2}"])], expect=["positive"], words={"big": "x" * 19_000}, size=5000
            ),
            "too much text",
        ),
    ],
)
def test_a_recipe_that_is_too_large_is_refused(recipe, message):
    with capped(), pytest.raises(BadInput, match=message):
        generate(recipe, SETTING)


def test_groups_of_a_template_with_no_text_are_refused():
    with pytest.raises(BadInput, match="needs the slot"):
        generate(Recipe(patterns=[Pattern([])], groups="w"), SETTING)


@fuzzing
@given(texts)
def test_the_parser_accounts_for_every_character_or_points_at_a_mistake(template):
    with capped():
        assert "".join(parse(escape(template))) == template
        try:
            pieces = parse(template)
        except TemplateError as mistake:
            assert 0 <= mistake.start < mistake.end <= len(template)
        else:
            written = (template[each.start : each.end] if isinstance(each, Slot) else escape(each) for each in pieces)
            assert "".join(written) == template


@fuzzing
@given(texts, texts, st.sampled_from(list(PERTURBATIONS)), st.sampled_from(["mft", "inv"]))
def test_any_template_and_list_give_cases_and_training_rows_or_a_refusal(template, words, change, kind):
    with capped(), suppress(BadInput):
        own = {"w": from_typed(for_typing(words))} if random.Random(words).random() < 0.5 else {}
        recipe = Recipe(kind, [Pattern([template])], expect=["positive"], words=own, perturbations=[change], size=5)
        cases = generate(recipe, SETTING).cases
        assert 1 <= len(cases) <= 5
        tested = training.Tested(parts for case in cases for parts in case.inputs)
        assert not {row.parts for row in training.training_rows(recipe, SETTING, tested=tested, size=5)} & tested.inputs
