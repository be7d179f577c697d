"""What the manual names exists: its links, commands, flags, routes and settings."""

import re
from argparse import _SubParsersAction

import pytest
from django.conf import settings
from django.core.management import get_commands, load_command_class

from tests.support.processes import CHECKOUT
from tests.support.routes import all_routes

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CONTRIBUTING.md", *sorted(CHECKOUT.glob("docs/*.md"))]
OUR_APPS = {app.split(".")[0] for app in settings.SEAL_APPS}
COMMANDS = {name: app for name, app in get_commands().items() if app.split(".")[0] in OUR_APPS}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(page):
    return page.read_text(encoding="utf-8")


def code_in(page):
    """Each line of its blocks, and each span between backticks."""
    parts = read(page).split("```")
    spans = re.findall(r"`([^`]+)`", "".join(parts[::2]))
    return [*spans, *"".join(parts[1::2]).splitlines()]


def anchors_of(page):
    titles = re.findall(r"^#+ (.+)", read(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def flags_of(parser):
    for action in parser._actions:
        yield from action.option_strings
        if isinstance(action, _SubParsersAction):
            for verb in action.choices.values():
                yield from flags_of(verb)


def command_flags(name):
    return set(flags_of(load_command_class(COMMANDS[name], name).create_parser("seal", name)))


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.is_file(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


@each_page
def test_commands_take_the_flags_that_they_are_shown_with(page):
    for code in code_in(page):
        for name, rest in re.findall(r"(?<![\w./@-])seal ([a-z]+)([^#)|]*)", code):
            assert name in COMMANDS, code
            assert set(re.findall(r"--[a-z-]+", rest)) <= command_flags(name), code


def test_flags_that_stand_alone_belong_to_some_command():
    known = set().union(*map(command_flags, COMMANDS))
    pages = [page for page in PAGES if page.name != "benchmarks.md"]
    named = {match[0] for page in pages for code in code_in(page) if (match := re.match(r"--[a-z-]+", code))}
    assert len(named) > 20 and named <= known, named - known


def test_the_reference_lists_every_command():
    assert set(re.findall(r"`seal ([a-z]+)", read(CHECKOUT / "docs/reference.md"))) == set(COMMANDS)


def test_routes_exist_with_their_methods():
    served = {f"{method} {route.pattern}" for route in all_routes() for method in route.rules}
    named = [
        match.groups()
        for page in PAGES
        for code in code_in(page)
        if (match := re.match(r"(GET|POST) ([\w/]\S*)$", code))
    ]
    assert len(named) > 8
    for method, path in named:
        prefix = "" if path.startswith("/") else "/api/v1/"
        assert f"{method} {prefix}{path.replace('{id}', '<int:pk>')}" in served


def test_the_settings_in_the_manual_are_those_that_the_code_reads():
    def variables(paths, pattern):
        return {name for path in paths for name in re.findall(pattern, read(path))}

    folders = (*OUR_APPS, "seal_analysis", "seal_runner", "benchmarks", "tests/support", "tests/browser")
    in_code = variables(
        [path for name in folders for path in (CHECKOUT / name).rglob("*.py*") if path.suffix != ".pyc"],
        r"SEAL_[A-Z_]+",
    )
    in_manual = variables(PAGES, r"SEAL_[A-Z_]+")
    assert in_manual <= in_code
    from_environment = variables([CHECKOUT / "seal_platform/settings.py"], r'"(SEAL_(?!OIDC)[A-Z_]+)"')
    assert from_environment and from_environment <= in_manual
