from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest
from rest_framework.pagination import PageNumberPagination


def page_of(request: HttpRequest, objects: Any, size: int = 50) -> Page:
    """The page named by ?page=, for `ui/pager.html`."""
    return Paginator(objects, size).get_page(request.GET.get("page"))


class ApiPages(PageNumberPagination):
    page_size = 200
    page_size_query_param = "page_size"
    max_page_size = 2000
