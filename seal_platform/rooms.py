"""Each app's `views`, `api` and `jobs` are packages with one module per concept. This gathers what they declare."""

import pkgutil
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from django.conf import settings


def modules_in(package: str) -> list[ModuleType]:
    found = pkgutil.iter_modules(import_module(package).__path__)
    return [import_module(f"{package}.{module.name}") for module in found]


def modules_of_room(room: str) -> list[ModuleType]:
    """The modules of one room, in every app that has it. The site's operations can have one too."""
    packages = [f"{app}.{room}" for app in [*settings.SEAL_APPS, "seal_platform.operations"]]
    return [module for package in packages if find_spec(package) for module in modules_in(package)]


def urlpatterns_in(*packages: str) -> list[Any]:
    modules = [module for package in packages for module in modules_in(package)]
    return [pattern for module in modules for pattern in getattr(module, "urlpatterns", [])]
