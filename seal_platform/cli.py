"""The `seal` command: `seal X` is the management command X."""

import io
import os
import sys
from importlib import metadata


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Set, not defaulted: a shell that is set up for another Django site must not redirect us.
    os.environ["DJANGO_SETTINGS_MODULE"] = "seal_platform.settings"
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        print(metadata.version("seal-platform"))
        return

    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line, get_commands

    try:
        django.setup()
    except ImproperlyConfigured as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    if arguments in ([], ["help"], ["--help"], ["-h"]):
        print(_overview())
    elif arguments[0] not in {*get_commands(), "help"}:
        print(f"Error: there is no command “{arguments[0]}”.\n\n{_overview()}", file=sys.stderr)
        sys.exit(2)
    else:
        execute_from_command_line(["seal", *arguments])


def _overview() -> str:
    from django.conf import settings
    from django.core.management import get_commands, load_command_class

    lines = [
        f"  {name:<11}{load_command_class(app, name).help.splitlines()[0]}"
        for name, app in sorted(get_commands().items())
        if app in ("seal_platform", *settings.SEAL_APPS)
    ]
    return "\n".join(["Usage: seal COMMAND [--help]", "", *lines, "", "For Django's commands: seal help --commands"])
