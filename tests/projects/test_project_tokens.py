import re
import shutil
import subprocess
import sys

import pytest
from django.core.management import CommandError, call_command

from annotations.actions.queues import create_queue
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.models import ApiToken, Invitation, SignInLink
from suites.actions.versions import freeze
from tests.projects.test_team import bearer
from tests.release.stored import STORED
from tests.support.runner import write_predictions
from tests.support.site import api_for, client_for, make_version
from tests.support.suites import GOLD, KNOWN_FAILURES, make_suite
from tests.support.team import NEW, add, role_in


def new_token(owner, project, **body):
    return api_for(owner).post(f"/api/v1/projects/{project.pk}/tokens/", {"name": "CI", **body}).json()


def test_the_page_makes_ci_tokens_unless_asked_for_more(project, owner):
    def status_with(**choice):
        page = client_for(owner).post(f"/projects/{project.pk}/tokens/", {"name": "CI", **choice}, follow=True)
        [token] = re.findall(r'value="(seal_[\w-]+)"', page.text)
        return bearer(token).patch(f"/api/v1/projects/{project.pk}/", {"name": "Renamed"}).status_code

    assert [status_with(), status_with(scope="ci"), status_with(scope="full")] == [403, 403, 200]


def test_a_call_that_names_no_scope_gets_the_whole_project_and_a_wrong_one_gets_nothing(project, owner):
    assert "scope" in new_token(owner, project, scope="CI ")
    assert api_for(owner).post("/api/v1/tokens/", {"name": "CI", "scope": "ci"}).status_code == 400
    assert not ApiToken.objects.filter(name="CI").exists()
    made = new_token(owner, project)
    assert made["scope"] == "full"
    assert bearer(made["token"]).delete(f"/api/v1/projects/{project.pk}/").status_code == 204


def test_a_released_runner_pulls_and_pushes_with_a_ci_token(live_server, project, owner, tmp_path, monkeypatch):
    suite = freeze(owner, make_suite(project)).suite
    folder = shutil.copytree(STORED / "suite-2", tmp_path / "gate")
    monkeypatch.setenv("SEAL_URL", live_server.url)
    monkeypatch.setenv("SEAL_TOKEN", new_token(owner, project, scope="ci")["token"])
    predictions = write_predictions(tmp_path / "p", GOLD, KNOWN_FAILURES)
    flags = ["--suite-id", str(suite.pk), "--predictions", predictions, "--push", "--pull"]
    done = subprocess.run([sys.executable, folder / "run.pyz", *flags], capture_output=True, text=True)
    assert (done.returncode, "Pushed the result" in done.stderr) == (0, True), done.stderr
    call_command("suite", "pull", str(tmp_path / "whole"), "--suite-id", str(suite.pk))
    assert (tmp_path / "whole/run.pyz").exists()


def test_the_command_makes_a_ci_token_for_one_project(project, owner, outsider, capsys):
    suite, other = freeze(owner, make_suite(project)).suite, create_project(owner, "Other")
    statuses = []
    for each in (project, other):
        call_command("token", owner.email, "--ci", each.pk)
        ci = bearer(capsys.readouterr().out.strip())
        statuses += [ci.get(f"/api/v1/suites/{suite.pk}/{path}").status_code for path in ("versions/1/export/", "")]
    assert statuses == [200, 403, 404, 403]
    for arguments in ([outsider.email, "--ci", project.pk], [owner.email, "--ci", 10**30]):
        with pytest.raises(CommandError, match="not an active member"):
            call_command("token", *arguments)


def test_a_project_token_gets_no_way_into_an_account(project, owner, outsider):
    queue = create_queue(owner, project, "Batch", version=make_version(project, [("Fine", None)]))
    token, url = bearer(new_token(owner, project)["token"]), f"/api/v1/projects/{project.pk}"
    added = token.post(f"{url}/members/", {"email": NEW, "role": "owner"})
    assert (added.status_code, "sign_in_link" in added.json(), role_in(project)) == (201, False, "owner")
    refused = [
        token.post(f"{url}/members/", {"email": NEW, "role": "owner", "account": "afresh"}),
        token.post(f"{url}/invitations/", {"role": "owner"}),
        token.post(f"/api/v1/queues/{queue.pk}/join-link/"),
        token.post(f"{url}/tokens/", {"name": "Another"}),
    ]
    assert [each.status_code for each in refused] == [403] * 4
    assert not SignInLink.objects.exists() and not Invitation.objects.exists()
    assert token.post(f"{url}/members/", {"email": outsider.email, "role": "viewer"}).status_code == 201
    assert "sign_in_link" in add(owner, project, account="afresh").json()
