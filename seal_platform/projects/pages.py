"""Decorators that state who may open a page. Every view has exactly one."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.db import models
from django.http import HttpRequest, HttpResponseBase, HttpResponseNotAllowed
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from seal_platform.projects.access import Can, Open, find, require, require_admin
from seal_platform.projects.models import Project, User

View = Callable[..., HttpResponseBase]
GET = ("GET",)
POST = ("POST",)
FORM = ("GET", "POST")


class PageRequest(HttpRequest):
    """A request as the views see it. `project`, `role` and `can` are set on a project's pages."""

    user: User
    htmx: HtmxDetails
    project: Project
    role: str
    # For templates: {% if request.can.EDIT %}
    can: dict[str, bool]


def page(
    can: Can, model: type[models.Model] | models.QuerySet[Any], methods: Sequence[str] = GET
) -> Callable[[View], View]:
    """A page about one object, which the address names as `pk` and which has a `.project`.

    The view gets the object in place of `pk`. Pass a queryset to add `select_related`.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def with_subject(request: PageRequest, pk: int, **kwargs: Any) -> HttpResponseBase:
            subject: Any = find(model, pk)
            request.role = require(request.user, subject.project, can)
            request.project = subject.project
            request.can = {each.name: request.role in each.value for each in Can}
            return view(request, subject, **kwargs)

        guarded = _signed_in(with_subject, can, methods)
        guarded.model = model  # type: ignore[attr-defined]
        return guarded

    return decorate


def site_page(rule: Open, methods: Sequence[str] = GET) -> Callable[[View], View]:
    """A page outside any project, for anyone signed in or for administrators."""
    return lambda view: _signed_in(view, rule, methods)


def public(view: View) -> View:
    view.rule = Open.PUBLIC  # type: ignore[attr-defined]
    return view


def _signed_in(view: View, rule: Can | Open, methods: Sequence[str]) -> View:
    @wraps(view)
    def guarded(request: PageRequest, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            if request.htmx:
                # Otherwise the sign-in page would be swapped into a fragment.
                return HttpResponseClientRedirect(redirect_to_login(request.htmx.current_url_abs_path or "/").url)
            return redirect_to_login(request.get_full_path())
        if request.method not in methods:
            return HttpResponseNotAllowed(methods)
        if rule is Open.ADMIN:
            require_admin(request.user)
        return view(request, **kwargs)

    guarded.rule, guarded.methods = rule, methods  # type: ignore[attr-defined]
    return guarded
