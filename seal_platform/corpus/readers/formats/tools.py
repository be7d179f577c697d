"""Other tools' exports. Each becomes a long table: one row an answer, with the item's fields on every row."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.formats.json_records import Objects, objects_table
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.records import SKIPPED, Line, Notes, Table, Unreadable, listing

Fields = dict[str, Any]
ANSWER_ROLES = {"annotator_column": "annotator", "label_column": "label"}
OWN_ROLES = {"text_column": "text", "pair_column": "text_pair", "label_column": "label"}
OWN_ANSWER_DETAILS = ("queue", "verdict", "comment", "flagged", "seconds", "answered_at", "bulk")
ARGILLA_BOOKKEEPING = ("id", "status", "_server_id", "inserted_at", "updated_at")
LABEL_STUDIO_BOOKKEEPING = ("annotation_id", "created_at", "updated_at", "lead_time")
# SEAL's own Label Studio export signs a row's label with this, to tell it from a person's answer.
DATASET_LABEL = "seal_label"


def recognise_objects(objects: Objects, unit: str, options: Options, notes: Notes) -> Table | None:
    sample = [value for _, value in islice(objects(), 200) if isinstance(value, dict)]
    keys = {key for value in sample for key in value}
    convert: Callable[[Fields], Iterator[Fields]]
    roles: dict[str, Any] = dict(ANSWER_ROLES)
    multi_label = False
    if keys & {"annotations", "completions", "predictions"} and isinstance(sample[0].get("data"), dict):
        tool, question = "Label Studio", _question(objects, _label_studio_questions, options, notes)
        convert = lambda task: _label_studio(task, question)  # noqa: E731
    elif {"fields", "responses"} <= keys or any(key.endswith(".responses.users") for key in keys):
        objects = objects if "fields" in keys else _nested_again(objects)
        tool, question = "Argilla", _question(objects, _argilla_questions, options, notes)
        convert = lambda record: _argilla(record, question)  # noqa: E731
    elif "answer" in keys and keys & {"_input_hash", "_task_hash", "_view_id"}:
        tool, convert, multi_label = "Prodigy", _prodigy, "accept" not in keys
        objects = _merged_decisions(objects) if multi_label else objects
    elif "paragraphs" in keys:
        tool, convert = "SQuAD", _squad
        roles = {"text_column": "question", "pair_column": "context", "label_column": ""}
    else:
        return None
    notes.found("Export of", tool, "its fields are that format's")

    def converted() -> Iterator[tuple[int, Any]]:
        for number, value in objects():
            try:
                rows = [value] if isinstance(value, Unreadable) else list(convert(value))
            except (LookupError, TypeError, AttributeError, ValueError):
                rows = [Unreadable(f"is not laid out as {tool} writes it", str(value))]
            yield from ((number, row) for row in rows)

    table = objects_table(converted, unit, options.max_rows)
    if tool in ("Label Studio", "Argilla") and question:
        table.columns = [
            question if column == "label" and question not in table.columns else column for column in table.columns
        ]
        roles["label_column"] = question if "label" not in table.columns else "label"
    if "id" in table.columns and tool != "Prodigy":
        roles["item_column"] = "id"
    if names.OWN_TASK in table.columns:
        roles |= {**OWN_ROLES, "item_column": names.OWN_TASK}
    return replace(
        table, roles={key: name for key, name in roles.items() if name in ("", *table.columns)}, multi_label=multi_label
    )


def _question(objects: Objects, questions_of: Callable[[Fields], list[str]], options: Options, notes: Notes) -> str:
    """Choose which of a project's questions to read: the one that the options name, or else the most answered."""
    asked: Counter[str] = Counter()
    for _, value in islice(objects(), 5000):
        try:
            asked.update(questions_of(value))
        except (LookupError, TypeError, AttributeError):
            continue  # Reported with its number when the rows are read.
    ranked = [str(question) for question, _ in asked.most_common()]
    if options.label_column in ranked:
        return options.label_column or ""
    if len(ranked) > 1:
        notes.warn(
            f"The answers to “{ranked[0]}” were read, not those to {listing(ranked[1:])}. "
            "Choose another (--label-column)."
        )
    return ranked[0] if ranked else ""


def _apart(fields: Fields) -> Fields:
    """An item's own fields, renamed where they would collide with an answer's."""
    return {f"{key} (data)" if key in ("annotator", "label") else key: value for key, value in fields.items()}


