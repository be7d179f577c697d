"""The API reference page, which is drawn from the OpenAPI schema."""

from seal_platform.projects.queries.api_reference import operations_by_section
from tests.support.routes import all_routes
from tests.support.site import client_for


def operation(method, path):
    found = [each for section in operations_by_section().values() for each in section]
    return next(each for each in found if (each.method, each.path) == (method, path))


def test_every_operation_is_on_a_page_with_a_summary(owner):
    client = client_for(owner)
    assert 'href="/account/api/"' in client.get("/account/").text
    shown = 0
    for section, operations in operations_by_section().items():
        shown += client.get("/account/api/", {"section": section}).text.count('<details class="operation"')
        assert [each.path for each in operations if not each.summary] == []
    routes = [route for route in all_routes() if route.pattern.startswith("/api/v1/") and "schema" not in route.pattern]
    assert shown == sum(len(route.rules) for route in routes)
    assert client.get("/account/api/", {"section": "no such"}).status_code == 200


def test_an_operation_shows_who_may_call_it_and_its_fields():
    adding = operation("POST", "projects/{id}/members/")
    body = {field.name: field for field in adding.body}
    assert adding.roles == ["owner"]
    assert body["email"].required
    assert body["role"].notes.startswith("One of `owner`, `reviewer`, `annotator`, `viewer`.")

    upload = operation("POST", "projects/{id}/datasets/")
    assert ("file", "file") in [(field.name, field.type) for field in upload.body]
    assert "`pk`" not in upload.details

    [reply] = operation("GET", "queues/{id}/answers/").replies
    assert {field.name: field.type for field in reply.fields}["results[].labels"].startswith("list of string")
    assert operation("GET", "datasets/{id}/export/").replies[0].is_file
