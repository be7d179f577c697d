"""Reading a page as a browser does: its words, and what its forms would send."""

import copy
from dataclasses import dataclass, field
from html.parser import HTMLParser

from django.test import Client
from django.utils.html import strip_tags

from seal_platform.projects.models import User


def words_of(response):
    """The page's HTML, with each run of whitespace as one space."""
    return " ".join(response.text.split())


def visible_words(response):
    """The same without its tags."""
    return " ".join(strip_tags(response.text).split())


@dataclass
class Form:
    attributes: dict
    values: dict = field(default_factory=dict)
    text: str = ""


class _Forms(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self.form, self.select = [], None, None

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "form":
            self.forms.append(form := Form(attributes))
            self.form = form
        elif self.form is None:
            return
        elif tag == "select":
            self.select = attributes.get("name")
        elif tag == "option" and self.select and ("selected" in attributes or self.select not in self.form.values):
            self.form.values[self.select] = attributes.get("value") or ""
        elif tag == "input" and "name" in attributes:
            is_tick = attributes.get("type") in ("checkbox", "radio")
            if "checked" in attributes or not is_tick:
                self.form.values[attributes["name"]] = attributes.get("value") or ("on" if is_tick else "")

    def handle_endtag(self, tag):
        self.form = None if tag == "form" else self.form
        self.select = None if tag == "select" else self.select

    def handle_data(self, data):
        if self.form:
            self.form.text += data


def form_with(response, words):
    """The last POST form that shows these words."""
    parser = _Forms()
    parser.feed(response.text)
    return [form for form in parser.forms if form.attributes.get("method") == "post" and words in form.text][-1]


class Tab:
    """A page that is open in a browser, with one of its forms filled in."""

    def __init__(self, who, address, button, **typed):
        """`who` is a person, None for a visitor, or the client of another tab."""
        self.client, self.address = who if isinstance(who, Client) else Client(enforce_csrf_checks=True), address
        if isinstance(who, User):
            self.client.force_login(who)
        form = form_with(self.client.get(address), button)
        self.action, self.values = form.attributes.get("action") or address, form.values | typed

    def send(self, client=None, follow=False, **changed):
        headers = {"Referer": f"http://testserver{self.address}"}
        return (client or self.client).post(self.action, self.values | changed, headers=headers, follow=follow)

    def twin(self):
        """The same browser, before any later reply has reached it."""
        twin = Client(enforce_csrf_checks=True)
        twin.cookies = copy.deepcopy(self.client.cookies)
        return twin
