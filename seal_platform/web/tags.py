"""Template tags and filters that every template has, without {% load %}."""

import math
import re
from collections.abc import Iterable
from datetime import datetime
from functools import cache, lru_cache
from typing import Any

from django import template
from django.template import defaulttags
from django.template.base import Parser, Token
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from django.utils.timesince import timesince

register = template.Library()

LISTED_CHARACTERS = 2000


class _KeptUrl(template.Node):
    def __init__(self, url: template.Node, variable: str) -> None:
        self.url, self.variable = url, variable

    def render(self, context: template.Context) -> str:
        context[self.variable] = mark_safe(self.url.render(context))
        return ""


@register.tag
def url(parser: Parser, token: Token) -> template.Node:
    """Django's tag, except that with `as` too, an address that cannot be made is an error and not an empty link."""
    node = defaulttags.url(parser, token)
    variable, node.asvar = node.asvar, None
    return _KeptUrl(node, variable) if variable else node


@register.simple_tag(takes_context=True)
def querystring(context: template.Context, **changes: Any) -> str:
    """Django's tag, except that taking away the last parameter leaves "?" and not an empty link."""
    return defaulttags.querystring(context, None, **changes) or ("?" if changes else "")


@register.filter
def percent(share: float | None, digits: int = 1) -> str:
    if not isinstance(share, int | float) or math.isnan(share):
        return "–"
    return f"{share:.{digits}%}"


@register.filter
def p_value(value: float) -> str:
    """Such as "p = 0.042", with spaces that never break."""
    return ("p < 0.001" if value < 0.001 else f"p = {value:.3f}").replace(" ", "\N{NO-BREAK SPACE}")


@register.filter
def count(number: int, noun: str) -> str:
    """`1200|count:"row"` is "1,200 rows". An irregular plural follows a comma: "person,people"."""
    singular, _, plural = noun.partition(",")
    return f"{number or 0:,} {singular if number == 1 else plural or singular + 's'}"


@register.filter
def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@register.filter
def ago(moment: datetime | None) -> str:
    if moment is None:
        return "never"
    recent = (timezone.now() - moment).total_seconds() < 60
    exact = timezone.localtime(moment).strftime("%Y-%m-%d %H:%M %Z")
    words = "just now" if recent else f"{timesince(moment, depth=1)} ago"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.filter
def get(mapping: Any, key: Any) -> Any:
    return mapping.get(key)


@register.filter
def lines(text: str) -> list[str]:
    return str(text).splitlines()


@register.filter
def code_spans(text: str) -> SafeString:
    """Set what stands between backticks as code."""
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)))


@register.filter
def abridged(text: str) -> str:
    """More than a list shows of a text, but little enough that a page of the longest texts stays small."""
    return text if len(text) <= LISTED_CHARACTERS else f"{text[:LISTED_CHARACTERS]}…"


@register.filter
def highlight(text: str, words: str | Iterable[str]) -> SafeString:
    """Mark a phrase wherever it stands in a user's text, or each of a list as whole words."""
    phrases = [phrase for phrase in ([words] if isinstance(words, str) else words) if phrase]
    if not phrases:
        return escape(text)
    pattern = "|".join(re.escape(phrase) for phrase in sorted(phrases, key=len, reverse=True))
    if not isinstance(words, str):
        # Not \b, which would never match inside Chinese.
        pattern = f"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])"
    parts = re.split(f"({pattern})", text, flags=re.IGNORECASE)
    marked = (f"<mark>{escape(part)}</mark>" if index % 2 else escape(part) for index, part in enumerate(parts))
    return mark_safe("".join(marked))


@register.filter
def chips(labels: Iterable[str] | None, tone: str = "") -> SafeString:
    """A set of labels. None is "no label"; an empty set is the answer "none of these"."""
    if labels is None:
        return mark_safe('<span class="muted">no label</span>')
    return _chips(tuple(labels), tone)


@lru_cache(1000)
def _chips(labels: tuple[str, ...], tone: str) -> SafeString:
    inner = format_html_join(" ", '<span class="chip {}" dir="auto">{}</span>', ((tone, name) for name in labels))
    return format_html('<span class="chips">{}</span>', inner or mark_safe('<span class="chip blank">none</span>'))


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("seal/icons.svg"), name)


@register.simple_tag
def bar(share: float | None, tone: str = "", low: float | None = None, high: float | None = None) -> SafeString:
    """A small decorative bar for a share, with its interval if given. Put the figure beside it."""

    def position(value: float | None) -> str:
        return f"{100 * min(max(value or 0, 0), 1):.1f}%"

    interval = ""
    if low is not None and high is not None:
        interval = format_html('<line x1="{}" x2="{}" y1="50%" y2="50%"/>', position(low), position(high))
    return format_html(
        '<svg class="bar {}" aria-hidden="true"><rect width="{}" height="100%"/>{}</svg>',
        tone,
        position(share),
        interval,
    )
