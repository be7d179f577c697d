"""A training file or DataFrame that is awkward gets a message that says which of the two inputs is meant."""

import io

import pandas as pd
import pytest
from django.core.management import CommandError, call_command

from seal_platform.errors import BadInput
from seal_platform.notebook import analyze

ROWS = pd.DataFrame(
    [(f"{word} thing number {at}", label) for at in range(12) for word, label in (("fine", "good"), ("awful", "bad"))],
    columns=["text", "label"],
)
TRAIN = ROWS.assign(text=ROWS.text + " again")


@pytest.mark.parametrize("flags", [["analyze", "--quick"], ["pick", "--budget", "3"]])
def test_a_fault_in_the_training_file_names_that_file(db, tmp_path, flags):
    ROWS.rename(columns={"text": "message"}).to_csv(tmp_path / "test.csv", index=False)
    TRAIN.to_csv(tmp_path / "train.csv", index=False)
    files = [tmp_path / "test.csv", "--train", tmp_path / "train.csv", "--text-column", "message"]
    with pytest.raises(CommandError, match=r"^In train\.csv: There is no column “message”"):
        call_command(*flags, *files, stdout=io.StringIO(), stderr=io.StringIO())


def test_the_notebook_reads_training_labels_in_the_spelling_of_the_data():
    result = analyze(ROWS, train=TRAIN.replace({"label": {"good": "Good"}}), embedding="tfidf")
    assert (result.accuracy, sorted(result.labels.index)) == (1, ["bad", "good"])
    assert "In train=: “Good” was read as the label “good”." in result.warnings


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ("train.csv", "train= takes a DataFrame"),
        (TRAIN[TRAIN.label == "good"], "train= needs rows of at least two different labels"),
        (TRAIN.replace({"label": {"good": "spam", "bad": "ham"}}), "none of the data's labels. It has: ham, spam"),
    ],
)
def test_the_notebook_refuses_training_rows_that_it_cannot_use(train, message):
    with pytest.raises(BadInput, match=message):
        analyze(ROWS, train=train, embedding="tfidf")
