from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, QueryDict

from seal_platform.errors import REFUSALS, BadInput


class Renderer(TemplatesSetting):
    """Makes `{{ form }}` and `{{ form.field.as_field_group }}` use the site's markup."""

    form_template_name = "ui/form.html"
    field_template_name = "ui/field.html"


class ChoiceCards(forms.RadioSelect):
    """Radio buttons as cards. A choice's label is its title, then optionally a newline and an explanation."""

    template_name = "ui/choice_cards.html"


@contextmanager
def refusals_shown_on(form: forms.BaseForm) -> Iterator[None]:
    """Show an action's refusal on the form, so that what the person typed is kept."""
    try:
        yield
    except REFUSALS as refusal:
        form.add_error(None, str(refusal))


def valid_data(form: forms.BaseForm) -> dict[str, Any]:
    """The data of a form too small to show again, such as a button with hidden fields."""
    if not form.is_valid():
        raise BadInput(" ".join(f"{field}: {' '.join(map(str, errors))}" for field, errors in form.errors.items()))
    return form.cleaned_data


class LinesField(forms.CharField):
    """A list of strings, typed one a line."""

    widget = forms.Textarea(attrs={"rows": 4})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> Any:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


def posted(request: HttpRequest) -> QueryDict | None:
    """What to bind a form to: nothing on GET."""
    return request.POST if request.method == "POST" else None
