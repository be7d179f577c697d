"""The site's list of models holds for the base of a PEFT adapter too."""

import pytest

from analysis.actions.runs import start_run
from seal_platform.errors import NotAllowed
from seal_platform.jobs.models import Job
from seal_platform.projects.models import SiteSettings
from suites.actions.suites import create_suite
from tests.seal_runner.test_peft import edit_settings, save_adapter
from tests.support.behaviour import draft
from tests.support.hub_stand_in import Repository, files_in, local_hub
from tests.support.site import api_for, make_version, run_jobs

pytestmark = [pytest.mark.django_db, pytest.mark.models]
MAPPING = {"LABEL_0": "negative", "LABEL_1": None, "LABEL_2": "positive"}


@pytest.fixture
def hub(tmp_path):
    folder, _ = save_adapter(tmp_path)
    edit_settings(folder, base_model_name_or_path="other/base")
    SiteSettings(pk=1, allowed_models="team/*").save()
    files = {"other/base": files_in(tmp_path / "base"), "team/adapter": files_in(folder)}
    with local_hub({name: Repository(each) for name, each in files.items()}, tmp_path) as service:
        yield service


def asked_about_base(hub):
    return any("other/base" in request.path for request in hub.requests)


def test_a_run_needs_its_base_on_the_list_unless_an_administrator_starts_it(hub, owner, project):
    version = make_version(project, [("slow", ["negative"]), ("good", ["positive"])])
    with pytest.raises(NotAllowed, match=r"“team/adapter” is a PEFT adapter.*“other/base” is not among"):
        start_run(owner, version, model="team/adapter", mapping=MAPPING)
    assert not asked_about_base(hub)
    owner.is_admin = True
    assert start_run(owner, version, model="team/adapter", mapping=MAPPING)
    owner.is_admin = False
    SiteSettings(pk=1, allowed_models="team/* other/base").save()
    assert start_run(owner, version, model="team/adapter", mapping=MAPPING)


def test_the_editor_fetches_no_base_that_is_off_the_list(hub, owner, project):
    suite = create_suite(owner, project, "Reviews")
    for route in ("behaviour-preview", "word-suggestions"):
        body = {**draft("So {word}", words={"word": "good"}), "list": "word", "model": "team/adapter"}
        job = api_for(owner).post(f"/api/v1/suites/{suite.pk}/{route}/", body, format="json").json()["job"]
        run_jobs(may_fail=True)
        assert "“other/base” is not among" in Job.objects.get(pk=job).error
    assert not asked_about_base(hub)
