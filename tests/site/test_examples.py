"""The figures in the worked examples are those that the product gives."""

import csv
import html
import io
import math
import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from django.core.management import call_command
from django.utils.html import strip_tags

from analysis.models.analyses import Analysis
from analysis.queries.frames import load_outcomes
from analysis.queries.mislabels import candidates_of, finished_search
from seal_analysis.causes import shortcuts
from seal_analysis.slices.scan import SHUFFLES
from seal_overview.sample import REVIEWS, TRAINING, WRONG_ROWS
from seal_overview.sample.reviewers import OPPOSITE
from seal_runner.spread import Spread
from tests.support.mislabels import review_queue, review_truthfully
from tests.support.processes import CHECKOUT
from tests.support.runner import run_suite
from tests.support.site import client_for

PAGE = (CHECKOUT / "docs/examples.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^## ([^\n]+)\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL))


def flat(text):
    return " ".join(text.split())


def blocks(section, language):
    return re.findall(rf"```{language}\n(.*?)```", SECTIONS[section], re.DOTALL)


def assert_quotes(section, shown):
    """Each line that the section quotes from a terminal or a page is in `shown`."""
    lines = "".join(blocks(section, "text")).splitlines()
    assert lines and not [line for line in lines if flat(line) not in flat(shown)]


def assert_says(section, *phrases):
    assert not [phrase for phrase in phrases if phrase not in flat(SECTIONS[section])]


def cells(*values):
    return f"| {' | '.join(map(str, values))} |"


def page_text(user, address):
    return html.unescape(strip_tags(client_for(user).get(address).text))


def read(path):
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    texts, labels = [row["text"] for row in rows], np.array([row["label"] for row in rows])
    has_word = np.array([bool(re.search(r"\bexpected\b", text, re.IGNORECASE)) for text in texts])
    return SimpleNamespace(texts=texts, labels=labels, has_word=has_word)


def record_calls(monkeypatch, owner, name):
    """Collects each call's arguments, and then its result."""
    calls, original = [], getattr(owner, name)

    def recording(*arguments):
        calls.append((*arguments, original(*arguments)))
        return calls[-1][-1]

    monkeypatch.setattr(owner, name, recording)
    return calls


def check_the_slice(analysis, printed):
    reviews, wrong = read(REVIEWS), load_outcomes(analysis).wrong
    weak, lead = (analysis.slices.get(name=f"Contains “{word}”") for word in ("expected", "than"))
    others = wrong[(reviews.labels == "positive") & ~reviews.has_word]
    assert set(reviews.labels[weak.rows]) == {"positive"} and wrong[weak.rows].all()
    assert_quotes("A slice", printed + page_text(analysis.run.created_by, weak.get_absolute_url()))
    assert_says(
        "A slice",
        f"is in {weak.size} reviews",
        f"{others.sum()} of the other {len(others)} positive reviews wrong, which is {others.mean():.0%}",
        f"about {weak.size * others.mean():.0f} errors",
        f"{weak.errors} / {weak.predicted_errors:.1f} = {weak.times_predicted:.1f}",
        f"tried {analysis.slice_search.tried:,} rules",
        f"(0 + 1) / ({SHUFFLES} + 1) = {weak.p_value}",
        f"{reviews.has_word[lead.rows].sum()} of its {lead.size} rows",
    )


def check_the_cause(printed, cures):
    reviews, training = read(REVIEWS), read(TRAINING)
    groups = training.labels[training.has_word], training.labels[~training.has_word], reviews.labels[reviews.has_word]
    negative = [labels == "negative" for labels in groups]
    weakness, cue, cured = next(call for call in cures if call[1].misled.sum() == reviews.has_word.sum())
    assert shortcuts.carries(weakness, cue)
    assert_quotes("A cause", printed)
    assert_says(
        "A cause",
        *(cells(f"{each.sum()} of {len(each)}", f"{each.mean():.0%}") for each in negative),
        f"right label on {cured * cue.misled.sum():.0f} of the {cue.misled.sum()}",
    )


def check_the_true_score(analysis):
    reviews, user, wrong = read(REVIEWS), analysis.run.created_by, load_outcomes(analysis).wrong
    mislabelled = np.isin(np.arange(len(wrong)), list(WRONG_ROWS))
    true = [[OPPOSITE[label] if row in WRONG_ROWS else str(label)] for row, label in enumerate(reviews.labels)]
    items = list(analysis.version.rows.order_by("position").values_list("item", flat=True))
    candidates = np.isin(items, [each.item_id for each in candidates_of(finished_search(analysis))[:40]])
    queue = review_queue(analysis, size=40)
    reviewed = np.isin(items, queue.tasks.values_list("item", flat=True))
    review_truthfully(user, queue, SimpleNamespace(texts=reviews.texts, true=true), reviewed.sum())
    assert_quotes("The true score", page_text(user, f"/analyses/{analysis.pk}/true-score/"))

    random, found, unseen = reviewed & ~candidates, [], []
    for rows in (wrong, ~wrong):
        masks = rows, reviewed, reviewed & mislabelled, random, random & mislabelled, ~reviewed
        *_, changed, drawn, drawn_changed, left = counts = [(rows & mask).sum() for mask in masks]
        found.append(changed)
        unseen.append(left * drawn_changed / drawn)
        assert_says("The true score", cells(*counts), f"{left} × {drawn_changed} / {drawn} = {unseen[-1]:.1f}")
    right, really_right = (~wrong).sum() + found[0] - found[1], wrong == mislabelled
    assert_says(
        "The true score",
        f"of {len(queue.selection.info.audit)} rows",
        f"has {reviewed.sum()} items",
        f"{(~wrong).sum()} + {found[0]} − {found[1]} = {right}",
        f"({right} + {unseen[0]:.1f} − {unseen[1]:.1f}) / 352 = {(right + unseen[0] - unseen[1]) / len(wrong):.1%}",
        f"right on {really_right.sum()} of the {len(wrong)} rows, or {really_right.mean():.1%}",
    )


def test_the_examples_on_the_sample(admin, monkeypatch):
    monkeypatch.chdir(REVIEWS.parent)
    monkeypatch.setenv("COLUMNS", "120")
    cures, printed = record_calls(monkeypatch, shortcuts, "cured_without"), io.StringIO()
    command = shlex.split(re.search(r"^seal (analyze .+)", PAGE, re.MULTILINE)[1])
    call_command(*command, stdout=printed, stderr=io.StringIO())
    analysis = Analysis.objects.get()
    check_the_slice(analysis, printed.getvalue())
    check_the_cause(printed.getvalue(), cures)
    check_the_true_score(analysis)


def test_the_example_of_the_gate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(*blocks("The gate", "python"), {})

    def run(build, *flags):
        return run_suite(Path("suite"), "--predictions", f"{build}.jsonl", *flags)

    for seed in range(1, 6):
        run(f"seed-{seed}", "--add-baseline")
    earlier = [Path(f"seed-{seed}.jsonl").read_text().count("negative") for seed in range(1, 6)]
    t_tests, steps = record_calls(monkeypatch, Spread, "p_value"), []
    for build in ("seed-6", "buggy"):
        [result] = run(build, "--json").json["tests"]
        # The last t test is the whole suite's. Its marks are 1 and -1, so a failure moves them by 2.
        spread, shift, variance, chance = t_tests[-1]
        excess, deviation = result["failures"] - np.mean(earlier) - 0.5, math.sqrt(variance * spread.dispersion) / 2
        assert (excess, chance / 0.7) == pytest.approx((-shift / 2, result["p_value"]))
        chances = (np.format_float_positional(p, precision=2, fractional=False) for p in (chance, result["p_value"]))
        steps.append((result["failures"], excess, f"{deviation:.2f}", f"{excess / deviation:.1f}", *chances))
    assert_says(
        "The gate",
        "fail {}, {}, {}, {} and {} cases".format(*earlier),
        *(cells(*step) for step in zip(*steps, strict=True)),
    )

    good, bad = run("seed-6"), run("buggy")
    assert (good.status, bad.status, run("seed-6", "--rule", "more-failures").status) == (0, 1, 1)
    assert_quotes("The gate", good.out + bad.out)
