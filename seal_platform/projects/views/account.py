import time
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.projects.access import Can, Open, find
from seal_platform.projects.actions.accounts import create_token, revoke_token, update_profile
from seal_platform.projects.models import ApiToken, Project
from seal_platform.projects.pages import FORM, POST, PageRequest, page, site_page
from seal_platform.projects.queries.projects import own_tokens
from seal_platform.projects.views.entering import LINK_USED_AT, new_password_field
from seal_platform.web.forms import posted, valid_data
from seal_platform.web.show_once import show_once, take_secret

# How long after using a sign-in link a person may replace a password that they have forgotten.
RESET_SECONDS = 30 * 60


class AccountForm(forms.Form):
    name = forms.CharField(label="Your name", max_length=100, required=False)
    current_password = forms.CharField(
        required=False, strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )
    password = new_password_field("New password", required=False)
    revoke_tokens = forms.BooleanField(
        label="Revoke all my tokens",
        required=False,
        help_text="A new password ends your sign-in links and other sessions, but not the tokens below.",
    )

    def __init__(self, request: PageRequest) -> None:
        super().__init__(posted(request), initial={"name": request.user.name})
        self.user = request.user
        came_by_link = time.time() - request.session.get(LINK_USED_AT, 0) < RESET_SECONDS
        if came_by_link or not self.user.has_usable_password():
            del self.fields["current_password"]
        # Whoever made the account may have left a token in it.
        self.initial["revoke_tokens"] = came_by_link and bool(self.user.claim)
        if not own_tokens(self.user).exists():
            del self.fields["revoke_tokens"]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("password") and "current_password" in self.fields:  # noqa: SIM102
            if not self.user.check_password(data.get("current_password", "")):
                self.add_error("current_password", "That is not your current password.")
        return data


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100)
    scope = forms.ChoiceField(choices=ApiToken.Scope.choices, required=False)


@site_page(Open.SIGNED_IN, FORM)
def account(request: PageRequest) -> HttpResponse:
    form = AccountForm(request)
    if form.is_valid():
        data = form.cleaned_data
        update_profile(request.user, data["name"], data["password"], data.get("revoke_tokens", False))
        update_session_auth_hash(request, request.user)
        if data["password"]:
            request.session.pop(LINK_USED_AT, None)
        messages.success(request, "Saved.")
        return redirect("projects:list" if data["password"] else request.path)
    context = {"form": form, "tokens": own_tokens(request.user), "secret": take_secret(request)}
    return render(request, "projects/account.html", context)


def _issue(request: PageRequest, project: Project | None) -> None:
    data = valid_data(TokenForm(request.POST))
    scope = data["scope"] or (ApiToken.Scope.CI if project else ApiToken.Scope.FULL)
    _, secret = create_token(request.user, data["name"], project, scope=scope)
    show_once(request, "Your new token", "Keep it where you keep other secrets.", secret)


def _back_to_tokens(project: Project | None) -> HttpResponse:
    return redirect("projects:settings", project.pk) if project else redirect("projects:account")


@site_page(Open.SIGNED_IN, POST)
def new_token(request: PageRequest) -> HttpResponse:
    _issue(request, None)
    return _back_to_tokens(None)


@page(Can.EDIT, Project, POST)
def new_project_token(request: PageRequest, project: Project) -> HttpResponse:
    _issue(request, project)
    return _back_to_tokens(project)


@site_page(Open.SIGNED_IN, POST)
def revoke(request: PageRequest, pk: int) -> HttpResponse:
    token = find(ApiToken, pk)
    revoke_token(request.user, token)
    messages.success(request, f"Revoked {token.name}.")
    return _back_to_tokens(token.project)


urlpatterns = [
    path("account/", account, name="account"),
    path("account/tokens/", new_token, name="token-new"),
    path("projects/<int:pk>/tokens/", new_project_token, name="project-token-new"),
    path("tokens/<int:pk>/revoke/", revoke, name="token-revoke"),
]
