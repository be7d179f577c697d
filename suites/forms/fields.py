from typing import Any

from django import forms


class PercentField(forms.FloatField):
    """Typed as a percentage, kept as a share."""

    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=100, **options)

    def prepare_value(self, value: Any) -> Any:
        # A bound form shows again the text that was typed; only a stored number needs scaling.
        return f"{value * 100:g}" if isinstance(value, int | float) else value

    def clean(self, value: Any) -> float | None:
        percent = super().clean(value)
        return None if percent is None else round(percent / 100, 10)


def set_choices(form: forms.BaseForm, name: str, choices: list[tuple[Any, str]]) -> None:
    """Fill a choice field, or drop it when there is nothing to choose."""
    field: Any = form.fields[name]
    field.choices = choices
    if not any(value for value, _ in choices):
        del form.fields[name]
