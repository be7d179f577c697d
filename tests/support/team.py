"""Steps that people take on the Team tab and with links."""

from django.test import Client

from tests.support.site import api_for

NEW = "new@example.com"
PASSWORD = "a long pass phrase"


def add(owner, project, email=NEW, role="annotator", **more):
    return api_for(owner).post(f"/api/v1/projects/{project.pk}/members/", {"email": email, "role": role, **more})


def member_url(project, person):
    return f"/api/v1/members/{project.memberships.get(user=person).pk}/"


def role_in(project, email=NEW):
    return project.memberships.filter(user__email=email).values_list("role", flat=True).first()


def link_for(admin, person):
    return api_for(admin).post(f"/api/v1/site/users/{person.pk}/sign-in-links/").json()["link"]


def opened(link):
    """A new browser, after it has followed a sign-in link."""
    client = Client()
    client.post(link)
    return client


def with_password(email, password=PASSWORD):
    client = Client()
    client.post("/sign-in/", {"login": email, "password": password})
    return client
