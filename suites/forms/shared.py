"""A form for something that two people may have open at once."""

import hashlib
from typing import Any

from django import forms
from django.utils.text import Truncator

_MARK = 8


class SharedForm(forms.Form):
    """It refuses once to save over a value that has changed since the page was opened, and says what that value is.

    Give it the stored values as `initial` when it is bound, too, and render `opened`, which is hidden.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["opened"] = forms.CharField(widget=forms.HiddenInput, required=False, initial=self._stored_marks)

    def _marks(self) -> dict[str, str]:
        stored = {name: f"{name} {self[name].initial}" for name in self.fields if name != "opened"}
        return {name: hashlib.sha256(text.encode()).hexdigest()[:_MARK] for name, text in stored.items()}

    def _stored_marks(self) -> str:
        return " ".join(self._marks().values())

    def clean(self) -> None:
        opened = self.cleaned_data.pop("opened", "").split()
        theirs = [
            self[name] for name, mark in self._marks().items() if mark not in opened and name in self.changed_data
        ]
        if opened and theirs:
            values = ((each.label, each.field.prepare_value(each.initial)) for each in theirs)
            now = "; ".join(f"{label} is now “{Truncator(value or '').chars(200)}”" for label, value in values)
            sent: Any = self.data
            self.data = sent = sent.copy()
            sent["opened"] = self._stored_marks()
            raise forms.ValidationError(
                f"Someone else saved this while you had it open. {now}. Save again to keep yours."
            )
