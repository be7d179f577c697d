from typing import Any

from analysis.actions.calls import ask_endpoint
from analysis.actions.prompts import PromptPreviewParams
from analysis.queries.texts import ListedTexts
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind


def answer_preview(context: JobContext[PromptPreviewParams]) -> dict[str, Any]:
    texts = ListedTexts.from_json(context.params.inputs)
    predictions = ask_endpoint(context.params.model, texts, context).predictions
    answered = zip(texts.inputs, predictions, strict=True)
    return {"answers": [{"input": one, **prediction.as_record()} for one, prediction in answered]}


KINDS = [JobKind(PromptPreviewParams, answer_preview)]
