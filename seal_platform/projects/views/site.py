from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.errors import BadInput
from seal_platform.projects.access import Open, find
from seal_platform.projects.actions.accounts import reset_password, revoke_sign_in_links, update_account
from seal_platform.projects.actions.fresh_start import start_afresh_as_admin
from seal_platform.projects.actions.site import update_site
from seal_platform.projects.models import Event, SiteSettings, User
from seal_platform.projects.pages import FORM, POST, PageRequest, site_page
from seal_platform.projects.queries.accounts import account_warning, people_of_site
from seal_platform.web.forms import posted, refusals_shown_on
from seal_platform.web.links import absolute_url
from seal_platform.web.paging import page_of
from seal_platform.web.show_once import show_once, take_secret

ACCOUNT_CHANGES = {
    "promote": {"is_admin": True},
    "demote": {"is_admin": False},
    "activate": {"is_active": True},
    "deactivate": {"is_active": False},
}
LINK_MAKERS = {"link": reset_password, "afresh": start_afresh_as_admin}


class SiteForm(forms.ModelForm):
    class Meta:
        model = SiteSettings
        fields = [field.name for field in SiteSettings._meta.fields if not field.primary_key]
        widgets = {
            "allowed_models": forms.Textarea({"rows": 3}),
            "encoder_model": forms.TextInput({"placeholder": "The default"}),
            "naming_model": forms.TextInput({"placeholder": "The default"}),
            "judge_model": forms.TextInput({"placeholder": "The default"}),
            "chat_url": forms.TextInput({"placeholder": "http://localhost:11434/v1"}),
            **{key: forms.PasswordInput({"autocomplete": "new-password"}) for key in SiteSettings.KEYS},
        }
        help_texts = dict.fromkeys(SiteSettings.KEYS, "Never shown again. Leave it empty to keep the stored one.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["judge_rows"].required = False

    def clean_judge_rows(self) -> int:
        rows = self.cleaned_data["judge_rows"]
        return self.instance.judge_rows if rows is None else rows


@site_page(Open.ADMIN, FORM)
def site(request: PageRequest) -> HttpResponse:
    form = SiteForm(posted(request), instance=SiteSettings.load())
    if form.is_valid():
        changes = {name: value for name, value in form.cleaned_data.items() if value or name not in SiteSettings.KEYS}
        with refusals_shown_on(form):
            update_site(request.user, **changes)
            messages.success(request, "Saved.")
            return redirect(request.path)
    return render(request, "projects/site.html", {"form": form})


@site_page(Open.ADMIN)
def people(request: PageRequest) -> HttpResponse:
    shown = page_of(request, people_of_site())
    rows = [(each, account_warning(each, request.user)) for each in shown]
    context = {"page": shown, "rows": rows, "secret": take_secret(request)}
    return render(request, "projects/people.html", context)


@site_page(Open.ADMIN, POST)
def person(request: PageRequest, pk: int) -> HttpResponse:
    user, action = find(User, pk), request.POST.get("do", "")
    if action in LINK_MAKERS:
        link = absolute_url(LINK_MAKERS[action](request.user, user), request)
        show_once(request, "Sign-in link", f"With it, {user.email} can sign in once and set a new password.", link)
    elif action == "revoke":
        revoke_sign_in_links(request.user, user)
        messages.success(request, f"No sign-in link opens {user.email} any longer.")
    elif action in ACCOUNT_CHANGES:
        update_account(request.user, user, **ACCOUNT_CHANGES[action])
    else:
        raise BadInput("Choose what to do with this account.")
    return redirect("projects:people")


@site_page(Open.ADMIN)
def activity(request: PageRequest) -> HttpResponse:
    events = Event.objects.filter(project=None).select_related("actor")
    return render(request, "projects/site_activity.html", {"page": page_of(request, events)})


urlpatterns = [
    path("site/", site, name="site"),
    path("site/people/", people, name="people"),
    path("site/people/<int:pk>/", person, name="person"),
    path("site/activity/", activity, name="site-activity"),
]
