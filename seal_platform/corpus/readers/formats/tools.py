"""Other tools' layouts, each as a short description. People's answers become a table with one row an answer."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns.profiles import SPAN
from seal_platform.corpus.readers.formats import nested
from seal_platform.corpus.readers.formats.json_records import WHOLE, Objects, objects_table
from seal_platform.corpus.readers.formats.nested import records_at
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.records import SKIPPED, Notes, Table, Unreadable, listing
from seal_platform.errors import BadInput

Fields = dict[str, Any]
ANSWER_ROLES = {"annotator_column": "annotator", "label_column": "label"}
VERDICTS = ("accept", "reject", "ignore")
PRODIGY_ROLES = {**ANSWER_ROLES, "item_column": None}
SQUAD_ROLES = {"text_column": "question", "pair_column": "context", "label_column": ""}
CHAT_KEYS = ("messages", "conversations", "conversation", "contents")
CHAT_ROLES = {"system": "system", "developer": "system", "tool": "tool"}
RASA_ENTITY = re.compile(r"\[([^\[\]]++)\](?:\([^()\[]*+\)|\{[^{}\[]*+\}|\[\{[^\[\]]*+\])")
OWN_ROLES = {"text_column": "text", "pair_column": "text_pair", "label_column": "label"}
OWN_ANSWER_DETAILS = ("queue", "verdict", "comment", "flagged", "seconds", "answered_at", "bulk")
ARGILLA_BOOKKEEPING = ("id", "status", "_server_id", "inserted_at", "updated_at")
LABEL_STUDIO_BOOKKEEPING = ("annotation_id", "created_at", "updated_at", "lead_time")
# SEAL's own Label Studio export signs a row's label with this, to tell it from a person's answer.
DATASET_LABEL = "seal_label"


class Tool(NamedTuple):
    name: str
    fits: Callable[[Fields], object]  # given the first record's fields, with those that later records add
    rows: Callable[[Fields, str], Iterator[Fields]]  # given a record, and which of the `questions` is read
    questions: Callable[[Fields], list[str]] | None = None
    prepare: Callable[[Objects, Notes], Objects] = lambda objects, notes: objects
    roles: Fields = ANSWER_ROLES
    multi_label: bool = False


def records_table(roots: Objects, unit: str, options: Options, notes: Notes, scanned: int | None = None) -> Table:
    """Make a table of nested data: by the path that was chosen, by a tool's layout, or by its shape."""
    objects, path, paths = roots, options.records, list[str]()
    is_whole, unit = unit == WHOLE, unit.replace(WHOLE, "record")
    if not path:
        objects = partial(enumerate, nested.records_inside(next(roots())[1], notes), 1) if is_whole else roots
        sample = [value for _, value in islice(objects(), 200) if isinstance(value, dict)]
        fields = {key: cell for value in reversed(sample) for key, cell in value.items()}
        if tool := next((tool for tool in TOOLS if tool.fits(fields)), None):
            return _tool_table(tool, objects, unit, options, notes)
        path, paths = nested.choose_path(islice(roots(), 200), fields, is_whole and len(sample) == 1, notes)
    if path:
        notes.found("Rows", f"at “{path}”", "you chose it" if options.records else "it is the longest list")
        objects = partial(nested.numbered_at, roots, path, is_whole)
        if not any(isinstance(row, dict) for _, row in objects()):
            raise BadInput(f"There are no rows at “{path}”. Join keys with dots, and write * for every key.")
    chosen = (options.text_column, options.pair_column, options.label_column)
    table = objects_table(objects, unit, scanned or options.max_rows, chosen)
    return recognise_table(replace(table, paths=paths), notes)


