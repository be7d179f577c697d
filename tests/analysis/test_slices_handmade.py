import numpy as np
import pytest
from scipy.stats import fisher_exact

from benchmarks.planted import Corpus, read_table
from seal_analysis.encoders import SentenceEncoder
from seal_analysis.slices import handmade, rules
from seal_platform.errors import BadInput
from tests.support.slices import World, f1


@pytest.fixture
def world():
    return World()


def test_a_description_takes_the_rows_near_it_and_those_that_say_it(world):
    frame = world.frame(world.wrong(world.topic == 2))
    rule = handmade.described(frame, "Never again!", np.eye(16)[2])
    finding = handmade.evaluate(frame, rule, "description")
    assert f1(finding.rows, (world.topic == 2) | world.never) > 0.95
    assert finding.confirmed


def test_breadth_widens_a_topic(world):
    frame = world.frame(world.wrong(False))
    sizes = [handmade.near(frame, np.eye(16)[12], breadth).mask(frame).sum() for breadth in ("narrow", "wide")]
    assert 0 < sizes[0] < sizes[1]


def test_a_description_that_is_near_nothing_is_refused(world):
    with pytest.raises(BadInput, match="words that occur"):
        handmade.near(world.frame(world.wrong(False)), np.zeros(16))


def test_within_one_label_the_test_is_fishers_times_the_number_tried():
    world = World()
    wrong = world.wrong(world.never, inside=0.15)
    world.truth[:] = 0
    table = [[(wrong & side).sum(), (~wrong & side).sum()] for side in (world.never, ~world.never)]
    finding = handmade.evaluate(world.frame(wrong), rules.Phrase(("never",)), "rule", tried=3)
    assert finding.p_value == pytest.approx(3 * fisher_exact(table, alternative="greater").pvalue)


def test_the_example_is_no_evidence_for_its_own_slice(world):
    frame = world.frame(np.arange(600) == 7)
    assert handmade.evaluate(frame, handmade.near(frame, frame.embeddings[7]), "example", example=7).p_value == 1


def test_a_confusion_is_not_confirmed_merely_for_holding_errors():
    world = World(labels=4)
    finding = handmade.evaluate(
        world.frame(world.wrong(False, outside=0.2)), rules.ConfusionRule("class 0", "class 1"), "rule"
    )
    assert finding.tally.errors == finding.tally.rows > 20
    assert not finding.confirmed


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (rules.Phrase(("better than expected",)), [0]),
        (rules.Phrase(("pin",)), [2]),
        (rules.Phrase(("didn't", "好吃")), [3, 4]),
        (rules.Form("negation"), [1, 3]),
        (rules.Range("length", 5), [1]),
    ],
)
def test_rules_match_whole_words_in_any_case_and_script(rule, expected):
    texts = ["BETTER than expected.", "not expected, better than topping", "my PIN knot", "I didn’t", "很好吃"]
    assert np.flatnonzero(rule.mask(World(rows=5).frame(np.zeros(5, bool), inputs=texts))).tolist() == expected


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"kind": "phrase", "phrases": ["?!"]}, "at least one word"),
        ({"kind": "label", "labels": ["joy"]}, "no label “joy”. This data has: class 0, class 1"),
        ({"kind": "metadata", "column": "city", "values": ["Rome"]}, "no column “city”"),
        ({"kind": "range", "low": 9, "high": 3}, "lowest must come first"),
        ({"kind": "range"}, "needs a lowest value"),
    ],
)
def test_a_rule_that_does_not_fit_the_data_is_refused_with_the_cause(world, spec, message):
    frame = world.frame(world.wrong(False))
    with pytest.raises(BadInput, match=message):
        handmade.checked(frame, spec)


@pytest.mark.models
def test_the_real_encoder_finds_a_description_that_shares_no_word_with_the_rows(shared_data):
    table = read_table("banking77").iloc[::8]
    encoder = SentenceEncoder()
    frame = Corpus.of(table.text.tolist(), table.label.tolist(), encoder.encode(table.text.tolist())).blank
    rule = handmade.described(frame, "reimbursement", encoder.encode(["reimbursement"])[0], "narrow")
    # About 0.6, and on either side of it on different processors.
    assert f1(np.flatnonzero(rule.mask(frame)), table.label.str.lower().str.contains("refund").to_numpy()) > 0.5


@pytest.mark.parametrize("spelling", ["{},{}", "{}.{}", "{},{}0 €", "${}.{}0", "{},{} %"])
def test_a_range_reads_a_column_however_its_numbers_are_written(world, spelling):
    tenths = world.random.integers(100, size=600)
    frame = world.frame(world.wrong(False), price=[spelling.format(*divmod(price, 10)) for price in tenths])
    rule = handmade.checked(frame, {"kind": "range", "measure": "metadata", "column": "price", "low": 2, "high": 5})
    assert rule.mask(frame).tolist() == ((tenths >= 20) & (tenths <= 50)).tolist()


def test_a_range_of_a_column_with_no_numbers_is_refused(world):
    spec = {"kind": "range", "measure": "metadata", "column": "shop", "low": 2}
    with pytest.raises(BadInput, match="“shop” holds no numbers"):
        handmade.checked(world.frame(world.wrong(False)), spec)
