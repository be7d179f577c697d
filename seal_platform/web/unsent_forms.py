"""Leads a person back to a form that could not be taken, because their session had ended or changed."""

from urllib.parse import urlencode

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from seal_platform.web.links import previous_page
from seal_platform.web.refusals import mark_refused, wants_json

SIGNED_OUT = "Your form was not sent, because you were signed out. Please send it again."
STALE_PAGE = "Your form was not sent, because you have signed in or out since that page was opened."


def sign_in_first(request: HttpRequest) -> HttpResponse:
    """To the sign-in page, and from there to the page that was asked for, or that held the form."""
    from_htmx = "HX-Request" in request.headers
    if request.method == "POST":
        form_page = previous_page(request) or request.get_full_path()
        then = f"{reverse('projects:form-not-sent')}?{urlencode({'next': form_page})}"
    else:
        then = (previous_page(request) or "/") if from_htmx else request.get_full_path()
    response = redirect_to_login(then)
    # Otherwise the sign-in page would be swapped into a fragment.
    return mark_refused(HttpResponseClientRedirect(response.url) if from_htmx else response)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    form_page = previous_page(request)
    is_for_members = hasattr(getattr(request.resolver_match, "func", None), "methods")
    # Django's other reasons are about the Origin and Referer headers: another site, or a proxy that is set up wrongly.
    if form_page and reason.startswith("CSRF"):
        if is_for_members and not request.user.is_authenticated:
            return sign_in_first(request)
        if wants_json(request):
            return JsonResponse({"detail": f"{STALE_PAGE} Reload the page, and try again."}, status=403)
        # A browser that takes no cookies would get no message either.
        if request.user.is_authenticated or settings.CSRF_COOKIE_NAME in request.COOKIES:
            messages.warning(request, f"{STALE_PAGE} Please send it again.")
            return mark_refused(redirect(form_page))
    return render(request, "403_csrf.html", status=403)
