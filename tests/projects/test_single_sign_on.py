"""The whole OpenID Connect exchange, against a provider on loopback."""

import base64
import hashlib
import threading
import time

import jwt
import pytest
import requests
from cryptography.hazmat.primitives.asymmetric import rsa
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from flask import Flask, redirect, request
from werkzeug.serving import make_server

from seal_platform.projects.actions.accounts import create_token
from seal_platform.projects.actions.team import invite
from seal_platform.projects.models import SignInLink, User
from tests.projects.test_team import bearer, signed_in_as
from tests.support.processes import settings_now
from tests.support.site import api_for, client_for


@pytest.fixture
def configure(settings, monkeypatch):
    """Sets variables that start with SEAL_OIDC_, and reads the settings again."""

    def read(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"SEAL_OIDC_{name}", value)
        settings.SOCIALACCOUNT_PROVIDERS = settings_now()["SOCIALACCOUNT_PROVIDERS"]

    return read


@pytest.fixture
def person(configure, db):
    """The claims that the provider will make about whoever signs in."""
    claims, asked, app = {"sub": "42", "name": "From Provider", "email_verified": True}, {}, Flask("provider")
    key = rsa.generate_private_key(65537, 2048)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    issuer = f"http://127.0.0.1:{server.port}"

    @app.get("/.well-known/openid-configuration")
    def configuration():
        routes = {f"{name}_endpoint": f"{issuer}/{name}" for name in ("authorization", "token", "userinfo")}
        return {"issuer": issuer, "jwks_uri": f"{issuer}/keys", **routes}

    @app.get("/keys")
    def keys():
        return {"keys": [{**jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True), "kid": "1"}]}

    @app.get("/authorization")
    def authorization():
        asked.update(request.args)
        return redirect(f"{asked['redirect_uri']}?code=granted&state={asked['state']}")

    @app.post("/token")
    def token():
        proof = base64.urlsafe_b64encode(hashlib.sha256(request.form["code_verifier"].encode()).digest())
        if (request.form["code"], proof.decode().rstrip("=")) != ("granted", asked["code_challenge"]):
            return {"error": "invalid_grant"}, 400
        standard = {"iss": issuer, "aud": "seal", "exp": time.time() + 600, "iat": time.time() - 1}
        nonce = {"nonce": asked["nonce"]} if "nonce" in asked else {}
        identity = jwt.encode({**standard, **nonce, **claims}, key, "RS256", {"kid": "1"})
        return {"access_token": "access", "token_type": "Bearer", "id_token": identity}

    @app.get("/userinfo")
    def userinfo():
        return claims

    configure(ISSUER=issuer, NAME="Company", CLIENT_ID="seal", CLIENT_SECRET="shh")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield claims
    server.shutdown()


def sign_on(client, going_to="/"):
    to_provider = client.get("/sign-in/oidc/sso/", {"next": going_to}).url
    return client.get(requests.get(to_provider, allow_redirects=False).headers["Location"])


def test_a_known_address_signs_in(person, owner):
    person["email"] = owner.email
    client, earlier_session, earlier_token = Client(), client_for(owner), api_for(owner)
    assert "Continue with Company" in client.get("/sign-in/").text
    assert sign_on(client, "/account/").url == "/account/"
    assert signed_in_as(client) == owner.email
    assert (signed_in_as(earlier_session), signed_in_as(earlier_token)) == (None, None)
    later_token = api_for(owner)
    sign_on(Client())
    assert (signed_in_as(client), signed_in_as(later_token)) == (owner.email, owner.email)


def test_a_stranger_needs_an_invitation(person, project, owner):
    person["email"] = "new@example.com"
    client = Client()
    assert "has no account here" in sign_on(client).text
    assert User.objects.count() == 1
    sign_on(client, invite(owner, project, "annotator")[1])
    assert signed_in_as(client) == "new@example.com"
    assert project.memberships.get(user__name="From Provider").role == "annotator"


def test_a_removed_member_signs_on_but_stays_out(person, project, owner, member):
    link, removed = invite(owner, project, "annotator")[1], member(project)
    api_for(owner).delete(f"/api/v1/members/{removed.memberships.get().pk}/")
    person["email"] = removed.email
    client = Client()
    assert "You were removed" in client.get(sign_on(client, link).url).text
    assert (signed_in_as(client), removed.memberships.exists()) == (removed.email, False)


def test_signing_on_ends_the_hold_of_whoever_made_the_account(person, project, owner):
    person["email"] = "new@example.com"
    added = api_for(owner).post(f"/api/v1/projects/{project.pk}/members/", {"email": person["email"], "role": "owner"})
    left_behind = invite(User.objects.get(email=person["email"]), project, "owner")[1]
    sign_on(Client())
    assert [Client().post(link).status_code for link in (added.json()["sign_in_link"], left_behind)] == [404, 404]
    assert User.objects.get(email=person["email"]).made_by is None


def test_a_project_token_adds_someone_who_then_signs_on_and_gets_no_link(person, project, owner):
    token = bearer(create_token(owner, "Scripts", project)[1])
    person["email"] = "new@example.com"
    added = token.post(f"/api/v1/projects/{project.pk}/members/", {"email": person["email"], "role": "annotator"})
    assert (added.status_code, "sign_in_link" in added.json(), SignInLink.objects.count()) == (201, False, 0)
    client = Client()
    sign_on(client)
    assert signed_in_as(client) == person["email"]


@pytest.mark.parametrize("wrong", [{"email_verified": False}, {"aud": "another site"}, {"exp": 1}])
def test_an_unverified_address_or_a_bad_token_opens_nothing(person, project, owner, wrong):
    person.update(email=owner.email, **wrong)
    client = Client()
    assert sign_on(client, invite(owner, project, "annotator")[1]).status_code == 403
    assert signed_in_as(client) is None


def test_a_provider_that_confirms_no_address_is_trusted_for_the_listed_domains_only(person, configure, project, owner):
    del person["email_verified"]
    client = Client()
    person["email"] = owner.email
    assert "SEAL_OIDC_VERIFIED_DOMAINS" in sign_on(client).text
    configure(VERIFIED_DOMAINS="other.example, @Example.com")
    sign_on(client)
    assert signed_in_as(client) == owner.email
    link = invite(owner, project, "annotator")[1]
    person.update(sub="43", email="new@notexample.com")
    assert sign_on(Client(), link).status_code == 403
    person["email"] = "new@other.example"
    sign_on(client := Client(), link)
    assert signed_in_as(client) == "new@other.example"


def test_domains_cannot_be_trusted_from_an_issuer_that_serves_every_organisation(configure):
    configure(ISSUER="http://127.0.0.1:1/common/v2.0", CLIENT_ID="seal", CLIENT_SECRET="shh")
    with pytest.raises(ImproperlyConfigured, match="your own tenant"):
        configure(VERIFIED_DOMAINS="example.com")


def test_a_listed_domain_does_not_outweigh_a_provider_that_says_an_address_is_unverified(person, configure, owner):
    configure(VERIFIED_DOMAINS="example.com")
    for denial in (False, "false"):
        person.update(email=owner.email, email_verified=denial)
        assert sign_on(client := Client()).status_code == 403
        assert signed_in_as(client) is None
    assert User.objects.get(pk=owner.pk).password == owner.password
    # Once it is known as this person's, the provider's account still opens theirs after a change of address.
    person["email_verified"] = True
    sign_on(Client())
    person.update(email="changed@example.com", email_verified=False)
    sign_on(client := Client())
    assert signed_in_as(client) == owner.email
