"""Signing in after a form, opening a form's address, and Back to a page whose object is gone."""

import pytest
from django.contrib.sessions.models import Session
from django.test import Client

from seal_platform.corpus.actions.uploads import receive
from seal_platform.jobs.actions import cancel_job
from seal_platform.projects.models import ApiToken
from tests.support.files import sent
from tests.support.markup import Tab, words_of
from tests.support.queues import make_queue
from tests.support.routes import all_routes, sample_project, subject_for
from tests.support.site import client_for, run_jobs

PASSWORD = "a long pass phrase"


def sign_in(client, user, address="/sign-in/"):
    user.set_password(PASSWORD)
    user.save()
    return Tab(client, address, "Sign in", login=user.email, password=PASSWORD).send(follow=True)


@pytest.mark.parametrize("cookies_are_gone", [False, True])
def test_a_form_sent_after_the_session_ended_leads_back_to_its_page(owner, cookies_are_gone):
    tab = Tab(owner, "/account/?from=menu", "token", name="Laptop")
    tab.client.cookies.clear() if cookies_are_gone else Session.objects.all().delete()
    landed = sign_in(tab.client, owner, tab.send().url)
    assert (landed.status_code, landed.redirect_chain[-1][0]) == (200, "/account/?from=menu")
    assert "Your form was not sent" in words_of(landed)
    assert not ApiToken.objects.exists()


def test_so_does_an_htmx_form(owner):
    client, headers = Client(), {"HX-Request": "true", "HX-Current-URL": "http://testserver/account/"}
    landed = sign_in(client, owner, client.post("/account/tokens/", headers=headers)["HX-Redirect"])
    assert landed.redirect_chain[-1][0] == "/account/" and "Your form was not sent" in words_of(landed)


def test_a_page_from_before_signing_in_elsewhere_is_drawn_afresh(owner):
    tab = Tab(owner, "/account/", "token", name="Laptop")
    Session.objects.all().delete()
    sign_in(tab.client, owner)
    landed = tab.send(follow=True)
    assert landed.redirect_chain == [("/account/", 302)] and "Your form was not sent" in words_of(landed)
    headers = {"HX-Request": "true", "Referer": "http://testserver/account/"}
    assert "Reload the page" in tab.client.post(tab.action, tab.values, headers=headers).json()["detail"]
    assert not ApiToken.objects.exists()


def test_a_wrongly_set_up_proxy_is_still_named(owner):
    tab = Tab(owner, "/account/", "token", name="Laptop")
    refused = tab.client.post(tab.action, tab.values, headers={"Origin": "https://seal.example.com"})
    assert refused.status_code == 403 and "SEAL_URL" in refused.text


@pytest.mark.parametrize("address", ["https://example.com/", "//example.com/", "/\\example.com", "projects:new", ""])
def test_the_way_back_stays_on_the_site(owner, address):
    assert client_for(owner).get("/form-not-sent/", {"next": address}).url == "/"


def test_every_address_that_only_takes_forms_opens_a_page(admin, outsider):
    project = sample_project(admin)
    routes = [route for route in all_routes() if not route.is_api and list(route.rules) == ["POST"]]
    assert len(routes) > 50
    client, stranger = client_for(admin), client_for(outsider)
    for route in routes:
        subject = None if route.subjects is None else subject_for(route)
        if subject is None or subject.project == project:
            address = route.path(subject.pk if subject else 1)
            landed = client.get(address, follow=True)
            assert landed.status_code == 200 and "only receives a form" in words_of(landed), route.pattern
            assert subject is None or stranger.get(address).status_code == 404


def test_back_after_an_import_leads_to_the_dataset(owner, outsider, project):
    preview = receive(owner, project, sent("text,label\nFine,positive\n")).get_absolute_url()
    tab = Tab(owner, preview, "Import")
    tab.send()
    run_jobs(may_fail=True)
    landed = tab.client.get(preview, follow=True)
    assert landed.redirect_chain == [(project.datasets.get().get_absolute_url(), 302)]
    assert "imported already" in words_of(landed)
    assert client_for(outsider).get(preview).status_code == 404


def test_back_after_a_cancelled_import_leads_to_its_job(owner, project):
    preview = receive(owner, project, sent("text,label\nFine,positive\n")).get_absolute_url()
    tab = Tab(owner, preview, "Import")
    job_page = tab.send().url
    cancel_job(owner, project.jobs.get())
    assert not project.uploads.exists()
    assert tab.client.get(preview).url == job_page


def test_back_after_deleting_says_so_and_leads_on(owner, project):
    address = f"/queues/{make_queue(project).pk}/settings/"
    tab = Tab(owner, address, "Delete")
    destination = tab.send().url
    gone = tab.client.get(address)
    assert gone.status_code == 410 and f'href="{destination}"' in gone.text
    assert client_for(owner).get(address).status_code == 404
