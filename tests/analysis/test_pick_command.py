"""With no mark for the database, so these fail if the command touches it."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from django.core.management import CommandError, call_command

from seal_platform.corpus.readers import read_file
from tests.support.picking import LABELS, world

MODEL = """
def predict(texts):
    print("loading")
    return ["blue" if "bridge" in text else "red" for text in texts]
"""


def pick(*arguments):
    out = io.StringIO()
    call_command("pick", *map(str, arguments), stdout=out, stderr=io.StringIO())
    return json.loads(out.getvalue()) if "--json" in arguments else out.getvalue()


def numbers(result):
    return [each["row"] for each in result["rows"]]


@pytest.fixture(autouse=True)
def traffic(tmp_path, monkeypatch):
    """Ten rows for each of nine topics. In scored.csv the model is wrong on rows 10 to 19, which are about bridges."""
    monkeypatch.chdir(tmp_path)
    arguments, topics = world(wrong_on=[1], rows_each=10)
    training = arguments["training"]
    labels = np.array(LABELS)[training.truth.argmax(axis=1)]
    pd.DataFrame({"text": training.inputs, "label": labels}).to_csv("train.csv", index=False)
    table = pd.DataFrame({"text": arguments["inputs"]})
    table.to_csv("texts.csv", index=False)
    scores = pd.DataFrame(arguments["probabilities"], columns=[f"p_{label}" for label in LABELS])
    table.join(scores).to_csv("scored.csv", index=False)
    return table.join(scores).assign(label=np.array(LABELS)[topics % 3])


def test_the_files_probabilities_decide_the_picks_and_a_tenth_is_random():
    result = pick("scored.csv", "--budget", 20, "--train", "train.csv", "--json")
    assert len(set(numbers(result))) == 20
    assert [each["random"] for each in result["rows"]] == ["at random" in each["reason"] for each in result["rows"]]
    assert sum(each["random"] for each in result["rows"]) == 2
    assert result == pick("scored.csv", "--budget", 20, "--train", "train.csv", "--json")
    assert numbers(result) != numbers(pick("scored.csv", "--budget", 20, "--train", "train.csv", "--json", "--seed", 1))
    (only,) = pick("scored.csv", "--budget", 1, "--train", "train.csv", "--json")["rows"]
    assert only["row"] in range(10, 20)


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        (["texts.csv", "--train", "train.csv"], "a linear model on the labelled rows"),
        (["scored.csv"], "the file’s own"),
        (["scored.csv", "--mode", "multi", "--threshold", "0.3", "--train", "train.csv"], "the file’s own"),
        (["texts.csv", "--predictions", "scored.csv", "--sample", 30], "scored.csv"),
        (["texts.csv", "--callable", "colours:predict", "--train", "train.csv"], "colours:predict"),
        (["texts.csv", "--random-share", 1], None),
    ],
)
def test_each_source_of_predictions(flags, model):
    Path("colours.py").write_text(MODEL)
    result = pick(*flags, "--budget", 12, "--json")
    assert (len(set(numbers(result))), result["model"]) == (12, model)


def test_labelled_rows_copies_and_repeats_are_skipped(traffic):
    traffic.loc[4:, "label"] = ""
    traffic.loc[5, "text"] = traffic.text[4].upper()
    traffic.loc[6, "text"] = pd.read_csv("train.csv").text[0]
    traffic.loc[7, "text"] = traffic.text[0]
    traffic.to_csv("some.csv", index=False)
    for share in (0, 0.5):
        result = pick("some.csv", "--budget", 100, "--train", "train.csv", "--random-share", share, "--json")
        assert sorted(numbers(result))[1:] == list(range(8, 90))
        assert "4 rows with a label" in result["warnings"][-2]
        assert "only 83 rows to pick" in result["warnings"][-1]


def test_where_every_row_has_a_label_the_labels_play_no_part(traffic):
    traffic.to_csv("all.csv", index=False)
    result = pick("all.csv", "--budget", 15, "--train", "train.csv", "--json")
    assert result["rows"] == pick("scored.csv", "--budget", 15, "--train", "train.csv", "--json")["rows"]
    assert "Every row of all.csv has a label" in result["warnings"][0]


def test_a_label_column_may_be_in_the_training_file_alone():
    pd.read_csv("train.csv").rename(columns={"label": "hue"}).to_csv("hues.csv", index=False)
    flags = ["texts.csv", "--budget", 5, "--json", "--train"]
    assert pick(*flags, "hues.csv", "--label-column", "hue")["rows"] == pick(*flags, "train.csv")["rows"]


def test_multi_label_pairs_with_their_own_vectors(traffic):
    pairs = traffic[["text"]].assign(text_pair="so they say", vector=np.eye(9).repeat(10, axis=0).tolist())
    pairs[::2].assign(label=[["red", "blue"], ["green"], []] * 15).to_json("a.jsonl", orient="records", lines=True)
    pairs.to_json("b.jsonl", orient="records", lines=True)
    result = pick("b.jsonl", "--budget", 50, "--train", "a.jsonl", "--embedding-column", "vector", "--json")
    assert (sorted(numbers(result)), result["embedding"]) == (list(range(1, 90, 2)), "the column “vector”")
    with pytest.raises(CommandError, match=r"b\.jsonl holds pairs of texts, and train\.csv does not"):
        pick("b.jsonl", "--budget", 5, "--train", "train.csv")


@pytest.mark.parametrize("ending", ["csv", "xlsx", "jsonl", "parquet"])
def test_the_output_holds_the_rows_to_label_and_can_be_read_again(traffic, ending):
    traffic.drop(columns="label").assign(text="=" + traffic.text, channel="web").to_csv("sums.csv", index=False)
    rows = numbers(pick("sums.csv", "--budget", 6, "-o", f"out.{ending}", "--json"))
    records = list(read_file(f"out.{ending}").records())
    assert [(each.text, each.labels) for each in records] == [("=" + traffic.text[row], None) for row in rows]
    assert [(each.metadata["channel"], each.metadata["pick_row"]) for each in records] == [
        ("web", str(r)) for r in rows
    ]
    assert ending != "csv" or "\n=" not in Path("out.csv").read_text()


def test_the_table_passes_on_no_escape_codes(traffic):
    traffic.assign(text="\x1b[31m[bold]" + traffic.text).to_csv("loud.csv", index=False)
    shown = pick("loud.csv", "--budget", 10)
    assert "\x1b" not in shown
    assert "[bold]" in shown
    assert "Picked 10 of 90 rows, 1 of them at random." in shown


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["texts.csv"], "needs a model's predictions"),
        (["missing.csv"], "missing.csv"),
        (["scored.csv", "--budget", 0], "1 or more"),
        (["scored.csv", "--random-share", 10], "from 0 to 1"),
        (["scored.csv", "--random-share", "nan"], "from 0 to 1"),
        (["scored.csv", "--seed", -1], "A seed is"),
        (["scored.csv", "--train", "texts.csv"], "texts.csv has no labels"),
        (["scored.csv", "--labels", "cat,dog"], "--map MODEL=DATA"),
        (["scored.csv", "-o", "scored.csv"], "would replace"),
        (["scored.csv", "-o", "out.doc"], "ending is none of"),
        (["scored.csv", "-o", "nowhere/out.csv"], "cannot be written"),
    ],
)
def test_bad_input_is_refused_with_its_cause(flags, cause):
    with pytest.raises(CommandError, match=cause) as refusal:
        pick("--budget", 5, *flags)
    assert refusal.value.returncode == 2