def _label_studio_work(task: Fields) -> tuple[list[Fields], list[Fields]]:
    annotations = task.get("annotations") or task.get("completions") or []
    # An export lists a task's predictions by id, and holds the prediction itself inside each annotation.
    predictions = [*(task.get("predictions") or []), *(annotation.get("prediction") for annotation in annotations)]
    return annotations, [prediction for prediction in predictions if prediction and isinstance(prediction, dict)]


def _label_studio_questions(task: Fields) -> list[str]:
    annotations, predictions = _label_studio_work(task)
    results = [result for work in annotations + predictions for result in work.get("result") or []]
    return [result["from_name"] for result in results if {"choices", "taxonomy", "rating"} & set(result["value"])]


def _choices(work: Fields, question: str) -> list[Any]:
    values = [result["value"] for result in work.get("result") or [] if result.get("from_name") == question]
    return [
        choice for value in values for choice in value.get("choices") or value.get("taxonomy") or [value.get("rating")]
    ]


def _label_studio(task: Fields, question: str) -> Iterator[Fields]:
    annotations, predictions = _label_studio_work(task)
    own_export = names.OWN_EXPORT in task["data"]
    item = {names.OWN_TASK if own_export else "id": task.get("id"), **_apart(task["data"])}
    for prediction in predictions:
        column = f"prediction: {prediction.get('model_version') or 'Label Studio'}"
        item |= {column: _choices(prediction, question), f"{column} score": prediction.get("score")}
    if "label" in task["data"] and not annotations:
        yield {**item, "annotator": "", "label": item.pop("label (data)")}
        return
    for annotation in annotations:
        person = annotation.get("completed_by") or "Label Studio"
        person = person.get("email") or person.get("id") if isinstance(person, dict) else person
        if own_export:
            person = "" if annotation.get(DATASET_LABEL) else annotation.get("seal_annotator", person)
        yield {
            **item,
            "annotator": person,
            "label": SKIPPED if annotation.get("was_cancelled") else _choices(annotation, question),
        }
    if not annotations:
        yield {**item, "annotator": "", "label": ""}


def _nested_again(objects: Objects) -> Objects:
    """Restore the nesting of Argilla's records.

    Argilla's `to_datasets` and `to_hub` flatten a record to columns such as `mood.responses.users`.
    """

    def nested(flat: Fields) -> Fields:
        questions = [key.removesuffix(".responses.users") for key in flat if key.endswith(".responses.users")]
        record: Fields = {"id": flat.get("id"), "responses": {}, "suggestions": {}}
        for question in questions:
            columns = (flat.get(f"{question}.responses{part}") or [] for part in ("", ".users", ".status"))
            answers = zip_longest(*(column if isinstance(column, list) else [column] for column in columns))
            record["responses"][question] = [
                {"value": value, "user_id": user, "status": status} for value, user, status in answers
            ]
            if value := flat.get(f"{question}.suggestion"):
                details = {part: flat.get(f"{question}.suggestion.{part}") for part in ("score", "agent")}
                record["suggestions"][question] = {"value": value, **details}
        others = {
            key: value for key, value in flat.items() if key.partition(".")[0] not in (*questions, *ARGILLA_BOOKKEEPING)
        }
        return record | {"fields": others}

    return lambda: ((number, nested(flat) if isinstance(flat, dict) else flat) for number, flat in objects())


def _argilla_questions(record: Fields) -> list[str]:
    given = [(question, answer["value"]) for question, answers in record["responses"].items() for answer in answers]
    given += [(question, suggestion["value"]) for question, suggestion in (record.get("suggestions") or {}).items()]
    return [question for question, value in given if not isinstance(value, str) or len(value) < 60]


def _argilla(record: Fields, question: str) -> Iterator[Fields]:
    item = {"id": record.get("id"), **_apart(record["fields"]), **_apart(record.get("metadata") or {})}
    if suggestion := (record.get("suggestions") or {}).get(question):
        column = f"prediction: {suggestion.get('agent') or 'Argilla'}"
        score = suggestion.get("score")
        item |= {column: suggestion["value"], f"{column} score": score if isinstance(score, str) else None}
    if vectors := record.get("vectors"):
        item["embedding"] = next(iter(vectors.values()))
    answers = [answer for answer in record["responses"].get(question) or [] if answer.get("status") != "draft"]
    for answer in answers:
        value = answer["value"] if isinstance(answer["value"], list) else [answer["value"]]
        yield {
            **item,
            "annotator": answer.get("user_id") or "Argilla",
            "label": SKIPPED if answer.get("status") == "discarded" else value,
        }
    if not answers:
        yield {**item, "annotator": "", "label": ""}


def _prodigy_person(example: Fields) -> str:
    return str(example.get("_annotator_id") or example.get("_session_id") or "Prodigy")


