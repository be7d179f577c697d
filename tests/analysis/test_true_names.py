"""A name, whoever wrote it, is true of most of its rows, and no other group has it."""

import numpy as np
import pytest

from analysis.actions.clusters import merge_clusters, recluster
from analysis.actions.names import start_naming
from seal_analysis.clustering import ClusterOptions
from seal_analysis.keyword_names import names_from_keywords
from seal_analysis.keywords import distinctive_words, index_terms
from seal_analysis.naming import Namer
from seal_analysis.stop_words import STOP_WORDS
from seal_analysis.tokens import over_represented
from seal_platform.projects.actions.site import update_site
from tests.support.clusters import topic_analysis
from tests.support.site import run_jobs
from tests.support.stand_ins import chat_reply, serving

TOP_UPS = ["Is there a fee to top up by card?"] * 2 + ["Why was my card not topped up?"] * 5
TOP_UPS += ["My top-up by card failed"] * 6
TRANSFERS = ["Please cancel my transfer"] * 7 + ["I activated a transfer by mistake"] * 8
TEXTS = [*TOP_UPS, *TRANSFERS, *["Can I rent a car abroad?", "What is the fee for cash?", "Where is my PIN?"] * 20]
TERMS = index_terms(TEXTS)
ROWS = {"top-ups": np.arange(13), "transfers": np.arange(13, 28)}


@pytest.mark.parametrize(
    ("name", "group", "objection"),
    [
        ("Card top-ups", "top-ups", ""),
        ("Top-up problems", "top-ups", ""),
        ("Fees for top-ups", "top-ups", "“fees” is true of only 2 of the 13 rows"),
        ("Car top-ups", "top-ups", "“car” is true of only 0 of the 13 rows"),
        ("Failed top-ups", "top-ups", "it is true of only 6 of the 13 rows"),
        ("Top-ups and PINs", "top-ups", "“pins” is true of only 0 of the 13 rows"),
        ("Transferment", "transfers", "no row has the word “transferment”"),
        ("Transfer activation", "transfers", ""),
        ("Cancelled or activated transfers", "transfers", ""),
    ],
)
def test_each_word_of_a_models_name_is_checked(name, group, objection):
    assert Namer(None, TEXTS, TERMS).objection(name, ROWS[group]) == objection


def test_a_name_that_is_near_in_meaning_as_a_whole_cannot_carry_a_false_word():
    def resemblance(phrase, rows):
        return np.array([("top" in phrase and row < 13) + (phrase in TEXTS[row]) for row in rows], dtype=float)

    assert "“car”" in Namer(None, TEXTS, TERMS, resemblance=resemblance).objection("Car top-ups", ROWS["top-ups"])


def names_of(*groups):
    texts = [text for group in groups for text in group] + ["nothing of note"] * 50
    terms, ends = index_terms(texts, min_pair_rows=99), np.cumsum([len(group) for group in groups])
    rows = np.split(np.arange(ends[-1]), ends[:-1])
    return names_from_keywords(terms, [(each, distinctive_words(terms, each)) for each in rows])


def test_a_keyword_name_says_how_far_it_is_true():
    assert names_of(["refund, fee"] * 2 + ["refunds"] * 2 + ["a refund"] * 9) == ["refund"]
    assert names_of(["vet"] * 4 + ["dog"] * 3 + ["cat"] * 2 + ["a", "b"]) == ["vet, dog or cat"]
    assert names_of(["vet"] * 4 + ["dog"] * 3 + ["cat"] * 2 + list("abcdefghij")) == ["a mix: vet, dog, cat"]


def test_groups_with_the_same_keywords_are_told_apart():
    plain, late = ["refund"] * 9, ["refund"] * 6 + ["refund late"] * 3
    assert names_of(plain, late, plain) == ["refund", "refund (some: late)", "refund (2)"]


def test_token_lists_hold_no_stop_word():
    tokens = [token.token for token in over_represented(TERMS, ROWS["top-ups"])]
    assert "card" in tokens and not STOP_WORDS & {word for token in tokens for word in token.split()}


def test_no_two_clusters_share_a_name_whatever_is_done_to_them(owner, admin, project):
    analysis = topic_analysis(project)

    def distinct_names():
        names = [name.lower() for name in analysis.clusters.values_list("name", flat=True)]
        assert len(set(names)) == len(names) > 4
        return names

    distinct_names()
    with serving(lambda request: chat_reply("Dentists")) as service:
        update_site(admin, chat_url=service.url, chat_model="helper")
        for options in (ClusterOptions(), ClusterOptions(count=12), ClusterOptions(count=13)):
            recluster(owner, analysis, options)
            distinct_names()
            start_naming(analysis, owner)
            run_jobs()
            assert "dentists" in distinct_names()
    assert analysis.clusters.filter(named_by__endswith="another group has that name").exists()
    merge_clusters(owner, analysis, list(analysis.clusters.values_list("pk", flat=True)[:2]))
    distinct_names()
