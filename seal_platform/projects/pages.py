"""Decorators that state who may open a page. Every view has exactly one."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from django.contrib import messages
from django.db import models
from django.http import HttpRequest, HttpResponseBase, HttpResponseNotAllowed
from django.shortcuts import redirect
from django_htmx.middleware import HtmxDetails

from seal_platform.errors import NotFound
from seal_platform.projects.access import NOT_YOURS, Can, Open, find, is_gone, require, require_admin
from seal_platform.projects.models import Project, User
from seal_platform.web.gone_pages import gone_page, remember_where_form_led
from seal_platform.web.refusals import wants_json
from seal_platform.web.unsent_forms import sign_in_first

View = Callable[..., HttpResponseBase]
GET = ("GET",)
POST = ("POST",)
FORM = ("GET", "POST")

ONLY_FOR_FORMS = "That address only receives a form, so opening it changed nothing."


class PageRequest(HttpRequest):
    """A request as the views see it. `project`, `role` and `can` are set on a project's pages."""

    user: User
    htmx: HtmxDetails
    project: Project
    role: str
    # For templates: {% if request.can.EDIT %}
    can: dict[str, bool]


def page(
    can: Can,
    model: type[models.Model] | models.QuerySet[Any],
    methods: Sequence[str] = GET,
    *,
    if_gone: Callable[[PageRequest, int], HttpResponseBase | None] | None = None,
) -> Callable[[View], View]:
    """A page about one object, which the address names as `pk` and which has a `.project`.

    The view gets the object in place of `pk`. Pass a queryset to add `select_related`.
    `if_gone(request, pk)` may answer for an object that no longer exists.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def with_subject(request: PageRequest, pk: int, **kwargs: Any) -> HttpResponseBase:
            try:
                subject: Any = find(model, pk)
            except NotFound:
                if not wants_json(request) and (response := (if_gone and if_gone(request, pk)) or gone_page(request)):
                    return response
                raise
            request.role = require(request.user, subject.project, can)
            request.project = subject.project
            request.can = {each.name: request.role in each.value for each in Can}
            if request.method not in methods:
                return _back_to(request, subject if hasattr(subject, "get_absolute_url") else subject.project)
            try:
                response = view(request, subject, **kwargs)
            except Exception as error:
                if not isinstance(error, NotFound) and is_gone(request.user, model, pk):
                    raise NotFound(NOT_YOURS) from error
                raise
            if request.method == "POST":
                remember_where_form_led(request, response)
            return response

        guarded = _signed_in(with_subject, can, methods)
        guarded.model = model  # type: ignore[attr-defined]
        return guarded

    return decorate


def site_page(rule: Open, methods: Sequence[str] = GET) -> Callable[[View], View]:
    """A page outside any project, for anyone signed in or for administrators."""

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: PageRequest, **kwargs: Any) -> HttpResponseBase:
            if rule is Open.ADMIN:
                require_admin(request.user)
            return view(request, **kwargs) if request.method in methods else _back_to(request, "projects:list")

        return _signed_in(checked, rule, methods)

    return decorate


def public(view: View) -> View:
    view.rule = Open.PUBLIC  # type: ignore[attr-defined]
    return view


def _back_to(request: PageRequest, nearest_page: Any) -> HttpResponseBase:
    """The answer when an address that only takes forms is opened, say from the browser's history."""
    messages.info(request, ONLY_FOR_FORMS)
    return redirect(nearest_page)


def _signed_in(view: View, rule: Can | Open, methods: Sequence[str]) -> View:
    @wraps(view)
    def guarded(request: PageRequest, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return sign_in_first(request)
        if request.method not in (*methods, "GET"):
            return HttpResponseNotAllowed(methods)
        return view(request, **kwargs)

    guarded.rule, guarded.methods = rule, methods  # type: ignore[attr-defined]
    return guarded
