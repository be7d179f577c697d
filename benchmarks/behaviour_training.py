"""Does training on exported data mend a failing negation test, on words that the training never saw?

DistilBERT SST-2 is fine-tuned briefly on the training data for the sentiment starter's two negation tests.
CheckList's own negation tests, whose templates we did not write, show how far the lesson carries.
"""

import csv
import random
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace

from benchmarks.shared_data import DATA
from seal_runner.adapters import hub
from seal_runner.adapters.huggingface import HuggingFaceClassifier
from seal_runner.alignment import DEFAULT_BAND, align
from seal_runner.files import read_suite
from seal_runner.judge import FAIL, judge
from seal_runner.predictions import Prediction
from seal_runner.suite import Case, Suite
from suites.methods.built_in_words import with_built_ins
from suites.methods.for_runner import as_cases, as_parts, as_test
from suites.methods.generation import Setting, SourceRow, generate
from suites.methods.starter_suites import starters
from suites.methods.training import Tested, training_rows

ROWS_PER_TEST, BATCH, LEARNING_RATE = 240, 16, 1e-5
CHECKLIST_TESTS, CHECKLIST_CASES = ("simple negations: negative", "simple negations: not negative", "Hard:"), 100


def suite_and_training_data() -> tuple[Suite, list[SourceRow]]:
    starter = starters()["sentiment"]
    setting = Setting(starter.task, starter.labels, with_built_ins({}))
    recipes = {as_test(t.recipe, t.name): t.recipe for t in starter.tests if t.capability == "Negation"}
    cases = [case for test, recipe in recipes.items() for case in as_cases(test, generate(recipe, setting).cases)]
    tested = Tested(as_parts(one) for case in cases for one in case.inputs)
    rows = [row for r in recipes.values() for row in training_rows(r, setting, tested=tested, size=ROWS_PER_TEST)]
    return Suite("Negation", tuple(starter.labels), tuple(recipes), tuple(cases), neutral_band=DEFAULT_BAND), rows


def with_checklist(suite: Suite) -> Suite:
    theirs = read_suite(DATA / "checklist" / "sentiment")
    tests = tuple(test for test in theirs.tests if test.name.startswith(CHECKLIST_TESTS))
    cases: list[Case] = []
    for test in tests:
        cases += [case for case in theirs.cases if case.test == test.name][:CHECKLIST_CASES]
    return replace(suite, tests=suite.tests + tests, cases=suite.cases + tuple(cases))


def measure(model_name: str, suite: Suite) -> dict[str, str]:
    model = HuggingFaceClassifier(model_name)
    predictions = dict(zip(suite.inputs(), map(Prediction, model.scores(suite.inputs())), strict=True))
    outcomes = judge(suite, align(suite, predictions).predictions)
    figures = {}
    for test in suite.tests:
        failed = [outcomes[case.id].status == FAIL for case in suite.cases if case.test == test.name]
        figures[f"Failures: {test.name[:50]}"] = f"{sum(failed)}/{len(failed)}"
    with (DATA / "sst2" / "dev.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    scores = model.scores([row["sentence"] for row in rows])
    right = sum((score["POSITIVE"] > 0.5) == (row["label"] == "1") for score, row in zip(scores, rows, strict=True))
    return {**figures, "SST-2 accuracy": f"{right}/{len(rows)} ({right / len(rows):.1%})"}


def fine_tune(model_name: str, rows: Sequence[SourceRow], folder: str) -> None:
    import torch

    torch.manual_seed(0)
    tokenizer, model = hub.load(hub.locate(model_name), "AutoModelForSequenceClassification")
    model.train().requires_grad_(True)
    model.base_model.embeddings.requires_grad_(False)
    optimiser = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=LEARNING_RATE, fused=True)
    rows = random.Random(0).sample(rows, len(rows))
    for first in range(0, len(rows), BATCH):
        batch = rows[first : first + BATCH]
        encoded = tokenizer([row.parts[0] for row in batch], padding=True, return_tensors="pt").to(model.device)
        labels = torch.tensor([model.config.label2id[row.labels[0].upper()] for row in batch], device=model.device)
        model(input_ids=encoded.input_ids, attention_mask=encoded.attention_mask, labels=labels).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def main() -> None:
    model_name = starters()["sentiment"].model
    suite, rows = suite_and_training_data()
    suite = with_checklist(suite)
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        fine_tune(model_name, rows, folder)
        print(f"One pass over {len(rows)} rows: {time.process_time() - started:.0f} CPU seconds", flush=True)
        before, after = measure(model_name, suite), measure(folder, suite)
    print(f"{'':62}{'before':>18}{'after':>18}")
    for name in before:
        print(f"{name:62}{before[name]:>18}{after[name]:>18}")


if __name__ == "__main__":
    main()
