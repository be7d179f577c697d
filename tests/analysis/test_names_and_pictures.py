"""The jobs, pages and routes that put a language model's names and an image model's pictures on groups."""

import base64
import io
import re

import pytest
from django.urls import reverse
from PIL import Image

from analysis.actions.clusters import update_cluster
from analysis.actions.names import start_naming
from seal_platform.jobs.models import Artifact
from seal_platform.projects.actions.site import update_site
from tests.support.clusters import topic_analysis
from tests.support.site import api_for, client_for, run_jobs
from tests.support.stand_ins import chat_reply, serving


@pytest.fixture
def analysis(project):
    return topic_analysis(project)


def first_keyword(request):
    return re.search(r"Keywords: (\w+)", request.body["messages"][-1]["content"])[1]


def test_names_are_checked_show_their_source_and_never_replace_a_persons(owner, admin, analysis):
    def answer(request):
        keyword = first_keyword(request)
        return chat_reply(f"{keyword} visits" if keyword == "dentist" else "Customer reviews")

    renamed = analysis.clusters.first()
    api, address = api_for(owner), f"/api/v1/analyses/{analysis.pk}/names/"
    assert api.post(address).status_code == 409
    with serving(answer) as service:
        update_site(admin, chat_url=service.url, chat_model="earlier")
        assert api.post(address).json()["arriving"]
        update_cluster(owner, renamed, name="Mine")
        run_jobs()
        asked = len(service.requests)
        start_naming(analysis, owner)
        run_jobs()
        assert len(service.requests) == asked
        update_site(admin, chat_model="helper")
        api.post(address, {"again": True})
        run_jobs()
    assert api.get(address).json()["unnamed"] == 0
    groups = {(group.name_source, group.named_by): group.name for group in analysis.clusters.all()}
    assert groups["person", "Owner"] == "Mine"
    assert groups["model", "helper"] == "Dentist visits"
    assert ("keywords", "helper proposed “Customer reviews”, but it is generic") in groups


def test_a_slice_keeps_the_condition_in_its_name(owner, admin, analysis):
    dentists = {"rows": list(range(0, 200, 4)), "keywords": ["dentist"], "name_source": "keywords"}
    assert analysis.slices.update(name="About dentist; labelled negative", **dentists)
    with serving(lambda request: chat_reply("Dentists; teeth")) as service:
        update_site(admin, chat_url=service.url, chat_model="helper")
        start_naming(analysis, owner)
        run_jobs()
    assert analysis.slices.first().name == "Dentists; labelled negative"


def test_an_endpoint_that_fails_leaves_the_keywords_and_says_why(owner, admin, analysis):
    with serving(lambda request: (404, {"error": {"message": "model not found"}})) as service:
        update_site(admin, chat_url=service.url, chat_model="helper")
        start_naming(analysis, owner)
        run_jobs()
    assert len(service.requests) == 1
    assert set(analysis.clusters.values_list("name_source", flat=True)) == {"keywords"}
    assert "answered 404: model not found" in client_for(owner).get(reverse("analysis:names", args=[analysis.pk])).text


def test_a_group_has_a_keyword_picture_until_an_image_model_draws_one(owner, admin, project, member, analysis):
    cluster = analysis.clusters.first()
    browser, page = client_for(owner), reverse("analysis:cluster-picture", args=[cluster.pk])
    api, address = api_for(owner), f"/api/v1/clusters/{cluster.pk}/picture/"
    assert f">{cluster.keywords[0]}</text>" in browser.get(page).text
    assert api.post(address).status_code == 409

    png = io.BytesIO()
    Image.new("RGB", (8, 8), "teal").save(png, "PNG")
    with serving(lambda request: {"data": [{"b64_json": base64.b64encode(png.getvalue()).decode()}]}) as service:
        update_site(admin, images_url=service.url, images_model="painter")
        assert client_for(member(project, "viewer")).post(page).status_code == 403
        for _ in range(2):
            assert "hx-trigger" in browser.post(page).text
            assert api.post(address).status_code == 202
            run_jobs()
    assert len(service.requests) == 2
    assert cluster.name in service.requests[0].body["prompt"]
    assert "Drawn from the name by painter" in browser.get(page).text
    image = api.get(address).json()["image"]
    assert Image.open(io.BytesIO(api.get(image).getvalue())).getpixel((0, 0)) == (0, 128, 128)
    assert api_for(member(project, "annotator")).get(image).status_code == 403
    assert Artifact.objects.filter(name="picture.png").count() == 1
