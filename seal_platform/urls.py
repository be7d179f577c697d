from allauth.account import views as account
from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView

from seal_platform.projects.pages import public
from seal_platform.rooms import urlpatterns_in
from seal_platform.web import health

APPS = ["seal_platform.projects", "seal_platform.jobs", "seal_platform.corpus", "analysis", "annotations", "suites"]

urlpatterns = [
    path("healthz", public(health.alive)),
    path("readyz", public(health.ready)),
    path("sign-in/", public(account.login), name="account_login"),
    path("sign-in/inactive/", public(account.account_inactive), name="account_inactive"),
    path("sign-out/", public(account.logout), name="account_logout"),
    path("api/v1/schema/", public(SpectacularAPIView.as_view()), name="api-schema"),
    path("api/v1/", include((urlpatterns_in(*(f"{app}.api" for app in APPS)), "api"))),
    *(path("", include((urlpatterns_in(f"{app}.views"), app.rpartition(".")[2]))) for app in APPS),
]

handler404 = "seal_platform.web.refusals.not_found"
