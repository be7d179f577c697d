"""The overrides beside a preview. A field that is left blank is detected."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, cast

from django import forms
from django.http import QueryDict

from seal_platform.corpus.actions.imports import Choices
from seal_platform.corpus.models.datasets import DatasetRole
from seal_platform.corpus.queries.roles import likely_role
from seal_platform.corpus.readers import Options, Reading
from seal_platform.corpus.readers.labels.id_names import parse_label_names
from seal_platform.corpus.readers.options import SEPARATORS
from seal_platform.errors import BadInput
from seal_platform.projects.models import Mode

NONE = "(none)"
DETECT = ("", "Detect")
LISTED_COLUMNS = 200
SIDES = (("start", "At its start"), ("end", "At its end"), ("none", "None"))
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western (Windows)",
    "mac_roman": "Western (old Mac)",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "Chinese, simplified",
    "big5": "Chinese, traditional",
}


def _menu(label: str, *choices: tuple[str, str]) -> forms.CharField:
    # Not a ChoiceField: the columns are known only once the file has been read with these very values.
    return forms.CharField(label=label, required=False, strip=False, widget=forms.Select(choices=[DETECT, *choices]))


class ColumnsField(forms.MultipleChoiceField):
    widget = forms.CheckboxSelectMultiple

    def __init__(self, label: str) -> None:
        super().__init__(label=label, required=False)

    def valid_value(self, value: str) -> bool:
        return "\0" not in value


class ImportForm(forms.Form):
    name = forms.CharField(label="Name", max_length=200, required=False)
    role = forms.ChoiceField(label="Role", required=False, choices=[DETECT, *DatasetRole.choices])
    sheet = _menu("Sheet or file")
    text_column = _menu("Text")
    label_column = _menu("Label")
    label_names = forms.CharField(
        label="Names for the label ids",
        required=False,
        widget=forms.Textarea(attrs={"rows": 3, "placeholder": "One a line, from id 0"}),
    )
    add_labels = forms.BooleanField(label="Add the file’s labels to the project", required=False)
    sampled = forms.BooleanField(label="It covers only a sample of the rows", required=False)
    keep_duplicates = forms.BooleanField(label="Also add the rows whose text the dataset has", required=False)

    cutoff = forms.FloatField(label="Cut-off", required=False, help_text="The least share or count that gives a label.")

    mode = forms.ChoiceField(label="A row has", required=False, choices=[DETECT, *Mode.choices])
    pair_column = _menu("Second text of a pair")
    item_column = _menu("Id")
    annotator_column = _menu("Who answered")
    embedding_column = _menu("Embedding")
    label_separator = _menu(
        "Between labels in a cell", *((mark, mark) for mark in "|;,#/"), (" ", "A space"), (NONE, "Nothing")
    )
    labels_by = _menu(
        "Labels are given by",
        ("name", "Name or id"),
        ("position", "Position in a list of 0s and 1s"),
        ("share", "Share of votes"),
        ("count", "Count of votes"),
    )
    label_at = _menu("Label inside the text", *SIDES)
    id_at = _menu("Id inside the text", *SIDES)
    label_file = _menu("Labels in another file")
    label_columns = ColumnsField("Labels in several columns")
    answer_columns = ColumnsField("One column a person")
    prediction_columns = ColumnsField("Predictions")
    ignore_columns = ColumnsField("Columns to leave out")
    format = _menu("Read as", ("table", "Columns"), ("lines", "One item a line"), ("json", "JSON"), ("yaml", "YAML"))
    records = forms.CharField(
        label="Path to the rows", required=False, help_text="In JSON or YAML, such as intents.*.examples."
    )
    encoding = _menu("Encoding", *ENCODINGS.items())
    separator = _menu("Separator", *((name, name.title()) for name in SEPARATORS))
    quotes = _menu("Quotes", ("yes", "Enclose cells"), ("no", "Are part of the text"))
    header_line = forms.IntegerField(
        label="Header’s line", min_value=0, required=False, help_text="0 if there is none."
    )

    FIRST = (
        *("name", "role", "sheet", "text_column", "label_column"),
        *("label_names", "add_labels", "sampled", "keep_duplicates"),
    )

    def clean_label_names(self) -> tuple[str, ...]:
        try:
            return parse_label_names(self.cleaned_data["label_names"])
        except BadInput as refusal:
            raise forms.ValidationError(str(refusal)) from refusal

    def choices(self, file_name: str) -> Choices:
        """What the valid fields say."""
        self.is_valid()
        data = self.cleaned_data
        options: dict[str, Any] = {}
        for name in (field.name for field in fields(Options)):
            if (value := data.get(name)) or value == 0:
                options[name] = "" if value == NONE else tuple(value) if isinstance(value, list) else value
        if "quotes" in options:
            options["quotes"] = options["quotes"] == "yes"
        if "label_columns" in options:
            options.pop("label_column", None)
        return Choices(
            Options(**options),
            data.get("name", ""),
            data.get("mode", ""),
            data.get("add_labels", False),
            data.get("sampled", False),
            keep_duplicates=data.get("keep_duplicates", False),
            role=data.get("role", ""),
            role_hint=data.get("sheet") or file_name,
        )

    def offer_role(self, reading: Reading, choices: Choices) -> None:
        detected = ("", f"Detected: {likely_role(reading, choices.role_hint).label}")
        self.fields["role"].widget.choices = [detected, *DatasetRole.choices]

    def as_query(self, answer: Mapping[str, Any] | None = None) -> str:
        """The fields that are filled in. An `answer` holds options that replace theirs."""
        query = QueryDict(mutable=True)
        for name in self.fields:
            query.setlist(name, [value for value in cast(QueryDict, self.data).getlist(name) if value])
        for name, value in (answer or {}).items():
            query.setlist(name, list(value) if isinstance(value, tuple) else [str(value) or NONE])
        return query.urlencode()

    def offer(self, columns: Sequence[str], sheets: Sequence[str], reading: Reading | None) -> None:
        """Fill the menus with the file's columns, and say in each what was detected."""
        layout = reading.layout if reading else None
        detected = layout and {
            "text_column": layout.text,
            "pair_column": layout.pair,
            "label_column": ", ".join(layout.labels),
            "item_column": layout.item,
            "annotator_column": layout.annotator,
            "embedding_column": ", ".join(layout.embedding[:1]),
        }
        for name, field in self.fields.items():
            if isinstance(field, ColumnsField):
                field.choices = [(column, column) for column in columns[:LISTED_COLUMNS]]
            elif name.endswith("_column") or name in ("sheet", "label_file"):
                chosen = self.data.get(name, "")
                offered = list(columns[:LISTED_COLUMNS] if name.endswith("_column") else sheets)
                offered += [NONE] * (name not in ("sheet", "text_column"))
                blank = (
                    ("", f"Detected: {detected[name] or 'none'}")
                    if detected and name in detected and not chosen
                    else DETECT
                )
                field.widget.choices = [blank, *((each, each) for each in dict.fromkeys([*offered, chosen]) if each)]

    def further(self) -> list[forms.BoundField]:
        first = (*self.FIRST, *["cutoff"] * self.shows_cutoff())
        return [field for field in self if field.name not in first]

    def shows_cutoff(self) -> bool:
        return bool(self["cutoff"].value() or self["labels_by"].value() in ("share", "count"))

    def has_further_choices(self) -> bool:
        return any(field.value() for field in self.further())
