"""A Hugging Face model's answers to a suite's inputs. It loads the model, so call it inside a job."""

from collections.abc import Callable, Iterator, Sequence

from analysis.actions import cache
from analysis.actions.inference import Computation
from analysis.actions.model_access import check_model_allowed
from seal_platform.bulk import batched
from seal_platform.corpus.models.items import item_key
from seal_platform.projects.models import User
from seal_runner.adapters.pretrained import load_pretrained, truncation_notes
from seal_runner.predictions import Prediction
from seal_runner.suite import QUESTION_ANSWERING, Input, Suite
from suites.methods.for_runner import as_parts

Progress = Callable[[int, int], None]
# Inputs between two reports of progress, and in one shard of the cache.
_STEP = 512


def ask_model(user: User, suite: Suite, name: str, progress: Progress) -> tuple[dict[Input, Prediction], list[str]]:
    """Its own answers, and notes on them. A classifier is asked only about texts that the site's cache lacks."""
    check_model_allowed(user, name)
    model, inputs = load_pretrained(name, suite.task), suite.inputs()
    if suite.task == QUESTION_ANSWERING:
        # An answer is a span of text, which the cache's arrays of scores cannot hold.
        batches = (zip(batch, model.scores(batch), strict=True) for batch in _batches(inputs, progress))
        return {one: Prediction(scores) for batch in batches for one, scores in batch}, []
    computation = Computation("classifier", model.name, model.revision)
    keys = {one: item_key(*as_parts(one)) for one in inputs}
    in_order = list(keys.values())
    for batch in _batches([inputs[at] for at in cache.missing_rows(computation.space, in_order)], progress):
        cache.store(computation.space, [keys[one] for one in batch], computation(batch))
    rows = cache.read(computation.space, in_order, "scores").tolist()
    answers = (Prediction(dict(zip(model.labels, row, strict=True))) for row in rows)
    cut = int(cache.read(computation.space, in_order, "truncated").sum())
    return dict(zip(inputs, answers, strict=True)), truncation_notes(cut)


def _batches(inputs: Sequence[Input], progress: Progress) -> Iterator[Sequence[Input]]:
    """Texts of like length together, so that little of a batch is padding."""
    for number, batch in enumerate(batched(sorted(inputs, key=lambda one: len("".join(one))), _STEP)):
        progress(number * _STEP, len(inputs))
        yield batch
