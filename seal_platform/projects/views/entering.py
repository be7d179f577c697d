"""The ways in that need no password (invitations and one-time links), and the way back to a form after signing in."""

import time

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.password_validation import validate_password
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.errors import NotFound
from seal_platform.projects.access import Open, role_of
from seal_platform.projects.actions.accounts import use_sign_in_link
from seal_platform.projects.actions.team import accept_invitation, join_as_newcomer, open_invitation, refuse_if_barred
from seal_platform.projects.models import User
from seal_platform.projects.pages import PageRequest, public, site_page
from seal_platform.web.forms import posted, refusals_shown_on
from seal_platform.web.links import local_path
from seal_platform.web.unsent_forms import SIGNED_OUT

LINK_USED_AT = "link_used_at"


def new_password_field(label: str, required: bool = True) -> forms.CharField:
    return forms.CharField(
        label=label,
        required=required,
        strip=False,
        max_length=1000,
        validators=[validate_password],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="At least 8 characters.",
    )


class JoinForm(forms.Form):
    name = forms.CharField(
        label="Your name", max_length=100, widget=forms.TextInput({"autofocus": True, "autocomplete": "name"})
    )
    email = forms.EmailField(widget=forms.EmailInput({"autocomplete": "username"}))
    password = new_password_field("Choose a password")


def _sign_in(request: PageRequest, user: User) -> None:
    login(request, user, backend=settings.AUTHENTICATION_BACKENDS[0])


@public
def join(request: PageRequest, secret: str) -> HttpResponse:
    invitation = open_invitation(secret)
    landing = invitation.landing or invitation.project.get_absolute_url()
    form = JoinForm(posted(request))
    if request.user.is_authenticated:
        if request.method == "POST":
            accept_invitation(request.user, invitation)
        if role_of(request.user, invitation.project):
            return redirect(landing)
        refuse_if_barred(request.user, invitation)
    elif form.is_valid():
        with refusals_shown_on(form):
            _sign_in(request, join_as_newcomer(invitation, **form.cleaned_data))
            return redirect(landing)
    return render(request, "projects/join.html", {"invitation": invitation, "form": form})


@public
def sign_in_link(request: PageRequest, secret: str) -> HttpResponse:
    if request.method == "HEAD" or (request.method == "GET" and "confirm" in request.GET):
        return render(request, "projects/sign_in_link.html")
    try:
        link = use_sign_in_link(secret)
    except NotFound:
        # Most likely the same person, clicking the link in their terminal again.
        if request.user.is_authenticated:
            return redirect("projects:list")
        raise
    _sign_in(request, link.user)
    request.session[LINK_USED_AT] = time.time()
    return redirect(link.landing or "projects:list")


@site_page(Open.SIGNED_IN)
def form_not_sent(request: PageRequest) -> HttpResponse:
    messages.warning(request, SIGNED_OUT)
    return redirect(local_path(request.GET.get("next", "")) or "projects:list")


urlpatterns = [
    path("form-not-sent/", form_not_sent, name="form-not-sent"),
    path("join/<str:secret>/", join, name="join"),
    path("sign-in/link/<str:secret>/", sign_in_link, name="sign-in-link"),
]
