"""The administrator's pages for the endpoints that members may run."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from analysis.actions.endpoints import register_endpoint, remove_endpoint, update_endpoint
from analysis.models.endpoints import Endpoint, EndpointKind, ServiceFormat
from seal_platform.projects.access import Open, find
from seal_platform.projects.pages import FORM, POST, PageRequest, site_page
from seal_platform.web.forms import ChoiceCards, posted, refusals_shown_on
from seal_platform.web.links import local_path

_KIND_CAPTIONS = {
    EndpointKind.CHAT: "Any OpenAI-compatible server. Members write the prompt.",
    EndpointKind.SERVICE: "A classifier that speaks Text Embeddings Inference or plain JSON.",
}


class EndpointForm(forms.ModelForm):
    kind = forms.ChoiceField(
        choices=[(kind.value, f"{kind.label}\n{caption}") for kind, caption in _KIND_CAPTIONS.items()],
        widget=ChoiceCards,
        initial=EndpointKind.CHAT,
    )
    url_format = forms.ChoiceField(label="Format", choices=ServiceFormat.choices, required=False)
    remove_key = forms.BooleanField(label="Remove the stored key", required=False)

    class Meta:
        model = Endpoint
        fields = ["kind", "name", "url", "model", "url_format", "key", "concurrency", "timeout"]
        widgets = {
            "url": forms.TextInput({"placeholder": "http://localhost:11434/v1", "spellcheck": "false"}),
            "key": forms.PasswordInput({"autocomplete": "new-password"}),
        }
        help_texts = {
            "url": "The texts of any project can be sent here. Members see this address.",
            "key": "If the server needs one. It is never shown again.",
        }

    def __init__(self, *data: Any, **options: Any) -> None:
        super().__init__(*data, **options)
        self.has_key = self.instance.has_key
        if self.has_key:
            self.fields["key"].help_text = "Never shown again. Leave it empty to keep the stored one."
        else:
            del self.fields["remove_key"]

    def wanted(self) -> dict[str, Any]:
        fields = dict(self.cleaned_data)
        if not (fields.pop("remove_key", False) or fields["key"]):
            del fields["key"]
        return fields


@site_page(Open.ADMIN)
def endpoint_list(request: PageRequest) -> HttpResponse:
    return render(request, "analysis/endpoints/list.html", {"endpoints": Endpoint.objects.all()})


@site_page(Open.ADMIN, FORM)
def new_endpoint(request: PageRequest) -> HttpResponse:
    form = EndpointForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            endpoint = register_endpoint(request.user, **form.wanted())
            messages.success(request, f"Registered {endpoint}. Members can choose it when they run a model.")
            if back := local_path(request.GET.get("next", "")):
                return redirect(f"{back}{'&' if '?' in back else '?'}endpoint={endpoint.pk}")
            return redirect("analysis:endpoints")
    return render(request, "analysis/endpoints/edit.html", {"form": form})


@site_page(Open.ADMIN, FORM)
def edit_endpoint(request: PageRequest, pk: int) -> HttpResponse:
    endpoint = find(Endpoint, pk)
    context = {"name": endpoint.name, "pk": pk, "form": (form := EndpointForm(posted(request), instance=endpoint))}
    if form.is_valid():
        with refusals_shown_on(form):
            messages.success(request, f"Saved {update_endpoint(request.user, endpoint, **form.wanted())}.")
            return redirect("analysis:endpoints")
    return render(request, "analysis/endpoints/edit.html", context)


@site_page(Open.ADMIN, POST)
def remove(request: PageRequest, pk: int) -> HttpResponse:
    endpoint = find(Endpoint, pk)
    remove_endpoint(request.user, endpoint)
    messages.success(request, f"Removed {endpoint}. Finished runs keep their results.")
    return redirect("analysis:endpoints")


urlpatterns = [
    path("site/endpoints/", endpoint_list, name="endpoints"),
    path("site/endpoints/new/", new_endpoint, name="endpoint-new"),
    path("site/endpoints/<int:pk>/", edit_endpoint, name="endpoint"),
    path("site/endpoints/<int:pk>/remove/", remove, name="endpoint-remove"),
]
