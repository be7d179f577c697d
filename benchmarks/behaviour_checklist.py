"""CheckList's sentiment tests on DistilBERT itself, with the neutral band, against the known failures."""

import csv
import sys
from collections import Counter

from benchmarks.shared_data import DATA
from seal_runner.adapters.huggingface import HuggingFaceClassifier
from seal_runner.alignment import DEFAULT_BAND, align
from seal_runner.files import read_suite
from seal_runner.judge import FAIL, judge
from seal_runner.predictions import Prediction, read_predictions
from seal_runner.suite import Input, Suite
from suites.methods.starter_suites import starters


def failures(suite: Suite, predictions: dict[Input, Prediction]) -> Counter[str]:
    outcomes = judge(suite, predictions)
    return Counter(case.test for case in suite.cases if outcomes[case.id].status == FAIL)


def main() -> None:
    folder = DATA / "checklist"
    suite = read_suite(folder / "sentiment")
    inputs = suite.inputs()
    saved = (folder / "distilbert_predictions.jsonl").read_text(encoding="utf-8")
    from_file = failures(suite, align(suite, read_predictions(saved, inputs, "The predictions file")).predictions)
    scores = HuggingFaceClassifier(starters()["sentiment"].model).scores(inputs)
    predictions = dict(zip(inputs, map(Prediction, scores), strict=True))
    from_model = failures(suite, align(suite, predictions, neutral_band=DEFAULT_BAND).predictions)
    with (folder / "expected.csv").open(encoding="utf-8") as file:
        expected = {row["test"]: int(row["failures"]) for row in csv.DictReader(file)}

    print(f"{'test':60}{'expected':>10}{'file':>10}{'model':>10}")
    for name, count in expected.items():
        print(f"{name[:58]:60}{count:10}{from_file[name]:10}{from_model[name]:10}")
    file_gap, model_gap = (max(abs(found[n] - expected[n]) for n in expected) for found in (from_file, from_model))
    print(f"Largest difference in a test: {file_gap} from the file, {model_gap} from the model.")
    sys.exit(file_gap > 0 or model_gap > 1)


if __name__ == "__main__":
    main()
