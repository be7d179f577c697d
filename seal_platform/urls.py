from allauth.account import views as account
from allauth.socialaccount.providers.openid_connect import views as oidc
from django.conf import settings
from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView

from seal_platform.projects.pages import public
from seal_platform.rooms import urlpatterns_in

urlpatterns = [
    path("", include("seal_platform.operations.monitoring")),
    path("", include("seal_platform.operations.views")),
    path("api/v1/", include("seal_platform.operations.api")),
    path("sign-in/", public(account.login), name="account_login"),
    path("sign-in/inactive/", public(account.account_inactive), name="account_inactive"),
    path("sign-in/oidc/<slug:provider_id>/", public(oidc.login), name="openid_connect_login"),
    path("sign-in/oidc/<slug:provider_id>/callback/", public(oidc.callback), name="openid_connect_callback"),
    path("sign-out/", public(account.logout), name="account_logout"),
    path("api/v1/schema/", public(SpectacularAPIView.as_view()), name="api-schema"),
    path("api/v1/", include((urlpatterns_in(*(f"{app}.api" for app in settings.SEAL_APPS)), "api"))),
    *(path("", include((urlpatterns_in(f"{app}.views"), app.rpartition(".")[2]))) for app in settings.SEAL_APPS),
]

handler404 = "seal_platform.web.refusals.not_found"
