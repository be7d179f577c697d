"""The links and forms of a page, as a browser would follow and send them."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

EMPTY_ADDRESS = re.compile(r"""<[^<>]*\s(?:href|action|src|hx-get|hx-post)=(?:"\s*"|'\s*')[^<>]*>""")


def refuse_empty_addresses(get_response):
    """Middleware for all tests: a template variable that is missing leaves a link that silently reloads its page."""

    def checked(request):
        response = get_response(request)
        if not response.streaming and response.get("Content-Type", "").startswith("text/html"):
            empty = EMPTY_ADDRESS.findall(response.text)
            assert not empty, f"{request.path} has an empty address: {empty}"
        return response

    return checked


@dataclass
class Link:
    address: str
    text: str = ""


@dataclass
class Form:
    method: str = "get"
    address: str = ""
    # What would be sent untouched, and what else each radio button or list offers.
    values: dict = field(default_factory=dict)
    choices: dict = field(default_factory=dict)
    # What each named button adds.
    buttons: list = field(default_factory=list)
    file_field: str = ""


class PageParser(HTMLParser):
    """`links` holds the anchors, and what htmx fetches by itself."""

    def __init__(self, html):
        super().__init__()
        self.links, self.forms = [], []
        self._link = self._form = self._select = None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "a":
            self._link = Link(given.get("href") or "")
            self.links.append(self._link)
        elif tag == "form":
            self._form = Form(given.get("method", "get"), given.get("action") or given.get("hx-get") or "")
            self.forms.append(self._form)
        elif "hx-get" in given:
            self.links.append(Link(given["hx-get"]))
        elif tag == "option" and self._select:
            self._offer(self._select, given.get("value", ""), chosen="selected" in given)
        elif self._form and given.get("name") and "form" not in given:
            self._read_control(tag, given)

    def _read_control(self, tag, given):
        name, value, kind = given["name"], given.get("value") or "", given.get("type", tag)
        if tag == "button":
            self._form.buttons.append({name: value})
        elif kind == "select":
            self._select = name
        elif kind == "radio":
            self._offer(name, value, chosen="checked" in given)
        elif kind == "file":
            self._form.file_field = name
        elif kind != "checkbox" or "checked" in given:
            self._form.values[name] = value or ("on" if kind == "checkbox" else "pizza" * ("required" in given))

    def _offer(self, name, value, chosen):
        self._form.choices.setdefault(name, []).append(value)
        if chosen or name not in self._form.values:
            self._form.values[name] = value

    def handle_data(self, data):
        if self._link:
            self._link.text = " ".join([*self._link.text.split(), *data.split()])

    def handle_endtag(self, tag):
        if tag == "a":
            self._link = None
        elif tag == "form":
            self._form = None
        elif tag == "select":
            self._select = None
