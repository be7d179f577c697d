import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seal_analysis.keywords import distinctive_words, index_terms, keyword_name, tokenize, weigh_by_topic


def test_tokens_keep_contractions_accents_and_other_scripts():
    assert tokenize("Didn’t LIKE the café<br />at all 😀") == ["didn't", "like", "the", "café", "at", "all", "😀"]
    assert tokenize("यह अच्छा है। 好吃") == ["यह", "अच्छा", "है", "好", "吃"]


@given(st.lists(st.text("ab c.'好\n", max_size=20), max_size=8))
def test_the_index_holds_exactly_each_rows_words(texts):
    terms = index_terms(texts, min_pair_rows=1)
    for row, text in enumerate(texts):
        held = {terms.vocabulary[term] for term in terms.matrix[row].indices if terms.is_word[term]}
        assert held == set(tokenize(text))
        assert terms.lengths[row] == len(tokenize(text))


def test_a_phrase_does_not_span_clauses_or_rows():
    terms = index_terms(["not good, sadly", "good food", "很好吃"], min_pair_rows=1)
    assert {terms.vocabulary[term] for term in np.flatnonzero(~terms.is_word)} == {
        "not good",
        "good food",
        "很好",
        "好吃",
    }


def test_keywords_prefer_the_phrase_and_repeat_no_word():
    group = [f"What is the exchange rate for my card in {place}?" for place in ("Spain", "Peru", "Japan")]
    group += ["Are exchange rates fixed on my card?", "Your rates are bad"]
    terms = index_terms(group + [f"My card number {number} is lost" for number in range(40)])
    assert distinctive_words(terms, np.arange(5))[0] == "exchange rate"
    assert "rates" not in distinctive_words(terms, np.arange(5))


def test_a_group_with_no_words_still_has_a_name():
    assert keyword_name(distinctive_words(index_terms(["...", "the"]), np.arange(2))) == "no shared words"


def test_keywords_can_be_set_against_a_part_of_the_rows():
    terms = index_terms(["great pizza"] * 4 + ["great hotel"] * 4 + ["awful pizza"] * 30, min_pair_rows=99)
    assert distinctive_words(terms, np.arange(4))[0] == "great"
    assert distinctive_words(terms, np.arange(4), background=np.arange(38) < 8)[0] == "pizza"


def test_a_word_that_keeps_to_one_topic_beats_one_that_turns_up_anywhere():
    texts = [f"{'felt ' * (row < 8 or row % 10 == 1)}{'salon' * (row < 6 or 8 <= row < 28)}" for row in range(200)]
    embeddings = np.eye(40, dtype=np.float32)[[0 if row < 28 else 1 + row % 39 for row in range(200)]]
    terms = index_terms(texts, min_pair_rows=99)
    assert distinctive_words(terms, np.arange(8))[0] == "felt"
    assert distinctive_words(weigh_by_topic(terms, embeddings), np.arange(8))[0] == "salon"