def _tool_table(tool: Tool, records: Objects, unit: str, options: Options, notes: Notes) -> Table:
    notes.found("Export of", tool.name, "its fields are that format's")
    objects = tool.prepare(records, notes)
    question = _question(objects, tool.questions, options, notes) if tool.questions else ""

    def converted() -> Iterator[tuple[int, Any]]:
        for number, value in objects():
            try:
                rows = [value] if isinstance(value, Unreadable) else list(tool.rows(value, question))
            except (LookupError, TypeError, AttributeError, ValueError):
                rows = [Unreadable(f"is not laid out as {tool.name} writes it", str(value))]
            yield from ((number, row) for row in rows)

    table, roles = objects_table(converted, unit, options.max_rows), dict(tool.roles)
    lacks_labels = (
        not question
        if tool.questions
        else tool.multi_label and not any(v.get("label") for _, v in islice(records(), 200) if isinstance(v, dict))
    )
    if lacks_labels and any(SPAN.search(str(value)) for _, value in islice(objects(), 200)):
        notes.warn("The answers are spans, which are not read: a label must be that of a whole text.")
    if question and question not in table.columns:
        table.columns = [question if column == "label" else column for column in table.columns]
        roles["label_column"] = question
    if "id" in table.columns:
        roles.setdefault("item_column", "id")
    if names.OWN_TASK in table.columns:
        roles |= {**OWN_ROLES, "item_column": names.OWN_TASK}
    roles = {key: name for key, name in roles.items() if name in ("", *table.columns)}
    return replace(table, roles=roles, multi_label=tool.multi_label)


def _question(objects: Objects, questions_of: Callable[[Fields], list[str]], options: Options, notes: Notes) -> str:
    """Choose which of a project's questions to read: the one that the options name, or else the most answered."""
    asked: Counter[str] = Counter()
    for _, value in islice(objects(), 5000):
        with suppress(LookupError, TypeError, AttributeError):  # Reported with its number when the rows are read.
            asked.update(questions_of(value))
    ranked = [str(question) for question, _ in asked.most_common()]
    if options.label_column in ranked:
        return options.label_column or ""
    if len(ranked) > 1:
        taken = f"The answers to “{ranked[0]}” were read, not those to {listing(ranked[1:])}"
        notes.warn(f"{taken}. Choose another (--label-column).")
    return next(iter(ranked), "")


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
    return [each for value in values for each in value.get("choices") or value.get("taxonomy") or [value.get("rating")]]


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
        label = SKIPPED if annotation.get("was_cancelled") else _choices(annotation, question)
        yield {**item, "annotator": person, "label": label}
    if not annotations:
        yield {**item, "annotator": "", "label": ""}


def _nested_again(objects: Objects, notes: Notes) -> Objects:
    """Undo Argilla's `to_datasets` and `to_hub`, which flatten a record to columns such as `mood.responses.users`."""

    def restored(flat: Fields) -> Fields:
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
        used = (*questions, *ARGILLA_BOOKKEEPING)
        return record | {"fields": {key: value for key, value in flat.items() if key.partition(".")[0] not in used}}

    return lambda: ((number, restored(flat) if isinstance(flat, dict) else flat) for number, flat in objects())


def _warn_of_drafts(objects: Objects, notes: Notes) -> Objects:
    answers = (answer for _, record in islice(objects(), 5000) for answer in records_at(record, "responses.*"))
    if any("status" not in answer for answer in answers):
        cause = "This Argilla export does not say which responses are drafts or discarded, so all count as answers"
        notes.warn(f"{cause}. To leave those out, import the Parquet file that to_hub or to_datasets writes.")
    return objects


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
        label = SKIPPED if answer.get("status") == "discarded" else value
        yield {**item, "annotator": answer.get("user_id") or "Argilla", "label": label}
    if not answers:
        yield {**item, "annotator": "", "label": ""}


def _prodigy_person(example: Fields) -> str:
    return str(example.get("_annotator_id") or example.get("_session_id") or "Prodigy")


def _merged_decisions(objects: Objects, notes: Notes) -> Objects:
    """Prodigy asks about one label at a time. A person's answer is every label that they accepted for the text."""

    def key(example: Fields) -> int:
        return hash((str(example.get("text")), _prodigy_person(example)))

    accepted: dict[int, list[Any] | None] = defaultdict(lambda: None)
    last: dict[int, int] = {}
    for number, example in objects():
        if isinstance(example, dict):
            last[key(example)] = number
            if example.get("answer") in ("accept", "reject"):
                own = [example.get("label")] * (example["answer"] == "accept")
                accepted[key(example)] = (accepted[key(example)] or []) + own

    def merged() -> Iterator[tuple[int, Any]]:
        for number, example in objects():
            if not isinstance(example, dict):
                yield number, example
            elif last[key(example)] == number:
                labels = accepted[key(example)]
                yield number, {**example, "accept": labels, "answer": "ignore" if labels is None else "accept"}

    return merged


