"""How an app reaches the apps above it, which it may not import. They connect in their `AppConfig.ready()`."""

from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar

from django.core.exceptions import ImproperlyConfigured

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class AppEvent(Generic[Arguments]):
    """Something that has happened. Listeners run at once, in the sender's transaction and in the order of the apps."""

    def __init__(self) -> None:
        self._listeners: list[Callable[Arguments, object]] = []

    def connect(self, listener: Callable[Arguments, object]) -> None:
        if listener not in self._listeners:
            self._listeners.append(listener)

    def send(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        for listener in self._listeners:
            listener(*args, **kwargs)


class Provider(Generic[Arguments, Result]):
    """A question that one app above answers."""

    def __init__(self) -> None:
        self._answer: Callable[Arguments, Result] | None = None

    def connect(self, answer: Callable[Arguments, Result]) -> None:
        self._answer = answer

    def ask(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if self._answer is None:
            raise ImproperlyConfigured("No installed app has connected to this provider.")
        return self._answer(*args, **kwargs)
