"""The part of the public surface that can be read without a database."""

import argparse
import inspect
import re
from collections import defaultdict
from pathlib import Path

import pandas as pd
from django.core.management import get_commands, load_command_class
from drf_spectacular.generators import SchemaGenerator

import seal_platform
from analysis.notebook import analyze
from seal_overview.sample import REVIEWS
from seal_platform.jobs.runner import job_kinds  # every release has it here
from seal_runner.arguments import build_parser
from tests.release.pieces import marked

SOURCE = Path(seal_platform.__file__).parents[1]
VARIABLE = r"SEAL_[A-Z_]+|DATABASE_URL|CELERY_BROKER_URL"


def api_schema():
    return SchemaGenerator().get_schema(public=True)


def api(schema=None):
    """Fields are named by where they stand in a request or response, so a serializer may be renamed."""
    schema, surface = schema or api_schema(), defaultdict(set)

    def add(subject, node, is_input, within=()):
        if (name := node.get("$ref", "").rpartition("/")[2]) and name not in within:
            add(subject, schema["components"]["schemas"][name], is_input, (*within, name))
        for part in (*node.get("allOf", ()), *node.get("oneOf", ()), *node.get("anyOf", ())):
            add(subject, part, is_input, within)
        if "enum" in node:
            surface[subject] |= {f"={choice}" for choice in node["enum"]}
        if "items" in node:
            add(f"{subject}[]", node["items"], is_input, within)
        if isinstance(node.get("additionalProperties"), dict):
            add(f"{subject}.*", node["additionalProperties"], is_input, within)
        for field, inner in node.get("properties", {}).items():
            surface[subject].add(marked(field, is_input and field in node.get("required", ())))
            add(f"{subject}.{field}", inner, is_input, within)

    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path.removeprefix('/api/v1/')}"
            for parameter in operation.get("parameters", ()):
                if parameter["in"] == "query":
                    surface[route].add(marked(f"?{parameter['name']}", parameter.get("required")))
                    add(f"{route} ?{parameter['name']}", parameter["schema"], is_input=True)
            body = operation.get("requestBody", {})
            if body:
                surface[route].add(marked("body", body.get("required")))
            for media_type, content in body.get("content", {}).items():
                surface[route].add(media_type)
                add(f"{route} body", content["schema"], is_input=True)
            for status, response in operation["responses"].items():
                surface[route].add(status)
                for content in response.get("content", {}).values():
                    add(f"{route} {status}", content["schema"], is_input=False)
    return dict(surface)


def arguments(command, parser):
    surface, places = {command: set()}, 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            surface[command] |= set(action.choices)
            for verb, inner in action.choices.items():
                surface |= arguments(f"{command} {verb}", inner)
        elif action.help != argparse.SUPPRESS:
            places += not action.option_strings
            for name in action.option_strings or [f"#{places}"]:
                surface[command].add(marked(name, action.required))
                if action.choices:
                    surface[f"{command} {name}"] = {f"={choice}" for choice in action.choices}
    return surface


def commands():
    surface = arguments("run.pyz", build_parser(Path()))
    for name, app in get_commands().items():
        if (SOURCE / app.partition(".")[0]).is_dir():
            surface |= arguments(f"seal {name}", load_command_class(app, name).create_parser("seal", name))
    return surface


def signature(function):
    """Each parameter by name, with its default, and by place where it can be given without its name."""
    pieces = set()
    for place, parameter in enumerate(inspect.signature(function).parameters.values(), 1):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        pieces.add(marked(parameter.name, parameter.default is parameter.empty))
        if parameter.kind is not parameter.KEYWORD_ONLY:
            pieces.add(f"#{place} {parameter.name}")
        if parameter.default is not parameter.empty:
            pieces.add(f"{parameter.name}={parameter.default!r}")
    return pieces


def notebook():
    result = analyze(pd.read_csv(REVIEWS).head(80), embedding="tfidf")
    names = {name for name in dir(result) if not name.startswith("_")}
    surface = {"analyze()": signature(analyze), "Result": names, "Result.used": set(result.used)}
    for name in names:
        value = getattr(result, name)
        if callable(value):
            surface[f"Result.{name}()"] = signature(value)
        table = value() if name == "tokens" else value
        if isinstance(table, pd.DataFrame):
            surface[f"Result.{name}"] = {*map(str, table.columns), f"index {table.index.name}"}
    return surface


def client():
    if not (SOURCE / "client").is_dir():
        return {}
    import seal_client

    surface = {"seal_client": set(seal_client.__all__), "Client()": signature(seal_client.Client)}
    for name in seal_client.__all__:
        exported = getattr(seal_client, name)
        surface[name] = {member for member in dir(exported) if not member.startswith("_")}
        methods = inspect.getmembers(exported, inspect.isfunction)
        surface |= {f"{name}.{method}()": signature(function) for method, function in methods if method[0] != "_"}
    return surface


def environment():
    """The variables that the manual names, and which of them the code names in a string."""
    manual = "".join(page.read_text("utf-8") for page in (SOURCE / "docs").glob("*.md"))
    documented = set(re.findall(rf"`\$?({VARIABLE})\b", manual))
    # The manual shortens these.
    documented |= {f"SEAL_OIDC{end}" for end in re.findall(r"`(_CLIENT_ID|_CLIENT_SECRET|_NAME)`", manual)}
    packages = [
        folder for pattern in ("seal_*", "analysis", "annotations", "suites") for folder in SOURCE.glob(pattern)
    ]
    files = [file for folder in packages for file in folder.rglob("*") if file.suffix in (".py", ".txt", ".tmpl")]
    read = {name for file in files for name in re.findall(rf"[\"']({VARIABLE})[\"']", file.read_text("utf-8"))}
    return {"documented variables": documented - {"SEAL_TEST_DATA"}, "variables that are read": documented & read}


def jobs():
    return {"job kinds": set(job_kinds())}


PARTS = {part.__name__: part for part in (api, commands, notebook, client, environment, jobs)}
