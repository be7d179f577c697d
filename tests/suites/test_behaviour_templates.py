import random
from itertools import islice, permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_platform.errors import BadInput
from suites.methods.articles import article
from suites.methods.built_in_words import built_in_lists, with_built_ins
from suites.methods.sampling import Fillings, shuffled
from suites.methods.template import TemplateError, escape, parse
from suites.methods.word_lists import read_list, write_list


def fill(template, limit=1000, seed=0, **words):
    fillings = Fillings([template], with_built_ins({name: read_list(name, text) for name, text in words.items()}))
    return [fillings.render(template, filling) for filling in islice(fillings.sample(random.Random(seed)), limit)]


def test_a_slot_repeats_its_word_and_numbered_slots_differ():
    assert sorted(fill("{x}{x}", x="a, b")) == ["aa", "bb"]
    assert sorted(fill("{x}{x1}{x2}", x="a, b, c, d")) == sorted(map("".join, permutations("abcd", 3)))


def test_every_filling_comes_once():
    assert sorted(fill("{x}{y}{1|2}", x="a, b, c", y="d, e")) == sorted(map("".join, product("abc", "de", "12")))


def test_a_list_whose_name_ends_in_a_digit_is_used_as_it_is():
    assert fill("{top10}", top10="ten", top="one") == ["ten"]


def test_linked_forms_by_name_and_by_number():
    assert fill("{w} {w.more} {w.2} {cap:w.1}", w="# word | more\nrich | richer") == ["rich richer richer Rich"]


def test_articles_and_optional_words():
    assert sorted(fill("{A:w} is {a:w}", w="hour, user")) == ["A user is a user", "An hour is an hour"]
    assert sorted(fill("It is {very|} good")) == ["It is good", "It is very good"]


@pytest.mark.parametrize(
    "phrase",
    [
        "an hour",
        "a user",
        "a unicorn",
        "an uninformed guess",
        "a European",
        "a one-time fee",
        "an MBA",
        "a UFO",
        "an X-ray",
        "an honest cop",
        "a hotel",
        "an 8-year-old",
        "an 11",
        "a 110",
        "an 18,000",
        "a NASA pilot",
        "an FBI agent",
        "an élan",
        "an onerous task",
    ],
)
def test_the_article_goes_by_sound(phrase):
    expected, rest = phrase.split(" ", 1)
    assert article(rest) == expected


def test_articles_agree_with_inflect_on_every_built_in_word():
    import inflect

    theirs = inflect.engine().a
    words = {entry[0] for words in built_in_lists().values() for entry in words.entries + words.spare}
    assert {word for word in words if not word.isdigit() and theirs(word) != f"{article(word)} {word}"} == set()


def test_a_trillion_fillings_are_sampled_without_being_built():
    words = dict.fromkeys("abcdef", ", ".join(map(str, range(100))))
    template = "{a} {b} {c} {d} {e} {f}"
    assert Fillings([template], {name: read_list(name, text) for name, text in words.items()}).count == 10**12
    sample = fill(template, 500, **words)
    assert len(set(sample)) == 500
    assert fill(template, 20, **words) == sample[:20] != fill(template, 20, seed=1, **words)


def test_more_fillings_than_a_machine_word_holds():
    assert len(set(fill(" ".join(f"{{name{n}}}" for n in range(12)), 5))) == 5


@given(st.integers(0, 60), st.integers())
def test_a_shuffle_is_a_permutation(size, seed):
    assert sorted(shuffled(size, random.Random(seed))) == list(range(size))


@pytest.mark.parametrize(
    ("template", "marked", "advice"),
    [
        ("The {thing is {positive}.", "{thing", "never closed"),
        ("The thing} is", "}", "closes nothing"),
        ("A {} here", "{}", "no name"),
        ("{the:job}", "{the:job}", "a: or A:"),
        ("I met {nmae}.", "{nmae}", "Did you mean {name}"),
        ("{adj.superlative}", "{adj.superlative}", "{adj.comparative}"),
        ("{adj[0]}", "{adj[0]}", "with a dot"),
        ("It is {mask}.", "{mask}", "suggestions"),
        ("{two1} {two2} {two3}", "{two3}", "needs 3 different words"),
        ("{name.__class__}", "{name.__class__}", "one linked form"),
        ("{name!r}", "{name!r}", "only letters"),
        ("{1+1}", "{1+1}", "only letters"),
    ],
)
def test_a_mistake_is_pointed_at(template, marked, advice):
    with pytest.raises(TemplateError) as raised:
        fill(template, two="a, b")
    assert template[raised.value.start : raised.value.end] == marked
    assert advice in str(raised.value)


def test_words_are_never_read_as_templates():
    assert fill("{x}", x="{name} \\1 %s") == ["{name} \\1 %s"]


@given(st.text())
def test_escaped_text_comes_back_unchanged(text):
    assert "".join(parse(escape(text))) == text


@given(st.text("{}|.:aA1 x"))
def test_any_text_is_filled_or_has_a_mistake_inside_it(template):
    try:
        assert fill(template, 3, x="p, q")
    except TemplateError as mistake:
        assert 0 <= mistake.start < mistake.end <= len(template)


def test_the_ways_to_write_a_list():
    assert read_list("x", "a, b,, a").words == ["a", "b"]
    assert read_list("x", "Well, yes\nWell, no").words == ["Well, yes", "Well, no"]
    assert read_list("x", "#happy\n#sad").words == ["#happy", "#sad"]
    assert read_list("x", "rich | richer, old | older").entries == (("rich", "richer"), ("old", "older"))
    with pytest.raises(BadInput, match="“old” needs 2 forms"):
        read_list("x", "rich | richer\nold")


@given(st.lists(st.text("ab ,#", min_size=1).map(str.strip).filter(bool), unique=True, min_size=1))
def test_a_written_list_reads_back(words):
    assert read_list("x", write_list((word,) for word in words)).words == words


def test_built_in_lists_keep_their_spare_words_apart():
    lists = built_in_lists()
    assert {"woman", "man", "surname", "city", "country", "nationality", "religion", "job", "positive"} <= set(lists)
    for words in lists.values():
        assert words.spare and len(set(words.words)) == len(words.words), words.name
        assert not set(words.words) & {entry[0] for entry in words.spare}, words.name
