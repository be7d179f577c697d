"""Each app's `views`, `api` and `jobs` are packages with one module per concept. This gathers what they declare."""

import pkgutil
from importlib import import_module
from types import ModuleType
from typing import Any


def modules_in(package: str) -> list[ModuleType]:
    found = pkgutil.iter_modules(import_module(package).__path__)
    return [import_module(f"{package}.{module.name}") for module in found]


def urlpatterns_in(*packages: str) -> list[Any]:
    modules = [module for package in packages for module in modules_in(package)]
    return [pattern for module in modules for pattern in getattr(module, "urlpatterns", [])]