def _is_prodigy(fields: Fields) -> bool:
    if fields.keys() & {"_input_hash", "_task_hash", "_view_id"}:
        return "answer" in fields
    return fields.get("answer") in VERDICTS and "text" in fields and bool(fields.keys() & {"label", "accept"})


def _prodigy(example: Fields, question: str) -> Iterator[Fields]:
    item = {"text": example["text"], **_apart(example.get("meta") or {})}
    label = example.get("accept") or [] if example["answer"] == "accept" else SKIPPED
    yield {**item, "annotator": _prodigy_person(example), "label": label}


def _squad(article: Fields, question: str) -> Iterator[Fields]:
    for entry in records_at(article, "paragraphs.qas", inherits=True):
        answers = list(dict.fromkeys(answer["text"] for answer in entry.get("answers") or []))
        yield {key: entry.get(key) for key in ("id", "question", "context", "title")} | {"answers": answers}


def _turns(fields: Fields) -> list[Fields]:
    turns = next(filter(None, map(fields.get, CHAT_KEYS)), None)
    first = turns[0] if isinstance(turns, list) and turns else None
    return list(turns or ()) if isinstance(first, dict) and first.keys() & {"role", "from"} else []


def _chat(record: Fields, question: str) -> Iterator[Fields]:
    """The user's last turn is the text, and the reply to it is the answer."""
    row: Fields = {}
    for turn in _turns(record):
        said, role = turn.get("content", turn.get("value", turn.get("parts"))), turn.get("role") or turn["from"]
        said = "\n".join(part.get("text", "") for part in said) if isinstance(said, list) else said
        row |= {"text": said, "answer": ""} if role in ("user", "human") else {CHAT_ROLES.get(role, "answer"): said}
    yield {"text": ""} | row | {key: cell for key, cell in record.items() if key not in CHAT_KEYS}


def _rasa(entry: Fields, question: str) -> Iterator[Fields]:
    for example in records_at(entry, "examples", inherits=True) if "intent" in entry else ():
        yield example | {"text": RASA_ENTITY.sub(r"\1", example["text"]).strip()}


def _snips(project: Fields, question: str) -> Iterator[Fields]:
    for utterance in records_at(project, "intents.*.utterances"):
        yield {"text": "".join(piece["text"] for piece in utterance["data"]), "intent": utterance["label"]}


def _is_label_studio(fields: Fields) -> bool:
    return isinstance(fields.get("data"), dict) and bool(fields.keys() & {"annotations", "completions", "predictions"})


TOOLS = (
    Tool("Label Studio", _is_label_studio, _label_studio, _label_studio_questions),
    Tool("Argilla", lambda f: {"fields", "responses"} <= f.keys(), _argilla, _argilla_questions, _warn_of_drafts),
    Tool("Argilla", lambda f: any(".responses.users" in key for key in f), _argilla, _argilla_questions, _nested_again),
    Tool("Prodigy", lambda f: _is_prodigy(f) and "accept" in f, _prodigy, roles=PRODIGY_ROLES),
    Tool("Prodigy", _is_prodigy, _prodigy, prepare=_merged_decisions, roles=PRODIGY_ROLES, multi_label=True),
    Tool("SQuAD", lambda f: any(records_at(f, "paragraphs.qas")), _squad, roles=SQUAD_ROLES),
    Tool("a chat model", lambda f: "text" not in f and _turns(f), _chat, roles={}),
    Tool("Rasa", lambda f: {"intent", "examples"} <= f.keys(), _rasa, roles={}),
    Tool("Snips", lambda f: any(records_at(f, "intents.*.utterances.data")), _snips, roles={}),
    Tool(
        "a chatbot", lambda f: {"tag", "patterns"} <= f.keys(), lambda f, _: records_at(f, "patterns", True), roles={}
    ),
)


def recognise_table(table: Table, notes: Notes) -> Table:
    """Assign the columns' roles if the table is an export of SEAL, of doccano or of Label Studio."""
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
        return table.changed(lambda _, cells: [*cells[:at], cells[at] or "", *cells[at + 1 :]])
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
    """doccano writes a file for each person and lists every item in it, so an empty label means unanswered."""
    notes.found("Export of", "doccano", "it has one file for each person")
    at = stacked.columns.index("label")
    roles = {**ANSWER_ROLES, "annotator_column": stacked.columns[-1], "item_column": "id"}
    return stacked.changed(lambda _, row: row if row[at] else [*row[:at], "", *row[at + 1 : -1], ""], roles=roles)
