"""Base classes that state who may call an API route."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any, ClassVar, Generic, TypeVar, cast

from django.db import models
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from seal_platform.errors import BadInput, NotAllowed, NotFound
from seal_platform.projects.access import (
    NOT_YOURS,
    Can,
    Open,
    find,
    is_gone,
    require,
    require_admin,
    require_whole_account,
)
from seal_platform.projects.label_columns import with_original_labels
from seal_platform.projects.models import ApiToken, Project, User
from seal_platform.web.paging import ApiPages

M = TypeVar("M", bound=models.Model)


class _Route(APIView):
    # By HTTP method, such as {"GET": Can.VIEW, "POST": Can.EDIT}.
    rules: ClassVar[Mapping[str, Any]]
    # The HTTP methods that a CI token may call. The rules apply to it too.
    ci_methods: ClassVar[Collection[str]] = ()

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        is_ci = isinstance(request.auth, ApiToken) and request.auth.scope == ApiToken.Scope.CI
        if is_ci and request.method not in self.ci_methods:
            raise NotAllowed("A CI token can only pull suites and push builds. Use a token with a wider scope.")

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # Some routes answer with a file, so an Accept header that asks for one is no reason to refuse.
        return super().perform_content_negotiation(request, force=True)

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def rule(self) -> Any:
        method = self.request.method or ""
        if method not in self.rules:
            self.http_method_not_allowed(self.request)
        return self.rules[method]

    def body(self, serializer: type[serializers.Serializer], partial: bool = False) -> dict[str, Any]:
        return self._validated(serializer(data=self.request.data, partial=partial))

    def query(self, serializer: type[serializers.Serializer]) -> dict[str, Any]:
        return self._validated(serializer(data=self.request.query_params), also=("page", "page_size"))

    def _validated(self, serializer: serializers.Serializer, also: Collection[str] = ()) -> dict[str, Any]:
        serializer.is_valid(raise_exception=True)
        is_strict = "handling=strict" in self.request.headers.get("Prefer", "")
        if is_strict and (unknown := set(serializer.initial_data) - {*serializer.fields, *also}):
            known = ", ".join(name for name, field in serializer.fields.items() if not field.read_only)
            raise BadInput(f"“{min(unknown)}” is not a field of this request. Its fields are: {known}.")
        return dict(serializer.validated_data)

    def pages(self, objects: Any, serializer: type[serializers.Serializer]) -> Response:
        """Answer with one page of a list. Describe it with `responses=pages_of(serializer)`."""
        paginator = ApiPages()
        shown: list[Any] | None = paginator.paginate_queryset(objects, self.request, self)
        return paginator.get_paginated_response(serializer(shown, many=True, context={"request": self.request}).data)


class Resource(_Route, Generic[M]):
    """A route about one object, which the address names as `pk` and which has a `.project`."""

    model: type[M] | models.QuerySet[M]
    subject: M
    project: Project
    role: str

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        can: Can = self.rule()
        self.subject = find(self.model, kwargs["pk"])
        self.project = cast(Any, self.subject).project
        self.role = require(self.user, self.project, can)

    def handle_exception(self, exc: Exception) -> Response:
        is_unexplained = hasattr(self, "subject") and not isinstance(exc, NotFound)
        if is_unexplained and is_gone(self.user, self.model, self.kwargs["pk"]):
            exc = NotFound(NOT_YOURS)
        return super().handle_exception(exc)


class SiteResource(_Route):
    """A route outside any project. Its rules are `Open.SIGNED_IN` or `Open.ADMIN`."""

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        require_whole_account(self.user)
        if self.rule() is Open.ADMIN:
            require_admin(self.user)


@cache
def pages_of(serializer: type[serializers.Serializer]) -> type[serializers.Serializer]:
    fields = {
        "count": serializers.IntegerField(),
        "next": serializers.URLField(allow_null=True),
        "previous": serializers.URLField(allow_null=True),
        "results": serializer(many=True),
    }
    return type(f"{serializer.__name__.removesuffix('Serializer')}PageSerializer", (serializers.Serializer,), fields)


def label_list(**options: Any) -> serializers.ListField:
    """The serializer field for a list of label names."""
    return serializers.ListField(child=serializers.CharField(max_length=200), **options)


class _ListAsFirstGiven(serializers.ListSerializer):
    def to_representation(self, data: Any) -> Any:
        return super().to_representation(with_original_labels(list(data)))


class AsFirstGiven(serializers.ModelSerializer):
    """For a record of what someone said. Its `Meta` inherits from this one's, and lists `original_labels`."""

    original_labels = label_list(
        read_only=True, allow_null=True, help_text="What was said, if `labels` has been renamed or merged since."
    )

    class Meta:
        list_serializer_class = _ListAsFirstGiven


def page_address() -> serializers.CharField:
    """The serializer field for the address of an object's page."""
    return serializers.CharField(source="get_absolute_url", read_only=True, help_text="Its page.")