def _merged_decisions(objects: Objects) -> Objects:
    """Merge Prodigy's accept and reject decisions into one answer for each person and text.

    Prodigy asks about one label at a time. A person's answer is every label that they accepted for the text.
    """

    def key(example: Fields) -> int:
        return hash((str(example.get("text")), _prodigy_person(example)))

    accepted: dict[int, list[Any] | None] = defaultdict(lambda: None)
    last: dict[int, int] = {}
    for number, example in objects():
        if isinstance(example, dict):
            last[key(example)] = number
            if example.get("answer") in ("accept", "reject"):
                accepted[key(example)] = (accepted[key(example)] or []) + [example.get("label")] * (
                    example["answer"] == "accept"
                )

    def merged() -> Iterator[tuple[int, Any]]:
        for number, example in objects():
            if not isinstance(example, dict):
                yield number, example
            elif last[key(example)] == number:
                labels = accepted[key(example)]
                yield number, {**example, "accept": labels, "answer": "ignore" if labels is None else "accept"}

    return merged


def _prodigy(example: Fields) -> Iterator[Fields]:
    item = {"text": example["text"], **_apart(example.get("meta") or {})}
    label = example.get("accept") or [] if example["answer"] == "accept" else SKIPPED
    yield {**item, "annotator": _prodigy_person(example), "label": label}


def _squad(article: Fields) -> Iterator[Fields]:
    for paragraph in article["paragraphs"]:
        for entry in paragraph["qas"]:
            answers = list(dict.fromkeys(answer["text"] for answer in entry.get("answers") or []))
            yield {
                "id": entry.get("id"),
                "question": entry["question"],
                "context": paragraph["context"],
                "title": article.get("title"),
                "answers": answers,
            }


def recognise_table(table: Table, notes: Notes) -> Table:
    """Assign the columns' roles if the table is an export of SEAL or of a known labelling tool.

    Label Studio's CSV and JSON-MIN are long tables already, in which an empty cell is an empty answer.
    """
    columns = table.columns
    if names.OWN_EXPORT in columns:
        notes.found("Export of", "SEAL", f"it has the column “{names.OWN_EXPORT}”")
        roles: dict[str, Any] = {key: column for key, column in OWN_ROLES.items() if column in columns}
        # Older exports of answers have no column "bulk".
        if {"annotator", *OWN_ANSWER_DETAILS} <= {*columns, "bulk"}:
            details = tuple(column for column in OWN_ANSWER_DETAILS if column in columns)
            roles |= {"ignore_columns": details, "item_column": names.OWN_EXPORT}
        else:
            roles["annotator_column"] = ""
        return replace(table, roles=roles)
    if "Comments" in columns and {"id", "text", "label"} <= set(columns):
        at = columns.index("label")
        return replace(table, rows=lambda: _mapped(table, lambda cells: _set(cells, at, cells[at] or "")))
    folded = {names.fold(column): column for column in columns}
    if not {"annotator", "annotation_id", "lead_time", "id"} <= set(folded):
        return table
    notes.found("Export of", "Label Studio", "its columns are that format's")
    bookkeeping = tuple(folded[column] for column in LABEL_STUDIO_BOOKKEEPING if column in folded)
    return replace(table, roles={"item_column": folded["id"], "ignore_columns": bookkeeping}, blank_is_answer=True)


def is_doccano(columns: list[str], file_stems: list[str]) -> bool:
    per_person = "Comments" in columns or any("@" in stem or stem == "admin" for stem in file_stems)
    return per_person and "label" in columns and "id" in columns and bool({"text", "data"} & set(columns))


def doccano_table(stacked: Table, notes: Notes) -> Table:
    """Make a table of answers from doccano's files, stacked one below the other.

    doccano writes a file for each person and lists every item in it, so an empty label means unanswered.
    """
    notes.found("Export of", "doccano", "it has one file for each person")
    at = stacked.columns.index("label")

    def answered_only(cells: list[Any]) -> list[Any]:
        return cells if cells[at] else _set(_set(cells, at, ""), -1, "")

    roles = {**ANSWER_ROLES, "annotator_column": stacked.columns[-1], "item_column": "id"}
    return replace(stacked, rows=lambda: _mapped(stacked, answered_only), roles=roles)


def _mapped(table: Table, change: Callable[[list[Any]], list[Any]]) -> Iterator[Line]:
    return ((line, cells if isinstance(cells, Unreadable) else change(cells)) for line, cells in table.rows())


def _set(cells: list[Any], position: int, value: Any) -> list[Any]:
    cells[position] = value
    return cells
