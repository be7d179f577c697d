"""Sign-up is closed: accounts come from invitations, owners and administrators, also with single sign-on."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.http import HttpRequest
from django.urls import Resolver404, resolve

from seal_platform.errors import NotAllowed
from seal_platform.projects.actions.accounts import account_for, confirm_address
from seal_platform.projects.actions.team import accept_invitation, open_invitation
from seal_platform.projects.models import Invitation, User
from seal_platform.projects.queries.invitations import is_barred


class ClosedSignUp(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(self, *args: object, **kwargs: object) -> None:
        """Drop allauth's messages, since the page that follows already shows who is signed in."""


class SingleSignOn(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """Let a single sign-on through for a known or invited person, and refuse anyone else.

        By now allauth has matched a known person by their verified address. Anyone else needs an invitation.
        """
        invitation = _invitation_at(sociallogin.state.get("next") or "")
        if sociallogin.account.pk is None and _is_said_to_be_unverified(sociallogin.account.extra_data):
            raise NotAllowed("Your sign-in provider says that your email address is not verified. Verify it there.")
        if not sociallogin.is_existing:
            verified = [address.email for address in sociallogin.email_addresses if address.verified]
            if not verified:
                raise NotAllowed(
                    "Your sign-in provider did not confirm your email address, so it cannot be used here. "
                    "If it confirms nobody's, an administrator can list your domain in SEAL_OIDC_VERIFIED_DOMAINS."
                )
            if invitation is None:
                raise NotAllowed(f"{verified[0]} has no account here. Ask a project's owner for an invitation link.")
            sociallogin.connect(request, account_for(verified[0], sociallogin.user.name)[0])
        elif sociallogin.account.pk is None:
            confirm_address(sociallogin.user)
        # Someone who was removed is signed in all the same, and the invitation's page tells them.
        if invitation is not None and sociallogin.user.is_active and not is_barred(sociallogin.user, invitation):
            accept_invitation(sociallogin.user, invitation)

    def populate_user(self, request: HttpRequest, sociallogin: Any, data: dict[str, Any]) -> User:
        sociallogin.user.email, sociallogin.user.name = data.get("email") or "", (data.get("name") or "")[:100]
        return sociallogin.user

    def on_authentication_error(self, request: HttpRequest, provider: Any, *args: Any, **kwargs: Any) -> None:
        raise NotAllowed("Single sign-on did not finish. Try again, or ask an administrator to check its settings.")


def _is_said_to_be_unverified(data: dict[str, Any]) -> bool:
    """allauth trusts a listed domain even then, which would give an account to whoever typed in its address."""
    # Before 65.11, allauth did not keep the two sets of claims apart.
    claims = (data, data.get("userinfo", {}), data.get("id_token", {}))
    return any(str(each.get("email_verified")).lower() == "false" for each in claims)


def _invitation_at(path: str) -> Invitation | None:
    try:
        match = resolve(path)
    except Resolver404:
        return None
    return open_invitation(match.kwargs["secret"]) if match.view_name == "projects:join" else None
