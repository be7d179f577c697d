from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from seal_platform.projects.actions.accounts import note_token_use
from seal_platform.projects.models import ApiToken, User


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        token = ApiToken.matching(key).select_related("user").first()
        if token is None or not token.user.is_active:
            raise AuthenticationFailed(
                "This token is unknown, expired or revoked. Make a new one on your account page."
            )
        note_token_use(token)
        token.user.confined_to_project = token.project_id
        return token.user, token


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"
    priority = 1

    def get_security_definition(self, auto_schema: Any) -> dict[str, Any]:
        return {"type": "http", "scheme": "bearer"}
