"""The routes, commands, notebook, variables and job kinds of each release may grow, and never shrink."""

import argparse
import copy

import pytest

from tests.release import declared
from tests.release.pieces import breaks
from tests.release.stored import RELEASES


@pytest.mark.parametrize("part", declared.PARTS)
def test_nothing_that_was_released_is_lost(part):
    today = declared.PARTS[part]()
    assert RELEASES
    for release in RELEASES:
        # The client came after the second release.
        if part != "client" or release.number > 2:
            assert breaks(release.read(part), today) == []


@pytest.fixture(scope="module")
def schema():
    return declared.api_schema()


def new_project(schema):
    body = schema["paths"]["/api/v1/projects/"]["post"]["requestBody"]["content"]["application/json"]
    return component(schema, body["schema"])


def component(schema, node):
    return schema["components"]["schemas"][node["$ref"].rpartition("/")[2]]


def listed_job(schema):
    answer = schema["paths"]["/api/v1/projects/{id}/jobs/"]["get"]["responses"]["200"]["content"]["application/json"]
    return component(schema, component(schema, answer["schema"])["properties"]["results"]["items"])


API_CHANGES = {
    "GET me/ is gone": lambda schema: schema["paths"].pop("/api/v1/me/"),
    "DELETE runs/{id}/ is gone": lambda schema: schema["paths"]["/api/v1/runs/{id}/"].pop("delete"),
    "GET datasets/{id}/rows/ has lost ?q": (
        lambda schema: schema["paths"]["/api/v1/datasets/{id}/rows/"]["get"].pop("parameters")
    ),
    "POST projects/ body has lost labels": lambda schema: new_project(schema)["properties"].pop("labels"),
    "POST projects/ body now requires mode": lambda schema: new_project(schema)["required"].append("mode"),
    "POST projects/ body.mode has lost =multi": (
        lambda schema: new_project(schema)["properties"]["mode"]["enum"].remove("multi")
    ),
    "GET projects/{id}/jobs/ 200.results[] has lost state": lambda schema: listed_job(schema)["properties"].pop(
        "state"
    ),
}


@pytest.mark.parametrize("report", API_CHANGES)
def test_a_break_in_the_api_is_reported(schema, report):
    changed = copy.deepcopy(schema)
    API_CHANGES[report](changed)
    assert report in breaks(RELEASES[0].read("api"), declared.api(changed))


def test_an_addition_to_the_api_is_no_break(schema):
    grown = copy.deepcopy(schema)
    grown["paths"]["/api/v1/others/"] = grown["paths"]["/api/v1/projects/"]
    new_project(grown)["properties"]["owner"] = {"properties": {"email": {}}, "required": ["email"]}
    new_project(grown)["required"].remove("name")
    assert breaks(declared.api(schema), declared.api(grown)) == []


def test_a_break_in_a_command_is_reported():
    def surface(flag, formats, positionals):
        parser = argparse.ArgumentParser()
        export = parser.add_subparsers().add_parser("export")
        export.add_argument(flag)
        export.add_argument("--format", choices=formats)
        for name in positionals:
            export.add_argument(name)
        return declared.arguments("seal", parser)

    assert breaks(surface("--name", ["csv", "xlsx"], ["file"]), surface("--title", ["csv"], ["path", "output"])) == [
        "seal export has lost --name",
        "seal export now requires #2",
        "seal export --format has lost =xlsx",
    ]


def test_a_break_in_a_signature_is_reported():
    released = {"f()": sorted(declared.signature(lambda data, top=20: None))}
    assert breaks(released, {"f()": declared.signature(lambda data, top=20, *, seed=0: None)}) == []
    assert breaks(released, {"f()": declared.signature(lambda data, seed=0, top=10: None)}) == [
        "f() has lost #2 top",
        "f() has lost top=20",
    ]


def test_the_clients_methods_are_recorded():
    assert {"#2 rows", "name=None"} <= declared.client()["Project.upload()"]
